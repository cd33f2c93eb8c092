package steady

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"strings"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/internal/ruleset"
	"github.com/steady-sdk/steady/internal/traffic"
)

// AuditQuery describes incoming traffic. A NIC is open if it lets any of that traffic in.
type AuditQuery struct {
	Datacenter string   `json:"datacenter,omitempty"` // It is a name or an id. Empty means all.
	Protocol   Protocol `json:"protocol"`             // The default is TCP.
	Port       int      `json:"port,omitempty"`       // It is for TCP and UDP. Zero means any port.
	From       string   `json:"from,omitempty"`       // It is an address or a CIDR block. Empty means any source.
	// World asks only for the NICs that let the traffic in from the whole internet: those on a public LAN, to
	// which every public address of one family has access. The report then has no findings.
	World bool `json:"world,omitempty"`
}

// Audit is [Inventory.Audit] on the live account. Its routes are those of [FirewallService.Inventory].
func (s *FirewallService) Audit(ctx context.Context, query AuditQuery) (*AuditReport, error) {
	if _, err := query.traffic(); err != nil {
		return nil, err
	}
	inventory, err := s.Inventory(ctx, query.Datacenter)
	if err != nil {
		return nil, err
	}
	return inventory.Audit(query)
}

// Audit finds every NIC that lets any of the query's traffic in, by a rule of its
// own, of its groups or of its server's groups. A NIC that does not filter incoming
// traffic is open. A rule that names a target address or a source MAC counts too,
// since some packet can match it.
func (inv *Inventory) Audit(query AuditQuery) (*AuditReport, error) {
	asked, err := query.traffic()
	if err != nil {
		return nil, err
	}
	scope, err := inv.within(query.Datacenter)
	if err != nil {
		return nil, err
	}
	query.Protocol = Protocol(asked[0].Protocol)
	report := &AuditReport{Query: query, Open: []OpenNIC{}, Findings: []RuleFinding{}}
	for _, datacenter := range scope.Datacenters {
		report.addDatacenter(datacenter, asked)
	}
	if query.World {
		report.Findings = []RuleFinding{}
	}
	return report, nil
}

// traffic returns what the query asks about, once for each address family.
func (q AuditQuery) traffic() ([]traffic.Rule, error) {
	protocol, err := ParseProtocol(string(cmp.Or(q.Protocol, ProtocolTCP)))
	if err != nil {
		return nil, err
	}
	if q.Port < 0 || q.Port > 65535 {
		return nil, rest.Invalid("port", "%d is not between 1 and 65535", q.Port)
	}
	if q.Port != 0 && protocol != ProtocolTCP && protocol != ProtocolUDP {
		return nil, rest.Invalid("port", "it belongs to TCP and UDP, and the protocol is %s", protocol)
	}
	if q.World && q.From != "" {
		return nil, rest.Invalid("from", "the whole internet is no single source: ask for one or the other")
	}
	var source netip.Prefix
	if q.From != "" {
		block, ok := ruleset.ParseBlock(strings.TrimSpace(q.From))
		if !ok || block.Addr().Is4In6() {
			return nil, rest.Invalid("from", "%.64q is not an IPv4 or IPv6 address or CIDR block", q.From)
		}
		source = block
	}
	var asked []traffic.Rule
	for _, version := range []IPVersion{IPVersion4, IPVersion6} {
		isIPv6 := version == IPVersion6
		sourceFits := !source.IsValid() || source.Addr().Is6() == isIPv6
		protocolFits := !FirewallRuleSpec{Protocol: protocol, IPVersion: version}.fields().MatchesNothing()
		if sourceFits && protocolFits {
			asked = append(asked, traffic.Rule{IPv6: isIPv6, Protocol: string(protocol), Source: source, PortStart: q.Port, PortEnd: q.Port})
		}
	}
	if len(asked) == 0 {
		return nil, rest.Invalid("from", "%s does not run over the address family of %s", protocol, source)
	}
	return asked, nil
}

// auditedRule is a rule that can match a packet.
type auditedRule struct {
	AuditRule
	traffic traffic.Rule
	allows  bool // It allows some of the traffic that was asked about.
}

// ruleHolder is a NIC or a group, as a finding names it.
type ruleHolder struct{ name, id string }

