package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/rulefile"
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
	cmd.Flags().BoolVar(&a.check, "check", false, "change nothing, and exit with 8 if a sync would change something")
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

func (a *app) syncDatacenters(ctx context.Context, f syncFlags, file *rulefile.File) error {
	summary := summarize(f.file, file)
	asWanted := fmt.Sprintf("%s and %s as wanted", count(summary.NICs, "NIC"), count(summary.Groups, "group"))
	options := steady.SyncAllOptions{Prune: f.prune, AllowEmpty: f.allowEmpty || a.check, ListOmitted: a.check}
	result, err := a.syncAccount(ctx, file.Datacenters, options, asWanted)
	if faults := file.Faults(err); faults != nil {
		return fileError{label: fileLabel(f.file), faults: faults, notFound: exitOf(err) == exitNotFound}
	}
	if result == nil {
		return err
	}
	a.doc["unlisted_count"] = result.Unlisted
	if result.Unlisted > 0 {
		a.report().Linef("The file lacks %d of the rules and attachments, which --prune would remove.", result.Unlisted)
	}
	if a.check {
		a.reportOmitted(result.Omitted)
	}
	return a.concludeCheck(err)
}

type omittedNICJSON struct {
	ID             string `json:"id"`
	Path           string `json:"path"`
	FirewallActive bool   `json:"firewall_active"`
}

// reportOmitted names the NICs that a check says nothing about.
func (a *app) reportOmitted(nics []*steady.NIC) {
	a.doc["omitted_nics"] = mapped(nics, func(n *steady.NIC) omittedNICJSON { return omittedNICJSON{n.NICID, n.Path(), n.FirewallActive} })
	var on, off []string
	for _, nic := range nics {
		if nic.FirewallActive {
			on = append(on, nic.Path())
		} else {
			off = append(off, nic.Path())
		}
	}
	if len(off) > 0 {
		a.report().Linef("The file omits %s whose firewall is off: %s", count(len(off), "NIC"), someOf(off))
	}
	if len(on) > 0 {
		a.report().Linef("The file omits %s whose firewall is on: %s", count(len(on), "NIC"), someOf(on))
	}
}

// concludeCheck turns the result of a plan that was not applied into that of --check.
func (a *app) concludeCheck(err error) error {
	if !a.check || err != nil {
		return err
	}
	a.doc["drift"] = a.status == planned
	if a.status == planned {
		return exitDrift.errorf("drift: the firewall differs from the file")
	}
	return nil
}
