package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/steady-sdk/steady/ironic"
)

func (a *app) nodesCommand() *cobra.Command {
	cmd := group("nodes", "Show and change the bonds and VLANs of OpenStack Ironic nodes",
		a.listNodesCommand(), a.showNodeCommand(), a.convertNodesCommand(), a.attachNodesCommand(), a.detachNodesCommand(),
		a.exportNodesCommand(), a.syncNodesCommand(), a.nodeConfigCommand(), a.releaseNodesCommand())
	cmd.PersistentFlags().StringVar(&a.cloud, "cloud", "", "`name` of an entry in clouds.yaml (default: $OS_CLOUD, or else the OS_* variables)")
	return a.connected(cmd)
}

func (a *app) listNodesCommand() *cobra.Command {
	var filter ironic.InventoryOptions
	var quiet, wide bool
	cmd := &cobra.Command{
		Use: "list", Short: "List nodes", Args: cobra.NoArgs,
		Example: "  steady nodes list --state active --wide\n  steady nodes list --vlan 200\n  steady nodes list --resource-class gpu --quiet > nodes.txt",
		RunE: a.call(a.openStack, func(ctx context.Context, _ []string) error {
			if wide || filter.VLAN != "" {
				return a.listInventory(ctx, filter, quiet)
			}
			nodes, err := a.listNodes(ctx, filter.ListOptions)
			switch {
			case err != nil:
				return err
			case a.json:
				a.doc["nodes"] = append([]*ironic.NodeSummary{}, nodes...)
			case quiet:
				a.Stdout.Lines(mapped(nodes, func(n *ironic.NodeSummary) string { return n.ID })...)
			default:
				a.Stdout.Table(nodeColumns, mapped(nodes, nodeRow))
			}
			return nil
		}),
	}
	a.resourceClassFlag(cmd, &filter.ResourceClass)
	managementNetworkFlag(cmd, &filter.ManagementNetwork)
	cmd.Flags().StringVar(&filter.ProvisionState, "state", "", "only nodes in this provision `state`, such as active")
	cmd.Flags().StringVar(&filter.VLAN, "vlan", "", "only nodes that are on this `VLAN`, by number, name or id; implies --wide")
	cmd.Flags().BoolVar(&wide, "wide", false, "also show each node's network type, bonds and VLANs")
	cmd.Flags().BoolVarP(&quiet, "quiet", "q", false, "print only ids, as --ids-file reads them")
	completeFlag(cmd, "state", a.completeNodeField(func(n *ironic.NodeSummary) string { return n.ProvisionState }))
	return cmd
}

var nodeColumns = []string{"ID", "NAME", "STATE", "POWER", "CLASS", "MAINTENANCE"}

func nodeRow(n *ironic.NodeSummary) []string {
	return []string{n.ID, n.Name, n.ProvisionState, n.PowerState, n.ResourceClass, when(n.Maintenance, "on")}
}

func (a *app) listInventory(ctx context.Context, filter ironic.InventoryOptions, quiet bool) error {
	nodes, err := whileBusy(a, "Listing", func() ([]*ironic.Node, error) { return a.ironic.Nodes.Inventory(ctx, &filter) })
	if err != nil {
		return fmt.Errorf("listing nodes: %w", err)
	}
	if i := slices.IndexFunc(nodes, func(n *ironic.Node) bool { return n.LacksRights != "" }); i >= 0 {
		a.warn("lacks-rights", "not everything is shown: %s", nodes[i].LacksRights)
	}
	switch {
	case a.json:
		a.doc["nodes"] = mapped(nodes, func(n *ironic.Node) nodeJSON { return nodeJSON{n, nodeTypeName(n)} })
	case quiet:
		a.Stdout.Lines(mapped(nodes, func(n *ironic.Node) string { return n.ID })...)
	default:
		a.Stdout.Table(slices.Concat(nodeColumns, []string{"TYPE", "LINKS"}), mapped(nodes, func(n *ironic.Node) []string {
			return append(nodeRow(&n.NodeSummary), nodeTypeName(n), linksCell(n))
		}))
	}
	return nil
}

// linksCell reads as "bond0(eth0,eth1): 10 +100; eth2: 200", with the tagged VLANs after a plus. It leaves out idle ports.
func linksCell(n *ironic.Node) string {
	var links []string
	for _, link := range n.Links() {
		text := link.Name + when(len(link.Members) > 0, "("+strings.Join(link.Members, ",")+")")
		if link.Native != nil {
			text += ": " + cmp.Or(when(link.Native.Number != 0, strconv.Itoa(link.Native.Number)), link.Native.Name, link.Native.NetworkID)
		}
		for _, vlan := range link.Tagged {
			text += fmt.Sprint(" +", vlan.Tag)
		}
		if text != link.Name {
			links = append(links, text)
		}
	}
	return strings.Join(links, "; ")
}

func (a *app) resourceClassFlag(cmd *cobra.Command, class *string) {
	cmd.Flags().StringVar(class, "resource-class", "", "only nodes of this resource `class`")
	completeFlag(cmd, "resource-class", a.completeNodeField(func(n *ironic.NodeSummary) string { return n.ResourceClass }))
}

func (a *app) listNodes(ctx context.Context, filter ironic.ListOptions) ([]*ironic.NodeSummary, error) {
	nodes, err := whileBusy(a, "Listing", func() ([]*ironic.NodeSummary, error) { return a.ironic.Nodes.List(ctx, &filter) })
	if err != nil {
		return nil, fmt.Errorf("listing nodes: %w", err)
	}
	return nodes, nil
}

func nodeTypeName(n *ironic.Node) string { return networkTypeName(n.NetworkType) }
