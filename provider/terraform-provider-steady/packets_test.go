package main

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/internal/ironiclab"
)

// Each apply is judged by ARP on both NICs and by pings, on a switch that the real driver configures.
func TestPacketsNodeNetwork(t *testing.T) {
	server := ironiclab.UseServer(t, "node-1")
	server.AddVIF("management", "portgroup_uuid", server.AddBond("active-backup", 0, 1))
	w := newWorkspace(t)
	w.settings = ""
	for _, variable := range os.Environ() {
		if strings.HasPrefix(variable, "OS_") {
			w.env = append(w.env, variable)
		}
	}
	requireWire := func(want string, links ...string) {
		t.Helper()
		require.Equal(t, want, server.Wire())
		server.RequirePings(links...)
		w.requireEmptyPlan()
	}

	w.configure(nodeConfig("node-1", "hybrid-bonded", `vlans = { bond0 = ["web", "db"] }`, "drop_links = true")).apply()
	requireWire("eth0: 10 +100 +200, eth1: 10 +100 +200", "eth0,eth1:10+100+200")

	management, web := server.Watch(10), server.Watch(100)
	w.configure(nodeConfig("node-1", "hybrid-bonded", `vlans = { bond0 = ["web", "backup"] }`, "trust_driver = true")).apply()
	for _, pings := range []ironiclab.Pings{management.Stop(), web.Stop()} {
		require.True(t, pings.Unbroken(), "%s", pings)
	}
	requireWire("eth0: 10 +100 +300, eth1: 10 +100 +300", "eth0,eth1:10+100+300")

	w.configure(nodeConfig("node-1", "hybrid", `vlans = { eth1 = ["db"] }`, "change_bonds = true")).apply()
	requireWire("eth0: 10, eth1: 200", "eth0:10", "eth1:200")

	vif := server.Get("/v1/ports/" + server.Ports[1]).At("internal_info").Text("tenant_vif_port_id")
	server.Do(http.MethodDelete, server.Path("vifs/"+vif), nil)
	require.Equal(t, "eth0: 10, eth1: -", server.Wire())
	w.apply()
	requireWire("eth0: 10, eth1: 200", "eth0:10", "eth1:200")

	w.destroy()
	require.Equal(t, "eth0: 10, eth1: 200", server.Wire(), "a destroy leaves the node as it is")
}
