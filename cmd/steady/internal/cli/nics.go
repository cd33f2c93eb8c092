package cli

import (
	"context"
	"net/netip"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/internal/document"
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
	flags.StringArrayVar(&f.ips, "ip", nil, "end with exactly these `addresses`, in each family that is given; repeatable")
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
	on, err := document.ParseSwitch(text)
	if err != nil {
		return steady.Optional[bool]{}, invalidf("--%s %q: %w", name, text, err)
	}
	return steady.Some(on), nil
}

func (f nicUpdateFlags) parse() (nic steady.WantedNIC, err error) {
	nic.FirewallActive, err = switchFlag("firewall", f.firewall)
	if err != nil {
		return nic, err
	}
	nic.Patch.DHCP, err = switchFlag("dhcp", f.dhcp)
	if err != nil {
		return nic, err
	}
	nic.FirewallDirection = steady.Direction(strings.ToUpper(f.direction))
	if f.direction != "" && (steady.NICPatch{FirewallDirection: steady.Some(nic.FirewallDirection)}).Validate() != nil {
		return nic, invalidf("--direction %q: want ingress, egress or bidirectional", f.direction)
	}
	if f.name != "" {
		nic.Patch.Name = steady.Some(f.name)
	}
	for _, value := range f.ips {
		for text := range strings.SplitSeq(value, ",") {
			ip, err := netip.ParseAddr(strings.TrimSpace(text))
			if err != nil {
				return nic, invalidf("--ip %q is not an IP address", text)
			}
			family := either(ip.Is4(), &nic.Patch.IPs, &nic.Patch.IPv6IPs)
			if ips := family.Or(nil); !slices.Contains(ips, ip.String()) {
				*family = steady.Some(append(ips, ip.String()))
			}
		}
	}
	return nic, nic.Patch.Validate()
}

func (a *app) updateNIC(ctx context.Context, f nicUpdateFlags) error {
	wanted, err := f.parse()
	if err != nil {
		return err
	}
	found, err := whileBusy(a, "Reading", func() (*steady.NIC, error) {
		return a.client.Firewall.FindNIC(ctx, a.pick.datacenter, a.pick.server, a.pick.nic)
	})
	if err != nil {
		return err
	}
	if wanted.Patch.Name.IsSet() {
		a.resumeWith = []string{"--nic", found.NICID} // The old name may no longer find it.
	}
	wanted.ID = found.NICID
	server := steady.WantedServer{ID: found.ServerID, NICs: []steady.WantedNIC{wanted}}
	return a.changeAccount(ctx, oneServer(found.DatacenterID, server), "the NIC is as wanted")
}
