package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/rulefile"
)

func (a *app) exportCommand() *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use: "export", Short: "Print all NICs and groups, with their rules and settings, as a file for sync", Args: cobra.NoArgs,
		Example: "  steady firewall export > firewall.yaml\n  steady firewall export --datacenter frankfurt --format json",
		RunE:    a.call(a.ionos, func(ctx context.Context, _ []string) error { return a.export(ctx, format) }),
	}
	a.datacenterFlag(cmd)
	formatFlag(cmd, &format, "yaml")
	return cmd
}

func formatFlag(cmd *cobra.Command, format *string, byDefault string) {
	cmd.Flags().StringVar(format, "format", "", "export as `yaml` or json (default "+byDefault+")")
	complete(cmd, "format", []string{"yaml", "json"})
}

// exportsJSON reads --format, which --json implies.
func (a *app) exportsJSON(format, byDefault string) (bool, error) {
	switch strings.ToLower(cmp.Or(format, when(a.json, "json"), byDefault)) {
	case "json":
		return true, nil
	case "yaml", "yml":
		if a.json {
			return false, invalidf("give either --json or --format yaml, but not both")
		}
		return false, nil
	}
	return false, invalidf("--format %q: want yaml or json", format)
}

func (a *app) export(ctx context.Context, format string) error {
	asJSON, err := a.exportsJSON(format, "yaml")
	if err != nil {
		return err
	}
	datacenters, err := whileBusy(a, "Reading", func() ([]steady.WantedDatacenter, error) { return a.client.Firewall.Export(ctx, a.pick.datacenter) })
	if err != nil {
		return err
	}
	return a.printFile(rulefile.File{Datacenters: datacenters}, asJSON)
}

// printFile writes a file as all of standard output.
func (a *app) printFile(file rulefile.File, asJSON bool) error {
	clear(a.doc)
	if asJSON {
		return a.Stdout.JSON(file)
	}
	text, err := file.YAML()
	a.Stdout.Lines(strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")...)
	return err
}
