package steady

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/steady-sdk/steady/internal/ionos"
	"github.com/steady-sdk/steady/internal/rest"
)

// ruleType is the API's name for a rule.
const ruleType = "firewall-rule"

// ruleReply is a rule on the wire, standalone or inline.
type ruleReply struct {
	ionos.Envelope[plainRuleSpec]
}

func (r ruleReply) CheckReply() error {
	if err := r.Envelope.CheckReply(); err != nil {
		return err
	}
	if r.Properties.Protocol == "" {
		return errors.New("a rule has no protocol")
	}
	return nil
}

func (r ruleReply) rule() *FirewallRule {
	return &FirewallRule{
		ID: r.ID, FirewallRuleSpec: FirewallRuleSpec(*r.Properties), State: r.Metadata.State,
		CreatedAt: ionos.ParseTime(r.Metadata.CreatedDate), ModifiedAt: ionos.ParseTime(r.Metadata.LastModifiedDate),
	}
}

func rulesOf(replies []ruleReply) []*FirewallRule {
	rules := make([]*FirewallRule, len(replies))
	for i := range replies {
		rules[i] = replies[i].rule()
	}
	return rules
}

func (s *FirewallService) getRule(ctx context.Context, path ionos.Path) (*FirewallRule, *rest.Response, error) {
	reply, resp, err := ionos.Get[ruleReply](ctx, s.api, path, nil)
	if err != nil {
		return nil, resp, err
	}
	return reply.rule(), resp, nil
}

func (s *FirewallService) listRules(ctx context.Context, rules ionos.Path) ([]*FirewallRule, error) {
	replies, err := rest.Collect(ionos.All[ruleReply](ctx, s.api, ionos.Listing{Path: rules, Query: ionos.Depth(1)}))
	return rulesOf(replies), err
}

func (s *FirewallService) ruleKind() ionos.Kind[FirewallRule] {
	return ionos.Kind[FirewallRule]{
		Client: s.api, Type: ruleType, List: s.listRules,
		Read: func(ctx context.Context, path ionos.Path) (*FirewallRule, error) {
			rule, _, err := s.getRule(ctx, path)
			return rule, err
		},
		ID:      func(r *FirewallRule) string { return r.ID },
		State:   func(r *FirewallRule) string { return r.State },
		Summary: func(r *FirewallRule) string { return r.fields().Key() },
	}
}

func (s *FirewallService) createRule(rules ionos.Path, spec FirewallRuleSpec) *ruleWrite {
	w := s.ruleKind().Create(rules, spec.createBody(), spec.missingFrom)
	w.Key = spec.CreateKey
	return w
}

// createBody is the body of a POST. Left to itself, the API would make an ICMPv6 rule for IPv4.
func (s FirewallRuleSpec) createBody() ionos.Body {
	if s.Protocol == ProtocolICMPv6 {
		s.IPVersion = s.version()
	}
	return ionos.Body{Properties: s}
}

// placeholder stands for a created rule that has not been read. It is nil if the id is not known.
func (s FirewallRuleSpec) placeholder(id string) *FirewallRule {
	if id == "" {
		return nil
	}
	s.CreateKey = ""
	return &FirewallRule{ID: id, FirewallRuleSpec: s}
}

// missingFrom says how a rule differs from s. It returns "" if it does not.
func (s FirewallRuleSpec) missingFrom(rule *FirewallRule) string {
	if s.Equal(rule.FirewallRuleSpec) {
		return ""
	}
	return "a rule that still needs the changes " + strings.Join(s.differences(rule.FirewallRuleSpec), ", ")
}

// write returns the PUT that turns the current rule into s. Nothing says that PUT
// resets what it leaves out, so every field that the protocol can have is spelled out.
func (s FirewallRuleSpec) write(kind ionos.Kind[FirewallRule], path ionos.Path, current FirewallRuleSpec) (*ruleWrite, error) {
	if current.Protocol != s.Protocol {
		return nil, rest.Invalid("protocol", "it is immutable, so %s cannot become %s: create a new rule and delete this one, as Sync does",
			rest.Printable(string(current.Protocol)), s.Protocol)
	}
	body := FirewallRulePatch{
		Name: Some(s.Name), Direction: Some(cmp.Or(s.Direction, DirectionIngress)), IPVersion: Some(s.version()),
		SourceMAC: s.SourceMAC.OrNull(), SourceIP: s.SourceIP.OrNull(), TargetIP: s.TargetIP.OrNull(),
		ICMPType: s.ICMPType.OrNull(), ICMPCode: s.ICMPCode.OrNull(), PortRangeStart: s.PortRangeStart, PortRangeEnd: s.PortRangeEnd,
	}
	if s.fields().HasPorts() {
		body.PortRangeStart, body.PortRangeEnd = s.PortRangeStart.OrNull(), s.PortRangeEnd.OrNull()
	}
	return kind.Update(http.MethodPut, path, ionos.Body{Properties: body}, s.missingFrom), nil
}

// write returns the PATCH, unless it would break the rule. A fault that the rule has already is the server's business.
func (p FirewallRulePatch) write(kind ionos.Kind[FirewallRule], path ionos.Path, current FirewallRuleSpec) (*ruleWrite, error) {
	before := current.fields().Problems()
	isOld := func(problem ValidationError) bool { return slices.Contains(before, problem) }
	if err := slices.DeleteFunc(p.apply(current).fields().Problems(), isOld).Err(); err != nil {
		return nil, err
	}
	// The API does not declare the first two nullable, and its default for the third ignores ICMPv6.
	if p.Name.IsNull() {
		p.Name = Some("")
	}
	if p.Direction.IsNull() {
		p.Direction = Some(DirectionIngress)
	}
	if p.IPVersion.IsNull() && current.Protocol == ProtocolICMPv6 {
		p.IPVersion = Some(IPVersion6)
	}
	missing := func(rule *FirewallRule) string { return p.apply(rule.FirewallRuleSpec).missingFrom(rule) }
	return kind.Update(http.MethodPatch, path, p, missing), nil
}
