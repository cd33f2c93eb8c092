package steady

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"unicode/utf8"

	"github.com/steady-sdk/steady/internal/ionos"
	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/internal/ruleset"
)

// SecurityGroupRef names a network security group.
type SecurityGroupRef struct{ DatacenterID, GroupID string }

func (r SecurityGroupRef) String() string { return "security group " + rest.Printable(r.GroupID) }

func (r SecurityGroupRef) rulesPath() (ionos.Path, error) {
	return ionos.Path{"datacenters", r.DatacenterID, "securitygroups", r.GroupID, groupRules},
		errors.Join(rest.CheckID("DatacenterID", r.DatacenterID), rest.CheckID("GroupID", r.GroupID))
}

// SecurityGroupSpec is a new security group, with the rules that it starts with.
type SecurityGroupSpec struct {
	Name        string `json:"name"`                  // required; at most 60 characters
	Description string `json:"description,omitempty"` // at most 300 characters

	Rules     []FirewallRuleSpec `json:"-"`
	CreateKey string             `json:"-"` // as in [FirewallRuleSpec]
}

// Validate is [FirewallRuleSpec.Validate] for a group and its rules.
func (s SecurityGroupSpec) Validate() error {
	var problems ruleset.Problems
	if s.Name == "" || utf8.RuneCountInString(s.Name) > 60 {
		problems.Add("name", "it must have 1 to 60 characters")
	}
	if utf8.RuneCountInString(s.Description) > 300 {
		problems.Add("description", "it has more than 300 characters")
	}
	return errors.Join(problems.Err(), ValidateRules(s.Rules))
}

// SecurityGroup is a network security group, with all its rules.
type SecurityGroup struct {
	SecurityGroupRef `json:"ref"`
	Name             string          `json:"name"`
	Description      string          `json:"description"`
	State            string          `json:"state"`
	Rules            []*FirewallRule `json:"rules"`

	// NICIDs and ServerIDs are what the group is attached to. Each is nil if the API did not say.
	NICIDs    []string `json:"nicIds"`
	ServerIDs []string `json:"serverIds"`
	// DatacenterName is set by listings and look-ups, and not by a read of one group.
	DatacenterName string `json:"datacenterName,omitempty"`
}

// CreateSecurityGroup is [FirewallService.CreateNIC] for a security group.
//
// Route: POST /datacenters/{datacenter}/securitygroups.
func (s *FirewallService) CreateSecurityGroup(ctx context.Context, datacenterID string, spec SecurityGroupSpec) (*SecurityGroup, *Response, error) {
	groups, err := s.locateGroups(datacenterID, spec.Validate())
	if err != nil {
		return nil, nil, err
	}
	missing := func(group *SecurityGroup) string { return missingRule(group.Rules, spec.Rules) }
	w := s.groupKind().Create(groups, ownerBody(spec, groupRules, spec.Rules), missing)
	w.Key = spec.CreateKey
	group, err := createOwner(ctx, s, groups, w)
	if group == nil && w.ObjectID != "" {
		group = &SecurityGroup{SecurityGroupRef: SecurityGroupRef{DatacenterID: datacenterID, GroupID: w.ObjectID}}
	}
	return group, newResponse(w.Response), err
}

// FindSecurityGroupsByCreateKey is [FirewallService.FindByCreateKey] for a data center's groups.
//
// Route: GET /requests, then GET /datacenters/{datacenter}/securitygroups/{group}.
func (s *FirewallService) FindSecurityGroupsByCreateKey(ctx context.Context, datacenterID, key string) ([]*SecurityGroup, error) {
	groups, err := s.locateGroups(datacenterID, checkCreateKey(key))
	if err != nil {
		return nil, err
	}
	return s.groupKind().FindByKey(ctx, groups, key)
}

// locateGroups returns the path of a data center's groups, or all that is wrong with a call's input.
func (s *FirewallService) locateGroups(datacenterID string, fault error) (ionos.Path, error) {
	err := errors.Join(s.ready(), rest.CheckID("DatacenterID", datacenterID), fault)
	return ionos.Path{"datacenters", datacenterID, "securitygroups"}, err
}

