package ironiclab

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
)

// Node is a node that a test has made. It stays in the lab until that is reset.
type Node struct {
	*Lab
	ID, Name string
	Ports    []string // These are ids, in MAC order.
}

// Enroll makes a node with so many ports, and leaves it in the state enroll.
func (l *Lab) Enroll(ports int) *Node {
	l.t.Helper()
	return l.EnrollAs("test-"+strings.ToLower(rand.Text()[:8]), ports)
}

// EnrollAs is [Lab.Enroll] with a given name. A node that has the name from an earlier run loses it.
func (l *Lab) EnrollAs(name string, ports int) *Node {
	l.t.Helper()
	if resp, _ := l.send(http.MethodGet, l.Ironic+"/v1/nodes/"+name+"?fields=uuid", nil); resp.status == http.StatusOK {
		l.Do(http.MethodPatch, "/v1/nodes/"+name, []Object{{"op": "remove", "path": "/name"}})
	}
	n := &Node{Lab: l, Name: name}
	n.ID = l.Do(http.MethodPost, "/v1/nodes", Object{"name": name, "driver": "fake-hardware", "resource_class": "test"}).Text("uuid")
	for i := range ports {
		port := l.Do(http.MethodPost, "/v1/ports", Object{
			"node_uuid": n.ID, "physical_network": "physnet1", "local_link_connection": n.switchPort(i, ""),
			"address": fmt.Sprintf("52:%s:%s:%s:%s:%02x", n.ID[:2], n.ID[2:4], n.ID[4:6], n.ID[6:8], i),
		})
		n.Ports = append(n.Ports, port.Text("uuid"))
	}
	return n
}

func (n *Node) switchPort(port int, info string) Object {
	return Object{"switch_id": "02:00:00:00:00:01", "port_id": n.ID + "/eth" + strconv.Itoa(port), "switch_info": info}
}

// NewNode makes an active node with so many ports, no groups and no VIFs.
func (l *Lab) NewNode(ports int) *Node {
	l.t.Helper()
	return l.newActiveNode(ports, func(*Node) {})
}

// NewBondedNode makes an active node of two ports in layer3, as another tool would. It also returns the management port.
func (l *Lab) NewBondedNode() (*Node, Object) {
	l.t.Helper()
	var group string
	n := l.newActiveNode(2, func(n *Node) { group = n.AddGroup(0, 1) })
	return n, n.AddVIF("management", "portgroup_uuid", group)
}

// newActiveNode takes a second node if Ironic fails to deploy the first. That is rare, and its cause is not known.
func (l *Lab) newActiveNode(ports int, prepare func(*Node)) *Node {
	l.t.Helper()
	n := l.Enroll(ports)
	prepare(n)
	err := n.provision("manage", "provide", "active")
	if err == nil {
		return n
	}
	l.t.Logf("taking another node: %v", err)
	n = l.Enroll(ports)
	prepare(n)
	return n.Activate()
}

// Activate deploys a node that has just been enrolled.
func (n *Node) Activate() *Node {
	n.t.Helper()
	require.NoError(n.t, n.provision("manage", "provide", "active"))
	return n
}

// Deploy makes an available node active.
func (n *Node) Deploy() *Node {
	n.t.Helper()
	require.NoError(n.t, n.provision("active"))
	return n
}

// Undeploy makes an active node available, which detaches its VIFs.
func (n *Node) Undeploy() *Node {
	n.t.Helper()
	require.NoError(n.t, n.provision("deleted"))
	return n
}

// stateAfter has the provision state that each target leads to.
var stateAfter = map[string]string{"manage": "manageable", "provide": "available", "active": "active", "deleted": "available"}

// provision takes the node to each target in turn.
func (n *Node) provision(targets ...string) error {
	n.t.Helper()
	for _, target := range targets {
		n.Do(http.MethodPut, n.Path("states/provision"), Object{"target": target})
		if err := n.awaitState(stateAfter[target]); err != nil {
			return err
		}
	}
	return nil
}

