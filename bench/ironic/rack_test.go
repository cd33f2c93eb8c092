package ironic_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/internal/ironiclab"
)

func TestOneVLANOnFortyNodes(t *testing.T) {
	lab, names := useNodes(t, 40)
	steady := steadyCommand(t)
	nodes, told := map[string]*ironiclab.Node{}, map[string]int{}
	for _, name := range names {
		nodes[name] = &ironiclab.Node{Lab: lab, ID: lab.Get("/v1/nodes/" + name).Text("uuid")}
		told[name] = len(nodes[name].Events())
	}
	var attach, detach cost
	steady.run(&attach, slices.Concat([]string{"nodes", "attach", "300", "--yes"}, names)...)
	for name, node := range nodes {
		assert.Equal(t, []string{"eth0: 10 +100 +200 +300"}, node.Switch())
		assert.Len(t, node.Events(), told[name]+1, "the switch was told of the tag, and of nothing else")
	}
	steady.run(&detach, slices.Concat([]string{"nodes", "detach", "300", "--yes"}, names)...)
	t.Logf("attach: %s. detach: %s.", attach, detach)
	assert.LessOrEqual(t, attach.requests, 8*len(names))
}

func TestRackOfAHundred(t *testing.T) {
	_, names := useNodes(t, 100)
	steady := steadyCommand(t)
	var list, export, check cost
	listed := steady.run(&list, "nodes", "list", "--vlan", "200")
	assert.Equal(t, len(names), strings.Count(listed, " bench-"))

	file := filepath.Join(t.TempDir(), "rack.yaml")
	require.NoError(t, os.WriteFile(file, []byte(steady.run(&export, append([]string{"nodes", "export"}, names...)...)), 0o600))
	assert.Contains(t, steady.run(&check, "nodes", "sync", file, "--check"), "all 100 nodes are as in the file")
	t.Logf("list --vlan: %s. export: %s. sync --check: %s.", list, export, check)
	assert.LessOrEqual(t, list.requests, 12)
	assert.LessOrEqual(t, check.requests, 12)
}
