// Package rollout plans the steps that make many NICs and security groups match one file.
//
// The SDK's Sync keeps one owner's traffic flowing. A NIC's traffic also depends on
// its groups and its settings, so this package orders the steps between owners: no NIC
// loses what it allows both before and after, or gains what it allows neither before nor after.
package rollout

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/steady-sdk/steady"
)

// Kind is what a step does. The names are released for good.
type Kind string

// The kinds of step.
const (
	CreateGroup Kind = "create_group"
	UpdateGroup Kind = "update_group"
	SyncRules   Kind = "sync_rules"
	Attach      Kind = "attach_group"
	Detach      Kind = "detach_group"
	UpdateNIC   Kind = "update_nic"
)

// Object is a NIC, a server or a security group.
type Object struct {
	Kind string `json:"kind"` // "nic", "server" or "group"
	// ID is empty for a group until it has been created.
	ID string `json:"id,omitempty"`
	// Path is the names from the data center down, such as "frankfurt/web-1/public".
	Path         string `json:"path"`
	DatacenterID string `json:"datacenter_id"`
	ServerID     string `json:"server_id,omitempty"`
}

// The kinds of object.
const (
	kindNIC    = "nic"
	kindServer = "server"
	kindGroup  = "group"
)

func (o *Object) String() string {
	if o.Kind == kindNIC {
		return "NIC " + o.Path
	}
	return o.Kind + " " + o.Path
}

func (o *Object) nicRef() steady.NICRef {
	return steady.NICRef{DatacenterID: o.DatacenterID, ServerID: o.ServerID, NICID: o.ID}
}

func (o *Object) groupRef() steady.SecurityGroupRef {
	return steady.SecurityGroupRef{DatacenterID: o.DatacenterID, GroupID: o.ID}
}

func (o *Object) owner() steady.RuleOwner {
	if o.Kind == kindNIC {
		return o.nicRef()
	}
	return o.groupRef()
}

func (o *Object) member() steady.GroupMember {
	if o.Kind == kindNIC {
		return o.nicRef()
	}
	return steady.ServerRef{DatacenterID: o.DatacenterID, ServerID: o.ID}
}

// Step is one call of the SDK.
type Step struct {
	Kind    Kind
	Subject *Object
	// Description says what is done to the subject.
	Description string
	// Rules is the plan of a SyncRules step, or the rules that a new group starts with.
	Rules *steady.SyncResult
	// Group is the one that is attached or detached.
	Group *Object

	// These are the arguments of the call.
	wanted    []steady.FirewallRuleSpec
	prune     bool
	groupSpec steady.SecurityGroupSpec
	nicPatch  steady.NICPatch

	// existing is the subject's rules before a SyncRules step.
	existing []*steady.FirewallRule
	// widens and narrows say whether the step can allow more traffic, and less.
	widens, narrows bool
	// nicsBefore and nicsAfter have the ids of the NICs that the subject applies
	// to, before and after the whole plan. Only a group's two differ.
	nicsBefore, nicsAfter []string
}

// Lines describes the step, with a line for each change of a rule.
func (s *Step) Lines() []string {
	lines := []string{s.Description}
	if s.Rules == nil {
		return lines
	}
	for _, change := range s.Rules.Changes {
		for line := range strings.SplitSeq(change.String(), "\n") {
			lines = append(lines, "  "+line)
		}
	}
	return lines
}

func (s *Step) String() string { return fmt.Sprint(s.Subject, ": ", s.Description) }

// Effects has an entry for each thing that the step does. Two are equal only if they do the same.
func (s *Step) Effects() []string {
	subject := fmt.Sprintf("%s (%s)", s.Subject, s.Subject.ID)
	var effects []string
	if s.Kind != SyncRules {
		effects = append(effects, subject+": "+s.Description)
	}
	if s.Group != nil {
		effects[0] += " (" + s.Group.ID + ")"
	}
	if s.Rules != nil {
		for _, effect := range RuleEffects(s.Rules) {
			effects = append(effects, subject+": "+effect)
		}
	}
	return effects
}

// RuleEffects spells out both sides of each change, so that two are equal only if they do the same.
func RuleEffects(plan *steady.SyncResult) []string {
	effects := make([]string, len(plan.Changes))
	for i, change := range plan.Changes {
		var sides []string
		if change.Old != nil {
			sides = append(sides, change.Old.String())
		}
		if change.New != nil {
			sides = append(sides, change.New.String())
		}
		effects[i] = string(change.Action) + " " + strings.Join(sides, " to ")
	}
	return effects
}

// PatchStep returns a step that changes those fields of a NIC which have no bearing on its firewall.
func PatchStep(nic *steady.NIC, patch steady.NICPatch, description string) *Step {
	subject := &Object{Kind: kindNIC, ID: nic.NICID, Path: NICPath(nic), DatacenterID: nic.DatacenterID, ServerID: nic.ServerID}
	return &Step{Kind: UpdateNIC, Subject: subject, Description: description, nicPatch: patch}
}

// NICPath is a NIC's [Object.Path].
func NICPath(nic *steady.NIC) string {
	return cmp.Or(nic.DatacenterName, nic.DatacenterID) + "/" + cmp.Or(nic.ServerName, nic.ServerID) + "/" + cmp.Or(nic.Name, nic.NICID)
}
