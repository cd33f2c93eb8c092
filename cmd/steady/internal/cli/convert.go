package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/cmd/steady/internal/input"
)

const maxConcurrency = 1024

type convertFlags struct {
	to      string
	filter  deviceFilter
	all     bool
	idsFile string

	vlans, natives           []string
	detachVLANs, releaseIPs  bool
	concurrency, maxFailures int
	partial                  bool
}

func (a *app) convertCommand() *cobra.Command {
	f := convertFlags{concurrency: 16}
	cmd := a.changing(&cobra.Command{
		Use: "convert --to TYPE (DEVICE... | --ids-file FILE | --tag TAG | --all)", Short: "Convert one device, or many, to a network type",
		Long: `Convert devices to a network type: ` + strings.Join(texts(steady.NetworkTypes()), ", ") + `.

A layer-2 type releases a device's management addresses for good. Nothing else
is dropped unless a flag says so. Only the switch is changed: the server's own
network configuration is up to you.`,
		Example: `  steady devices convert --to hybrid --tag web --dry-run
  steady devices convert --to layer2-bonded --vlan bond0=1001,1002 --native-vlan bond0=1002 DEVICE
  steady devices convert --to layer3 --ids-file ids.txt --detach-vlans --max-failures 3 --yes`,
		ValidArgsFunction: a.completeDevices,
		RunE:              a.call(metal, func(ctx context.Context, ids []string) error { return a.convert(ctx, f, ids) }),
	})
	a.filterFlags(cmd, &f.filter)
	flags := cmd.Flags()
	flags.StringVar(&f.to, "to", "", "the network `type` to reach")
	flags.BoolVar(&f.all, "all", false, "every device of the project")
	flags.StringVar(&f.idsFile, "ids-file", "", "`file` with one device id a line, or - for standard input")
	flags.StringArrayVar(&f.vlans, "vlan", nil, "end with exactly these VLANs, by id or number, as `PORT=VLAN,...`; PORT= for none; repeatable")
	flags.StringArrayVar(&f.natives, "native-vlan", nil, "end with this native VLAN, as `PORT=VLAN`; PORT= for none; repeatable")
	flags.BoolVar(&f.detachVLANs, "detach-vlans", false, "drop VLANs that are in the way on ports that --vlan does not name")
	flags.BoolVar(&f.releaseIPs, "release-ips", false, "let a layer-2 type release elastic addresses")
	flags.Var(nonNegative(&f.concurrency), "concurrency", "how many devices to work on at once, up to 1024")
	flags.Var(nonNegative(&f.maxFailures), "max-failures", "start no more devices once so many have failed (default: no limit)")
	flags.BoolVar(&f.partial, "partial", false, "if some devices cannot be planned, convert the others")
	required(cmd, "to")
	complete(cmd, "to", steady.NetworkTypes())
	_ = cmd.MarkFlagFilename("ids-file") // fails only for a flag that is not there
	return cmd
}

func (a *app) convert(ctx context.Context, f convertFlags, ids []string) (err error) {
	c := &conversion{app: a, flags: f, to: steady.NetworkType(strings.ToLower(f.to))}
	if err := c.to.Validate(); err != nil {
		return err
	}
	if f.concurrency < 1 || f.concurrency > maxConcurrency {
		return invalidf("--concurrency is %d: want 1 to %d", f.concurrency, maxConcurrency)
	}
	if c.vlans, c.natives, err = f.portVLANs(); err != nil {
		return err
	}
	if c.targets, err = a.selectTargets(ctx, f, ids); err != nil {
		return err
	}
	return c.run(ctx)
}

// portVLANs reads --vlan and --native-vlan. A port may be named in several --vlan.
func (f convertFlags) portVLANs() (vlans, natives map[string][]string, err error) {
	if vlans, err = byPort("--vlan", f.vlans); err != nil {
		return nil, nil, err
	}
	natives, err = byPort("--native-vlan", f.natives)
	for port, list := range natives {
		if len(list) > 1 {
			return nil, nil, invalidf("--native-vlan gives %s more than one VLAN", port)
		}
	}
	return vlans, natives, err
}

func byPort(flag string, values []string) (map[string][]string, error) {
	ports := map[string][]string{}
	for _, value := range values {
		port, list, ok := strings.Cut(value, "=")
		if port = strings.TrimSpace(port); !ok || port == "" || strings.Contains(list, "=") {
			return nil, invalidf("%s %q: want one port and its VLANs, such as bond0=1000", flag, value)
		}
		ports[port] = append(ports[port], strings.Fields(strings.ReplaceAll(list, ",", " "))...)
	}
	return ports, nil
}

// selectTargets never takes a project alone to mean all its devices, since the project can come from the environment.
func (a *app) selectTargets(ctx context.Context, f convertFlags, ids []string) (targets []*target, err error) {
	byID, byFilter := len(ids) > 0 || f.idsFile != "", f.all || len(f.filter.tags) > 0
	switch {
	case byID && (byFilter || f.filter.metro != "" || a.project != ""):
		return nil, invalidf("give either ids, or --tag or --all with their --project and --metro, but not both")
	case f.all && len(f.filter.tags) > 0:
		return nil, invalidf("give either --tag or --all, but not both")
	case byFilter:
		err = a.busy("Listing", func() error {
			return a.eachDevice(ctx, f.filter, func(d *steady.Device) { targets = append(targets, &target{device: d, status: refused}) })
		})
		if err == nil && len(targets) == 0 {
			err = exitNotFound.errorf("no device of the project matches")
		}
		return targets, err
	case !byID:
		return nil, invalidf("no devices: give their ids, --ids-file, --tag, or --all for the whole project")
	case f.idsFile != "":
		listed, err := readFile(ctx, a, f.idsFile, input.IDs)
		if err != nil {
			return nil, err
		}
		ids = append(ids, listed...)
	}
	seen := map[string]bool{}
	for _, id := range ids {
		if key := strings.ToLower(id); !seen[key] {
			seen[key] = true
			targets = append(targets, &target{device: &steady.Device{ID: id}, unread: true, status: refused})
		}
	}
	return targets, nil
}
