package hostconfig

import (
	"bytes"
	"net/netip"
	"slices"

	"go.yaml.in/yaml/v3"
)

type netplan struct {
	Version   int                      `yaml:"version"`
	Ethernets map[string]netplanDevice `yaml:"ethernets,omitempty"`
	Bonds     map[string]netplanDevice `yaml:"bonds,omitempty"`
	VLANs     map[string]netplanDevice `yaml:"vlans,omitempty"`
}

type netplanDevice struct {
	Match struct {
		MAC quoted `yaml:"macaddress"`
	} `yaml:"match,omitempty"`
	Interfaces  []string           `yaml:"interfaces,omitempty,flow"`
	Parameters  *netplanParameters `yaml:"parameters,omitempty"`
	Tag         int                `yaml:"id,omitempty"`
	Link        string             `yaml:"link,omitempty"`
	MAC         quoted             `yaml:"macaddress,omitempty"`
	MTU         int                `yaml:"mtu,omitempty"`
	Addresses   []quoted           `yaml:"addresses,omitempty,flow"`
	Routes      []netplanRoute     `yaml:"routes,omitempty"`
	Nameservers struct {
		Addresses []quoted `yaml:"addresses,flow"`
	} `yaml:"nameservers,omitempty"`
}

type netplanParameters struct {
	Mode       string `yaml:"mode"`
	MIIMon     int    `yaml:"mii-monitor-interval"`
	HashPolicy string `yaml:"transmit-hash-policy,omitempty"`
	LACPRate   string `yaml:"lacp-rate,omitempty"`
}

type netplanRoute struct {
	To     quoted `yaml:"to"`
	Via    quoted `yaml:"via"`
	OnLink bool   `yaml:"on-link,omitempty"`
}

// quoted is text that a reader of YAML 1.1 must not take for a number in base 60.
type quoted string

func (q quoted) MarshalYAML() (any, error) {
	return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: string(q)}, nil
}

// Netplan returns a file for /etc/netplan. It renames no NIC, so that it can be applied to a running server.
func (h Host) Netplan() ([]byte, error) {
	file := netplan{Version: 2, Ethernets: map[string]netplanDevice{}, Bonds: map[string]netplanDevice{}, VLANs: map[string]netplanDevice{}}
	routes := h.routes()
	for _, link := range h.Links {
		file.addLink(link, routes)
		for _, network := range link.Tagged {
			device := newNetplanDevice(network, routes)
			device.Tag, device.Link, device.MAC = network.Tag, link.id(), quoted(network.MAC)
			file.VLANs[link.vlanID(network)] = device
		}
	}

	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err := encoder.Encode(map[string]netplan{"network": file})
	return out.Bytes(), err
}

func (f netplan) addLink(link Link, routes routeTable) {
	device := newNetplanDevice(link.Native, routes)
	device.MTU = link.mtu()
	if link.Bond == nil {
		device.Match.MAC = quoted(link.mac())
		f.Ethernets[link.id()] = device
		return
	}
	for _, nic := range link.NICs {
		member := netplanDevice{MTU: link.mtu()}
		member.Match.MAC = quoted(nic.MAC)
		f.Ethernets[nic.id()] = member
		device.Interfaces = append(device.Interfaces, nic.id())
	}
	device.MAC = quoted(link.mac())
	device.Parameters = &netplanParameters{Mode: link.Bond.Mode, MIIMon: link.Bond.miimon(), HashPolicy: link.Bond.hashPolicy(), LACPRate: link.Bond.lacpRate()}
	f.Bonds[link.id()] = device
}

func newNetplanDevice(network Network, routes routeTable) netplanDevice {
	device := netplanDevice{MTU: network.MTU}
	for i := range network.Addresses {
		address := &network.Addresses[i]
		device.Addresses = append(device.Addresses, quoted(address.Prefix.String()))
		for _, route := range routes[address] {
			device.Routes = append(device.Routes, netplanRoute{
				To: quoted(route.To.String()), Via: quoted(route.Via.String()), OnLink: isOutside(route.Via, address.Prefix),
			})
		}
		for _, server := range address.Nameservers {
			if !slices.Contains(device.Nameservers.Addresses, quoted(server.String())) {
				device.Nameservers.Addresses = append(device.Nameservers.Addresses, quoted(server.String()))
			}
		}
	}
	return device
}

// isOutside reports whether the server would not know by itself that a next hop is its neighbour.
func isOutside(hop netip.Addr, prefix netip.Prefix) bool {
	return !prefix.Contains(hop) && !hop.IsLinkLocalUnicast()
}
