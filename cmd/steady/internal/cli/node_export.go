package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/steady-sdk/steady/cmd/steady/internal/input"
	"github.com/steady-sdk/steady/ironic"
)

func (a *app) exportNodesCommand() *cobra.Command {
	f := newNodeFlags()
	var format string
	cmd := &cobra.Command{
		Use: "export [NODE... | --ids-file FILE | --resource-class CLASS | --all]", Short: "Print the bonds and VLANs of nodes as a file for sync",
		Long: `Print the bonds and VLANs of nodes as a file for "steady nodes sync". Synced later,
it puts them back. If no node is picked, it has them all.`,
		Example:           "  steady nodes export > rack.yaml\n  steady nodes export --resource-class gpu --format json",
		ValidArgsFunction: a.completeNodes,
		RunE:              a.call(a.openStack, func(ctx context.Context, words []string) error { return a.exportNodes(ctx, f, words, format) }),
	}
	a.selectorFlags(cmd, f, "every active node")
	managementNetworkFlag(cmd, &f.managementNetwork)
	formatFlag(cmd, &format, "yaml")
	return cmd
}

func (a *app) exportNodes(ctx context.Context, f *nodeFlags, words []string, format string) error {
	asJSON, err := a.exportsJSON(format, "yaml")
	if err != nil {
		return err
	}
	options := ironic.InventoryOptions{ManagementNetwork: f.managementNetwork}
	options.ResourceClass, options.ProvisionState = f.resourceClass, when(f.all || f.resourceClass != "", "active")
	options.Nodes, err = a.namedNodes(ctx, f, words)
	if err != nil {
		return err
	}

	a.printsFile = true
	var skipped []ironic.SkippedNode
	rack, err := whileBusy(a, "Reading", func() (rack *ironic.Rack, err error) {
		rack, skipped, err = a.ironic.Nodes.Export(ctx, &options)
		return rack, err
	})
	if err != nil {
		return err
	}
	for _, node := range skipped {
		a.warn("node-skipped", "%s is left out: %s", newNodeTarget(node.ID, node.Name).label(), node.Reason)
	}
	switch {
	case len(skipped) > 0 && (len(options.Nodes) > 0 || len(rack.Nodes) == 0):
		return invalidf("%s cannot be exported", count(len(skipped), "node"))
	case len(rack.Nodes) == 0:
		return exitNotFound.errorf("no node matches")
	}

	file := input.ExportRack(rack)
	clear(a.doc)
	if asJSON {
		return a.Stdout.JSON(file)
	}
	lines, err := file.YAML()
	a.Stdout.Lines(lines...)
	return err
}
