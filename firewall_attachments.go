package steady

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/steady-sdk/steady/internal/ionos"
	"github.com/steady-sdk/steady/internal/rest"
)

// GroupMember is what security groups are attached to: a [NICRef] or a [ServerRef],
// or the [NIC] or [Server] that holds one. A server's NICs inherit its groups.
type GroupMember interface {
	fmt.Stringer
	memberPath() (ionos.Path, error)
}

func (r NICRef) memberPath() (ionos.Path, error) {
	rules, err := r.rulesPath()
	return rules.Parent(), err
}

func (r ServerRef) memberPath() (ionos.Path, error) {
	return ionos.Path{"datacenters", r.DatacenterID, "servers", r.ServerID},
		errors.Join(rest.CheckID("DatacenterID", r.DatacenterID), rest.CheckID("ServerID", r.ServerID))
}

func (s *FirewallService) locateMember(member GroupMember, groupIDs []string) (ionos.Path, error) {
	if isNil(member) {
		return nil, rest.Invalid("member", "it is nil")
	}
	path, err := member.memberPath()
	faults := []error{s.ready(), err}
	for _, id := range groupIDs {
		faults = append(faults, rest.CheckID("group id", id))
	}
	return path, errors.Join(faults...)
}

// AttachedSecurityGroups returns the ids of the groups on a NIC or server, once reads
// of it and of the groups agree. A NIC's do not include its server's.
//
// Routes: GET of the member, GET /datacenters/{datacenter}/securitygroups.
func (s *FirewallService) AttachedSecurityGroups(ctx context.Context, member GroupMember) ([]string, error) {
	path, err := s.locateMember(member, nil)
	if err != nil {
		return nil, err
	}
	return s.api.AttachedGroups(ctx, path)
}

// AttachSecurityGroups adds groups to those of a NIC or server, and returns the ids
// of all that are attached. It is safe to repeat. The API only replaces the whole set.
// If its request log shows that this has undone another process's change, the call
// puts that back, or else returns an error that matches [ErrConflict].
//
// Route: PUT /datacenters/{datacenter}/servers/{server}[/nics/{nic}]/securitygroups.
func (s *FirewallService) AttachSecurityGroups(ctx context.Context, member GroupMember, groupIDs ...string) ([]string, error) {
	return s.changeGroups(ctx, member, groupIDs, nil)
}

// DetachSecurityGroups undoes [FirewallService.AttachSecurityGroups], by the same route. The other groups stay.
func (s *FirewallService) DetachSecurityGroups(ctx context.Context, member GroupMember, groupIDs ...string) ([]string, error) {
	return s.changeGroups(ctx, member, nil, groupIDs)
}

func (s *FirewallService) changeGroups(ctx context.Context, member GroupMember, attach, detach []string) ([]string, error) {
	path, err := s.locateMember(member, slices.Concat(attach, detach))
	if err != nil {
		return nil, err
	}
	unlock, err := s.api.Lock(ctx, path.Child(nicRules)) // For a NIC, this is the lock that its rules have.
	if err != nil {
		return nil, err
	}
	defer unlock()
	ids, err := s.api.ChangeGroups(ctx, path, attach, detach)
	if err != nil {
		return nil, fmt.Errorf("changing the groups of %s: %w", member, err)
	}
	return ids, nil
}
