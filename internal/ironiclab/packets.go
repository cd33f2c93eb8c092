package ironiclab

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// parked is the configuration of an idle switch port.
const parked = "tag=4094 vlan_mode=access"

// Server is node-1 or node-2 of the packet lab, whose NICs are cabled to a switch.
type Server struct {
	*Node
	command string // It runs ironic/lab/packets.
}

// UseServer enrols node-1 (two NICs) or node-2 (four) afresh: active, with no group and no VIF. It
// skips the test unless STEADY_PACKETS=1 is set, and then a missing lab is a failure. Such tests share
// the switch, so they cannot run in parallel.
func UseServer(t testing.TB, name string) *Server {
	t.Helper()
	if os.Getenv("STEADY_PACKETS") != "1" {
		t.Skip(`needs the packet lab: eval "$(ironic/lab/packets start)", and set STEADY_PACKETS=1`)
	}
	s := &Server{Node: &Node{Lab: open(t, "LAB_PACKETS", "packets"), Name: name}, command: os.Getenv("LAB_PACKETS")}
	s.reset()
	return s
}

func (s *Server) reset() {
	s.t.Helper()
	s.SetSwitchReachable(true)
	s.Configure()
	s.unenroll()

	s.ID = s.Do(http.MethodPost, "/v1/nodes", Object{"name": s.Name, "driver": "fake-hardware", "resource_class": "demo"}).Text("uuid")
	s.Ports = nil
	commands := "--if-exists del-port " + s.switchBond()
	for nic := range map[string]int{"node-1": 2, "node-2": 4}[s.Name] {
		port := s.Do(http.MethodPost, "/v1/ports", Object{
			"node_uuid": s.ID, "physical_network": "physnet1",
			"address":               fmt.Sprintf("52:54:00:00:0%s:%02x", strings.TrimPrefix(s.Name, "node-"), nic),
			"local_link_connection": Object{"switch_id": "02:00:00:00:00:01", "port_id": s.cable(nic)},
		})
		s.Ports = append(s.Ports, port.Text("uuid"))
		commands += fmt.Sprintf(" -- --if-exists del-port %[1]s -- add-port tor %[1]s %s", s.cable(nic), parked)
	}
	s.run(strings.Fields("vsctl " + commands)...)
	s.Activate()
}

// unenroll deletes the node that has the server's name, if there is one.
func (s *Server) unenroll() {
	s.t.Helper()
	path := "/v1/nodes/" + s.Name
	resp, _ := s.send(http.MethodGet, s.Ironic+path, nil)
	if resp.status != http.StatusOK {
		return
	}
	// Ironic would leave these ports bound, and their MAC addresses would block the next node's attaches.
	for _, port := range s.Get("/v2.0/ports?binding:host_id=" + s.Get(path).Text("uuid")).List("ports") {
		if trunk := port.At("trunk_details").Text("trunk_id"); trunk != "" {
			s.Do(http.MethodDelete, "/v2.0/trunks/"+trunk, nil)
		}
		s.Do(http.MethodDelete, "/v2.0/ports/"+port.Text("id"), nil)
	}
	s.Do(http.MethodPut, path+"/maintenance", Object{"reason": "a test deletes it"})
	s.Do(http.MethodDelete, path, nil)
}

func (s *Server) cable(nic int) string { return s.Name + "-" + strconv.Itoa(nic) }

func (s *Server) switchBond() string { return s.Name + "-bond" }

func (s *Server) run(args ...string) string {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), Timeout) // The test's own context has ended before its cleanups run.
	defer cancel()
	output, err := exec.CommandContext(ctx, s.command, args...).CombinedOutput()
	require.NoError(s.t, err, "packets %v: %s", args, output)
	return strings.TrimSpace(string(output))
}

// AddBond makes a port group of these NICs, and returns its id.
func (s *Server) AddBond(mode string, nics ...int) string {
	s.t.Helper()
	group := s.Do(http.MethodPost, "/v1/portgroups", Object{"node_uuid": s.ID, "mode": mode}).Text("uuid")
	s.InMaintenance(func() {
		for _, nic := range nics {
			s.PatchPort(nic, "/portgroup_uuid", group)
		}
	})
	return group
}

// AddLACPBond bonds the first two NICs on the switch and in Ironic, until the test ends, and returns the group's
// id. Both of Ironic's ports then name the switch's bond, as networking-generic-switch needs.
func (s *Server) AddLACPBond() string {
	s.t.Helper()
	s.t.Cleanup(s.reset)
	const commands = "vsctl del-port %[1]s -- del-port %[2]s -- add-bond tor %[3]s %[1]s %[2]s lacp=active other_config:lacp-time=fast " + parked
	s.run(strings.Fields(fmt.Sprintf(commands, s.cable(0), s.cable(1), s.switchBond()))...)
	s.InMaintenance(func() {
		s.PatchPort(0, "/local_link_connection/port_id", s.switchBond())
		s.PatchPort(1, "/local_link_connection/port_id", s.switchBond())
	})
	return s.AddBond("802.3ad", 0, 1)
}

