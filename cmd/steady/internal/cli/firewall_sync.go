package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/cmd/steady/internal/input"
	"github.com/steady-sdk/steady/cmd/steady/internal/rollout"
)

type syncFlags struct {
	file              string
	prune, allowEmpty bool
}

func (a *app) syncCommand() *cobra.Command {
	var f syncFlags
	cmd := a.changing(&cobra.Command{
		Use: "sync FILE [--server SERVER [--nic NIC] | --security-group GROUP]", Short: "Make firewalls match a JSON or YAML file",
		Long: `Make firewalls match a JSON or YAML file, or "-" for standard input. What the file
does not list stays, unless --prune is given.

A file of rules is for the one NIC or security group that the flags name:

  rules:
    - {name: ssh, port: 22/tcp, sourceIp: [198.51.100.0/24, 192.0.2.7]}
    - {name: ping, protocol: icmp, icmpType: 8}

The other keys are type (ingress or egress), ipVersion, sourceMac, targetIp,
icmpCode and description. A restriction that is left out allows anything.

A file of data centers names its NICs and groups itself, and holds their settings
too. "steady firewall export" writes one.`,
		Args: cobra.ExactArgs(1), ValidArgsFunction: completeRuleFiles,
		RunE: a.call(a.ionos, func(ctx context.Context, args []string) error {
			f.file = args[0]
			return a.sync(ctx, f)
		}),
	})
	a.ownerFlags(cmd)
	cmd.Flags().BoolVar(&f.prune, "prune", false, "remove the rules and attached groups that the file does not list")
	cmd.Flags().BoolVar(&f.allowEmpty, "allow-empty", false, `let "rules: []" delete every rule`)
	cmd.Flags().BoolVar(&a.check, "check", false, "change nothing, and exit with 8 if there is drift")
	return cmd
}

func (a *app) sync(ctx context.Context, f syncFlags) error {
	file, err := a.readFirewall(ctx, f.file)
	switch {
	case err != nil:
		return err
	case file.Datacenters == nil:
		return a.syncRules(ctx, f, file.Rules)
	case a.pick != selection{}:
		return invalidf("%s names its NICs and groups itself: leave out --datacenter, --server, --nic and --security-group", fileLabel(f.file))
	}
	return a.syncDatacenters(ctx, f, file)
}

func (a *app) syncDatacenters(ctx context.Context, f syncFlags, file *input.Firewall) error {
	summary := summarize(f.file, file)
	asWanted := fmt.Sprintf("%s and %s as wanted", count(summary.NICs, "NIC"), count(summary.Groups, "group"))
	return a.rollOut(ctx, file.Datacenters, asWanted, func(inventory *steady.Inventory) (*rollout.Plan, error) {
		plan, err := rollout.New(inventory, file.Datacenters, f.prune)
		if lookup, ok := errors.AsType[*rollout.LookupError](err); ok {
			return nil, fileError{label: fileLabel(f.file), faults: lookup.Faults, notFound: lookup.NotFound}
		}
		if err != nil {
			return nil, err
		}
		if len(plan.Emptied) > 0 && !f.allowEmpty && !a.check {
			return nil, invalidf("%s would lose every rule: pass --allow-empty if that is meant", someOf(mapped(plan.Emptied, (*rollout.Object).String)))
		}
		a.doc["unlisted_count"] = plan.Unlisted
		return plan, nil
	})
}

// concludeCheck turns the result of a plan that was not applied into that of --check.
func (a *app) concludeCheck(warnings []rollout.Warning, err error) error {
	if !a.check || err != nil {
		return err
	}
	firewallOff := hasDrift(warnings)
	a.doc["drift"] = firewallOff || a.status == planned
	switch {
	case a.status == planned:
		return exitDrift.errorf("drift: the firewall differs from the file")
	case firewallOff:
		return exitDrift.errorf(`drift: a firewall is off; "steady nics update --firewall on" turns it on`)
	}
	return nil
}