func (n *Node) awaitState(wanted string) error {
	n.t.Helper()
	deadline := time.Now().Add(Timeout)
	for {
		node := n.Get(n.Path("") + "?fields=provision_state,reservation,owner,last_error")
		state, lock := node.Text("provision_state"), node.Text("reservation")
		if state == wanted && lock == "" {
			return nil
		}
		if strings.HasSuffix(state, " failed") || time.Now().After(deadline) {
			return fmt.Errorf("node %s is %q and not %q, with the lock %q and the error %q", n.Name, state, wanted, lock, node.Text("last_error"))
		}
		time.Sleep(300 * time.Millisecond)
	}
}

// Leases returns the Neutron ports that keep other processes from converting the node.
func (n *Node) Leases() []Object {
	n.t.Helper()
	return n.Get("/v2.0/ports?name=steady-lease-" + n.ID).List("ports")
}

// holds returns the trunks, of steady's or of the node's VIFs, whose descriptions have a lease in front.
func (n *Node) holds() []Object {
	n.t.Helper()
	trunks := n.Get("/v2.0/trunks?name=steady-" + n.ID).List("trunks")
	for _, vif := range n.Get(n.Path("vifs")).List("vifs") {
		trunks = append(trunks, n.Get("/v2.0/trunks?port_id="+vif.Text("id")).List("trunks")...)
	}
	return slices.DeleteFunc(trunks, func(trunk Object) bool { return !strings.HasPrefix(trunk.Text("description"), "[steady lease") })
}

// EndLeases removes the leases of a process that was killed, so that the next need not wait for them to end.
func (n *Node) EndLeases() {
	n.t.Helper()
	for _, lease := range n.Leases() {
		n.Do(http.MethodDelete, "/v2.0/ports/"+lease.Text("id"), nil)
	}
	for _, trunk := range n.holds() {
		n.Do(http.MethodPut, "/v2.0/trunks/"+trunk.Text("id"), Object{"trunk": Object{"description": ""}})
	}
}

// Path returns the path of the node, or of something below it.
func (n *Node) Path(below string) string {
	return strings.TrimSuffix("/v1/nodes/"+n.ID+"/"+below, "/")
}

// AddGroup makes a group of these ports, and returns its id. An active node must be in maintenance.
func (n *Node) AddGroup(ports ...int) string {
	n.t.Helper()
	group := n.Do(http.MethodPost, "/v1/portgroups", Object{"node_uuid": n.ID, "mode": "802.3ad"}).Text("uuid")
	for _, port := range ports {
		n.PatchPort(port, "/portgroup_uuid", group)
	}
	return group
}

// PatchPort sets one field of a port, or removes it if value is nil.
func (n *Node) PatchPort(port int, path string, value any) {
	n.t.Helper()
	operation := Object{"op": "add", "path": path, "value": value}
	if value == nil {
		operation = Object{"op": "remove", "path": path}
	}
	n.Do(http.MethodPatch, "/v1/ports/"+n.Ports[port], []Object{operation})
}

// InMaintenance runs change with maintenance on.
func (n *Node) InMaintenance(change func()) {
	n.t.Helper()
	n.Do(http.MethodPut, n.Path("maintenance"), Object{"reason": "a test"})
	change()
	n.Do(http.MethodDelete, n.Path("maintenance"), nil)
}

// SetBroken makes the switch driver refuse, or accept again, every link that has this port in it.
func (n *Node) SetBroken(port int, broken bool) {
	n.t.Helper()
	info := ""
	if broken {
		info = "broken"
	}
	n.InMaintenance(func() { n.PatchPort(port, "/local_link_connection", n.switchPort(port, info)) })
}

// SetLock gives the node's lock to a conductor, or releases it if that is empty.
// No call of the API holds the lock for long on fake hardware.
func (n *Node) SetLock(conductor string) {
	n.t.Helper()
	n.changeDatabase("update nodes set reservation = nullif(?, '') where uuid = ?", conductor, n.ID)
}

// RecordVIF changes Ironic's record of a port's VIF and tells Neutron nothing, as an
// attach or a detach does that fails in Neutron. An empty vif removes the record.
func (n *Node) RecordVIF(port int, vif string) {
	n.t.Helper()
	info := "{}"
	if vif != "" {
		info = fmt.Sprintf(`{"tenant_vif_port_id": %q}`, vif)
	}
	n.changeDatabase("update ports set internal_info = ? where uuid = ?", info, n.Ports[port])
}

