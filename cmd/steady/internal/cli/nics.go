package cli

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/cmd/steady/internal/input"
	"github.com/steady-sdk/steady/cmd/steady/internal/rollout"
)

func (a *app) nicsCommand() *cobra.Command {
	return group("nics", "List and change IONOS NICs", a.listNICsCommand(), a.updateNICCommand())
}

type nicUpdateFlags struct {
	firewall, direction, dhcp, name string
	ips                             []string
}

func (a *app) updateNICCommand() *cobra.Command {
	var f nicUpdateFlags
	cmd := a.changing(&cobra.Command{
		Use: "update --server SERVER [--nic NIC]", Short: "Change a NIC's firewall settings, addresses or name", Args: cobra.NoArgs,
		Example: "  steady nics update --server web-2 --nic public --firewall on --direction bidirectional",
		RunE:    a.call(a.ionos, func(ctx context.Context, _ []string) error { return a.updateNIC(ctx, f) }),
	})
	a.nicFlags(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.firewall, "firewall", "", "turn the firewall `on` or off")
	flags.StringVar(&f.direction, "direction", "", "the `traffic` that it filters: ingress, egress or bidirectional")
	flags.StringArrayVar(&f.ips, "ip", nil, "end with exactly these IPv4 `addresses`; repeatable")
	flags.StringVar(&f.dhcp, "dhcp", "", "turn DHCP `on` or off")
	flags.StringVar(&f.name, "name", "", "the NIC's new `name`")
	cmd.MarkFlagsOneRequired("server", "nic")
	cmd.MarkFlagsOneRequired("firewall", "direction", "ip", "dhcp", "name")
	complete(cmd, "firewall", []string{"on", "off"})
	complete(cmd, "dhcp", []string{"on", "off"})
	complete(cmd, "direction", []string{"ingress", "egress", "bidirectional"})
	return cmd
}

func switchFlag(name, text string) (steady.Optional[bool], error) {
	if text == "" {
		return steady.Optional[bool]{}, nil
	}
	on, err := input.ParseSwitch(text)
	if err != nil {
		return steady.Optional[bool]{}, invalidf("--%s %q: %w", name, text, err)
	}
	return steady.Some(on), nil
}

// parse splits the flags into the firewall's settings and the rest.
func (f nicUpdateFlags) parse() (firewall input.NIC, rest steady.NICPatch, err error) {
	firewall.FirewallActive, err = switchFlag("firewall", f.firewall)
	if err != nil {
		return firewall, rest, err
	}
	rest.DHCP, err = switchFlag("dhcp", f.dhcp)
	if err != nil {
		return firewall, rest, err
	}
	if f.direction != "" {
		firewall.FirewallDirection, err = input.ParseFirewallDirection(f.direction)
		if err != nil {
			return firewall, rest, invalidf("--direction %q: %w", f.direction, err)
		}
	}
	if f.name != "" {
		rest.Name = steady.Some(f.name)
	}
	var ips []string
	for _, value := range f.ips {
		for text := range strings.SplitSeq(value, ",") {
			ip, err := netip.ParseAddr(strings.TrimSpace(text))
			if err != nil || !ip.Is4() {
				return firewall, rest, invalidf("--ip %q is not an IPv4 address", text)
			}
			if !slices.Contains(ips, ip.String()) {
				ips = append(ips, ip.String())
			}
			rest.IPs = steady.Some(ips)
		}
	}
	return firewall, rest, nil
}

func (a *app) updateNIC(ctx context.Context, f nicUpdateFlags) error {
	firewall, rest, err := f.parse()
	if err != nil {
		return err
	}
	found, err := whileBusy(a, "Reading", func() (*steady.NIC, error) {
		return a.client.Firewall.FindNIC(ctx, a.pick.datacenter, a.pick.server, a.pick.nic)
	})
	if err != nil {
		return err
	}
	if rest.Name.IsSet() {
		a.resumeWith = []string{"--nic", found.NICID} // The old name may no longer find it.
	}
	firewall.ID = found.NICID
	file := oneServer(found.DatacenterID, input.Server{Ref: input.Ref{ID: found.ServerID}, NICs: []input.NIC{firewall}})
	return a.rollOut(ctx, file, "the NIC is as wanted", func(inventory *steady.Inventory) (*rollout.Plan, error) {
		plan, err := rollout.New(inventory, file, false)
		if err != nil {
			return nil, err
		}
		nic, err := inventory.FindNIC(found.DatacenterID, found.ServerID, found.NICID)
		if err != nil {
			return nil, err
		}
		if changes := patchChanges(nic, rest); len(changes) > 0 {
			plan.Steps = append(plan.Steps, rollout.PatchStep(nic, rest, strings.Join(changes, ", and ")))
		}
		return plan, nil
	})
}

// oneServer is a file that manages nothing else.
func oneServer(datacenterID string, server input.Server) []input.Datacenter {
	return []input.Datacenter{{Ref: input.Ref{ID: datacenterID}, Servers: []input.Server{server}}}
}

// patchChanges describes what a patch would change, other than in the firewall.
func patchChanges(nic *steady.NIC, patch steady.NICPatch) []string {
	var changes []string
	if name := patch.Name.Or(nic.Name); name != nic.Name {
		changes = append(changes, fmt.Sprintf("rename it to %q", name))
	}
	if dhcp := patch.DHCP.Or(nic.DHCP); dhcp != nic.DHCP {
		changes = append(changes, "turn DHCP "+either(dhcp, "on", "off"))
	}
	if ips := patch.IPs.Or(nic.IPs); !slices.Equal(slices.Sorted(slices.Values(ips)), slices.Sorted(slices.Values(nic.IPs))) {
		changes = append(changes, fmt.Sprintf("change its addresses from [%s] to [%s]", strings.Join(nic.IPs, ", "), strings.Join(ips, ", ")))
	}
	return changes
}
