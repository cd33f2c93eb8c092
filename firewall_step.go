package steady

import (
	"fmt"
	"strings"

	"github.com/steady-sdk/steady/internal/ionos"
	"github.com/steady-sdk/steady/internal/rest"
)

// FirewallStepKind is what a [FirewallStep] does.
type FirewallStepKind string

// The kinds of step.
const (
	FirewallCreateGroup FirewallStepKind = "create_group"
	FirewallUpdateGroup FirewallStepKind = "update_group"
	FirewallDeleteGroup FirewallStepKind = "delete_group"
	FirewallSyncRules   FirewallStepKind = "sync_rules"
	FirewallAttachGroup FirewallStepKind = "attach_group"
	FirewallDetachGroup FirewallStepKind = "detach_group"
	FirewallUpdateNIC   FirewallStepKind = "update_nic"
)

// FirewallObject is a NIC, a server or a security group in a plan.
type FirewallObject struct {
	Kind string `json:"kind"` // It is "nic", "server" or "group".
	// ID is empty for a group until it has been created.
	ID string `json:"id,omitempty"`
	// Path is the names from the data center down, such as "frankfurt/web-1/public".
	Path         string `json:"path"`
	DatacenterID string `json:"datacenter_id"`
	ServerID     string `json:"server_id,omitempty"` // It is set for a NIC.
}

// The kinds of object.
const (
	objectNIC    = "nic"
	objectServer = "server"
	objectGroup  = "group"
)

// String returns the kind and the path. It is safe for a terminal.
func (o *FirewallObject) String() string {
	if o.Kind == objectNIC {
		return "NIC " + rest.Printable(o.Path)
	}
	return o.Kind + " " + rest.Printable(o.Path)
}

func (o *FirewallObject) groupRef() SecurityGroupRef {
	return SecurityGroupRef{DatacenterID: o.DatacenterID, GroupID: o.ID}
}

// route is the object's path in the API. Its ids were checked when they were read.
func (o *FirewallObject) route() ionos.Path {
	datacenter := ionos.Path{"datacenters", o.DatacenterID}
	switch o.Kind {
	case objectNIC:
		return datacenter.Child("servers", o.ServerID, "nics", o.ID)
	case objectServer:
		return datacenter.Child("servers", o.ID)
	}
	return datacenter.Child("securitygroups", o.ID)
}

// rulesRoute is the path of the object's rules. It also names the lock that all writers to the object take.
func (o *FirewallObject) rulesRoute() ionos.Path {
	if o.Kind == objectGroup {
		return o.route().Child(groupRules)
	}
	return o.route().Child(nicRules)
}

// FirewallStep is one entry in the plan of [FirewallService.SyncAll].
type FirewallStep struct {
	Kind    FirewallStepKind `json:"kind"`
	Subject *FirewallObject  `json:"subject"`
	// Description says what is done to the subject, such as "turn the firewall on". It is safe for a terminal.
	Description string `json:"description"`
	// Group is the one that is attached or detached.
	Group *FirewallObject `json:"group,omitempty"`
	// Rules has the changes to the subject's rules, which include those of a group that is created or deleted.
	Rules *SyncResult `json:"rules,omitempty"`
	// Widens says that the step lets traffic through that the subject blocks now.
	Widens bool `json:"widens"`
	Done   bool `json:"done"`

	subject, group *node
	// mayOpen and mayCut decide the order. They say whether the step can allow more traffic, and less, whatever else is done first.
	mayOpen, mayCut bool

	// These are what the step's call needs.
	goal          ruleGoal
	groupSpec     SecurityGroupSpec
	patch         NICPatch
	settings      []NICChange
	changesFilter bool
}

func (s *FirewallStep) heading() string { return fmt.Sprint(s.Subject, ": ", s.Description) }

// String returns a line for the step, and below it the changes to rules. It is safe for a terminal.
func (s *FirewallStep) String() string {
	text := s.heading()
	if s.Rules == nil {
		return text + widensMark(s.Widens)
	}
	for _, change := range s.Rules.Changes {
		text += strings.ReplaceAll("\n"+change.String(), "\n", "\n  ")
	}
	return text
}

// effects has an entry for each single thing that the step does.
func (s *FirewallStep) effects() []string {
	var effects []string
	switch s.Kind {
	case FirewallSyncRules:
	case FirewallUpdateNIC:
		for _, change := range s.settings {
			effects = append(effects, change.describe())
		}
	case FirewallAttachGroup, FirewallDetachGroup:
		effects = append(effects, fmt.Sprintf("%s [%s]", s.Description, rest.Printable(s.Group.ID)))
	default:
		effects = append(effects, s.Description)
	}
	if s.Rules != nil {
		effects = append(effects, s.Rules.effects()...)
	} else if s.Widens {
		effects = append(effects, "widen: "+s.Description)
	}
	for i, effect := range effects {
		effects[i] = fmt.Sprintf("%s [%s]: %s", s.Subject, rest.Printable(s.Subject.ID), effect)
	}
	return effects
}
