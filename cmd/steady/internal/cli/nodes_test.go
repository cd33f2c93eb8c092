package cli_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/internal/ironiclab"
)

func TestNodesRefuseBadInputBeforeAnyRequest(t *testing.T) {
	r := newRig(t)
	ironiclab.SetEnv(t)
	assert.Contains(t, r.run(2, "nodes list").stderr, "no OpenStack credentials")

	ironiclab.SetEnv(t, "OS_BAREMETAL_ENDPOINT_OVERRIDE="+r.URL(), "OS_NETWORK_ENDPOINT_OVERRIDE="+r.URL())
	for line, want := range map[string]string{
		"--to layer3":                         "no nodes",
		"--to layer3 --all node-1":            "only one of them",
		"--to layer4 node-1":                  "layer4",
		"--to layer3 --bond-mode lacp node-1": "lacp",
		"--to hybrid --vlan eth1 node-1":      "eth1",
	} {
		assert.Contains(t, r.run(2, "nodes convert "+line).stderr, want)
	}
	assert.Empty(t, r.Requests())
}

func TestLabNodes(t *testing.T) {
	lab := ironiclab.Use(t)
	first, _ := lab.NewBondedNode()
	second, _ := lab.NewBondedNode()
	r := newRig(t)
	assert.Contains(t, r.run(0, "nodes list --state active").stdout, first.Name)
	r.run(3, "nodes show no-such-node")

	convert := "nodes convert --to hybrid --vlan eth1=db --ids-file " + r.file("nodes.csv", "name,rack\r\n"+first.Name+",1\r\n"+second.Name+",2\r\n")
	assert.Contains(t, r.run(2, convert+" --yes").stdout, "--change-bonds")
	convert += " --change-bonds"
	assert.Contains(t, r.run(0, convert+" --dry-run").stdout, "take eth1 out of bond0")
	r.run(5, convert)
	require.Equal(t, []string{"bond(eth0 eth1): 10"}, first.Switch())

	r.run(0, convert+" --yes")
	for _, node := range []*ironiclab.Node{first, second} {
		assert.Equal(t, []string{"bond(eth0): 10", "eth1: 200"}, node.Switch())
		assert.Empty(t, node.Leftovers())
	}
	assert.Contains(t, r.run(0, convert+" --json").stdout, `"status": "unchanged"`)
	assert.Regexp(t, `(?s)hybrid  active.*eth1.*VLAN 200  db  native`, r.run(0, "nodes show "+first.Name).stdout)
	assert.Contains(t, r.run(0, "nodes show --json "+first.ID).stdout, `"network_type": "hybrid"`)
}
