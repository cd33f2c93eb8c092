package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/provider/steadytf"
)

// ruleSchema has the IONOS provider's names, so that a configuration carries over.
func ruleSchema(ipVersion use) schemas {
	return schemas{
		"name":             text(optional, "Free text."),
		"protocol":         text(required, "`TCP`, `UDP`, `ICMP`, `ICMPv6`, `GRE`, `VRRP`, `ESP`, `AH` or `ANY`. Another protocol takes a new rule."),
		"type":             text(defaulted, "`INGRESS`, the default, or `EGRESS`."),
		"ip_version":       text(ipVersion, "`IPv4` or `IPv6`. Default: that of the addresses, or else `IPv4`."),
		"source_mac":       text(optional, "Such as `aa:bb:cc:dd:ee:ff`. Unset allows any."),
		"source_ip":        text(optional, "An address or CIDR block. An ingress rule other than ICMP needs it or `source_mac`: write `0.0.0.0/0` or `::/0` for any."),
		"target_ip":        text(optional, "An address or CIDR block. Unset allows any."),
		"icmp_type":        number(optional, "0 to 254, where 0 is echo reply. Unset allows every type."),
		"icmp_code":        number(optional, "0 to 254. Unset allows every code."),
		"port_range_start": number(optional, "1 to 65535. Give both ends, or neither for every port. A rule that has ports cannot lose them: give 1 and 65535 instead."),
		"port_range_end":   number(optional, "1 to 65535."),
	}
}

var ruleFields = steadytf.Fields{
	"name": {}, "protocol": {}, "type": {Default: string(steady.DirectionIngress)}, "ip_version": {API: "ipVersion"},
	"source_mac": {API: "sourceMac"}, "source_ip": {API: "sourceIp"}, "target_ip": {API: "targetIp"},
	"icmp_type": {API: "icmpType"}, "icmp_code": {API: "icmpCode"},
	"port_range_start": {API: "portRangeStart"}, "port_range_end": {API: "portRangeEnd"},
}

func firewallRule() steadytf.Resource[*clients] {
	s := ruleSchema(defaulted)
	maps.Copy(s, schemas{
		"id":                text(computed, "The rule's id."),
		"create_key":        text(computed, "Set only after a create whose outcome is unknown: the key by which the next run finds the rule."),
		dropsLimit:          dropsLimitSchema(),
		"datacenter_id":     parent(required, "The data center's id."),
		"server_id":         parent(optional, "The server's id, for a rule on a NIC.", stringvalidator.AlsoRequires(path.MatchRoot("nic_id"))),
		"nic_id":            parent(optional, "The NIC's id.", stringvalidator.AlsoRequires(path.MatchRoot("server_id"))),
		"security_group_id": parent(optional, "A security group's id, in place of a server and NIC.", stringvalidator.ExactlyOneOf(path.MatchRoot("nic_id"))),
	})
	return steadytf.Resource[*clients]{
		Name: "firewall_rule",
		Schema: schema.Schema{
			MarkdownDescription: "One rule of a NIC or a security group on IONOS Cloud. The plan fails if a `steady_nic_firewall` or `steady_security_group` owns all the rules there. " +
				"A `moved` block takes over an `ionoscloud_firewall` or an `ionoscloud_nsg_firewallrule`." +
				importedBy("`[LOCATION:]DATACENTER_ID/SERVER_ID/NIC_ID/RULE_ID` or `[LOCATION:]DATACENTER_ID/SECURITY_GROUP_ID/RULE_ID`"),
			Attributes: s,
		},
		Ready:    needs(ionosAPI),
		Poll:     pollPolicy,
		Fields:   steadytf.FixedFields(ruleFields),
		Rules:    steadytf.FixedRules[*clients](steady.FirewallRuleDrift()),
		Parents:  []string{"datacenter_id", "server_id", "nic_id", "security_group_id"},
		Movable:  true,
		Validate: validateRule,
		Plan:     planRule,
		Create:   createRule,
		Find:     findRulesByKey,
		Resume:   resumeRule,
		Read:     readRule,
		Update:   updateRule,
		Delete:   deleteRule,
		Import:   ionosID("datacenter_id/server_id/nic_id/id", "datacenter_id/security_group_id/id"),
		// Version 0 is the shape that the IONOS provider stores.
		Upgrades: []drift.Step{fromIONOSRule, spellOutRule},
		Movers: []resource.StateMover{
			steadytf.StateMover("ionoscloud_firewall", fromIONOSRule, spellOutRule),
			steadytf.StateMover("ionoscloud_nsg_firewallrule", fromIONOSRule, spellOutRule),
		},
	}
}

// ionosID is idForms that also takes the IONOS provider's "LOCATION:" in front.
func ionosID(forms ...string) func(string) (steadytf.Attributes, error) {
	return func(id string) (steadytf.Attributes, error) { return idForms(forms...)(id[strings.Index(id, ":")+1:]) }
}

func ruleOwner(c *steadytf.Call[*clients]) steady.RuleOwner {
	if group := c.Text("security_group_id"); group != "" {
		return steady.SecurityGroupRef{DatacenterID: c.Text("datacenter_id"), GroupID: group}
	}
	return nicOf(c)
}

func validateRule(c *steadytf.Call[*clients]) error {
	var spec steady.FirewallRuleSpec
	if err := c.Decode(&spec); err != nil {
		return err
	}
	var faults []error
	for _, problem := range ruleProblems(c.Attributes, spec) {
		faults = append(faults, problem)
	}
	return errors.Join(faults...)
}

