package ironic_test

import (
	"flag"
	"math/rand/v2"
	"net/http"
	"os"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/internal/ironiclab"
	"github.com/steady-sdk/steady/ironic"
)

var undoRounds = flag.Int("undo-rounds", 1, "how often TestLabExportIsTheUndo changes its node at random")

func TestLabAttachToTheUsualNodeAndRelease(t *testing.T) {
	node := useLab(t).NewNode(2)
	management := node.AddVIF("management", "port_uuid", node.Ports[0])
	mine := node.AddPort("db").Text("id")
	client := newLabClient(t)
	attach := func(vlan ironic.VLANSpec, o *ironic.ConvertOptions, onSwitch string) *ironic.Port {
		result, err := client.Nodes.AttachVLAN(t.Context(), node.Name, "", vlan, o)
		require.NoError(t, err)
		require.Equal(t, []string{onSwitch}, node.Switch())
		return result.Node.Port("eth0")
	}
	attach(ironic.VLANSpec{Network: "400"}, &ironic.ConvertOptions{DropLinks: true}, "eth0: 10 +400")
	link := attach(ironic.VLANSpec{Network: "storage", Addresses: []string{ironic.AnyAddress}}, nil, "eth0: 10 +400")
	require.Len(t, link.Tagged[0].Addresses, 1)
	_, err := client.Nodes.AttachVLAN(t.Context(), node.Name, "eth1", ironic.VLANSpec{Network: "storage", Addresses: link.Tagged[0].Addresses}, nil)
	assert.ErrorContains(t, err, "is in use on VLAN 400")
	link = attach(ironic.VLANSpec{Network: "db", Tag: 77, NeutronPort: mine}, nil, "eth0: 10 +77 +400")
	assert.Equal(t, mine, link.Tagged[0].NeutronPort)
	assert.Empty(t, node.Leftovers())

	_, err = client.Nodes.Release(t.Context(), node.Undeploy().Name, nil)
	require.NoError(t, err)
	assert.Empty(t, node.Get("/v2.0/ports?name=steady-"+node.ID).List("ports"))
	assert.Empty(t, node.Get("/v2.0/trunks?name=steady-"+node.ID).List("trunks"))
	for _, id := range []string{management.Text("id"), mine} {
		assert.Empty(t, node.Get("/v2.0/ports/" + id).At("port")["tags"])
	}
}

func TestLabTenantAndOperatorAttachAtOnce(t *testing.T) {
	node := useLab(t).NewNode(2)
	name, project := node.AddMember()
	node.Do(http.MethodPatch, node.Path(""), []object{{"op": "add", "path": "/lessee", "value": project}})
	node.AddTrunkedVIF(project, "port_uuid", node.Ports[0], "management", "web")
	_, ironicURL := proxyOf(t, node.Ironic, 0) // Clients of one URL share a lock in the process.
	tenant := newWatchedClient(t, ironic.WithEndpoints(ironicURL, os.Getenv("NEUTRON_URL")), ironic.WithToken(node.LogIn(name, name)))
	operator := newLabClient(t)

	var jobs sync.WaitGroup
	for network, client := range map[string]*watchedClient{"db": tenant, "backup": operator} {
		jobs.Go(func() {
			_, err := client.Nodes.AttachVLAN(t.Context(), node.ID, "", ironic.VLANSpec{Network: network}, nil)
			assert.NoError(t, err, network)
		})
	}
	jobs.Wait()
	require.Equal(t, []string{"eth0: 10 +100 +200 +300"}, node.Switch())
	_, err := tenant.Nodes.DetachVLAN(t.Context(), node.ID, "", "backup", nil)
	require.NoError(t, err)
	require.Equal(t, []string{"eth0: 10 +100 +200"}, node.Switch())
	assert.Empty(t, node.Leftovers())
	assert.Equal(t, "foreign", node.Get("/v2.0/trunks?project_id=" + project).List("trunks")[0].Text("description"))

	for want, c := range map[string]struct {
		port string
		vlan ironic.VLANSpec
	}{
		"hides VLAN numbers from a tenant":       {"", ironic.VLANSpec{Network: "400"}},
		"Only an operator can do that":           {"eth1", ironic.VLANSpec{Network: "storage"}},
		"a tenant cannot see whether 77":         {"", ironic.VLANSpec{Network: "storage", Tag: 77}},
		"an operator, or to the network's owner": {"", ironic.VLANSpec{Network: "storage", Addresses: []string{"10.40.9.9"}}},
	} {
		result, err := tenant.Nodes.AttachVLAN(t.Context(), node.ID, c.port, c.vlan, nil)
		assert.ErrorContains(t, err, want)
		assert.Empty(t, result.Steps)
	}
	read, err := tenant.Nodes.Get(t.Context(), node.ID, nil)
	require.NoError(t, err)
	assert.Equal(t, steady.NetworkTypeUnknown, read.NetworkType)
	assert.Contains(t, read.LacksRights, "hides VLAN numbers")
	assert.Equal(t, "db", read.Port("eth0").Tagged[1].Name)
}

func TestLabExportIsTheUndo(t *testing.T) {
	node := useLab(t).Enroll(2)
	group := node.AddGroup(0, 1)
	node.Activate().AddTrunkedVIF(node.Get(node.Path("")).Text("owner"), "portgroup_uuid", group, "management", "storage")
	client := newLabClient(t)
	rack, _, err := client.Nodes.Export(t.Context(), &ironic.InventoryOptions{Nodes: []string{node.Name}})
	require.NoError(t, err)
	before := node.Switch()

	for seed := range uint64(*undoRounds) {
		changeAtRandom(t, client.Client, node.Name, rand.New(rand.NewPCG(seed, 0)))
		t.Logf("seed %d: the switch has %q", seed, node.Switch())
		require.NotEqual(t, before, node.Switch())
		requireSynced(t, client, node, rack)
		require.Equal(t, before, node.Switch())
	}
}

func requireSynced(t *testing.T, client *watchedClient, node *ironiclab.Node, rack *ironic.Rack) {
	t.Helper()
	_, err := client.Nodes.Sync(t.Context(), rack, syncOptions(ironic.ConvertOptions{ChangeBonds: true}))
	require.NoError(t, err)
	require.Empty(t, node.Leftovers())
	client.takeWrites()
	_, err = client.Nodes.Sync(t.Context(), rack, nil)
	require.NoError(t, err)
	require.Empty(t, client.takeWrites())
}
