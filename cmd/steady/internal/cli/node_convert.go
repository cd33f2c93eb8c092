package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/ironic"
)

func (a *app) convertNodesCommand() *cobra.Command {
	f := newNodeFlags()
	var bondMode string
	cmd := a.changing(&cobra.Command{
		Use: "convert --to TYPE " + nodeSelectors, Short: "Convert one node, or many, to a network type",
		Long: `Convert nodes to a network type: ` + strings.Join(texts(steady.NetworkTypes()), ", ") + `.

A VLAN is a Neutron network, given by id, name or VLAN number. The type that a
node has already, with other VLANs, changes only those that differ. The plan
marks each step that drops a link. Only the switch is changed: "steady nodes
config" prints the server's side. On a node that is available or manageable,
only the bonds are set.

A node that fails is put back as it was. Of many nodes, one is changed first,
and more at a time as they succeed.`,
		Example: `  steady nodes convert --to layer3 --management-network management --change-bonds node-1
  steady nodes convert --to hybrid-bonded --vlan bond0=100,200 --resource-class gpu --drop-links --dry-run
  steady nodes convert --to hybrid-bonded --vlan bond0=web --verify 'ping -c 3 "$STEADY_NODE_ADDRESS"' node-1
  steady nodes convert --to hybrid --vlan eth1=db --change-bonds --ids-file nodes.txt --yes`,
		ValidArgsFunction: a.completeNodes,
		RunE:              a.call(a.openStack, func(ctx context.Context, words []string) error { return a.convertNodes(ctx, f, bondMode, words) }),
	})
	f.registerGoal(cmd)
	a.selectorFlags(cmd, f, "every active node")
	f.registerChange(cmd)
	cmd.Flags().StringVar(&bondMode, "bond-mode", "", "the `mode` of a bond that has to be created, such as 802.3ad (default: Ironic's)")
	complete(cmd, "bond-mode", []string{"802.3ad", "active-backup", "balance-alb", "balance-rr", "balance-tlb", "balance-xor", "broadcast"})
	return cmd
}

func (a *app) convertNodes(ctx context.Context, f *nodeFlags, bondMode string, words []string) error {
	g, err := f.goal(splitNames)
	if err != nil {
		return err
	}
	options, err := a.fleetOptions(f)
	if err != nil {
		return err
	}
	options.VLANs, options.NativeVLANs, options.BondMode = g.vlans, g.natives, bondMode
	if err := options.Validate(g.to); err != nil {
		return err
	}
	targets, err := a.selectNodes(ctx, f, words, "active")
	if err != nil {
		return err
	}
	call := func(ctx context.Context, nodes []string, o *ironic.FleetOptions) ([]ironic.FleetResult, error) {
		return a.ironic.Nodes.ConvertFleet(ctx, nodes, g.to, o)
	}
	return a.changeNodes(ctx, f, targets, nodeChange{to: g.to, options: options, fleetCall: call})
}