func ruleOwnerID(c *steadytf.Call[*clients]) string {
	return cmp.Or(c.Text("security_group_id"), c.Text("nic_id"))
}

func planRule(ctx context.Context, c *steadytf.Call[*clients]) error {
	if err := c.Client.ruleOwners.claimOne(ruleOwnerID(c)); err != nil {
		return err
	}
	c.Attributes[dropsLimit] = nil
	if c.Prior != nil && c.Action != drift.None {
		old, err := ruleSpec(c.Prior)
		if err != nil {
			return err
		}
		if err := lostToNull(old, c.Config); err != nil {
			return err
		}
		var dropped droppedLimits
		dropped.add(old, c.Config)
		if err := dropped.plan(c); err != nil {
			return err
		}
		var widened widenings
		widened.add([]steady.FirewallRuleSpec{old}, c.Config)
		widened.report(c)
	}
	if c.Prior != nil && storedNotes(c).Failed {
		c.Diagnostics.AddWarning("The rule is not in effect", "IONOS lists it as FAILED, so it will be made again.")
		c.Attributes["id"] = drift.Unknown
		c.RequiresReplace = append(c.RequiresReplace, "id")
	}
	if c.Prior == nil || c.Refreshed {
		warnOfNoEffect(c, liveFirewall(ctx, c))
	}
	return nil
}

// warnOfNoEffect is for a rule whose traffic the NIC's firewall does not filter.
func warnOfNoEffect(c *steadytf.Call[*clients], firewall steadytf.Attributes) {
	filtered, direction := firewall.Text("firewall_direction"), c.Text("type")
	isOneWay := filtered != "" && filtered != string(steady.DirectionBidirectional)
	switch {
	case firewall["firewall_active"] == false:
		c.Diagnostics.AddWarning("The firewall is off", "The rule has no effect, since all traffic passes NIC "+c.Text("nic_id")+
			". Turn its firewall on, or manage the NIC with steady_nic_firewall.")
	case isOneWay && direction != "" && direction != filtered:
		c.Diagnostics.AddWarning("The firewall does not filter this direction", "The rule has no effect, since all "+direction+" traffic passes NIC "+c.Text("nic_id")+
			". Make its firewall BIDIRECTIONAL, or manage the NIC with steady_nic_firewall.")
	}
}

func foundRule(rule *steady.FirewallRule) *steadytf.Object {
	if rule == nil {
		return nil
	}
	// The version is always stored, since its default changes with the addresses.
	return &steadytf.Object{Document: rule.FirewallRuleSpec, Attributes: steadytf.Attributes{"id": rule.ID, "ip_version": orNull(string(rule.IPVersion))}}
}

func createRule(ctx context.Context, c *steadytf.Call[*clients]) (*steadytf.Object, error) {
	var spec steady.FirewallRuleSpec
	if err := c.Decode(&spec); err != nil {
		return nil, err
	}
	unlock, err := c.Client.ruleOwners.lock(ctx, ruleOwnerID(c))
	if err != nil {
		return nil, err
	}
	defer unlock()
	rule, _, err := c.Client.Firewall.Create(ctx, ruleOwner(c), spec)
	if rule != nil {
		c.Client.ruleOwners.keep(rule.ID)
	}
	return foundRule(rule), err
}

func findRulesByKey(ctx context.Context, c *steadytf.Call[*clients], key string) ([]string, error) {
	matches, err := c.Client.Firewall.FindByCreateKey(ctx, ruleOwner(c), key)
	return idsOf(matches, func(match *steady.FirewallRule) string { return match.ID }), err
}

func readRule(ctx context.Context, c *steadytf.Call[*clients]) (*steadytf.Object, error) {
	rule, err := c.Client.Firewall.GetConsistent(ctx, ruleOwner(c), c.Text("id"))
	if err != nil {
		return nil, err
	}
	storeNotes(c, notes{Failed: !rule.InEffect()})
	found, attributes := foundRule(rule), spelledOut(rule)
	found.Document = ruleFields.ToAPI(attributes)
	isImport := c.Attributes["protocol"] == nil
	if isImport {
		found.Attributes["source_ip"] = attributes["source_ip"] // The rules would keep the null of an import, which means the same.
	}
	return found, nil
}

func resumeRule(_ context.Context, c *steadytf.Call[*clients]) (*steadytf.Object, error) {
	if storedNotes(c).Failed {
		return nil, fmt.Errorf("an earlier run has made the rule, and IONOS lists it as FAILED: %w", steady.ErrRequestFailed)
	}
	return nil, nil
}

func updateRule(ctx context.Context, c *steadytf.Call[*clients]) (*steadytf.Object, error) {
	var spec steady.FirewallRuleSpec
	if err := c.Decode(&spec); err != nil {
		return nil, err
	}
	rule, _, err := c.Client.Firewall.Update(ctx, ruleOwner(c), c.Text("id"), spec)
	return foundRule(rule), err
}

func deleteRule(ctx context.Context, c *steadytf.Call[*clients]) error {
	unlock, err := c.Client.ruleOwners.lock(ctx, ruleOwnerID(c))
	if err != nil {
		return err
	}
	defer unlock()
	if c.Client.ruleOwners.isKept(c.Text("id")) {
		return nil // A steady_nic_firewall has adopted it in this run.
	}
	_, err = c.Client.Firewall.Delete(ctx, ruleOwner(c), c.Text("id"))
	return err
}
