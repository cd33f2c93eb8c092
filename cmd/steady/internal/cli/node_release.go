package cli

import (
	"context"

	"github.com/spf13/cobra"
)

func (a *app) releaseNodesCommand() *cobra.Command {
	f := newNodeFlags()
	cmd := a.changing(&cobra.Command{
		Use: "release " + nodeSelectors, Short: "Remove all that steady has left on nodes",
		Long: `Remove all that steady has left on nodes: its Neutron ports with their addresses,
its trunks, marks and leases, and its bonds that have no members. What another
tool made stays.

Run it after a deployment has ended. On a node that is still active, it takes a
VLAN off the wire only with --detach-vlans.`,
		Example:           "  steady nodes release node-1\n  steady nodes release --all --dry-run",
		ValidArgsFunction: a.completeNodes,
		RunE: a.call(a.openStack, func(ctx context.Context, words []string) error {
			options, err := a.fleetOptions(f)
			if err != nil {
				return err
			}
			targets, err := a.selectNodes(ctx, f, words, "available", "manageable")
			if err != nil {
				return err
			}
			return a.changeNodes(ctx, f, targets, nodeChange{state: "released", options: options, fleetCall: a.ironic.Nodes.ReleaseFleet})
		}),
	})
	a.selectorFlags(cmd, f, "every node that is available or manageable")
	f.registerFleet(cmd, "node")
	cmd.Flags().BoolVar(&f.changeBonds, "change-bonds", false, "also take apart the bonds that steady has made")
	cmd.Flags().BoolVar(&f.detachVLANs, "detach-vlans", false, "on an active node, take off the VLANs that steady has added")
	cmd.Flags().BoolVar(&f.dropLinks, "drop-links", false, "on an active node, allow taking down a link whose native VLAN steady has added")
	return cmd
}