// BindUnlisted plugs a NIC into a network without Ironic's knowledge, as a detach leaves it that failed halfway.
func (s *Server) BindUnlisted(nic int, network string) {
	s.t.Helper()
	path := "/v2.0/ports/" + s.AddPort(network).Text("id")
	service := *s.Lab
	service.Token = s.LogIn("ironic", "admin") // Only the role "service" may write a binding's profile.
	service.Do(http.MethodPut, path, Object{"port": Object{
		"binding:vnic_type": "baremetal", "binding:host_id": s.ID,
		"binding:profile": Object{"local_link_information": []Object{{"switch_id": "02:00:00:00:00:01", "port_id": s.cable(nic)}}},
	}})
}

// Redeploy ends the node's deployment, and starts another with a new port on this network. That goes on
// the first NIC or its bond. Redeploy returns that link, "eth0" or "bond0", and its NICs.
func (s *Server) Redeploy(network string) (link string, nics []int) {
	s.t.Helper()
	for _, move := range [][2]string{{"deleted", "available"}, {"active", "active"}} {
		s.Do(http.MethodPut, s.Path("states/provision"), Object{"target": move[0]})
		s.WaitUntil(move[1], func() bool {
			node := s.Get(s.Path(""))
			return node.Text("provision_state") == move[1] && node.Text("reservation") == ""
		})
	}
	group := s.Get("/v1/ports/" + s.Ports[0]).Text("portgroup_uuid")
	if group == "" {
		s.AddVIF(network, "port_uuid", s.Ports[0])
		return "eth0", []int{0}
	}
	s.AddVIF(network, "portgroup_uuid", group)
	for nic, port := range s.Ports {
		if s.Get("/v1/ports/"+port).Text("portgroup_uuid") == group {
			nics = append(nics, nic)
		}
	}
	return "bond0", nics
}

// SetSwitchReachable lets Neutron log in to the switch, or not. The switch forwards packets either way.
func (s *Server) SetSwitchReachable(reachable bool) {
	s.t.Helper()
	if reachable {
		s.run("sshd", "up")
		return
	}
	s.t.Cleanup(func() { s.SetSwitchReachable(true) })
	s.run("sshd", "down")
}

// Wire asks every VLAN by ARP on every NIC, and tells which of them answer, as in "eth0: 10 +100, eth1: -".
// There VLAN 10 is untagged on eth0, VLAN 100 is tagged, and eth1 carries nothing.
func (s *Server) Wire() string {
	s.t.Helper()
	return strings.ReplaceAll(s.run("wire", s.Name), "\n", ", ")
}

// Configure replaces the server's own network configuration. A link is "eth1:200",
// "eth0,eth1:10+100" or "lacp=eth0,eth1:10+100", with its untagged VLAN first.
func (s *Server) Configure(links ...string) {
	s.t.Helper()
	s.run(append([]string{"host", s.Name}, links...)...)
}

// Boot replaces the server's own network configuration with what a network_data.json says.
func (s *Server) Boot(networkData []byte) {
	s.t.Helper()
	boot := exec.CommandContext(s.t.Context(), s.command, "boot", s.Name)
	boot.Stdin = bytes.NewReader(networkData)
	output, err := boot.CombinedOutput()
	require.NoError(s.t, err, "%s", output)
}

// RequireAnswer fails the test unless an address answers a ping from a neighbour on the VLAN. from is that one's address, as a CIDR.
func (s *Server) RequireAnswer(vlan int, from, address string) {
	s.t.Helper()
	s.run("reach", strconv.Itoa(vlan), from, address)
}

// RequirePings configures the server with these links, and fails the test unless each of their VLANs answers a ping.
func (s *Server) RequirePings(links ...string) {
	s.t.Helper()
	s.Configure(links...)
	for _, link := range links {
		_, vlans, _ := strings.Cut(link, ":")
		for vlan := range strings.SplitSeq(vlans, "+") {
			s.run("ping", s.Name, vlan, "-c", "1", "-w", "10")
		}
	}
}

// Ping returns an error unless the VLAN answers within a few seconds.
func (s *Server) Ping(ctx context.Context, vlan int) error {
	if err := exec.CommandContext(ctx, s.command, "ping", s.Name, strconv.Itoa(vlan), "-c", "1", "-w", "3").Run(); err != nil {
		return fmt.Errorf("VLAN %d does not answer: %w", vlan, err)
	}
	return nil
}
