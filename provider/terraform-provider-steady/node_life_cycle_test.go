//go:build unix

package main

import (
	"flag"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/internal/ironiclab"
	"github.com/steady-sdk/steady/ironic"
	"github.com/steady-sdk/steady/provider/lifecycletest"
)

var long = flag.Bool("long", false, "also run Ironic's resources through every life cycle, which waits for the leases of killed processes")

func TestLabEveryLifeCycle(t *testing.T) {
	if !*long {
		t.Skip("it needs -long")
	}
	self, err := os.Executable()
	require.NoError(t, err)
	for address, test := range map[string]lifecycletest.Test{
		nodeAddress:                     {SetUp: nodeNetworkCase, Skip: map[string]string{"sigterm_then_destroy": "a destroy leaves the node as it is"}},
		"steady_node_vlan_attachment.x": {SetUp: nodeVLANCase},
	} {
		t.Run(address, func(t *testing.T) {
			t.Parallel()
			test.Source, test.Provider, test.Address = "steady-sdk/steady", self, address
			lifecycletest.Run(t, test)
		})
	}
}

const (
	bondAlone   = "bond(eth0 eth1): 10"
	bondWithWeb = bondAlone + " +100"
	bondWithDB  = bondAlone + " +200"
)

// labCase sends Neutron's requests through the test's proxy. The write to lose or hold is the one that adds the VLAN.
func labCase(t *testing.T) (lifecycletest.Case, *ironiclab.Node) {
	lab := ironiclab.Use(t)
	node, _ := lab.NewBondedNode()
	var env []string
	for _, variable := range os.Environ() {
		if strings.HasPrefix(variable, "OS_") {
			env = append(env, variable)
		}
	}
	return lifecycletest.Case{
		URL:     lab.Neutron,
		Env:     func(proxyURL string) []string { return append(env, "OS_NETWORK_ENDPOINT_OVERRIDE="+proxyURL) },
		IsWrite: func(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "/add_subports") },
		Inputs:  fmt.Sprintf("{ node = %q }", node.Name),
		Truth:   func() string { return strings.Join(node.Switch(), "; ") },
		Drift: func(string) {
			_, err := labClient(t).Nodes.DetachVLAN(t.Context(), node.ID, "", "web", nil)
			require.NoError(t, err)
		},
	}, node
}

func nodeNetworkCase(t *testing.T) lifecycletest.Case {
	c, node := labCase(t)
	config := func(network string) string {
		return block("node_network", "node = local.inputs.node", `type = "hybrid-bonded"`, fmt.Sprintf("vlans = { bond0 = [%q] }", network), "drop_links = true")
	}
	c.First = lifecycletest.Config{Text: config("web"), Truth: bondWithWeb}
	c.Second = lifecycletest.Config{Text: config("db"), Truth: bondWithDB}
	c.Destroyed = bondWithWeb
	c.ImportID = func(string) string { return node.Name }
	return c
}

// nodeVLANCase has a link that is a trunk already, since an import cannot know of drop_links.
func nodeVLANCase(t *testing.T) lifecycletest.Case {
	const storage = " +400"
	c, node := labCase(t)
	_, err := labClient(t).Nodes.AttachVLAN(t.Context(), node.ID, "", ironic.VLANSpec{Network: "storage"}, &ironic.ConvertOptions{DropLinks: true})
	require.NoError(t, err)
	config := func(network string) string {
		return block("node_vlan_attachment", "node = local.inputs.node", fmt.Sprintf("network = %q", network))
	}
	c.First = lifecycletest.Config{Text: config("web"), Truth: bondWithWeb + storage}
	c.Second = lifecycletest.Config{Text: config("db"), Truth: bondWithDB + storage}
	c.Destroyed = bondAlone + storage
	c.Remove = c.Drift
	return c
}

func labClient(t *testing.T) *ironic.Client {
	client, err := ironic.NewClient(ironic.WithEnv())
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return client
}
