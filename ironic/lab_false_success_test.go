package ironic_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/internal/ironiclab"
	"github.com/steady-sdk/steady/ironic"
)

// Each case makes a request that Ironic or Neutron accepts, and that leaves the two at odds.
func TestLabFalseSuccessIsReportedAndRepaired(t *testing.T) {
	useLab(t)
	groupPath := func(n *ironiclab.Node) string {
		return "/v1/portgroups/" + n.Get(n.Path("portgroups")).List("portgroups")[0].Text("uuid")
	}
	leave := func(n *ironiclab.Node, ports ...int) {
		n.InMaintenance(func() {
			for _, port := range ports {
				n.PatchPort(port, "/portgroup_uuid", nil)
			}
		})
	}
	for name, c := range map[string]struct {
		damage      func(n *ironiclab.Node, management string)
		problem     string
		changesBond bool
		repaired    layout
	}{
		"a port leaves a group that has a VIF": {
			func(n *ironiclab.Node, _ string) { leave(n, 1) },
			"bond0: it is bound to the switch ports", true, hybrid,
		},
		"the mode of a group that has a VIF changes": {
			func(n *ironiclab.Node, _ string) {
				n.Do(http.MethodPatch, groupPath(n), []object{{"op": "add", "path": "/mode", "value": "balance-rr"}})
			},
			`bond0: it is bound with the bond mode "802.3ad" in place of "balance-rr"`, false, layer3,
		},
		"an emptied group that has a VIF is deleted": {
			func(n *ironiclab.Node, _ string) {
				leave(n, 0, 1)
				n.Do(http.MethodDelete, groupPath(n), nil)
			},
			"is bound to the node, and Ironic does not list it", true, layer3,
		},
		"an attached Neutron port is deleted": {
			func(n *ironiclab.Node, management string) { n.Do(http.MethodDelete, "/v2.0/ports/"+management, nil) },
			"no longer exists", false, layer3,
		},
	} {
		t.Run(name, func(t *testing.T) {
			node, management := useLab(t).NewBondedNode()
			c.damage(node, management.Text("id"))
			client := newLabClient(t)
			requireProblem(t, client, node, c.problem)
			if c.changesBond {
				options := c.repaired.options()
				options.ChangeBonds = false
				client.requireRefusal(t, node, c.repaired.Type, options, "set ChangeBonds")
			}
			client.convert(t, node, c.repaired)
		})
	}
}

func requireProblem(t *testing.T, client *watchedClient, node *ironiclab.Node, want string) {
	t.Helper()
	read, err := client.Nodes.Get(t.Context(), node.Name, nil)
	require.NoError(t, err)
	assert.Equal(t, steady.NetworkTypeMixed, read.NetworkType)
	require.NotEmpty(t, read.Problems)
	assert.Contains(t, read.Problems[len(read.Problems)-1], want)
}

func TestLabPortWithAVIFJoinedAGroup(t *testing.T) {
	node := useLab(t).Enroll(2)
	group := node.AddGroup(0)
	node.Activate().AddVIF("management", "portgroup_uuid", group)
	node.AddVIF("db", "port_uuid", node.Ports[1])
	node.InMaintenance(func() { node.PatchPort(1, "/portgroup_uuid", group) })

	client := newLabClient(t)
	requireProblem(t, client, node, "eth1: it has a Neutron port of its own although it is in a bond")
	client.convert(t, node, layer3)
}

func TestLabVIFThatTwoNodesList(t *testing.T) {
	robbed, management := useLab(t).NewBondedNode()
	thief := robbed.Enroll(2)
	group := thief.AddGroup(0, 1)
	thief.Activate().Do(http.MethodPost, thief.Path("vifs"), object{"id": management.Text("id"), "portgroup_uuid": group})

	client := newLabClient(t)
	requireProblem(t, client, robbed, "Neutron has bound it to another host, "+thief.ID)
	client.requireRefusal(t, robbed, layer3.Type, layer3.options(), "would take that host's link down")
}

func TestLabRefusalsComeBeforeAnyWrite(t *testing.T) {
	lab := useLab(t)
	node, _ := lab.NewBondedNode()
	client := newLabClient(t)
	for want, c := range map[string]struct {
		to    steady.NetworkType
		vlans vlans
	}{
		"set ChangeBonds to allow it":                              {steady.NetworkTypeHybrid, vlans{"eth1": {"db"}}},
		`no network has the id, name or VLAN number "nowhere"`:     {steady.NetworkTypeHybridBonded, vlans{"bond0": {"web", "nowhere"}}},
		`no network has the id, name or VLAN number "web&name=db"`: {steady.NetworkTypeHybridBonded, vlans{"bond0": {"web&name=db"}}},
		`is on the physical network "physnet2"`:                    {steady.NetworkTypeHybridBonded, vlans{"bond0": {"web", "elsewhere"}}},
		"bond0 needs a native VLAN":                                {steady.NetworkTypeLayer2Bonded, vlans{"bond0": {"web", "db"}}},
		`the node has no port "eth2"`:                              {steady.NetworkTypeHybridBonded, vlans{"bond0": {"web"}, "eth2": {"db"}}},
	} {
		client.requireRefusal(t, node, c.to, &ironic.ConvertOptions{VLANs: c.vlans}, want)
	}

	undeployed := lab.Enroll(2)
	client.requireRefusal(t, undeployed, layer3.Type, layer3.options(), "only on an active node")
	undeployed.Do(http.MethodPatch, undeployed.Path(""), []object{{"op": "add", "path": "/network_interface", "value": "noop"}})
	client.requireRefusal(t, undeployed, layer3.Type, layer3.options(), `its network interface is "noop"`)

	// A member of the project that owns the node can read it, and cannot see its bindings.
	member, project := lab.AddMember()
	node.Do(http.MethodPatch, node.Path(""), []object{{"op": "add", "path": "/owner", "value": project}})
	tenant := newWatchedClient(t, ironic.WithEndpoints(lab.Ironic, lab.Neutron), ironic.WithToken(lab.LogIn(member, member)))
	tenant.requireRefusal(t, node, hybridBonded.Type, hybridBonded.options(), "log in with the admin role")
	read, err := tenant.Nodes.Get(t.Context(), node.Name, nil)
	require.NoError(t, err)
	assert.Equal(t, steady.NetworkTypeUnknown, read.NetworkType)
	requireLayout(t, node, layer3)
}
