package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/cmd/steady/internal/input"
)

func (a *app) syncCommand() *cobra.Command {
	var prune, allowEmpty bool
	cmd := a.changing(&cobra.Command{
		Use: "sync FILE", Short: "Make the rules match a JSON or YAML file", Args: cobra.ExactArgs(1),
		Long: `Make the rules of a NIC or security group match a JSON or YAML file, or "-" for
standard input. Rules that the file does not list stay, unless --prune is given.

  rules:
    - name: ssh
      protocol: tcp
      sourceIp: 198.51.100.0/24
      portRangeStart: 22
      portRangeEnd: 22

The other keys are type (ingress or egress), ipVersion, sourceMac, targetIp,
icmpType and icmpCode. A restriction that is left out allows anything.`,
		ValidArgsFunction: cobra.FixedCompletions([]string{"json", "yaml", "yml"}, cobra.ShellCompDirectiveFilterFileExt),
	})
	owner := ownerFlags(cmd)
	cmd.Flags().BoolVar(&prune, "prune", false, "delete the rules that the file does not list")
	cmd.Flags().BoolVar(&allowEmpty, "allow-empty", false, `accept a file that says "rules: []"`)
	cmd.RunE = a.call(ionos, func(ctx context.Context, args []string) error {
		wanted, err := readFile(ctx, a, args[0], func(r io.Reader) ([]steady.FirewallRuleSpec, error) { return input.Rules(args[0], r) })
		if err != nil {
			return err
		}
		if len(wanted) == 0 && !allowEmpty {
			return invalidf("%s lists no rules: to delete them all, pass --allow-empty with --prune", args[0])
		}
		return a.syncRules(ctx, owner(), wanted, prune)
	})
	return cmd
}

func (a *app) syncRules(ctx context.Context, owner steady.RuleOwner, wanted []steady.FirewallRuleSpec, prune bool) error {
	var plan *steady.SyncResult
	if err := a.busy("Planning", func() (err error) {
		if err = a.greet(ctx, owner); err == nil {
			plan, err = a.client.Firewall.Sync(ctx, owner, wanted, &steady.SyncOptions{Prune: prune, DryRun: true})
		}
		return err
	}); err != nil {
		return err
	}
	a.recordSync(plan)
	if len(plan.Changes) == 0 {
		return a.nothingToDo("%s as wanted%s", count(plan.Unchanged, "rule"),
			when(len(plan.Unlisted) > 0, fmt.Sprintf(", and %d not in the file, which --prune would delete", len(plan.Unlisted))))
	}
	lines := append([]string{fmt.Sprint(owner, ":")}, strings.Split(plan.String(), "\n")...)
	return a.confirm(ctx, lines, "Apply this plan?", func() error {
		progress := a.report().Progress("Applying", len(plan.Changes))
		result, err := a.client.Firewall.Sync(ctx, owner, wanted, &steady.SyncOptions{
			Prune:   prune,
			Approve: func(now *steady.SyncResult) error { return checkShown(ruleEffects(plan), ruleEffects(now)) },
			OnChange: func(c steady.RuleChange) {
				progress.Add(false)
				a.report().Linef("done: %s", changeHeading(c))
			},
		})
		progress.Stop()
		if result == nil || isUnshown(err) { // no write was made
			a.status = planned
			return err
		}
		a.recordSync(result)
		done := 0
		for _, c := range result.Changes {
			if c.Done {
				done++
			} else {
				a.report().Linef("not confirmed: %s", changeHeading(c))
			}
		}
		a.report().Linef("Applied %d of %s.", done, count(len(result.Changes), "change"))
		return err
	})
}

// ruleEffects spells out both sides of each change, so that two are equal only if they do the same.
func ruleEffects(plan *steady.SyncResult) []string {
	return mapped(plan.Changes, func(c steady.RuleChange) string {
		var sides []string
		if c.Old != nil {
			sides = append(sides, c.Old.String())
		}
		if c.New != nil {
			sides = append(sides, c.New.String())
		}
		return string(c.Action) + " " + strings.Join(sides, " to ")
	})
}

func changeHeading(c steady.RuleChange) string {
	heading, _, _ := strings.Cut(c.String(), "\n")
	return heading
}

type ruleChangeJSON struct {
	Action steady.RuleAction `json:"action"`
	Old    *ruleJSON         `json:"old,omitempty"`
	New    *ruleJSON         `json:"new,omitempty"`
	Done   bool              `json:"done"`
}

func (a *app) recordSync(r *steady.SyncResult) {
	a.doc["unchanged"], a.doc["unlisted"] = r.Unchanged, mapped(r.Unlisted, existingRuleDoc)
	a.doc["changes"] = mapped(r.Changes, func(c steady.RuleChange) ruleChangeJSON {
		doc := ruleChangeJSON{Action: c.Action, Done: c.Done}
		if c.Old != nil {
			doc.Old = existingRuleDoc(c.Old)
		}
		if c.New != nil {
			if doc.New = ruleDoc("", *c.New); c.Rule != nil {
				doc.New.ID = c.Rule.ID
			}
		}
		return doc
	})
}
