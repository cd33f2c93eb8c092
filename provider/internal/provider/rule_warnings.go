package provider

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/provider/steadytf"
)

// warn adds one warning with a line for each finding, if there are any.
func warn(c *steadytf.Call[*clients], summary, advice string, findings []string) {
	if len(findings) > 0 {
		c.Diagnostics.AddWarning(summary, strings.TrimSpace("- "+strings.Join(findings, "\n- ")+"\n\n"+advice))
	}
}

// hostBits finds blocks such as 192.0.2.1/3, which usually come from a slip in the length.
func hostBits(rule steadytf.Attributes) []*steady.ValidationError {
	var faults []*steady.ValidationError
	for _, name := range []string{"source_ip", "target_ip"} {
		block, err := netip.ParsePrefix(rule.Text(name))
		if err == nil && block != block.Masked() {
			reason := fmt.Sprintf("%v has host bits set, and stands for all of %v: write that, or %v for the one address", block, block.Masked(), block.Addr())
			faults = append(faults, &steady.ValidationError{Field: ruleFields[name].API, Reason: reason})
		}
	}
	return faults
}

// warnOfHostBits is for the forms that were released without refusing them.
func warnOfHostBits(c *steadytf.Call[*clients], rules ...steadytf.Attributes) {
	var findings []string
	for _, rule := range rules {
		for _, fault := range hostBits(rule) {
			findings = append(findings, fault.Reason)
		}
	}
	warn(c, "An address block has host bits set", "", findings)
}

// warnOfOmissions is for rules in a nested attribute, where a mistyped key looks like an omitted one.
func warnOfOmissions(c *steadytf.Call[*clients], rules []steadytf.Attributes) {
	var findings []string
	for _, rule := range rules {
		var open []string
		hasPorts := rule["protocol"] == string(steady.ProtocolTCP) || rule["protocol"] == string(steady.ProtocolUDP)
		if hasPorts && rule["port_range_start"] == nil {
			open = append(open, "every port")
		}
		if rule["type"] == string(steady.DirectionEgress) {
			if rule["target_ip"] == nil {
				open = append(open, "every target")
			}
		} else if rule["source_ip"] == nil && rule["source_mac"] == nil {
			open = append(open, "every source")
		}
		if spec, err := ruleSpec(rule); err == nil && len(open) > 0 {
			findings = append(findings, fmt.Sprintf("%v allows %s", spec, strings.Join(open, " and ")))
		}
	}
	warn(c, "A firewall rule is open by omission", "Terraform drops a mistyped key inside `rules` without a word. Use `rule` blocks, where it refuses one. "+
		`If this is meant, the blocks do not warn, and neither do "0.0.0.0/0", "::/0" or the ports 1 to 65535.`, findings)
}

const mayWidenSummary = "A firewall rule may widen"

// warnOfWiderRules compares each new or edited rule with the old rules that it takes the place of.
func warnOfWiderRules(c *steadytf.Call[*clients], before, after any) {
	list, _ := after.([]any)
	if len(objects(before)) > 0 && (after == drift.Unknown || slices.Contains(list, drift.Unknown)) {
		c.Diagnostics.AddWarning(mayWidenSummary, "The rules are not known until apply, so they may allow more than the existing ones do.")
	}
	// Rules that stay as they are drop out first, which keeps the comparison of the rest small.
	staying := map[string]bool{}
	for _, rule := range objects(after) {
		if spec, err := ruleSpec(rule); err == nil && steadytf.Known(rule) {
			staying[spec.String()] = true
		}
	}
	existing := map[string]bool{}
	var leaving []steady.FirewallRuleSpec
	for _, rule := range objects(before) {
		spec, err := ruleSpec(rule)
		existing[spec.String()] = true
		if err == nil && !staying[spec.String()] {
			leaving = append(leaving, spec)
		}
	}
	var widened widenings
	for _, rule := range objects(after) {
		spec := widest(rule)
		if existing[spec.String()] && steadytf.Known(rule) {
			continue
		}
		var replaced []steady.FirewallRuleSpec
		for _, old := range leaving {
			sameName := old.Name == spec.Name && (old.Name != "" || old.Protocol == spec.Protocol)
			if sameName || rule["name"] == drift.Unknown || !old.Widens(spec) {
				replaced = append(replaced, old)
			}
		}
		widened.add(replaced, rule)
	}
	widened.report(c)
}

// widenings are the rules that allow more than before, and those that may once their values are known.
type widenings struct{ certain, possible []string }

func (w *widenings) add(replaced []steady.FirewallRuleSpec, rule steadytf.Attributes) {
	if len(replaced) == 0 {
		return
	}
	spec := widest(rule)
	wider := len(steady.WidenedRules(replaced, []steady.FirewallRuleSpec{spec})) > 0
	unknown := unknownTraffic(rule)
	// An unknown address, direction or version may also move the rule to other traffic altogether.
	mayMove := slices.ContainsFunc(unknown, func(name string) bool {
		return name == "type" || name == "ip_version" || (strings.HasSuffix(name, "_ip") && rule["ip_version"] == nil)
	})
	switch {
	case len(unknown) == 0 && wider:
		w.certain = append(w.certain, fmt.Sprintf("%v\n  becomes %v", replaced[0], spec))
	case wider || mayMove:
		w.possible = append(w.possible, fmt.Sprintf("%v\n  gets a %s that is not known until apply", replaced[0], strings.Join(unknown, " and ")))
	}
}

func (w *widenings) report(c *steadytf.Call[*clients]) {
	warn(c, "A firewall rule widens", "It will allow traffic that it does not allow now.", w.certain)
	warn(c, mayWidenSummary, "A value that turns out to be null allows anything.", w.possible)
}

// unknownTraffic names the unknown attributes that decide what a rule allows.
func unknownTraffic(rule steadytf.Attributes) []string {
	var names []string
	for name := range ruleFields {
		if name != "name" && rule[name] == drift.Unknown {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// widest returns the rule with each unknown value at its most permissive.
func widest(rule steadytf.Attributes) steady.FirewallRuleSpec {
	spec, _ := ruleSpec(rule) // Validation has reported a rule that does not decode.
	if rule["port_range_start"] == drift.Unknown || rule["port_range_end"] == drift.Unknown {
		spec.PortRangeStart, spec.PortRangeEnd = steady.Optional[int]{}, steady.Optional[int]{}
	}
	if rule["protocol"] == drift.Unknown {
		spec.Protocol = steady.ProtocolAny
	}
	return spec
}
