package steady

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"unicode/utf8"
)

// NICSpec is a new NIC, with the rules that it starts with.
type NICSpec struct {
	Name string         `json:"name,omitempty"`
	LAN  int            `json:"lan"`           // required
	IPs  []string       `json:"ips,omitempty"` // default: the API assigns one
	DHCP Optional[bool] `json:"dhcp,omitzero"` // default true
	// FirewallActive turns the rules on. Adding a rule does not.
	FirewallActive Optional[bool] `json:"firewallActive,omitzero"`
	// FirewallDirection says which traffic is filtered. Default ingress.
	FirewallDirection Direction `json:"firewallType,omitempty"`

	Rules     []FirewallRuleSpec `json:"-"`
	CreateKey string             `json:"-"` // as in [FirewallRuleSpec]
}

// NIC is a server's network interface, with all its rules.
type NIC struct {
	NICRef            `json:"ref"`
	Name              string          `json:"name"`
	LAN               int             `json:"lan"`
	MAC               string          `json:"mac"`
	IPs               []string        `json:"ips"`
	DHCP              bool            `json:"dhcp"`
	FirewallActive    bool            `json:"firewallActive"`
	FirewallDirection Direction       `json:"firewallType"`
	State             string          `json:"state"`
	Rules             []*FirewallRule `json:"rules"`
}

// SecurityGroupSpec is a new security group, with the rules that it starts with.
type SecurityGroupSpec struct {
	Name        string `json:"name"`                  // required; at most 60 characters
	Description string `json:"description,omitempty"` // at most 300 characters

	Rules     []FirewallRuleSpec `json:"-"`
	CreateKey string             `json:"-"` // as in [FirewallRuleSpec]
}

// SecurityGroup is a network security group, with all its rules.
type SecurityGroup struct {
	SecurityGroupRef `json:"ref"`
	Name             string          `json:"name"`
	Description      string          `json:"description"`
	State            string          `json:"state"`
	Rules            []*FirewallRule `json:"rules"`
}

// Validate is [FirewallRuleSpec.Validate] for a NIC and its rules.
func (s NICSpec) Validate() error {
	var ps ruleProblems
	if s.LAN < 1 {
		ps.add("lan", "it is required, and counts from 1")
	}
	for i, ip := range s.IPs {
		if _, err := netip.ParseAddr(ip); err != nil {
			ps.add(fmt.Sprintf("ips[%d]", i), "%.64q is not an IP address", ip)
		}
	}
	if s.DHCP.IsNull() {
		ps.add("dhcp", "it cannot be null; leave it absent for the default")
	}
	if s.FirewallActive.IsNull() {
		ps.add("firewallActive", "it cannot be null; leave it absent for the default")
	}
	ruleCheckChoice(&ps, "firewallType", s.FirewallDirection, DirectionIngress, DirectionEgress, DirectionBidirectional)
	return errors.Join(ps.err(""), ValidateRules(s.Rules))
}

// Validate is [FirewallRuleSpec.Validate] for a group and its rules.
func (s SecurityGroupSpec) Validate() error {
	var ps ruleProblems
	if s.Name == "" || utf8.RuneCountInString(s.Name) > 60 {
		ps.add("name", "it must have 1 to 60 characters")
	}
	if utf8.RuneCountInString(s.Description) > 300 {
		ps.add("description", "it has more than 300 characters")
	}
	return errors.Join(ps.err(""), ValidateRules(s.Rules))
}

// ruleOwnerReply is a NIC or group on the wire. Its properties are decoded straight into P.
type ruleOwnerReply[P any] struct {
	ionosEnvelope[P]
	Entities struct {
		FirewallRules, Rules *ionosCollection[ruleReply, *ruleReply]
	}
}

// ruleOwnerKind is what the calls on NICs and on groups differ in.
type ruleOwnerKind[T any] struct {
	name, rules string
	// fields gives access to what the two have in common, and sets the reference from a path.
	fields func(owner *T, path []string) (state *string, rules *[]*FirewallRule)
}

var (
	ruleNICKind = ruleOwnerKind[NIC]{"nic", "firewallrules", func(n *NIC, path []string) (*string, *[]*FirewallRule) {
		if path != nil {
			n.NICRef = NICRef{path[1], path[3], path[5]}
		}
		return &n.State, &n.Rules
	}}
	ruleGroupKind = ruleOwnerKind[SecurityGroup]{"security-group", "rules", func(g *SecurityGroup, path []string) (*string, *[]*FirewallRule) {
		if path != nil {
			g.SecurityGroupRef = SecurityGroupRef{path[1], path[3]}
		}
		return &g.State, &g.Rules
	}}
)

func (k ruleOwnerKind[T]) read(ctx context.Context, s *FirewallService, path []string) (*T, *Response, error) {
	reply, resp, err := ionosGetByID[ruleOwnerReply[T]](ctx, s.api, path, url.Values{"depth": {"2"}})
	if err != nil {
		return nil, resp, err
	}
	state, rules := k.fields(reply.Properties, path)
	*state = reply.Metadata.State
	for _, inline := range []*ionosCollection[ruleReply, *ruleReply]{reply.Entities.FirewallRules, reply.Entities.Rules} {
		if inline != nil && inline.CheckReply() == nil && !inline.hasNext(ionosPageSize) {
			*rules = rulesOf(*inline.Items)
			return reply.Properties, resp, nil
		}
	}
	// The reply holds only some of the rules, or only their ids.
	if *rules, err = s.lister(ionosChild(path, k.rules))(ctx); err != nil {
		return nil, resp, err
	}
	return reply.Properties, resp, nil
}

