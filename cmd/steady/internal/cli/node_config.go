package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/steady-sdk/steady/ironic"
)

var configFormats = []ironic.ConfigFormat{ironic.FormatNetplan, ironic.FormatNetworkData}

func configFormat(text string) ironic.ConfigFormat {
	return ironic.ConfigFormat(strings.ReplaceAll(strings.ToLower(text), "_", "-"))
}

func (a *app) nodeConfigCommand() *cobra.Command {
	var options ironic.GetOptions
	var format string
	cmd := &cobra.Command{
		Use: "config NODE --format netplan|network-data", Short: "Print the server's own network configuration",
		Long: `Print the server's side of what the switch now carries: bonds by MAC, VLANs,
addresses, routes and MTUs, as netplan or as OpenStack's network_data.json.

To stage the file before a link moves, give the command that moves it
--dry-run --print-config FORMAT.`,
		Example: "  steady nodes config node-1 --format netplan > 60-steady.yaml",
		Args:    cobra.ExactArgs(1), ValidArgsFunction: a.completeNodes,
		RunE: a.call(a.openStack, func(ctx context.Context, args []string) error {
			if err := configFormat(format).Validate(); err != nil {
				return err
			}
			if err := a.printNodeConfig(ctx, args[0], configFormat(format), &options); err != nil {
				return fmt.Errorf("node %s: %w", args[0], err)
			}
			return nil
		}),
	}
	cmd.Flags().StringVar(&format, "format", "", "the file's `format`: netplan or network-data")
	required(cmd, "format")
	complete(cmd, "format", configFormats)
	managementNetworkFlag(cmd, &options.ManagementNetwork)
	return cmd
}

func (a *app) printNodeConfig(ctx context.Context, name string, format ironic.ConfigFormat, options *ironic.GetOptions) error {
	a.printsFile = true
	node, err := whileBusy(a, "Reading", func() (*ironic.Node, error) { return a.ironic.Nodes.Get(ctx, name, options) })
	if err != nil {
		return err
	}
	config, err := a.ironic.Nodes.HostConfig(ctx, node, format)
	if err != nil {
		return err
	}
	for _, problem := range node.Problems {
		a.warn("node-problem", "the switch may not carry all of this: %s", problem)
	}
	if a.json {
		a.doc["config"] = string(config)
	} else {
		a.Stdout.Source(string(config))
	}
	return nil
}
