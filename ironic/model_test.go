package ironic_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/ironic"
	"github.com/steady-sdk/steady/sim"
)

// model is an Ironic and a Neutron in memory, for tests that need fake time. Its rules are those that the
// labs show. Its switch is set as networking-generic-switch sets one, and keeps its tags at an unplug.
type model struct {
	*sim.Proxy
	t       testing.TB
	clients atomic.Int32

	mu      sync.Mutex
	objects map[string][]doc // They are by the path of their collection, such as "v1/ports".
	wires   map[string]*wire // They are by switch port.
	made    int

	driver       string          // It is the name that the driver gives itself.
	liveTrunks   bool            // The driver sets up a trunk on a live link, and reports it as ACTIVE.
	silent       bool            // The driver leaves DOWN a subport that is added to a live link.
	unreachable  bool            // The driver cannot reach the switch.
	refusedPorts map[string]bool // The driver binds nothing to these switch ports.
	byTraits     bool            // Ironic picks the port of an attach itself.
	systemScope  bool            // Neutron shows the login nothing.
	projectScope bool            // Ironic shows the login only the nodes of the project "operators".
}

type doc map[string]any

func (d doc) text(key string) string {
	text, _ := d[key].(string)
	return text
}

type wire struct {
	native    int
	trunkMode bool
	tags      map[int]bool
}

// newModel has the networks management (VLAN 10), web (100), db (200) and backup (300).
func newModel(t testing.TB, o sim.Options) *model {
	m := &model{t: t, objects: map[string][]doc{}, wires: map[string]*wire{}, driver: "genericswitch", refusedPorts: map[string]bool{}}
	for i, name := range []string{"management", "web", "db", "backup"} {
		m.addNetwork(name, doc{"provider:network_type": "vlan", "provider:physical_network": "rack1", "provider:segmentation_id": max(10, 100*i)})
	}
	m.Proxy = sim.Wrap(http.HandlerFunc(m.serve), o)
	return m
}

// newClient has default settings, and stands for a new process. Clients of one URL would share their locks.
func (m *model) newClient(opts ...ironic.Option) *ironic.Client {
	url := fmt.Sprint(m.URL(), ":", m.clients.Add(1))
	defaults := []ironic.Option{ironic.WithEndpoints(url, url), ironic.WithToken("a-token"), ironic.WithHTTPClient(m.Client())}
	client, err := ironic.NewClient(append(defaults, opts...)...)
	require.NoError(m.t, err)
	m.t.Cleanup(client.Close)
	return client
}

func (m *model) add(collection string, object doc) doc {
	m.made++
	key := "id"
	if strings.HasPrefix(collection, "v1") {
		key = "uuid"
	}
	if object[key] == nil {
		object[key] = fmt.Sprintf("00000000-0000-4000-8000-%012d", m.made*7919%100_000)
	}
	m.objects[collection] = append(m.objects[collection], object)
	return object
}

func (m *model) where(collection, key string, value any) []doc {
	return slices.DeleteFunc(slices.Clone(m.objects[collection]), func(d doc) bool { return d[key] != value })
}

func (m *model) find(collection, key string, value any) doc {
	if i := slices.IndexFunc(m.objects[collection], func(d doc) bool { return d[key] == value }); i >= 0 {
		return m.objects[collection][i]
	}
	return nil
}

func (m *model) remove(collection string, id any) {
	m.objects[collection] = slices.DeleteFunc(m.objects[collection], func(d doc) bool { return d["id"] == id })
}

func (m *model) addNetwork(name string, fields doc) {
	network := m.add("v2.0/networks", doc{"name": name, "mtu": 1500})
	maps.Copy(network, fields)
	prefix := fmt.Sprint("10.", m.vlanOf(doc{"network_id": network["id"]})/10)
	subnet := m.add("v2.0/subnets", doc{"network_id": network["id"], "cidr": prefix + ".0.0/16", "gateway_ip": prefix + ".0.1"})
	network["subnets"] = []any{subnet["id"]}
}

// page cuts a listing by its limit and marker, and says in both services' ways that a full page may not be the last.
func (m *model) page(collection string, objects []doc, r *http.Request) doc {
	if marker := r.URL.Query().Get("marker"); marker != "" {
		objects = objects[1+slices.IndexFunc(objects, func(d doc) bool { return d["id"] == marker || d["uuid"] == marker }):]
	}
	limit, err := strconv.Atoi(r.URL.Query().Get("limit"))
	if err != nil || len(objects) < limit {
		return doc{collection: objects}
	}
	return doc{collection: objects[:limit], "next": "more", collection + "_links": []doc{{"rel": "next"}}}
}

