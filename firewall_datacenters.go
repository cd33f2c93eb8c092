package steady

import (
	"context"
	"fmt"
	"strconv"

	"github.com/steady-sdk/steady/internal/ionos"
	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// Datacenter is an IONOS virtual data center.
type Datacenter struct {
	ID          string `json:"id"`
	Name        string `json:"name"`
	Description string `json:"description"`
	Location    string `json:"location"`
	// DefaultSecurityGroupID is the group that each new server joins, if there is one.
	DefaultSecurityGroupID string `json:"defaultSecurityGroupId"`
	State                  string `json:"state"`

	// These are set only in an [Inventory].
	Servers        []*Server        `json:"servers,omitempty"`
	SecurityGroups []*SecurityGroup `json:"securityGroups,omitempty"`
	LANs           []*LAN           `json:"lans,omitempty"`
}

// LAN is a network within a data center.
type LAN struct {
	ID     int    `json:"id"`
	Name   string `json:"name"`
	Public bool   `json:"public"` // It faces the internet.
}

// ListDatacenters returns the account's data centers, without their contents.
//
// Route: GET /datacenters.
func (s *FirewallService) ListDatacenters(ctx context.Context) ([]*Datacenter, error) {
	if err := s.ready(); err != nil {
		return nil, err
	}
	// Every listing starts here, so this is the one read that waits out MaxStaleness.
	once := s.api.Poll()
	once.Confirmations = 1
	replies, err := resilient.ReadConsistent(ctx, once, func(ctx context.Context) ([]ionos.Envelope[Datacenter], error) {
		listing := ionos.Listing{Path: ionos.Path{"datacenters"}, Query: ionos.Depth(1)}
		return rest.Collect(ionos.All[ionos.Envelope[Datacenter]](ctx, s.api, listing))
	}, nil)
	if err != nil {
		return nil, resilient.HideNotFound(err)
	}
	datacenters := make([]*Datacenter, len(replies))
	for i, reply := range replies {
		p := reply.Properties
		datacenters[i] = &Datacenter{
			ID: reply.ID, Name: p.Name, Description: p.Description, Location: p.Location,
			DefaultSecurityGroupID: p.DefaultSecurityGroupID, State: reply.Metadata.State,
		}
	}
	return datacenters, nil
}

// FindDatacenter is [Inventory.FindDatacenter] on the live account. Its route is that of [FirewallService.ListDatacenters].
func (s *FirewallService) FindDatacenter(ctx context.Context, datacenter string) (*Datacenter, error) {
	datacenters, err := s.ListDatacenters(ctx)
	if err != nil {
		return nil, err
	}
	return (&Inventory{Datacenters: datacenters}).FindDatacenter(datacenter)
}

func (s *FirewallService) readLANs(ctx context.Context, d *Datacenter) error {
	d.LANs = []*LAN{}
	listing := ionos.Listing{Path: ionos.Path{"datacenters", d.ID, "lans"}, Query: ionos.Depth(1)}
	for reply, err := range ionos.All[ionos.Envelope[LAN]](ctx, s.api, listing) {
		if err != nil {
			return err
		}
		reply.Properties.ID, err = strconv.Atoi(reply.ID)
		if err != nil {
			return fmt.Errorf("%w: the LAN id %q is not a number", ErrBadReply, reply.ID)
		}
		d.LANs = append(d.LANs, reply.Properties)
	}
	return nil
}
