// Package hostconfig writes a server's own network configuration, as netplan and as OpenStack's network_data.json.
// It makes up every interface's name itself, so no text that a user has chosen reaches a file.
package hostconfig

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
)

// Host is a server's links.
type Host struct {
	Links []Link
}

// Link is a bond, or a NIC that is in none.
type Link struct {
	NICs   []NIC
	Bond   *Bond
	Native Network
	Tagged []Network
}

// NIC is a physical port. The server finds it by its MAC.
type NIC struct {
	Number int
	MAC    string
}

func (n NIC) id() string { return fmt.Sprint("nic", n.Number) }

// Bond is how a link's NICs are bonded.
type Bond struct {
	Name, MAC, Mode string
	// Options are a port group's properties. Only those that both formats know are used.
	Options map[string]string
}

// defaultMIIMon is how often, in milliseconds, a bond checks its members. With Linux's own default, it would never fail over.
const defaultMIIMon = 100

func (b *Bond) miimon() int {
	interval, err := strconv.ParseUint(b.Options["miimon"], 10, 16)
	if err != nil {
		return defaultMIIMon
	}
	return int(interval)
}

func (b *Bond) hashPolicy() string {
	return oneOf(b.Options["xmit_hash_policy"], "layer2", "layer3+4", "layer2+3", "encap2+3", "encap3+4")
}

func (b *Bond) lacpRate() string { return oneOf(b.Options["lacp_rate"], "slow", "fast") }

// oneOf returns the name of a value that is given by name or by number, or "".
func oneOf(value string, names ...string) string {
	for number, name := range names {
		if value == name || value == strconv.Itoa(number) {
			return name
		}
	}
	return ""
}

// Network is a VLAN on a link. What is zero is left to the server.
type Network struct {
	ID           string
	Tag, MTU     int
	MAC          string
	IsManagement bool
	Addresses    []Address
}

// Address is an address, with what its subnet says.
type Address struct {
	Prefix      netip.Prefix
	Gateway     netip.Addr
	Routes      []Route
	Nameservers []netip.Addr
}

// Route leads to a prefix by way of a neighbour.
type Route struct {
	To  netip.Prefix
	Via netip.Addr
}

func (l Link) id() string {
	if l.Bond != nil {
		return l.Bond.Name
	}
	return l.NICs[0].id()
}

func (l Link) mac() string {
	if l.Bond != nil {
		return l.Bond.MAC
	}
	return l.NICs[0].MAC
}

func (l Link) vlanID(n Network) string { return fmt.Sprintf("%s.%d", l.id(), n.Tag) }

// mtu is large enough for each of the link's VLANs.
func (l Link) mtu() int {
	mtu := l.Native.MTU
	for _, n := range l.Tagged {
		mtu = max(mtu, n.MTU)
	}
	return mtu
}

// routeTable gives the routes of each address.
type routeTable map[*Address][]Route

// routes gives each destination one route. The management network's count first, and its gateway is the default route.
func (h Host) routes() routeTable {
	var networks []Network
	for _, link := range h.Links {
		networks = append(append(networks, link.Native), link.Tagged...)
	}
	rank := map[bool]int{true: 0, false: 1}
	slices.SortStableFunc(networks, func(a, b Network) int { return cmp.Compare(rank[a.IsManagement], rank[b.IsManagement]) })

	table, isRouted := routeTable{}, map[netip.Prefix]bool{}
	for _, network := range networks {
		for i := range network.Addresses {
			address := &network.Addresses[i]
			routes := slices.Clone(address.Routes)
			if address.Gateway.IsValid() {
				routes = append(routes, Route{To: netip.PrefixFrom(address.Gateway, 0).Masked(), Via: address.Gateway})
			}
			for _, route := range routes {
				if route.To.IsValid() && route.Via.IsValid() && !isRouted[route.To] {
					isRouted[route.To] = true
					table[address] = append(table[address], route)
				}
			}
		}
	}
	return table
}
