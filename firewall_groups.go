package steady

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"unicode/utf8"

	"github.com/steady-sdk/steady/internal/ionos"
	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/internal/ruleset"
	"github.com/steady-sdk/steady/resilient"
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

func (p SecurityGroupPatch) validate() error {
	given := SecurityGroupSpec{Name: p.Name.Or(""), Description: p.Description.Or("")}
	if p.Name.IsZero() {
		given.Name = "unchanged" // Validate requires a name, and the group keeps its own.
	}
	return given.Validate()
}

// UpdateSecurityGroup is [FirewallService.UpdateNIC] for a group. Use [FirewallService.Sync] for its rules.
//
// Route: PATCH /datacenters/{datacenter}/securitygroups/{group}.
func (s *FirewallService) UpdateSecurityGroup(ctx context.Context, ref SecurityGroupRef, patch SecurityGroupPatch) (*SecurityGroup, *Response, error) {
	if patch.Description.IsNull() {
		patch.Description = Some("")
	}
	rules, unlock, err := s.lockOwner(ctx, ref, patch.validate())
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

// ListSecurityGroups returns the groups of a data center, or of all if the name or id is empty.
//
// Routes: GET /datacenters, GET /datacenters/{datacenter}/securitygroups.
func (s *FirewallService) ListSecurityGroups(ctx context.Context, datacenter string) ([]*SecurityGroup, error) {
	inventory, err := s.readInventory(ctx, datacenter, s.readGroups)
	if err != nil {
		return nil, err
	}
	return inventory.SecurityGroups(), nil
}

// FindSecurityGroup is [Inventory.FindSecurityGroup] on the live account. Its routes are those of [FirewallService.ListSecurityGroups].
func (s *FirewallService) FindSecurityGroup(ctx context.Context, datacenter, group string) (*SecurityGroup, error) {
	inventory, err := s.readInventory(ctx, datacenter, s.readGroups)
	if err != nil {
		return nil, err
	}
	return inventory.FindSecurityGroup(datacenter, group)
}

// groupReply is a security group on the wire.
type groupReply struct {
	ionos.Envelope[SecurityGroup]
	Entities struct {
		Rules         *ionos.Collection[ruleReply]
		NICs, Servers *ionos.Collection[ionos.Reference]
	}
}

func (s *FirewallService) getGroup(ctx context.Context, path ionos.Path) (*SecurityGroup, *rest.Response, error) {
	reply, resp, err := ionos.Get[groupReply](ctx, s.api, path, ionos.Depth(2))
	if err != nil {
		return nil, resp, err
	}
	group, err := s.groupOf(ctx, path, *reply)
	return group, resp, err
}

func (s *FirewallService) groupOf(ctx context.Context, path ionos.Path, reply groupReply) (*SecurityGroup, error) {
	rules, err := s.inlineRules(ctx, reply.Entities.Rules, path.Child(groupRules))
	if err != nil {
		return nil, err
	}
	group := reply.Properties
	group.SecurityGroupRef = SecurityGroupRef{DatacenterID: path[1], GroupID: path[3]}
	group.State, group.Rules = reply.Metadata.State, rules
	group.NICIDs, group.ServerIDs = ionos.IDs(reply.Entities.NICs), ionos.IDs(reply.Entities.Servers)
	return group, nil
}

func (s *FirewallService) listGroups(ctx context.Context, collection ionos.Path) ([]*SecurityGroup, error) {
	replies, err := ionos.ListDeep[groupReply](ctx, s.api, collection, ownerListDepth)
	if err != nil {
		return nil, err
	}
	groups := make([]*SecurityGroup, len(replies))
	for i, reply := range replies {
		groups[i], err = s.groupOf(ctx, collection.Child(reply.ID), reply)
		if err != nil {
			return nil, resilient.HideNotFound(err)
		}
	}
	return groups, nil
}

func (s *FirewallService) groupKind() ionos.Kind[SecurityGroup] {
	return ionos.Kind[SecurityGroup]{
		Client: s.api, Type: "security-group", List: s.listGroups,
		Read: func(ctx context.Context, path ionos.Path) (*SecurityGroup, error) {
			group, _, err := s.getGroup(ctx, path)
			return group, err
		},
		ID:      func(g *SecurityGroup) string { return g.GroupID },
		State:   func(g *SecurityGroup) string { return g.State },
		Summary: func(g *SecurityGroup) string { return fmt.Sprintf("%q %q", g.Name, g.Description) },
	}
}