func (m *model) network(name string) doc { return m.find("v2.0/networks", "name", name) }

// addNode makes an active node of two ports in one bond, with another tool's management port on it.
func (m *model) addNode(name string) (management doc) {
	node := m.add("v1/nodes", doc{"name": name, "network_interface": "neutron", "owner": "operators"})
	group := m.add("v1/portgroups", doc{"node_uuid": node["uuid"], "mode": "active-backup", "standalone_ports_supported": true, "internal_info": doc{}})
	for i := range 2 {
		switchPort := fmt.Sprintf("%s/eth%d", name, i)
		m.add("v1/ports", doc{
			"node_uuid": node["uuid"], "address": fmt.Sprint("52:54:00:00:00:0", i), "physical_network": "rack1", "portgroup_uuid": group["uuid"],
			"local_link_connection": doc{"switch_id": "02:00:00:00:00:01", "port_id": switchPort}, "internal_info": doc{}, "extra": doc{},
		})
		m.wires[switchPort] = &wire{tags: map[int]bool{}}
	}
	return m.deploy(name, "management", "tenant-a")
}

func (m *model) node(name string) doc { return m.find("v1/nodes", "name", name) }

func (m *model) linksOf(node doc) []doc {
	return slices.Concat(m.where("v1/portgroups", "node_uuid", node["uuid"]), m.where("v1/ports", "node_uuid", node["uuid"]))
}

func (m *model) setState(name, state string) {
	if m.node(name)["provision_state"] != nil {
		time.Sleep(time.Hour)
	}
	maps.Copy(m.node(name), doc{"provision_state": state, "provision_updated_at": time.Now().UTC().Format(time.RFC3339Nano)})
}

// deploy attaches a new port of the project's to bond0.
func (m *model) deploy(name, network, project string) (vif doc) {
	m.setState(name, "active")
	vif = m.createPort(doc{"network_id": m.network(network)["id"], "project_id": project})
	m.attach(m.node(name), m.linksOf(m.node(name))[0], vif)
	return vif
}

func (m *model) undeploy(name string) {
	for _, link := range m.linksOf(m.node(name)) {
		if vifOf(link) != "" {
			m.detach(link)
		}
	}
	for _, wire := range m.wires { // Cleaning resets the switch ports.
		clear(wire.tags)
	}
	m.setState(name, "available")
}

// onSwitch returns what the node's switch ports carry, such as "10 +100, -".
func (m *model) onSwitch(name string) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	var ports []string
	for i := range 2 {
		wire := m.wires[fmt.Sprintf("%s/eth%d", name, i)]
		carried := strings.TrimPrefix(fmt.Sprint(wire.native), "0")
		for _, tag := range slices.Sorted(maps.Keys(wire.tags)) {
			if wire.trunkMode {
				carried += fmt.Sprint(" +", tag)
			}
		}
		if carried == "" {
			carried = "-"
		}
		ports = append(ports, carried)
	}
	return strings.Join(ports, ", ")
}

// ourPorts returns the Neutron ports that conversions have made, leases included.
func (m *model) ourPorts() []doc {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(m.objects["v2.0/ports"]), func(d doc) bool { return !strings.HasPrefix(d.text("name"), "steady-") })
}

func (m *model) serve(w http.ResponseWriter, r *http.Request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	var body any
	_ = json.NewDecoder(r.Body).Decode(&body)
	path := append(strings.Split(strings.Trim(r.URL.Path, "/"), "/"), "", "", "", "")
	serve, errorKey := m.serveIronic, "error_message"
	if path[0] == "v2.0" {
		serve, errorKey = m.serveNeutron, "NeutronError"
	}
	status, reply := serve(r, path[1:], body)
	if status >= http.StatusBadRequest {
		reply = doc{errorKey: doc{"message": reply, "faultstring": reply}}
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Date", time.Now().UTC().Format(http.TimeFormat))
	w.WriteHeader(status)
	if reply != nil {
		_ = json.NewEncoder(w).Encode(reply)
	}
}
