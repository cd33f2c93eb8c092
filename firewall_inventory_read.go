package steady

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/steady-sdk/steady/internal/ionos"
	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// Inventory reads a data center's servers, NICs, groups, rules and LANs, or those of
// every data center if the name or id is empty. It takes one request, and three for
// each data center of up to 100 servers. It is no older than this client's writes.
//
// Routes: GET /datacenters, and GET /datacenters/{datacenter}/servers, /securitygroups and /lans.
func (s *FirewallService) Inventory(ctx context.Context, datacenter string) (*Inventory, error) {
	return s.readInventory(ctx, datacenter, s.readServers, s.readGroups, s.readLANs, completeAttachments)
}

// parallelDatacenters is how many data centers are read at once.
const parallelDatacenters = 4

// readInventory is [FirewallService.readDatacenter] for one data center, or for all if the name or id is empty.
func (s *FirewallService) readInventory(ctx context.Context, datacenter string, steps ...func(context.Context, *Datacenter) error) (*Inventory, error) {
	datacenters, err := s.ListDatacenters(ctx)
	if err != nil {
		return nil, err
	}
	inventory, err := (&Inventory{Datacenters: datacenters}).within(datacenter)
	if err != nil {
		return nil, err
	}
	readers, ctx := errgroup.WithContext(ctx)
	readers.SetLimit(parallelDatacenters)
	for i, d := range inventory.Datacenters {
		readers.Go(func() error {
			err := s.readDatacenter(ctx, d, steps...)
			if errors.Is(err, ErrNotFound) && datacenter == "" {
				inventory.Datacenters[i] = nil
				return nil
			}
			return err
		})
	}
	if err := readers.Wait(); err != nil {
		return nil, err
	}
	inventory.Datacenters = slices.DeleteFunc(inventory.Datacenters, func(d *Datacenter) bool { return d == nil })
	return inventory, nil
}

// readDatacenter runs the steps, each of which fills in a part of d. [ErrNotFound] means that d has been deleted.
func (s *FirewallService) readDatacenter(ctx context.Context, d *Datacenter, steps ...func(context.Context, *Datacenter) error) error {
	read := func(ctx context.Context) error {
		for _, step := range steps {
			if err := step(ctx, d); err != nil {
				return err
			}
		}
		return nil
	}
	err := ionos.ReadCurrent(ctx, s.api, read, func(ctx context.Context) (string, error) { return s.whyStale(ctx, d) })
	if errors.Is(err, ErrNotFound) && !s.isDeleted(ctx, d) {
		err = resilient.HideNotFound(err)
	}
	if err != nil {
		return fmt.Errorf("reading data center %s: %w", rest.Printable(cmp.Or(d.Name, d.ID)), err)
	}
	return nil
}

// isDeleted reports whether the account no longer lists a data center. A 404 for its
// contents is not enough to leave it out, since an audit would then miss its open NICs.
func (s *FirewallService) isDeleted(ctx context.Context, d *Datacenter) bool {
	listed, err := s.ListDatacenters(ctx)
	return err == nil && !slices.ContainsFunc(listed, func(other *Datacenter) bool { return other.ID == d.ID })
}

func (s *FirewallService) readGroups(ctx context.Context, d *Datacenter) error {
	groups, err := s.listGroups(ctx, ionos.Path{"datacenters", d.ID, "securitygroups"})
	for _, group := range groups {
		group.DatacenterName = d.Name
	}
	d.SecurityGroups = groups
	return err
}

// member is a NIC or server, and where its groups are kept.
type member struct {
	path     ionos.Path
	groupIDs *[]string
}

func (d *Datacenter) members() []member {
	var members []member
	for _, server := range d.Servers {
		path := ionos.Path{"datacenters", d.ID, "servers", server.ServerID}
		members = append(members, member{path, &server.SecurityGroupIDs})
		for _, nic := range server.NICs {
			members = append(members, member{path.Child("nics", nic.NICID), &nic.SecurityGroupIDs})
		}
	}
	return members
}

// completeAttachments takes from the groups what a NIC or server did not show, so that an audit misses none.
func completeAttachments(_ context.Context, d *Datacenter) error {
	groups := make([]ionos.GroupMembers, len(d.SecurityGroups))
	for i, group := range d.SecurityGroups {
		groups[i] = ionos.GroupMembers{GroupID: group.GroupID, NICIDs: group.NICIDs, ServerIDs: group.ServerIDs}
	}
	for _, m := range d.members() {
		if *m.groupIDs != nil {
			continue
		}
		ids, err := ionos.GroupsOf(m.path, groups)
		if err != nil {
			return err
		}
		*m.groupIDs = ids
	}
	return nil
}

// whyStale says how what was read of a data center is older than this client's writes, or at odds with itself.
func (s *FirewallService) whyStale(ctx context.Context, d *Datacenter) (string, error) {
	groupExists := map[string]bool{}
	var owners []RuleOwner
	var rules [][]*FirewallRule
	for _, group := range d.SecurityGroups {
		groupExists[group.GroupID] = true
		owners, rules = append(owners, group), append(rules, group.Rules)
	}
	for _, m := range d.members() {
		if s.api.GroupsAreStale(m.path, *m.groupIDs) {
			return "stale reads: " + m.path.ID() + " does not show the last change to its groups", nil
		}
		for _, id := range *m.groupIDs {
			if d.SecurityGroups != nil && !groupExists[id] {
				return "stale reads: the listing lacks group " + id + ", which is attached", nil
			}
		}
	}
	if d.SecurityGroups != nil {
		reason, err := s.groupKind().WhyStale(ctx, ionos.Path{"datacenters", d.ID, "securitygroups"}, d.SecurityGroups)
		if reason != "" || err != nil {
			return reason, err
		}
	}
	for _, server := range d.Servers {
		reason, err := s.nicKind().WhyStale(ctx, ionos.Path{"datacenters", d.ID, "servers", server.ServerID, "nics"}, server.NICs)
		if reason != "" || err != nil {
			return reason, err
		}
		for _, nic := range server.NICs {
			owners, rules = append(owners, nic), append(rules, nic.Rules)
		}
	}
	for i, owner := range owners {
		path, _ := owner.rulesPath() // The ids were checked when they were read.
		reason, err := s.ruleKind().WhyStale(ctx, path, rules[i])
		if reason != "" || err != nil {
			return reason, err
		}
	}
	return "", nil
}