func (r *AuditReport) addDatacenter(d *Datacenter, asked []traffic.Rule) {
	place := cmp.Or(d.Name, d.ID)
	isAttached, isPrivate := map[string]bool{}, map[int]bool{}
	for _, m := range d.members() {
		for _, id := range *m.groupIDs {
			isAttached[id] = true
		}
	}
	for _, lan := range d.LANs {
		isPrivate[lan.ID] = !lan.Public
	}

	rulesOfGroup := map[string][]auditedRule{}
	for _, group := range d.SecurityGroups {
		holder := ruleHolder{"security group " + place + "/" + group.Name, group.GroupID}
		rules := r.usableRules(holder, group.Rules, asked, func(rule FirewallRule) string {
			reason := everyDirection.whyNoEffect(rule)
			if reason == "" && !isAttached[group.GroupID] {
				return "the group is attached to nothing"
			}
			return reason
		})
		r.addShadowed(holder, nil, rules)
		for i := range rules {
			rules[i].GroupID, rules[i].GroupName = group.GroupID, group.Name
		}
		rulesOfGroup[group.GroupID] = rules
	}

	for _, server := range d.Servers {
		for _, nic := range server.NICs {
			holder := ruleHolder{"NIC " + nic.Path(), nic.NICID}
			own := r.usableRules(holder, nic.Rules, asked, nic.filter().whyNoEffect)
			fromGroups := groupRulesOf(server, nic, rulesOfGroup)
			r.addShadowed(holder, fromGroups, own)
			r.addNIC(OpenNIC{DatacenterName: d.Name, ServerName: server.Name, PublicLAN: !isPrivate[nic.LAN]}, nic, slices.Concat(own, fromGroups))
		}
	}
}

// usableRules reports the rules that have no effect, and returns the others.
func (r *AuditReport) usableRules(holder ruleHolder, rules []*FirewallRule, asked []traffic.Rule, whyNoEffect func(FirewallRule) string) []auditedRule {
	var usable []auditedRule
	for _, rule := range rules {
		if detail := whyNoEffect(*rule); detail != "" {
			r.Findings = append(r.Findings, RuleFinding{Kind: "no-effect", Owner: holder.name, OwnerID: holder.id, Rule: rule, Detail: detail})
			continue
		}
		allowed := rule.fields().Traffic()
		usable = append(usable, auditedRule{AuditRule{Rule: rule}, allowed, slices.ContainsFunc(asked, allowed.Overlaps)})
	}
	return usable
}

// groupRulesOf returns the rules of the NIC's groups, and then of those that it has only through its server.
func groupRulesOf(server *Server, nic *NIC, rulesOfGroup map[string][]auditedRule) []auditedRule {
	var rules []auditedRule
	for _, id := range nic.SecurityGroupIDs {
		rules = append(rules, rulesOfGroup[id]...)
	}
	for _, id := range server.SecurityGroupIDs {
		if slices.Contains(nic.SecurityGroupIDs, id) {
			continue
		}
		for _, rule := range rulesOfGroup[id] {
			rule.ViaServer = true
			rules = append(rules, rule)
		}
	}
	return rules
}

// addShadowed reports the holder's own rules that can all go together. Those of a group, which others use too, stay.
func (r *AuditReport) addShadowed(holder ruleHolder, fromGroups, own []auditedRule) {
	var rules []auditedRule
	for _, rule := range fromGroups {
		if slices.ContainsFunc(own, func(mine auditedRule) bool { return mine.traffic.Overlaps(rule.traffic) }) {
			rules = append(rules, rule)
		}
	}
	firstOwn := len(rules)
	rules = append(rules, own...)
	allowed := make([]traffic.Rule, len(rules))
	for i, rule := range rules {
		allowed[i] = rule.traffic
	}
	for _, shadow := range traffic.Shadowed(allowed) {
		if shadow.Rule < firstOwn {
			continue
		}
		detail := "its traffic is allowed by " + firstOf(rules[shadow.By[0]], len(shadow.By))
		r.Findings = append(r.Findings, RuleFinding{Kind: "shadowed", Owner: holder.name, OwnerID: holder.id, Rule: rules[shadow.Rule].Rule, Detail: detail})
	}
}

// addNIC completes the entry, and adds it if the NIC is open.
func (r *AuditReport) addNIC(entry OpenNIC, nic *NIC, rules []auditedRule) {
	r.NICsChecked++
	if r.Query.World && !entry.PublicLAN {
		return
	}
	entry.NICRef, entry.NICName, entry.LAN = nic.NICRef, nic.Name, nic.LAN
	entry.IPs = append(append([]string{}, nic.IPs...), nic.IPv6IPs...)
	entry.AllowedBy = []AuditRule{}
	switch {
	case !nic.FirewallActive:
		entry.Reason = "firewall-off"
	case !nic.filter().filters(DirectionIngress):
		entry.Reason = "ingress-unfiltered"
	default:
		for _, rule := range r.Query.allowing(rules) {
			entry.Reason = "rule"
			entry.AllowedBy = append(entry.AllowedBy, rule.AuditRule)
		}
	}
	if entry.Reason != "" {
		r.Open = append(r.Open, entry)
	}
}

// allowing returns the rules by which the traffic that was asked about gets in.
func (q AuditQuery) allowing(rules []auditedRule) []auditedRule {
	rules = slices.DeleteFunc(rules, func(rule auditedRule) bool { return !rule.allows })
	if !q.World {
		return rules
	}
	allowed := make([]traffic.Rule, len(rules))
	for i, rule := range rules {
		allowed[i] = rule.traffic
	}
	var open []auditedRule
	for _, i := range traffic.OpenToInternet(allowed) {
		open = append(open, rules[i])
	}
	return open
}
