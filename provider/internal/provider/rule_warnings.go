package provider

import (
	"errors"
	"fmt"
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

const mayWidenSummary = "A firewall rule may widen"

// checkEditedRules compares each new or edited rule with the old rules that it takes the place of.
// It warns of one that widens, and refuses one that does so by a null that was not asked for.
func checkEditedRules(c *steadytf.Call[*clients], before, after any) error {
	list, _ := after.([]any)
	hasUnknownRules := after == drift.Unknown || slices.Contains(list, drift.Unknown)
	if len(objects(before)) > 0 && hasUnknownRules {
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
	dropped := droppedLimits{possible: hasUnknownRules}
	var faults []error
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
			if sameName || rule["name"] == drift.Unknown {
				dropped.add(old, rule)
			}
			if sameName {
				faults = append(faults, lostToNull(old, rule))
			}
		}
		widened.add(replaced, rule)
	}
	widened.report(c)
	return errors.Join(append(faults, dropped.plan(c))...)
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
	warn(c, mayWidenSummary, "The apply stops if a value that limits it now turns out to be null.", w.possible)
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
