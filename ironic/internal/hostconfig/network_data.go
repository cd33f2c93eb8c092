package hostconfig

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net"
	"net/netip"
	"slices"
)

type networkData struct {
	Links    []dataLink    `json:"links"`
	Networks []dataNetwork `json:"networks"`
	Services []dataService `json:"services"`
}

type dataLink struct {
	ID   string `json:"id"`
	Type string `json:"type"`
	MAC  string `json:"ethernet_mac_address,omitempty"`
	MTU  int    `json:"mtu,omitempty"`

	BondLinks      []string `json:"bond_links,omitempty"`
	BondMode       string   `json:"bond_mode,omitempty"`
	BondMIIMon     int      `json:"bond_miimon,omitempty"`
	BondHashPolicy string   `json:"bond_xmit_hash_policy,omitempty"`
	BondLACPRate   string   `json:"bond_lacp_rate,omitempty"`

	VLANLink string `json:"vlan_link,omitempty"`
	VLANID   int    `json:"vlan_id,omitempty"`
	VLANMAC  string `json:"vlan_mac_address,omitempty"`
}

type dataNetwork struct {
	ID        string      `json:"id"`
	Type      string      `json:"type"`
	Link      string      `json:"link"`
	NetworkID string      `json:"network_id"`
	Address   netip.Addr  `json:"ip_address"`
	Netmask   netip.Addr  `json:"netmask"`
	Routes    []dataRoute `json:"routes"`
}

type dataRoute struct {
	Network netip.Addr `json:"network"`
	Netmask netip.Addr `json:"netmask"`
	Gateway netip.Addr `json:"gateway"`
}

type dataService struct {
	Type    string     `json:"type"`
	Address netip.Addr `json:"address"`
}

// NetworkData returns OpenStack's network_data.json.
func (h Host) NetworkData() ([]byte, error) {
	file := &networkData{Links: []dataLink{}, Networks: []dataNetwork{}, Services: []dataService{}}
	routes := h.routes()
	for _, link := range h.Links {
		file.addLink(link)
		file.addAddresses(link.id(), link.Native, routes)
		for _, network := range link.Tagged {
			file.Links = append(file.Links, dataLink{
				ID: link.vlanID(network), Type: "vlan", MTU: network.MTU,
				VLANLink: link.id(), VLANID: network.Tag, VLANMAC: cmp.Or(network.MAC, link.mac()),
			})
			file.addAddresses(link.vlanID(network), network, routes)
		}
	}
	text, err := json.MarshalIndent(file, "", "  ")
	return append(text, '\n'), err
}

func (f *networkData) addLink(link Link) {
	var members []string
	for _, nic := range link.NICs {
		f.Links = append(f.Links, dataLink{ID: nic.id(), Type: "phy", MAC: nic.MAC, MTU: link.mtu()})
		members = append(members, nic.id())
	}
	if bond := link.Bond; bond != nil {
		f.Links = append(f.Links, dataLink{
			ID: link.id(), Type: "bond", MAC: bond.MAC, MTU: link.mtu(), BondLinks: members,
			BondMode: bond.Mode, BondMIIMon: bond.miimon(), BondHashPolicy: bond.hashPolicy(), BondLACPRate: bond.lacpRate(),
		})
	}
}

func (f *networkData) addAddresses(link string, network Network, routes routeTable) {
	for i := range network.Addresses {
		address := &network.Addresses[i]
		entry := dataNetwork{
			ID: fmt.Sprint("network", len(f.Networks)), Type: "ipv4", Link: link, NetworkID: network.ID,
			Address: address.Prefix.Addr(), Netmask: maskOf(address.Prefix), Routes: []dataRoute{},
		}
		if entry.Address.Is6() {
			entry.Type = "ipv6"
		}
		for _, route := range routes[address] {
			entry.Routes = append(entry.Routes, dataRoute{Network: route.To.Addr(), Netmask: maskOf(route.To), Gateway: route.Via})
		}
		f.Networks = append(f.Networks, entry)
		for _, server := range address.Nameservers {
			if service := (dataService{Type: "dns", Address: server}); !slices.Contains(f.Services, service) {
				f.Services = append(f.Services, service)
			}
		}
	}
}

func maskOf(prefix netip.Prefix) netip.Addr {
	mask, _ := netip.AddrFromSlice(net.CIDRMask(prefix.Bits(), prefix.Addr().BitLen())) // Its length is an address's.
	return mask
}
