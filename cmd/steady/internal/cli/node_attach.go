package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/steady-sdk/steady/ironic"
)

const nodeSelectors = "(NODE... | --ids-file FILE | --resource-class CLASS | --all)"

func (a *app) attachNodesCommand() *cobra.Command {
	f := newNodeFlags()
	var port string
	var vlan ironic.VLANSpec
	cmd := a.vlanCommand(f, &cobra.Command{
		Use: "attach VLAN " + nodeSelectors, Short: "Add one VLAN to nodes, and leave the rest",
		Long: `Add one VLAN to nodes, and leave the rest as it is. The VLAN is a Neutron network,
given by id, name or VLAN number. It is tagged, unless the link has no VLAN yet.

A link's first tagged VLAN may need --drop-links. Later ones take no link down,
and the node's tenant can add them too.`,
		Example: `  steady nodes attach 200 --resource-class gpu
  steady nodes attach storage node-1 --port eth1 --address auto
  steady nodes attach storage node-1 --address 10.40.0.5 --dry-run --print-config netplan`,
		RunE: a.call(a.openStack, func(ctx context.Context, args []string) error {
			vlan.Network = args[0]
			return a.changeVLAN(ctx, f, vlan, "on", args[1:], func(ctx context.Context, nodes []string, o *ironic.FleetOptions) ([]ironic.FleetResult, error) {
				return a.ironic.Nodes.AttachVLANFleet(ctx, nodes, port, vlan, o)
			})
		}),
	})
	flags := cmd.Flags()
	flags.StringVar(&port, "port", "", "the bond or physical `port` (default: that of the management port, or else the only one in use)")
	flags.StringSliceVar(&vlan.Addresses, "address", nil, "give the VLAN this IP `address`, or auto for one that Neutron chooses; repeatable")
	flags.Var(nonNegative(&vlan.Tag), "tag", "the tag on the wire, for a switch driver that translates tags (default: the VLAN's number)")
	flags.StringVar(&vlan.NeutronPort, "neutron-port", "", "use this Neutron `port`, by id or name, in place of a new one; it is never deleted")
	return cmd
}

func (a *app) detachNodesCommand() *cobra.Command {
	f := newNodeFlags()
	var port string
	cmd := a.vlanCommand(f, &cobra.Command{
		Use: "detach VLAN " + nodeSelectors, Short: "Take one VLAN off nodes, and leave the rest",
		Long: `Take one VLAN off nodes, and leave the rest as it is. A Neutron port that steady
made for it is deleted, with its addresses.`,
		Example: "  steady nodes detach 200 --all\n  steady nodes detach storage node-1 --port eth1",
		RunE: a.call(a.openStack, func(ctx context.Context, args []string) error {
			vlan := ironic.VLANSpec{Network: args[0]}
			return a.changeVLAN(ctx, f, vlan, "off", args[1:], func(ctx context.Context, nodes []string, o *ironic.FleetOptions) ([]ironic.FleetResult, error) {
				return a.ironic.Nodes.DetachVLANFleet(ctx, nodes, port, vlan.Network, o)
			})
		}),
	})
	cmd.Flags().StringVar(&port, "port", "", "the bond or physical `port` (default: each that has the VLAN)")
	return cmd
}

// vlanCommand adds what attach and detach share.
func (a *app) vlanCommand(f *nodeFlags, cmd *cobra.Command) *cobra.Command {
	cmd.Args = cobra.MinimumNArgs(1)
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) == 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return a.completeNodes(cmd, args, prefix)
	}
	a.selectorFlags(cmd, f, "every active node")
	f.registerChange(cmd)
	f.registerDetachVLANs(cmd)
	return a.changing(cmd)
}

// changeVLAN leaves the nodes "on" or "off" the VLAN.
func (a *app) changeVLAN(ctx context.Context, f *nodeFlags, vlan ironic.VLANSpec, onOrOff string, words []string, call fleetCall) error {
	options, err := a.fleetOptions(f)
	if err != nil {
		return err
	}
	if err := vlan.Validate(); err != nil {
		return err
	}
	targets, err := a.selectNodes(ctx, f, words, "active")
	if err != nil {
		return err
	}
	a.doc["vlan"], a.argsBeforeIDs = vlan.Network, []string{vlan.Network}
	return a.changeNodes(ctx, f, targets, nodeChange{state: onOrOff + " VLAN " + vlan.Network, options: options, fleetCall: call})
}