// GetSecurityGroup reads a security group and its rules once.
//
// Route: GET /datacenters/{datacenter}/securitygroups/{group}.
func (s *FirewallService) GetSecurityGroup(ctx context.Context, ref SecurityGroupRef) (*SecurityGroup, *Response, error) {
	rules, err := s.locate(ref)
	if err != nil {
		return nil, nil, err
	}
	group, resp, err := s.getGroup(ctx, rules.Parent())
	return group, newResponse(resp), err
}

// GetSecurityGroupConsistent is [FirewallService.GetConsistent] for a group and its rules.
//
// Routes: GET /datacenters/{datacenter}/securitygroups/{group}, GET {rules}.
func (s *FirewallService) GetSecurityGroupConsistent(ctx context.Context, ref SecurityGroupRef) (*SecurityGroup, error) {
	rules, err := s.locate(ref)
	if err != nil {
		return nil, err
	}
	group, err := s.groupKind().ReadConsistent(ctx, rules.Parent())
	if err != nil {
		return nil, err
	}
	group.Rules, err = s.ruleKind().ListConsistent(ctx, rules)
	if err != nil {
		return nil, err
	}
	return group, nil
}

// SecurityGroupPatch changes a group's name or description. A field that is absent keeps its value.
type SecurityGroupPatch struct {
	Name        Optional[string] `json:"name,omitzero"`
	Description Optional[string] `json:"description,omitzero"` // Null is the same as empty.
}

// UpdateSecurityGroup is [FirewallService.UpdateNIC] for a group. Use [FirewallService.Sync] for its rules.
//
// Route: PATCH /datacenters/{datacenter}/securitygroups/{group}.
func (s *FirewallService) UpdateSecurityGroup(ctx context.Context, ref SecurityGroupRef, patch SecurityGroupPatch) (*SecurityGroup, *Response, error) {
	if patch.Description.IsNull() {
		patch.Description = Some("")
	}
	given := SecurityGroupSpec{Name: patch.Name.Or(""), Description: patch.Description.Or("")}
	if patch.Name.IsZero() {
		given.Name = "unchanged" // Validate requires a name, and the group keeps its own.
	}
	rules, unlock, err := s.lockOwner(ctx, ref, given.Validate())
	if err != nil {
		return nil, nil, err
	}
	defer unlock()
	difference := func(g *SecurityGroup) string {
		if patch.Name.Or(g.Name) == g.Name && patch.Description.Or(g.Description) == g.Description {
			return ""
		}
		return fmt.Sprintf("the name %q and the description %q", g.Name, g.Description)
	}
	keepsName := patch.Name.IsZero()
	var known ionos.Edits
	if keepsName {
		known, err = s.api.EditsAtRest(ctx, rules.Parent())
		if err != nil {
			return nil, nil, err
		}
	}
	current, err := s.groupKind().ReadToChange(ctx, rules.Parent(), func(g *SecurityGroup) bool { return difference(g) == "" })
	if err != nil || difference(current) == "" {
		return current, nil, err
	}
	// The spec requires a name even in a PATCH.
	body := SecurityGroupPatch{Name: Some(patch.Name.Or(current.Name)), Description: patch.Description}
	w := s.groupKind().Update(http.MethodPatch, rules.Parent(), body, difference)
	if !keepsName {
		group, err := w.Run(ctx)
		return group, newResponse(w.Response), err
	}
	group, overwritten, err := w.RunAfter(ctx, known)
	if len(overwritten) > 0 && renames(overwritten[len(overwritten)-1], current.Name) {
		err = fmt.Errorf("%w: another writer renamed %s between this call's read and its write, and that has been undone", ErrConflict, ref)
	}
	return group, newResponse(w.Response), err
}

// renames reports whether a logged edit gives a group another name than this one.
func renames(edit ionos.Edit, name string) bool {
	var patch SecurityGroupPatch
	return edit.Properties(&patch) != nil || patch.Name.Or(name) != name
}

// DeleteSecurityGroup removes a group with its rules, and waits until it is gone. It is safe to repeat.
//
// Route: DELETE /datacenters/{datacenter}/securitygroups/{group}.
func (s *FirewallService) DeleteSecurityGroup(ctx context.Context, group SecurityGroupRef) (*Response, error) {
	return deleteOwner(ctx, s, s.groupKind(), group)
}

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
