package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/cmd/steady/internal/input"
)

type deviceConvertFlags struct {
	convertFlags
	filter     deviceFilter
	releaseIPs bool
}

func (a *app) convertDevicesCommand() *cobra.Command {
	f := deviceConvertFlags{convertFlags: convertFlags{concurrency: 16}}
	cmd := a.changing(&cobra.Command{
		Use: "convert --to TYPE (DEVICE... | --ids-file FILE | --tag TAG | --all)", Short: "Convert one device, or many, to a network type",
		Long: `Convert devices to a network type: ` + strings.Join(texts(steady.NetworkTypes()), ", ") + `.

A VLAN is given by id or number. A layer-2 type releases a device's management
addresses for good. Nothing else is dropped unless a flag says so. Only the
switch is changed: the server's own network configuration is up to you.`,
		Example: `  steady devices convert --to hybrid --tag web --dry-run
  steady devices convert --to layer2-bonded --vlan bond0=1001,1002 --native-vlan bond0=1002 DEVICE
  steady devices convert --to layer3 --ids-file ids.txt --detach-vlans --max-failures 3 --yes`,
		ValidArgsFunction: a.completeDevices,
		RunE:              a.call(a.metal, func(ctx context.Context, ids []string) error { return a.convertDevices(ctx, f, ids) }),
	})
	f.register(cmd, "device")
	a.filterFlags(cmd, &f.filter)
	cmd.Flags().BoolVar(&f.all, "all", false, "every device of the project")
	cmd.Flags().BoolVar(&f.releaseIPs, "release-ips", false, "let a layer-2 type release elastic addresses")
	return cmd
}

func (a *app) convertDevices(ctx context.Context, f deviceConvertFlags, words []string) error {
	g, err := f.goal(splitWords)
	if err != nil {
		return err
	}
	devices, err := a.selectDevices(ctx, f, words)
	if err != nil {
		return err
	}
	c := &conversion{
		app: a, converter: &deviceConverter{app: a, flags: f, goal: g, devices: devices},
		noun: "device", harm: "will lose all IP addresses, for good",
		flags: f.convertFlags, to: g.to, targets: mapped(devices, func(t *deviceTarget) *target { return t.target }),
	}
	return c.run(ctx)
}

// selectDevices never takes a project alone to mean all its devices, since the project can come from the environment.
func (a *app) selectDevices(ctx context.Context, f deviceConvertFlags, words []string) ([]*deviceTarget, error) {
	const notBoth = "give either devices, or --tag or --all with their --project and --metro, but not both"
	byName, byFilter := len(words) > 0 || f.idsFile != "", f.all || len(f.filter.tags) > 0
	switch {
	case byName && (byFilter || f.filter.metro != ""):
		return nil, invalidf(notBoth)
	case f.all && len(f.filter.tags) > 0:
		return nil, invalidf("give either --tag or --all, but not both")
	case byFilter:
		return a.filteredDevices(ctx, f.filter)
	case !byName:
		return nil, invalidf("no devices: give their ids or hostnames, --ids-file, --tag, or --all for the whole project")
	case f.idsFile != "":
		listed, err := readFile(ctx, a, f.idsFile, input.IDs)
		if err != nil {
			return nil, err
		}
		words = append(words, listed...)
	}
	// A project is where hostnames are looked up. Beside ids alone it would look like a filter, and be none.
	if a.project != "" && !slices.ContainsFunc(words, isHostname) {
		return nil, invalidf(notBoth)
	}
	return a.namedDevices(ctx, words)
}

func (a *app) filteredDevices(ctx context.Context, filter deviceFilter) ([]*deviceTarget, error) {
	var targets []*deviceTarget
	err := a.busy("Listing", func() error {
		return a.eachDevice(ctx, filter, func(d *steady.Device) { targets = append(targets, newDeviceTarget(d)) })
	})
	if err == nil && len(targets) == 0 {
		err = exitNotFound.errorf("no device of the project matches")
	}
	return targets, err
}

// namedDevices has one target for each device, however often it is named. A hostname that is not found is that target's error.
func (a *app) namedDevices(ctx context.Context, words []string) ([]*deviceTarget, error) {
	find, err := a.deviceFinder(ctx, words...)
	if err != nil {
		return nil, err
	}
	var targets []*deviceTarget
	seen := map[string]bool{}
	for _, word := range words {
		id, err := find(word)
		if key := strings.ToLower(id); !seen[key] {
			seen[key] = true
			t := newDeviceTarget(&steady.Device{ID: id})
			t.unread, t.err = err == nil, err
			targets = append(targets, t)
		}
	}
	return targets, nil
}
