package provider

import (
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/resource/schema"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/provider/steadytf"
)

// An ICMP type, an ICMP code and a MAC address have no spelling for "any" but null. A rule may lose
// one of these limits if the plan showed that, and must not if the plan showed an unknown value.
//
// Terraform plans again during the apply, and gives the provider nothing of the first plan, not even its
// private state. But it stops if a value that was known then is unknown now. So the attribute
// drops_limit is planned as unknown if a rule loses such a limit, and as null otherwise.

const dropsLimit = "drops_limit"

func dropsLimitSchema() schema.Attribute {
	return flag(computed, "Always null. A plan shows it as known after apply if a rule loses its `icmp_type`, `icmp_code` or `source_mac`. "+
		"That makes Terraform stop an apply in which one is lost although the plan did not show it.")
}

// droppedLimits are the limits that edited rules lose to a null.
type droppedLimits struct {
	certain []string
	// possible says that some limit gives way to a value that is not known yet.
	possible bool
}

// add compares a configured rule with one that it takes the place of.
func (d *droppedLimits) add(old steady.FirewallRuleSpec, rule steadytf.Attributes) {
	withICMP := []steady.Protocol{"", steady.ProtocolICMP, steady.ProtocolICMPv6, steady.ProtocolAny} // An unknown protocol is empty.
	allowsICMP := slices.Contains(withICMP, steady.Protocol(rule.Text("protocol")))
	for _, limit := range []struct {
		name   string
		wasSet bool
	}{
		{"icmp_type", allowsICMP && old.ICMPType.IsSet()},
		{"icmp_code", allowsICMP && old.ICMPCode.IsSet()},
		{"source_mac", old.SourceMAC.IsSet()},
	} {
		switch {
		case !limit.wasSet:
		case rule[limit.name] == nil:
			d.certain = append(d.certain, fmt.Sprintf("%v\n  loses its %s", old, limit.name))
		case rule[limit.name] == drift.Unknown:
			d.possible = true
		}
	}
}

// plan sets drops_limit. A plan that sets it lets any limit go, so it must leave none in doubt.
func (d *droppedLimits) plan(c *steadytf.Call[*clients]) error {
	if len(d.certain) == 0 {
		return nil
	}
	if d.possible {
		return errors.New("a rule loses its icmp_type, icmp_code or source_mac, and another such limit is not known until apply, " +
			"when it could be lost unseen. Apply the two edits one after the other.\n\n" + d.certain[0])
	}
	c.Attributes[dropsLimit] = drift.Unknown
	if !c.Refreshed {
		warn(c, "A firewall rule loses a limit to a null", "If the plan showed an unknown value there, Terraform now reports an inconsistent final plan for "+
			dropsLimit+", and the rule stays as it is. If the null is meant, plan again.", d.certain)
	}
	return nil
}
