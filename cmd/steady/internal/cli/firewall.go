package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/rulefile"
)

func (a *app) firewallCommand() *cobra.Command {
	return group("firewall", "List, audit, export and sync IONOS firewall rules",
		a.listRulesCommand(), a.auditCommand(), a.exportCommand(), a.validateCommand(), a.syncCommand())
}

// ruleJSON is a rule as a file has it, and the id of one that exists.
type ruleJSON struct {
	ID string `json:"id,omitempty"`
	steady.FirewallRuleSpec
}

// ruleDoc leaves out the fields that allow anything, whether the API sent null or nothing.
func ruleDoc(id string, s steady.FirewallRuleSpec) *ruleJSON {
	dropNulls(&s.SourceMAC, &s.SourceIP, &s.TargetIP)
	dropNulls(&s.ICMPType, &s.ICMPCode, &s.PortRangeStart, &s.PortRangeEnd)
	return &ruleJSON{id, s}
}

func dropNulls[T any](fields ...*steady.Optional[T]) {
	for _, field := range fields {
		*field = drift.FromPtr(field.Ptr())
	}
}

func existingRuleDoc(r *steady.FirewallRule) *ruleJSON { return ruleDoc(r.ID, r.FirewallRuleSpec) }

func (a *app) listRulesCommand() *cobra.Command {
	var export bool
	var format string
	cmd := &cobra.Command{
		Use: "list (--server SERVER [--nic NIC] | --security-group GROUP)", Short: "List the rules of a NIC or security group", Args: cobra.NoArgs,
		RunE: a.call(a.ionos, func(ctx context.Context, _ []string) error { return a.listRules(ctx, export, format) }),
	}
	a.ownerFlags(cmd)
	cmd.Flags().BoolVar(&export, "export", false, `print them as a file for "steady firewall sync"`)
	formatFlag(cmd, &format, "json")
	return cmd
}

func (a *app) listRules(ctx context.Context, export bool, format string) error {
	if format != "" && !export {
		return invalidf("--format needs --export")
	}
	asJSON, err := a.exportsJSON(format, "json")
	if err != nil {
		return err
	}
	owner, err := whileBusy(a, "Reading", func() (owner, error) { return a.findOwner(ctx) })
	if err != nil {
		return err
	}
	rules, err := whileBusy(a, "Reading", func() ([]*steady.FirewallRule, error) { return a.client.Firewall.ListConsistent(ctx, owner.ref) })
	if err != nil {
		return fmt.Errorf("reading the rules of %s: %w", owner.label, err)
	}
	for _, rule := range rules {
		if !rule.InEffect() {
			a.warn("no-effect", "rule %s is left out: its creation failed", rule)
		}
	}
	rules = slices.DeleteFunc(rules, func(rule *steady.FirewallRule) bool { return !rule.InEffect() })
	inEffect := steady.RulesInEffect(rules)
	if owner.nic != nil {
		warnings := steady.NICWarnings(owner.nic.FirewallActive, owner.nic.FirewallDirection, inEffect)
		// Whether it blocks everything also depends on its groups.
		a.warnAll(slices.DeleteFunc(warnings, func(w steady.FirewallWarning) bool { return w.Code == "blocks-everything" }))
	}
	switch {
	case export:
		return a.printFile(rulefile.File{Rules: inEffect}, asJSON)
	case a.json:
		a.doc["rules"] = mapped(rules, existingRuleDoc)
	default:
		a.Stdout.Table([]string{"ID", "NAME", "TYPE", "IP", "PROTOCOL", "MATCH", "SOURCE", "TARGET"}, mapped(rules, ruleRow))
	}
	return nil
}

func ruleRow(r *steady.FirewallRule) []string {
	ports := fmt.Sprint("port ", r.PortRangeStart) + when(r.PortRangeEnd != r.PortRangeStart, fmt.Sprint("-", r.PortRangeEnd))
	match := join(
		when(r.PortRangeStart.IsSet(), ports),
		when(r.ICMPType.IsSet(), fmt.Sprint("type ", r.ICMPType)),
		when(r.ICMPCode.IsSet(), fmt.Sprint("code ", r.ICMPCode)))
	return []string{
		r.ID, r.Name, string(cmp.Or(r.Direction, steady.DirectionIngress)), string(r.IPVersion), string(r.Protocol),
		cmp.Or(match, "any"), cmp.Or(join(r.SourceIP.Or(""), r.SourceMAC.Or("")), "any"), r.TargetIP.Or("any"),
	}
}
