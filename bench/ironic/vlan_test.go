package ironic_test

import (
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack"
	"github.com/gophercloud/gophercloud/v2/openstack/baremetal/v1/nodes"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/provider"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/trunks"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/networks"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/ports"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/internal/ironiclab"
	"github.com/steady-sdk/steady/ironic"
)

const rounds = 21

// script adds a tagged VLAN as one would with gophercloud, in the fewest requests. It confirms nothing.
type script struct {
	t                  *testing.T
	baremetal, network *gophercloud.ServiceClient
}

func newScript(t *testing.T, lab *ironiclab.Lab, transport http.RoundTripper) script {
	client, err := openstack.NewClient(lab.Keystone)
	require.NoError(t, err)
	client.HTTPClient.Transport = transport
	client.SetToken(lab.Token)
	return script{
		t:         t,
		baremetal: &gophercloud.ServiceClient{ProviderClient: client, Endpoint: lab.Ironic + "/v1/", Type: "baremetal", Microversion: "1.67"},
		network:   &gophercloud.ServiceClient{ProviderClient: client, Endpoint: lab.Neutron + "/v2.0/"},
	}
}

// attach returns a function that takes the VLAN off again.
func (s script) attach(node, networkName string) (undo func()) {
	t, ctx := s.t, s.t.Context()
	vifs, err := nodes.ListVirtualInterfaces(ctx, s.baremetal, node).Extract()
	require.NoError(t, err)
	page, err := trunks.List(s.network, trunks.ListOpts{PortID: vifs[0].ID}).AllPages(ctx)
	require.NoError(t, err)
	found, err := trunks.ExtractTrunks(page)
	require.NoError(t, err)

	page, err = networks.List(s.network, networks.ListOpts{Name: networkName}).AllPages(ctx)
	require.NoError(t, err)
	var named []struct {
		networks.Network
		provider.NetworkProviderExt
	}
	require.NoError(t, networks.ExtractNetworksInto(page, &named))
	tag, err := strconv.Atoi(named[0].SegmentationID)
	require.NoError(t, err)

	port, err := ports.Create(ctx, s.network, ports.CreateOpts{NetworkID: named[0].ID, ProjectID: found[0].ProjectID, FixedIPs: []ports.IP{}}).Extract()
	require.NoError(t, err)
	subport := trunks.Subport{PortID: port.ID, SegmentationType: "vlan", SegmentationID: tag}
	require.NoError(t, trunks.AddSubports(ctx, s.network, found[0].ID, trunks.AddSubportsOpts{Subports: []trunks.Subport{subport}}).Err)
	return func() {
		removal := trunks.RemoveSubportsOpts{Subports: []trunks.RemoveSubport{{PortID: port.ID}}}
		require.NoError(t, trunks.RemoveSubports(ctx, s.network, found[0].ID, removal).Err)
		require.NoError(t, ports.Delete(ctx, s.network, port.ID).Err)
	}
}

func newClient(t *testing.T, transport http.RoundTripper) *ironic.Client {
	client, err := ironic.NewClient(ironic.WithEnv(), ironic.WithHTTPClient(&http.Client{Transport: transport}))
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return client
}

// The contenders take turns, on nodes that are alike, so that a busy machine slows them all.
func TestOneMoreVLAN(t *testing.T) {
	lab, names := useNodes(t, 2)
	transport := &counter{}
	client, script := newClient(t, transport), newScript(t, lab, transport)
	var attaches, gets, scripts []cost
	for range 1 + rounds {
		attaches = append(attaches, transport.measure(func() {
			result, err := client.Nodes.AttachVLAN(t.Context(), names[0], "", ironic.VLANSpec{Network: "backup"}, nil)
			require.NoError(t, err)
			require.Len(t, result.Steps, 2)
		}))
		var undo func()
		scripts = append(scripts, transport.measure(func() { undo = script.attach(names[1], "backup") }))
		gets = append(gets, transport.measure(func() {
			_, err := client.Nodes.Get(t.Context(), names[0], nil)
			require.NoError(t, err)
		}))
		undo()
		_, err := client.Nodes.DetachVLAN(t.Context(), names[0], "", "backup", nil)
		require.NoError(t, err)
	}

	attach, get, bare := median(attaches[1:]), median(gets[1:]), median(scripts[1:]) // The first round warms up.
	ratio := attach.time.Seconds() / bare.time.Seconds()
	t.Logf("AttachVLAN: %s. gophercloud: %s. Ratio: %.2f. Get: %s.", attach, bare, ratio, get)
	assert.LessOrEqual(t, attach.requests, 16)
	assert.LessOrEqual(t, get.requests, 8)
}

func TestOneMoreVLANFromTheCommandLine(t *testing.T) {
	lab, names := useNodes(t, 2)
	steady, openstack := steadyCommand(t), openstackCommand(t)
	var attach, show, theirAttach, theirShow cost
	steady.run(&attach, "nodes", "attach", "backup", names[0], "--yes")
	steady.run(&show, "nodes", "show", names[0])
	steady.run(&cost{}, "nodes", "detach", "backup", names[0], "--yes")

	value := func(total *cost, column string, args ...string) string {
		return openstack.run(total, append(args, "-f", "value", "-c", column)...)
	}
	vif := value(&theirAttach, "ID", "baremetal", "node", "vif", "list", names[1])
	var trunk string
	for line := range strings.Lines(openstack.run(&theirAttach, "network", "trunk", "list", "-f", "value", "-c", "ID", "-c", "Parent Port")) {
		if fields := strings.Fields(line); fields[1] == vif {
			trunk = fields[0]
		}
	}
	theirShow = theirAttach
	port := value(&theirAttach, "id", "port", "create", "--network", "backup", "--no-fixed-ip", "bench")
	openstack.run(&theirAttach, "network", "trunk", "set", "--subport", "port="+port+",segmentation-type=inherit", trunk)
	openstack.run(&theirShow, "baremetal", "port", "list", "--long", "--node", names[1])
	openstack.run(&theirShow, "port", "show", vif)
	lab.Do(http.MethodPut, "/v2.0/trunks/"+trunk+"/remove_subports", ironiclab.Object{"sub_ports": []ironiclab.Object{{"port_id": port}}})
	lab.Do(http.MethodDelete, "/v2.0/ports/"+port, nil)

	t.Logf("One more VLAN. steady: %s. Four openstack commands: %s.", attach, theirAttach)
	t.Logf("Showing a node. steady: %s. Four openstack commands: %s.", show, theirShow)
}
