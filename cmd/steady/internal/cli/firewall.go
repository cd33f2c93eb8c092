package cli

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"

	"github.com/spf13/cobra"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/drift"
)

func (a *app) firewallCommand() *cobra.Command {
	return group("firewall", "List and sync IONOS firewall rules", a.listRulesCommand(), a.syncCommand())
}

// ownerFlags gives a command the flags that name a NIC or a security group.
func ownerFlags(cmd *cobra.Command) func() steady.RuleOwner {
	var nic steady.NICRef
	var group string
	cmd.Use += " --datacenter ID (--server ID --nic ID | --security-group ID)"
	flags := cmd.Flags()
	flags.StringVar(&nic.DatacenterID, "datacenter", "", "the data center's `id`")
	flags.StringVar(&nic.ServerID, "server", "", "the `id` of the NIC's server")
	flags.StringVar(&nic.NICID, "nic", "", "the NIC's `id`")
	flags.StringVar(&group, "security-group", "", "the security group's `id`")
	required(cmd, "datacenter")
	cmd.MarkFlagsRequiredTogether("server", "nic")
	cmd.MarkFlagsOneRequired("nic", "security-group")
	cmd.MarkFlagsMutuallyExclusive("nic", "security-group")
	return func() steady.RuleOwner {
		if group != "" {
			return steady.SecurityGroupRef{DatacenterID: nic.DatacenterID, GroupID: group}
		}
		return nic
	}
}

// ruleJSON is a rule as a file has it, and the id of one that exists.
type ruleJSON struct {
	ID string `json:"id,omitempty"`
	steady.FirewallRuleSpec
}

// ruleDoc leaves out what allows anything, whether the API sent null or nothing.
func ruleDoc(id string, s steady.FirewallRuleSpec) *ruleJSON {
	dropNulls(&s.SourceMAC, &s.SourceIP, &s.TargetIP)
	dropNulls(&s.ICMPType, &s.ICMPCode, &s.PortRangeStart, &s.PortRangeEnd)
	return &ruleJSON{id, s}
}

func existingRuleDoc(r *steady.FirewallRule) *ruleJSON { return ruleDoc(r.ID, r.FirewallRuleSpec) }

func dropNulls[T any](fields ...*steady.Optional[T]) {
	for _, f := range fields {
		if f.IsNull() {
			*f = steady.Optional[T]{}
		}
	}
}

// exportedRuleDoc spells a block as a file must, with no bits beyond its prefix.
func exportedRuleDoc(r *steady.FirewallRule) *ruleJSON {
	doc := ruleDoc("", r.FirewallRuleSpec)
	for _, address := range []*steady.Optional[string]{&doc.SourceIP, &doc.TargetIP} {
		if block, err := netip.ParsePrefix(address.Or("")); err == nil {
			*address = drift.Some(block.Masked().String())
		}
	}
	return doc
}

func (a *app) listRulesCommand() *cobra.Command {
	var export bool
	cmd := &cobra.Command{Use: "list", Short: "List the rules of a NIC or security group", Args: cobra.NoArgs}
	owner := ownerFlags(cmd)
	cmd.Flags().BoolVar(&export, "export", false, `print them as a file for "steady firewall sync"`)
	cmd.RunE = a.call(ionos, func(ctx context.Context, _ []string) error {
		var rules []*steady.FirewallRule
		err := a.busy("Reading", func() (err error) {
			if err = a.greet(ctx, owner()); err == nil {
				rules, err = a.client.Firewall.ListConsistent(ctx, owner())
			}
			return err
		})
		switch {
		case err != nil:
			return fmt.Errorf("reading the rules of %s: %w", owner(), err)
		case export:
			a.json, a.doc["rules"] = true, mapped(rules, exportedRuleDoc)
		case a.json:
			a.doc["rules"] = mapped(rules, existingRuleDoc)
		default:
			a.Stdout.Table([]string{"ID", "NAME", "TYPE", "IP", "PROTOCOL", "MATCH", "SOURCE", "TARGET"}, mapped(rules, ruleRow))
		}
		return nil
	})
	return cmd
}

func ruleRow(r *steady.FirewallRule) []string {
	match := join(
		when(r.PortRangeStart.IsSet(), fmt.Sprint("port ", r.PortRangeStart)+when(r.PortRangeEnd != r.PortRangeStart, fmt.Sprint("-", r.PortRangeEnd))),
		when(r.ICMPType.IsSet(), fmt.Sprint("type ", r.ICMPType)), when(r.ICMPCode.IsSet(), fmt.Sprint("code ", r.ICMPCode)))
	return []string{
		r.ID, r.Name, string(cmp.Or(r.Direction, steady.DirectionIngress)), string(r.IPVersion), string(r.Protocol),
		cmp.Or(match, "any"), cmp.Or(join(r.SourceIP.Or(""), r.SourceMAC.Or("")), "any"), r.TargetIP.Or("any"),
	}
}

// greet checks that the API is [reachable], and warns of a NIC that ignores its rules.
func (a *app) greet(ctx context.Context, owner steady.RuleOwner) error {
	ref, isNIC := owner.(steady.NICRef)
	if !isNIC {
		return reachable(a.client.Firewall.List(ctx, owner, nil))
	}
	nic, resp, err := a.client.Firewall.GetNIC(ctx, ref)
	if err == nil && !nic.FirewallActive {
		a.Stderr.Lines("steady: warning: this NIC's firewall is off, so its rules have no effect")
	}
	return reachable(nic, resp, err)
}
