package cli_test

import (
	"os"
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

func TestLabNodesVerifyAndRebind(t *testing.T) {
	node, _ := ironiclab.Use(t).NewBondedNode()
	r := newRig(t)
	convert := "nodes convert --yes --to hybrid-bonded --vlan bond0=web " + node.Name
	assert.Contains(t, r.run(2, convert).stdout, "pass --drop-links")

	convert += " --drop-links"
	check := func(script string) string { return " --verify " + r.script(script) }
	failed := r.run(1, convert+check(`echo "no ping from $STEADY_NODE_NAME at $STEADY_NODE_ADDRESS"; exit 1`))
	assert.Regexp(t, "no ping from "+node.Name+` at 10\.10\..*rolled back`, failed.stdout)
	require.Equal(t, []string{"bond(eth0 eth1): 10"}, node.Switch())
	r.run(0, convert+check(`grep -q '"tag":100'`))
	assert.Contains(t, r.run(1, convert+check("exit 1")).stderr, "failed its check", "a node with nothing to do is checked too")

	node.SetUnreachable(true)
	missed := r.run(0, "nodes convert --yes --to layer3 --vlan bond0= "+node.Name)
	assert.Contains(t, missed.stdout, "remove tagged VLAN 100 from bond0 (only recorded)")
	assert.Contains(t, missed.stderr, "--rebind")
	node.SetUnreachable(false)
	before := len(node.Events())
	r.run(0, "nodes convert --yes --to layer3 --rebind "+node.Name)
	assert.Len(t, node.Events(), before+2, "the link was unplugged and plugged")
}

// script writes a shell script, and returns its path.
func (r *rig) script(text string) string {
	path := r.file("check.sh", "#!/bin/sh\n"+text+"\n")
	require.NoError(r.t, os.Chmod(path, 0o700))
	return path
}

func TestRackCommandsRefuseBadInputBeforeAnyRequest(t *testing.T) {
	r := newRig(t)
	ironiclab.SetEnv(t, "OS_BAREMETAL_ENDPOINT_OVERRIDE="+r.URL(), "OS_NETWORK_ENDPOINT_OVERRIDE="+r.URL())
	slip := r.file("rack.yaml", "nodes:\n  - name: node-1\n    links:\n      - {name: eth0, taged: []}\n")
	for line, want := range map[string]string{
		"attach web":                                      "no nodes",
		"attach web node-1 --tag 4095":                    "4095",
		"attach web node-1 --address 10.0.0.1/8":          "prefix length",
		"attach web node-1 node-2 --address 10.0.0.1":     "can serve only one",
		"attach web node-1 --print-config netplan":        "needs --dry-run",
		"detach web a b --dry-run --print-config netplan": "name one, or pass --json",
		"config node-1 --format ifupdown":                 "ifupdown",
		"export node-1 --all":                             "only one of them",
		"release":                                         "every available or manageable node",
		"sync " + slip:                                    `line 4: unknown key "taged"`,
		"sync " + r.file("empty.yaml", "# nothing yet\n"): "it is empty",
	} {
		assert.Contains(t, r.run(2, "nodes "+line).stderr, want)
	}
	assert.Empty(t, r.Requests())
}

func TestLabRack(t *testing.T) {
	node := ironiclab.Use(t).NewNode(2)
	node.AddTrunkedVIF(node.Get(node.Path("")).Text("owner"), "port_uuid", node.Ports[0], "management", "web")
	r := newRig(t)
	sync := "nodes sync " + r.file("rack.yaml", r.run(0, "nodes export "+node.Name).stdout)
	assert.Regexp(t, "Not in the file, and left alone: .*node-1.*\nNothing to do", r.run(0, sync+" --check").stdout)

	attach := "nodes attach 400 --address auto " + node.Name
	assert.Contains(t, r.run(2, attach+" --dry-run --print-config netplan").stderr, "is not known until its Neutron port exists")
	staged := r.run(0, "nodes attach storage --address 10.40.200.1 --dry-run --print-config netplan "+node.Name)
	assert.Regexp(t, `(?s)^network:\n.*nic0.400:.*10.40.200.1/16`, staged.stdout)
	assert.Contains(t, staged.stderr, "add tagged VLAN 400 to eth0")
	r.run(0, attach+" --yes")
	r.run(0, "nodes detach web --yes "+node.Name)
	require.Equal(t, []string{"eth0: 10 +400"}, node.Switch())
	assert.Regexp(t, node.Name+`.* layer2-individual +eth0: 10 \+400`, r.run(0, "nodes list --vlan storage").stdout)
	assert.Contains(t, r.run(0, "nodes config --format network-data "+node.Name).stdout, `"vlan_id": 400`)

	assert.True(t, r.run(8, sync+" --check --json").doc().Drift)
	r.run(0, sync+" --yes")
	require.Equal(t, []string{"eth0: 10 +100"}, node.Switch())
	assert.Equal(t, "unchanged", r.run(0, sync+" --json").doc().Status)
	r.run(0, "nodes release --yes "+node.Name)
	assert.Contains(t, r.run(0, "nodes release "+node.Name).stdout, "is released")
	assert.Equal(t, []string{"eth0: 10 +100"}, node.Switch())
}