// changeDatabase runs a statement on the lab's own Ironic database, for states that the API cannot be made to give.
func (n *Node) changeDatabase(statement string, values ...string) {
	n.t.Helper()
	const script = `import sqlite3, sys
with sqlite3.connect(sys.argv[1], timeout=60) as db:
    db.execute(sys.argv[2], sys.argv[3:])`
	database := filepath.Join(filepath.Dir(n.switchLog), "ironic.db")
	args := append([]string{"-c", script, database, statement}, values...)
	output, err := exec.CommandContext(n.t.Context(), "/usr/bin/python3", args...).CombinedOutput()
	require.NoError(n.t, err, "%s", output)
}

// AddPort makes a Neutron port on a network, as another tool would.
func (l *Lab) AddPort(network string) Object {
	l.t.Helper()
	return l.Do(http.MethodPost, "/v2.0/ports", Object{"port": Object{"network_id": l.NetworkID(network), "name": "foreign"}}).At("port")
}

// AddVIF makes a Neutron port and attaches it. The selector is port_uuid or portgroup_uuid.
func (n *Node) AddVIF(network, selector, id string) Object {
	n.t.Helper()
	port := n.AddPort(network)
	n.Do(http.MethodPost, n.Path("vifs"), Object{"id": port.Text("id"), selector: id})
	return port
}

// AddTrunkedVIF makes a Neutron port with a trunk of these tagged networks, and attaches it as [Node.AddVIF] does. All of it is the project's.
func (n *Node) AddTrunkedVIF(project, selector, id, native string, tagged ...string) {
	n.t.Helper()
	addPort := func(network string) string {
		fields := Object{"network_id": n.NetworkID(network), "project_id": project}
		return n.Do(http.MethodPost, "/v2.0/ports", Object{"port": fields}).At("port").Text("id")
	}
	var subports []Object
	for _, network := range tagged {
		subports = append(subports, Object{"port_id": addPort(network), "segmentation_type": "inherit"})
	}
	vif := addPort(native)
	n.Do(http.MethodPost, "/v2.0/trunks", Object{"trunk": Object{"port_id": vif, "project_id": project, "description": "foreign", "sub_ports": subports}})
	n.Do(http.MethodPost, n.Path("vifs"), Object{"id": vif, selector: id})
}

// Leftovers describes what a finished conversion should not have left: maintenance, a lease, and
// trunks and ports of steady's that are on no link. A detached management port is not among them.
func (n *Node) Leftovers() []string {
	n.t.Helper()
	var leftovers, inUse []string
	if node := n.Get(n.Path("") + "?fields=maintenance"); node["maintenance"] == true {
		leftovers = append(leftovers, "maintenance")
	}
	for range slices.Concat(n.Leases(), n.holds()) {
		leftovers = append(leftovers, "lease")
	}
	for _, vif := range n.Get(n.Path("vifs")).List("vifs") {
		inUse = append(inUse, vif.Text("id"))
		details := n.Get("/v2.0/ports/" + vif.Text("id")).At("port").At("trunk_details")
		for _, sub := range details.List("sub_ports") {
			inUse = append(inUse, sub.Text("port_id"))
		}
	}
	for _, trunk := range n.Get("/v2.0/trunks?name=steady-" + n.ID).List("trunks") {
		if !slices.Contains(inUse, trunk.Text("port_id")) {
			leftovers = append(leftovers, "trunk "+trunk.Text("id"))
		}
	}
	withAddress := 0
	for _, port := range n.Get("/v2.0/ports?name=steady-" + n.ID).List("ports") {
		withAddress += len(port.List("fixed_ips"))
		isManagement := len(port.List("fixed_ips")) > 0 && withAddress == 1
		if !slices.Contains(inUse, port.Text("id")) && !isManagement {
			leftovers = append(leftovers, "port "+port.Text("description"))
		}
	}
	return leftovers
}
