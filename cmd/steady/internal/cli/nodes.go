package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/steady-sdk/steady/ironic"
)

func (a *app) nodesCommand() *cobra.Command {
	cmd := group("nodes", "List, show and convert OpenStack Ironic nodes", a.listNodesCommand(), a.showNodeCommand(), a.convertNodesCommand())
	cmd.PersistentFlags().StringVar(&a.cloud, "cloud", "", "`name` of an entry in clouds.yaml (default: $OS_CLOUD, or else the OS_* variables)")
	return a.connected(cmd)
}

func (a *app) listNodesCommand() *cobra.Command {
	var filter ironic.ListOptions
	var quiet bool
	cmd := &cobra.Command{
		Use: "list", Short: "List nodes", Args: cobra.NoArgs,
		Example: "  steady nodes list --state active\n  steady nodes list --resource-class gpu --quiet > nodes.txt",
		RunE: a.call(a.openStack, func(ctx context.Context, _ []string) error {
			nodes, err := a.listNodes(ctx, filter)
			switch {
			case err != nil:
				return err
			case a.json:
				a.doc["nodes"] = append([]*ironic.NodeSummary{}, nodes...)
			case quiet:
				a.Stdout.Lines(mapped(nodes, func(n *ironic.NodeSummary) string { return n.ID })...)
			default:
				a.Stdout.Table([]string{"ID", "NAME", "STATE", "POWER", "CLASS", "MAINTENANCE"}, mapped(nodes, func(n *ironic.NodeSummary) []string {
					return []string{n.ID, n.Name, n.ProvisionState, n.PowerState, n.ResourceClass, when(n.Maintenance, "on")}
				}))
			}
			return nil
		}),
	}
	a.resourceClassFlag(cmd, &filter.ResourceClass)
	cmd.Flags().StringVar(&filter.ProvisionState, "state", "", "only nodes in this provision `state`, such as active")
	cmd.Flags().BoolVarP(&quiet, "quiet", "q", false, "print only ids, as --ids-file reads them")
	completeFlag(cmd, "state", a.completeNodeField(func(n *ironic.NodeSummary) string { return n.ProvisionState }))
	return cmd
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