func (k ruleOwnerKind[T]) get(ctx context.Context, s *FirewallService, owner RuleOwner) (*T, *Response, error) {
	rules, err := s.locate(owner)
	if err != nil {
		return nil, nil, err
	}
	return k.read(ctx, s, rules[:len(rules)-1])
}

// goal takes the path of an owner's rules, whose last two segments it ignores.
func (k ruleOwnerKind[T]) goal(s *FirewallService, rules []string) ionosGoal[T] {
	return ionosGoal[T]{
		kind: k.name, collection: rules[:len(rules)-2],
		state: func(owner *T) string { state, _ := k.fields(owner, nil); return *state },
		read: func(ctx context.Context, path []string) (*T, error) {
			owner, _, err := k.read(ctx, s, path)
			return owner, err
		},
	}
}

// create makes an owner beside sibling, whose own id is a placeholder.
func (k ruleOwnerKind[T]) create(ctx context.Context, s *FirewallService, sibling RuleOwner, spec interface{ Validate() error }, key string, wanted []FirewallRuleSpec) (*T, *Response, error) {
	rules, err := s.locate(sibling, spec.Validate())
	if err != nil {
		return nil, nil, err
	}
	c := &ionosCreation[T]{ionosGoal: k.goal(s, rules), key: key}
	if key != "" {
		unlock, err := s.api.lock(ctx, ionosChild(c.collection, ionosMarker(key)))
		if err != nil {
			return nil, nil, err
		}
		defer unlock()
	}
	body := ionosBody{Properties: spec}
	if creates := newRulePlan(nil, wanted, false).result.Changes; len(creates) > 0 {
		items := make([]ionosBody, len(creates))
		for i, change := range creates {
			items[i].Properties = change.New
		}
		body.Entities = map[string]ionosItems{k.rules: {items}}
	}
	c.body = body
	c.sketch = func(id string) *T {
		owner := new(T)
		k.fields(owner, ionosChild(c.collection, id))
		return owner
	}
	c.unmet = func(owner *T) string {
		_, have := k.fields(owner, nil)
		plan := newRulePlan(*have, wanted, false).result
		if i := slices.IndexFunc(plan.Rules, func(r *FirewallRule) bool { return r == nil || r.State == ionosBusy }); i >= 0 {
			return "no rule " + wanted[i].String()
		}
		return ""
	}
	return c.run(ctx, s.api)
}

func (k ruleOwnerKind[T]) remove(ctx context.Context, s *FirewallService, owner RuleOwner) (*Response, error) {
	rules, unlock, err := s.turn(ctx, owner)
	if err != nil {
		return nil, err
	}
	defer unlock()
	_, resp, err := k.goal(s, rules).change(ctx, s.api, http.MethodDelete, rules[len(rules)-2], nil)
	return resp, err
}

// CreateNIC adds a NIC to a server, with its rules inline, and waits until all of
// them read back as written. It settles a lost reply as [FirewallService.Create]
// does, and once the NIC has an id it comes back beside any error. Afterwards
// the rules are ordinary ones.
func (s *FirewallService) CreateNIC(ctx context.Context, datacenterID, serverID string, spec NICSpec) (*NIC, *Response, error) {
	return ruleNICKind.create(ctx, s, NICRef{datacenterID, serverID, "new"}, spec, spec.CreateKey, spec.Rules)
}

// GetNIC reads a NIC and its rules once.
func (s *FirewallService) GetNIC(ctx context.Context, nic NICRef) (*NIC, *Response, error) {
	return ruleNICKind.get(ctx, s, nic)
}

// DeleteNIC removes a NIC with its rules, and waits until it is gone. It is safe to repeat.
func (s *FirewallService) DeleteNIC(ctx context.Context, nic NICRef) (*Response, error) {
	return ruleNICKind.remove(ctx, s, nic)
}

// CreateSecurityGroup is [FirewallService.CreateNIC] for a security group.
func (s *FirewallService) CreateSecurityGroup(ctx context.Context, datacenterID string, spec SecurityGroupSpec) (*SecurityGroup, *Response, error) {
	return ruleGroupKind.create(ctx, s, SecurityGroupRef{datacenterID, "new"}, spec, spec.CreateKey, spec.Rules)
}

// GetSecurityGroup reads a security group and its rules once.
func (s *FirewallService) GetSecurityGroup(ctx context.Context, group SecurityGroupRef) (*SecurityGroup, *Response, error) {
	return ruleGroupKind.get(ctx, s, group)
}

// DeleteSecurityGroup removes a group with its rules, and waits until it is gone. It is safe to repeat.
func (s *FirewallService) DeleteSecurityGroup(ctx context.Context, group SecurityGroupRef) (*Response, error) {
	return ruleGroupKind.remove(ctx, s, group)
}
