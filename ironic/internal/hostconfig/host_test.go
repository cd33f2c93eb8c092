package hostconfig_test

import (
	"encoding/json"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/ironic/internal/hostconfig"
)

// bondedHost has a bond with a native VLAN, and management tagged on it. Both subnets
// have a gateway. Management has the larger MTU, and its gateway is outside its prefix.
func bondedHost() hostconfig.Host {
	address := func(prefix, gateway string) []hostconfig.Address {
		return []hostconfig.Address{{
			Prefix: netip.MustParsePrefix(prefix), Gateway: netip.MustParseAddr(gateway),
			Nameservers: []netip.Addr{netip.MustParseAddr("192.0.2.53")},
		}}
	}
	return hostconfig.Host{Links: []hostconfig.Link{{
		NICs: []hostconfig.NIC{{Number: 0, MAC: "52:54:00:00:00:01"}, {Number: 1, MAC: "52:54:00:00:00:02"}},
		Bond: &hostconfig.Bond{
			Name: "bond0", MAC: "52:54:00:00:00:01", Mode: "802.3ad",
			Options: map[string]string{"xmit_hash_policy": "1", "lacp_rate": "fast\nother: text", "miimon": "-1"},
		},
		Native: hostconfig.Network{ID: "web", MTU: 1500, Addresses: address("10.1.0.5/24", "10.1.0.1")},
		Tagged: []hostconfig.Network{{ID: "management", Tag: 10, MTU: 9000, IsManagement: true, Addresses: address("10.2.0.5/25", "10.2.0.254")}},
	}}}
}

func TestNetplan(t *testing.T) {
	text, err := bondedHost().Netplan()
	require.NoError(t, err)
	assert.YAMLEq(t, `
network:
  version: 2
  ethernets:
    nic0: {match: {macaddress: "52:54:00:00:00:01"}, mtu: 9000}
    nic1: {match: {macaddress: "52:54:00:00:00:02"}, mtu: 9000}
  bonds:
    bond0:
      interfaces: [nic0, nic1]
      parameters: {mode: 802.3ad, mii-monitor-interval: 100, transmit-hash-policy: layer3+4}
      macaddress: "52:54:00:00:00:01"
      mtu: 9000
      addresses: [10.1.0.5/24]
      nameservers: {addresses: [192.0.2.53]}
  vlans:
    bond0.10:
      id: 10
      link: bond0
      mtu: 9000
      addresses: [10.2.0.5/25]
      routes: [{to: 0.0.0.0/0, via: 10.2.0.254, on-link: true}]
      nameservers: {addresses: [192.0.2.53]}
`, string(text))
	assert.Contains(t, string(text), `"52:54:00:00:00:02"`, "YAML 1.1 reads a bare one as a number")
}

func TestNetworkData(t *testing.T) {
	text, err := bondedHost().NetworkData()
	require.NoError(t, err)
	assert.JSONEq(t, `{
		"links": [
			{"id": "nic0", "type": "phy", "ethernet_mac_address": "52:54:00:00:00:01", "mtu": 9000},
			{"id": "nic1", "type": "phy", "ethernet_mac_address": "52:54:00:00:00:02", "mtu": 9000},
			{"id": "bond0", "type": "bond", "ethernet_mac_address": "52:54:00:00:00:01", "mtu": 9000,
				"bond_links": ["nic0", "nic1"], "bond_mode": "802.3ad", "bond_miimon": 100, "bond_xmit_hash_policy": "layer3+4"},
			{"id": "bond0.10", "type": "vlan", "mtu": 9000, "vlan_link": "bond0", "vlan_id": 10, "vlan_mac_address": "52:54:00:00:00:01"}
		],
		"networks": [
			{"id": "network0", "type": "ipv4", "link": "bond0", "network_id": "web", "ip_address": "10.1.0.5", "netmask": "255.255.255.0", "routes": []},
			{"id": "network1", "type": "ipv4", "link": "bond0.10", "network_id": "management", "ip_address": "10.2.0.5", "netmask": "255.255.255.128",
				"routes": [{"network": "0.0.0.0", "netmask": "0.0.0.0", "gateway": "10.2.0.254"}]}
		],
		"services": [{"type": "dns", "address": "192.0.2.53"}]
	}`, string(text))
}

func TestEachAddressFamilyHasADefaultRoute(t *testing.T) {
	host := bondedHost()
	web := &host.Links[0].Native
	web.Addresses = append(web.Addresses, hostconfig.Address{Prefix: netip.MustParsePrefix("2001:db8::5/64"), Gateway: netip.MustParseAddr("fe80::1")})
	text, err := host.NetworkData()
	require.NoError(t, err)
	var file struct{ Networks []json.RawMessage }
	require.NoError(t, json.Unmarshal(text, &file))
	assert.JSONEq(t, `{"id": "network1", "type": "ipv6", "link": "bond0", "network_id": "web", "ip_address": "2001:db8::5",
		"netmask": "ffff:ffff:ffff:ffff::", "routes": [{"network": "::", "netmask": "::", "gateway": "fe80::1"}]}`, string(file.Networks[1]))
}
