package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/steady-sdk/steady"
)

func (a *app) devicesCommand() *cobra.Command {
	return group("devices", "List, show and convert Metal devices", a.listDevicesCommand(), a.showDeviceCommand(), a.convertDevicesCommand())
}

// deviceFilter picks among a project's devices.
type deviceFilter struct {
	tags  []string
	metro string
}

func (a *app) filterFlags(cmd *cobra.Command, f *deviceFilter) {
	a.projectFlag(cmd)
	cmd.Flags().StringArrayVar(&f.tags, "tag", nil, "only devices with this `tag`; if repeated, with all of them")
	cmd.Flags().StringVar(&f.metro, "metro", "", "only devices in the metro with this `code`")
}

// eachDevice checks the filter itself too, so that a server which ignores it cannot widen a change.
func (a *app) eachDevice(ctx context.Context, f deviceFilter, visit func(*steady.Device)) error {
	project, err := a.projectID()
	if err != nil {
		return err
	}
	options := &steady.DeviceListOptions{Metro: strings.ToLower(f.metro)}
	if len(f.tags) > 0 {
		options.Tag = f.tags[0]
	}
	for d, err := range a.client.Devices.All(ctx, project, options) {
		if err != nil {
			return fmt.Errorf("listing devices: %w", err)
		}
		lacks := func(tag string) bool { return !slices.Contains(d.Tags, tag) }
		if !slices.ContainsFunc(f.tags, lacks) && (f.metro == "" || strings.EqualFold(f.metro, d.Metro.Code)) {
			visit(d)
		}
	}
	return nil
}

type deviceJSON struct {
	ID          string             `json:"id"`
	Hostname    string             `json:"hostname"`
	State       steady.DeviceState `json:"state"`
	NetworkType string             `json:"network_type"`
	Plan        string             `json:"plan"`
	Metro       string             `json:"metro"`
	Tags        []string           `json:"tags"`
}

func deviceDoc(d *steady.Device) deviceJSON {
	return deviceJSON{d.ID, d.Hostname, d.State, typeName(d), d.Plan.Slug, d.Metro.Code, texts(d.Tags)}
}

func typeName(d *steady.Device) string { return networkTypeName(d.NetworkType()) }

func networkTypeName(t steady.NetworkType) string {
	if t != steady.NetworkTypeUnknown {
		return string(t)
	}
	return "unknown"
}

func (a *app) listDevicesCommand() *cobra.Command {
	var filter deviceFilter
	var quiet bool
	cmd := &cobra.Command{
		Use: "list", Short: "List a project's devices", Args: cobra.NoArgs,
		Example: "  steady devices list --tag web\n  steady devices list --metro da --quiet > ids.txt",
		RunE: a.call(a.metal, func(ctx context.Context, _ []string) error {
			devices := []deviceJSON{}
			err := a.busy("Listing", func() error {
				return a.eachDevice(ctx, filter, func(d *steady.Device) { devices = append(devices, deviceDoc(d)) })
			})
			switch {
			case err != nil: // part of a list would pass for all of it
			case a.json:
				a.doc["devices"] = devices
			case quiet:
				a.Stdout.Lines(mapped(devices, func(d deviceJSON) string { return d.ID })...)
			default:
				a.Stdout.Table([]string{"ID", "HOSTNAME", "STATE", "NETWORK", "PLAN", "METRO", "TAGS"}, mapped(devices, func(d deviceJSON) []string {
					return []string{d.ID, d.Hostname, string(d.State), d.NetworkType, d.Plan, d.Metro, strings.Join(d.Tags, ",")}
				}))
			}
			return err
		}),
	}
	a.filterFlags(cmd, &filter)
	cmd.Flags().BoolVarP(&quiet, "quiet", "q", false, "print only ids, as --ids-file reads them")
	return cmd
}

func deviceName(d *steady.Device) string {
	if d.Hostname == "" {
		return d.ID
	}
	return d.Hostname + " (" + d.ID + ")"
}
