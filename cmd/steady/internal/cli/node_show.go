package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/steady-sdk/steady/cmd/steady/internal/console"
	"github.com/steady-sdk/steady/ironic"
)

// nodeJSON spells an unknown network type as the other commands do.
type nodeJSON struct {
	*ironic.Node
	NetworkType string `json:"network_type"`
}

func (a *app) showNodeCommand() *cobra.Command {
	var options ironic.GetOptions
	cmd := &cobra.Command{
		Use: "show NODE", Short: "Draw a node's bonds, ports and VLANs", Args: cobra.ExactArgs(1), ValidArgsFunction: a.completeNodes,
		RunE: a.call(a.openStack, func(ctx context.Context, args []string) error {
			node, err := whileBusy(a, "Reading", func() (*ironic.Node, error) { return a.ironic.Nodes.Get(ctx, args[0], &options) })
			if err != nil {
				return fmt.Errorf("node %s: %w", args[0], err)
			}
			if a.json {
				a.doc["node"] = nodeJSON{node, nodeTypeName(node)}
			} else {
				a.Stdout.Lines(nodeTree(node).Lines()...)
			}
			return nil
		}),
	}
	managementNetworkFlag(cmd, &options.ManagementNetwork)
	return cmd
}

func managementNetworkFlag(cmd *cobra.Command, network *string) {
	cmd.Flags().StringVar(network, "management-network", "", "the management `network`, by id, name or VLAN number (default: that of the node's management port)")
}

// nodeTree draws a port inside its bond, and each VLAN below the port or bond that carries it.
func nodeTree(n *ironic.Node) *console.Tree {
	root := &console.Tree{Label: join(n.Name, n.ID, nodeTypeName(n), n.ProvisionState, n.ResourceClass)}
	if n.Maintenance {
		root.Add(join("in maintenance", n.MaintenanceReason))
	}
	bonds := map[string]*console.Tree{}
	for _, bond := range n.Bonds {
		bonds[bond.Name] = root.Add(join(bond.Name, bond.Mode, when(len(bond.Members) == 0, "no members")))
	}
	for _, port := range n.Ports {
		branch := cmp.Or(bonds[port.Bond], root).Add(join(port.Name, port.MAC, when(port.Bond == "", "unbonded")))
		addNetworks(branch, n, port)
	}
	for _, bond := range n.Bonds {
		addNetworks(bonds[bond.Name], n, bond)
	}
	if n.Management != nil && n.Management.Port == "" {
		root.Add(networkLabel(n.Management.VLAN, "management port, detached"))
	}
	for _, problem := range n.Problems {
		root.Add("problem: " + problem)
	}
	if n.LacksRights != "" {
		root.Add("not shown: " + n.LacksRights)
	}
	if n.Unfinished {
		root.Add("problem: a conversion is unfinished: run it again")
	}
	return root
}

func addNetworks(branch *console.Tree, n *ironic.Node, port *ironic.Port) {
	if port.Native != nil {
		isManagement := n.Management != nil && n.Management.Port == port.Name
		branch.Add(networkLabel(*port.Native, "native"+when(isManagement, ", management port")))
	}
	for _, v := range port.Tagged {
		branch.Add(networkLabel(v, when(v.Tag != v.Number, fmt.Sprint("tagged as ", v.Tag))))
	}
}

func networkLabel(v ironic.VLAN, role string) string {
	kind := "network"
	if v.Number != 0 {
		kind = fmt.Sprint("VLAN ", v.Number)
	}
	return join(kind, cmp.Or(v.Name, v.NetworkID), role, strings.Join(v.Addresses, ", "))
}
