package provider

import (
	"context"
	"maps"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"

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
		"source_ip":        text(optional, "An address or CIDR block. Unset allows any."),
		"target_ip":        text(optional, "An address or CIDR block. Unset allows any."),
		"icmp_type":        number(optional, "0 to 254, where 0 is echo reply. Unset allows every type."),
		"icmp_code":        number(optional, "0 to 254. Unset allows every code."),
		"port_range_start": number(optional, "1 to 65535. Give both ends, or neither for every port."),
		"port_range_end":   number(optional, "1 to 65535."),
	}
}

var ruleFields = steadytf.Fields{
	"name": {}, "protocol": {}, "type": {Default: string(steady.DirectionIngress)}, "ip_version": {API: "ipVersion"},
	"source_mac": {API: "sourceMac"}, "source_ip": {API: "sourceIp"}, "target_ip": {API: "targetIp"},
	"icmp_type": {API: "icmpType"}, "icmp_code": {API: "icmpCode"},
	"port_range_start": {API: "portRangeStart"}, "port_range_end": {API: "portRangeEnd"},
}

func firewallRule() definition {
	s := ruleSchema(defaulted)
	maps.Copy(s, schemas{
		"id":                text(computed, "The rule's id."),
		"create_key":        text(computed, "Set only after a create whose outcome is unknown: the key by which the next run finds the rule."),
		"datacenter_id":     address(required, "The data center's id."),
		"server_id":         address(optional, "The server's id, for a rule on a NIC.", stringvalidator.AlsoRequires(path.MatchRoot("nic_id"))),
		"nic_id":            address(optional, "The NIC's id.", stringvalidator.AlsoRequires(path.MatchRoot("server_id"))),
		"security_group_id": address(optional, "A security group's id, in place of a server and NIC.", stringvalidator.ExactlyOneOf(path.MatchRoot("nic_id"))),
	})
	return definition{
		name: "firewall_rule", api: ionosAPI, schema: s,
		doc: "One rule of a NIC or a security group on IONOS Cloud. " +
			"A `moved` block takes over an `ionoscloud_firewall` or an `ionoscloud_nsg_firewallrule`.",
		fields: always(ruleFields),
		rules:  fixedRules(steady.FirewallRuleDrift()),
		validate: func(c *call) error {
			spec, err := request[steady.FirewallRuleSpec](c)
			if err != nil {
				return err
			}
			return spec.Validate()
		},
		plan:   planRule,
		create: createRule,
		read: func(ctx context.Context, c *call) (*found, error) {
			id, err := ruleID(ctx, c)
			if err != nil {
				return nil, err
			}
			rule, err := c.Firewall.GetConsistent(ctx, ruleOwner(c), id)
			return foundRule(rule), err
		},
		update: func(ctx context.Context, c *call) (*found, error) {
			return send(c, func(spec steady.FirewallRuleSpec) (*found, error) {
				rule, _, err := c.Firewall.Update(ctx, ruleOwner(c), c.Text("id"), spec)
				return foundRule(rule), err
			})
		},
		delete: func(ctx context.Context, c *call) error {
			id, err := ruleID(ctx, c)
			if err != nil {
				return unlessGone(err)
			}
			_, err = c.Firewall.Delete(ctx, ruleOwner(c), id)
			return err
		},
		parseID: ionosID("datacenter_id/server_id/nic_id/id", "datacenter_id/security_group_id/id"),
		idDoc:   "`[LOCATION:]DATACENTER_ID/SERVER_ID/NIC_ID/RULE_ID` or `[LOCATION:]DATACENTER_ID/SECURITY_GROUP_ID/RULE_ID`",
		// Version 0 is the shape that the IONOS provider stores.
		upgrades: []drift.Step{fromIONOSRule},
		movers: []resource.StateMover{
			steadytf.StateMover("ionoscloud_firewall", fromIONOSRule),
			steadytf.StateMover("ionoscloud_nsg_firewallrule", fromIONOSRule),
		},
	}
}

// ionosID is idForms that also takes the IONOS provider's "LOCATION:" in front.
func ionosID(forms ...string) func(string) (attributes, error) {
	return func(id string) (attributes, error) { return idForms(forms...)(id[strings.Index(id, ":")+1:]) }
}

func ruleOwner(c *call) steady.RuleOwner {
	if group := c.Text("security_group_id"); group != "" {
		return steady.SecurityGroupRef{DatacenterID: c.Text("datacenter_id"), GroupID: group}
	}
	return nicOf(c)
}

func planRule(ctx context.Context, c *call) error {
	warnOfHostBits(c, c.config)
	if !c.creating {
		old, err := ruleSpec(c.prior)
		if err != nil {
			return err
		}
		var found widenings
		if c.action != drift.None {
			found.add([]steady.FirewallRuleSpec{old}, c.config)
		}
		found.report(c)
	}
	if c.creating || c.firstPlan {
		warnOfNoEffect(c, liveFirewall(ctx, c))
	}
	return nil
}

// warnOfNoEffect is for a rule whose traffic the NIC's firewall does not filter.
func warnOfNoEffect(c *call, firewall attributes) {
	filtered, direction := firewall.Text("firewall_direction"), c.Text("type")
	isOneWay := filtered != "" && filtered != string(steady.DirectionBidirectional)
	switch {
	case firewall["firewall_active"] == false:
		c.diags.AddWarning("The firewall is off", "The rule has no effect, since all traffic passes NIC "+c.Text("nic_id")+
			". Turn its firewall on, or manage the NIC with steady_nic_firewall.")
	case isOneWay && direction != "" && direction != filtered:
		c.diags.AddWarning("The firewall does not filter this direction", "The rule has no effect, since all "+direction+" traffic passes NIC "+c.Text("nic_id")+
			". Make its firewall BIDIRECTIONAL, or manage the NIC with steady_nic_firewall.")
	}
}

func ruleID(ctx context.Context, c *call) (string, error) {
	return resolveID(ctx, c, ruleOwner(c), c.Firewall.FindByCreateKey, func(r *steady.FirewallRule) string { return r.ID })
}

func foundRule(rule *steady.FirewallRule) *found {
	if rule == nil {
		return nil
	}
	// The version is always stored, since its default changes with the addresses.
	return &found{document: rule.FirewallRuleSpec, others: attributes{"id": rule.ID, "ip_version": orNull(string(rule.IPVersion))}}
}

func createRule(ctx context.Context, c *call) (*found, error) {
	return send(c, func(spec steady.FirewallRuleSpec) (*found, error) {
		rule, _, err := c.Firewall.Create(ctx, ruleOwner(c), spec)
		if rule == nil {
			return inDoubt(err)
		}
		return foundRule(rule), err
	})
}
