package steady

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/steady-sdk/steady/internal/ionos"
	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/internal/ruleset"
	"github.com/steady-sdk/steady/resilient"
)

// ruleType is the API's name for a rule.
const ruleType = "firewall-rule"

// ruleReply is a rule on the wire, standalone or inline.
type ruleReply struct {
	ionos.Envelope[FirewallRuleSpec]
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
		ID: r.ID, FirewallRuleSpec: *r.Properties, State: r.Metadata.State,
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

// nicReply is a NIC on the wire.
type nicReply struct {
	ionos.Envelope[NIC]
	Entities struct {
		FirewallRules  *ionos.Collection[ruleReply]
		SecurityGroups *ionos.Collection[ionos.Reference]
	}
}

func (s *FirewallService) getNIC(ctx context.Context, path ionos.Path) (*NIC, *rest.Response, error) {
	reply, resp, err := ionos.Get[nicReply](ctx, s.api, path, ionos.Depth(2))
	if err != nil {
		return nil, resp, err
	}
	nic, err := s.nicOf(ctx, path, *reply)
	return nic, resp, err
}

func (s *FirewallService) nicOf(ctx context.Context, path ionos.Path, reply nicReply) (*NIC, error) {
	rules, err := s.inlineRules(ctx, reply.Entities.FirewallRules, path.Child(nicRules))
	if err != nil {
		return nil, err
	}
	nic := reply.Properties
	nic.NICRef = NICRef{DatacenterID: path[1], ServerID: path[3], NICID: path[5]}
	nic.State, nic.Rules = reply.Metadata.State, rules
	nic.SecurityGroupIDs = ionos.IDs(reply.Entities.SecurityGroups)
	return nic, nil
}

func (s *FirewallService) listNICs(ctx context.Context, collection ionos.Path) ([]*NIC, error) {
	replies, err := ionos.ListDeep[nicReply](ctx, s.api, collection, ownerListDepth)
	if err != nil {
		return nil, err
	}
	return s.nicsOf(ctx, collection, replies)
}

func (s *FirewallService) nicsOf(ctx context.Context, collection ionos.Path, replies []nicReply) ([]*NIC, error) {
	nics := make([]*NIC, len(replies))
	for i, reply := range replies {
		nic, err := s.nicOf(ctx, collection.Child(reply.ID), reply)
		if err != nil {
			return nil, resilient.HideNotFound(err)
		}
		nics[i] = nic
	}
	return nics, nil
}

func (s *FirewallService) nicKind() ionos.Kind[NIC] {
	return ionos.Kind[NIC]{
		Client: s.api, Type: "nic", List: s.listNICs,
		Read: func(ctx context.Context, path ionos.Path) (*NIC, error) {
			nic, _, err := s.getNIC(ctx, path)
			return nic, err
		},
		ID:    func(n *NIC) string { return n.NICID },
		State: func(n *NIC) string { return n.State },
		Summary: func(n *NIC) string {
			return fmt.Sprintf("%q %d %q %t %t %q", n.Name, n.LAN, slices.Sorted(slices.Values(n.IPs)), n.DHCP, n.FirewallActive, n.FirewallDirection)
		},
	}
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

// inlineRules returns the rules in an owner's reply. It lists them if that holds only some, or only their ids.
func (s *FirewallService) inlineRules(ctx context.Context, inline *ionos.Collection[ruleReply], rules ionos.Path) ([]*FirewallRule, error) {
	if inline.Complete() {
		return rulesOf(inline.Items), nil
	}
	return s.listRules(ctx, rules)
}

// ownerBody is the body of an owner's POST. A rule that is listed twice is sent once.
func ownerBody(properties any, collection string, rules []FirewallRuleSpec) ionos.Body {
	body := ionos.Body{Properties: properties}
	var inline ionos.BodyItems
	for _, change := range ruleset.Match(nil, fieldsOf(rules), false).Changes {
		inline.Items = append(inline.Items, rules[change.New].createBody())
	}
	if len(inline.Items) > 0 {
		body.Entities = map[string]ionos.BodyItems{collection: inline}
	}
	return body
}

// missingRule names a wanted rule that is not in effect yet. It returns "" if there is none.
func missingRule(existing []*FirewallRule, wanted []FirewallRuleSpec) string {
	inEffect := map[string]bool{}
	for _, rule := range existing {
		if rule.State != ionos.StateBusy && rule.State != ionos.StateFailed {
			inEffect[rule.fields().Key()] = true
		}
	}
	for _, spec := range wanted {
		if !inEffect[spec.fields().Key()] {
			return "no rule " + spec.String()
		}
	}
	return ""
}

// createOwner runs a create. Creates with one key share a lock.
func createOwner[T any](ctx context.Context, s *FirewallService, collection ionos.Path, w *ionos.Write[T]) (*T, error) {
	if w.Key != "" {
		unlock, err := s.api.Lock(ctx, collection.Child(ionos.Marker(w.Key)))
		if err != nil {
			return nil, err
		}
		defer unlock()
	}
	return w.Run(ctx)
}

func deleteOwner[T any](ctx context.Context, s *FirewallService, kind ionos.Kind[T], owner RuleOwner) (*Response, error) {
	rules, unlock, err := s.lockOwner(ctx, owner)
	if err != nil {
		return nil, err
	}
	defer unlock()
	w := kind.Delete(rules.Parent())
	_, err = w.Run(ctx)
	return newResponse(w.Response), err
}
