package ironic_test

import (
	"net/http"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/ironic"
)

// The server is set up from the file alone: first from one that was staged before the link moved, and then from one that was read afterwards.
func TestPacketsHostConfig(t *testing.T) {
	r := newRig(t, "node-1")
	r.AddVIF("management", "port_uuid", r.Ports[0])
	nodes, storage := r.client.Nodes, ironic.VLANSpec{Network: "storage", Addresses: []string{"10.40.7.7"}}
	for _, port := range r.Get("/v2.0/ports?fixed_ips=ip_address=" + storage.Addresses[0]).List("ports") { // An earlier run has left it.
		r.Do(http.MethodDelete, "/v2.0/ports/"+port.Text("id"), nil)
	}
	boot := func(node *ironic.Node) {
		file, err := nodes.HostConfig(t.Context(), node, ironic.FormatNetworkData)
		require.NoError(t, err)
		r.Boot(file)
	}
	requireAnswers := func(node *ironic.Node) {
		var answered []int
		for _, link := range node.Links() {
			for _, vlan := range link.VLANs() {
				for _, address := range vlan.Addresses {
					gateway := netip.PrefixFrom(netip.MustParseAddr(address), 16).Masked().Addr().Next()
					r.RequireAnswer(vlan.Number, gateway.String()+"/16", address)
					answered = append(answered, vlan.Number)
				}
			}
		}
		require.Equal(t, []int{10, 400}, answered)
	}

	staged, err := nodes.AttachVLAN(t.Context(), r.Name, "", storage, &ironic.ConvertOptions{DropLinks: true, DryRun: true})
	require.NoError(t, err)
	boot(staged.Planned)
	attached, err := nodes.AttachVLAN(t.Context(), r.Name, "", storage, &ironic.ConvertOptions{DropLinks: true})
	require.NoError(t, err)
	require.Equal(t, "eth0: 10 +400, eth1: -", r.Wire())
	requireAnswers(attached.Node)

	bonded, err := r.try(hybridBonded.Type, ironic.ConvertOptions{VLANs: vlans{"bond0": {"storage", "web"}}, ChangeBonds: true})
	require.NoError(t, err)
	boot(bonded.Node)
	requireAnswers(bonded.Node)

	r.requireWiring(parseWiring("eth0,eth1:10+100+400"))
	r.unbroken([]int{10, 400}, func() {
		_, err := nodes.DetachVLAN(t.Context(), r.Name, "", "web", nil)
		require.NoError(t, err)
	})
	require.Equal(t, "eth0: 10 +400, eth1: 10 +400", r.Wire())
}
