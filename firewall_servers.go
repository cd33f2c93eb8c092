package steady

import (
	"context"

	"github.com/steady-sdk/steady/internal/ionos"
	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// ServerRef names an IONOS server.
type ServerRef struct{ DatacenterID, ServerID string }

func (r ServerRef) String() string { return "server " + rest.Printable(r.ServerID) }

// Server is an IONOS server, with its NICs and their rules.
type Server struct {
	ServerRef      `json:"ref"`
	Name           string `json:"name"`
	DatacenterName string `json:"datacenterName"`
	State          string `json:"state"`
	// SecurityGroupIDs are the groups that all its NICs inherit. It is nil if the API did not say.
	SecurityGroupIDs []string `json:"securityGroupIds"`
	NICs             []*NIC   `json:"nics"`
}

// ListServers returns the servers of a data center, or of all if the name or id is empty.
//
// Routes: GET /datacenters, GET /datacenters/{datacenter}/servers.
func (s *FirewallService) ListServers(ctx context.Context, datacenter string) ([]*Server, error) {
	inventory, err := s.readInventory(ctx, datacenter, s.readServers)
	if err != nil {
		return nil, err
	}
	return inventory.servers(), nil
}

// FindServer is [Inventory.FindServer] on the live account. Its routes are those of [FirewallService.ListServers].
func (s *FirewallService) FindServer(ctx context.Context, datacenter, server string) (*Server, error) {
	inventory, err := s.readInventory(ctx, datacenter, s.readServers)
	if err != nil {
		return nil, err
	}
	return inventory.FindServer(datacenter, server)
}

// serverReply is a server on the wire.
type serverReply struct {
	ionos.Envelope[struct{ Name string }]
	Entities struct {
		NICs           *ionos.Collection[nicReply]
		SecurityGroups *ionos.Collection[ionos.Reference]
	}
}

func (s *FirewallService) readServers(ctx context.Context, d *Datacenter) error {
	servers := ionos.Path{"datacenters", d.ID, "servers"}
	replies, err := ionos.ListDeep[serverReply](ctx, s.api, servers, serverListDepth)
	if err != nil {
		return err
	}
	d.Servers = make([]*Server, len(replies))
	for i, reply := range replies {
		server := &Server{
			ServerRef: ServerRef{DatacenterID: d.ID, ServerID: reply.ID}, Name: reply.Properties.Name, DatacenterName: d.Name,
			State: reply.Metadata.State, SecurityGroupIDs: ionos.IDs(reply.Entities.SecurityGroups),
		}
		nics := servers.Child(reply.ID, "nics")
		if reply.Entities.NICs.Complete() {
			server.NICs, err = s.nicsOf(ctx, nics, reply.Entities.NICs.Items)
		} else {
			server.NICs, err = s.listNICs(ctx, nics)
		}
		if err != nil {
			return resilient.HideNotFound(err)
		}
		for _, nic := range server.NICs {
			nic.DatacenterName, nic.ServerName = d.Name, server.Name
		}
		d.Servers[i] = server
	}
	return nil
}
