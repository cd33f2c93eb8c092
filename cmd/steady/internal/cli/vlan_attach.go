package cli

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/drift"
)

// portCommand is a change to one VLAN on one port. plan gets the VLAN's id.
func (a *app) portCommand(verb, short string, plan func(ctx context.Context, d *steady.Device, p *steady.Port, vlan string) error) *cobra.Command {
	var device, port string
	cmd := a.changing(&cobra.Command{
		Use: verb + " VLAN --device DEVICE --port NAME", Short: short, Args: cobra.ExactArgs(1), ValidArgsFunction: a.completeVLANs,
		RunE: a.call(a.metal, func(ctx context.Context, args []string) error {
			d, err := a.readDevice(ctx, device)
			if err != nil {
				return err
			}
			p := d.Port(port)
			if p == nil {
				names := mapped(d.NetworkPorts, func(p steady.Port) string { return p.Name })
				return invalidf("%s has no port %q, only %s", deviceName(d), port, strings.Join(names, ", "))
			}
			number, isNumber := vlanNumber(args[0])
			if !isNumber {
				return plan(ctx, d, p, strings.ToLower(args[0]))
			}
			// The port may list its VLANs without their numbers.
			v, err := a.client.VLANs.FindByNumber(ctx, d.Project.ID, d.Metro.Code, number)
			if errors.Is(err, steady.ErrNotFound) { // That exit code would say that the device is gone.
				return invalidf("the project has no VLAN %d in %s", number, d.Metro.Code)
			}
			if err != nil {
				return err
			}
			return plan(ctx, d, p, v.ID)
		}),
	})
	cmd.Flags().StringVar(&device, "device", "", "the device's `hostname` or id")
	cmd.Flags().StringVar(&port, "port", "", "the port's `name`, such as bond0 or eth1")
	required(cmd, "device", "port")
	complete(cmd, "port", []string{"bond0", "bond1", "eth0", "eth1", "eth2", "eth3"})
	completeFlag(cmd, "device", a.completeDevices)
	a.projectFlag(cmd)
	return cmd
}

func (a *app) attachCommand() *cobra.Command {
	var native bool
	cmd := a.portCommand("attach", "Put a VLAN, given by id or number, on a port", func(ctx context.Context, d *steady.Device, p *steady.Port, vlan string) error {
		step, attachment := steady.Step{Port: p.Name}, steady.Attachment{Port: p.Name, VLANID: vlan}
		if !p.HasVLAN(vlan) {
			step.Assign = []string{vlan}
		}
		if native && !p.IsNative(vlan) {
			step.SetNative, attachment.Native = vlan, drift.Some(true)
		}
		text := a.describe(ctx, d, step)
		if text == "" {
			return a.nothingToDo("the VLAN is on %s of %s", p.Name, deviceName(d))
		}
		to, err := a.checkAttachment(ctx, d, p, step)
		if err != nil {
			return err
		}
		text += when(to != d.NetworkType(), ", which makes the device "+string(to))
		return a.applySteps(ctx, deviceName(d), []action{{text, func() error {
			_, err := a.client.Devices.AttachVLAN(ctx, d.ID, attachment)
			return err
		}}})
	})
	cmd.Flags().BoolVar(&native, "native", false, "make it the port's untagged VLAN")
	return cmd
}

// checkAttachment refuses early what the device cannot take, by a dry run of the
// conversion that would end the same way. It returns the resulting type.
func (a *app) checkAttachment(ctx context.Context, d *steady.Device, p *steady.Port, s steady.Step) (steady.NetworkType, error) {
	to := d.NetworkType()
	if to.Validate() != nil {
		return to, nil // no conversion ends half way, so AttachVLAN alone can check it
	}
	if to == steady.NetworkTypeLayer3 && p.Name == "bond0" {
		to = steady.NetworkTypeHybridBonded
	}
	held := mapped(p.VLANs, func(v steady.VLAN) string { return v.ID })
	options := &steady.ConvertOptions{DryRun: true, VLANs: map[string][]string{p.Name: slices.Concat(held, s.Assign)}}
	if s.SetNative != "" {
		options.NativeVLANs = map[string]string{p.Name: s.SetNative}
	}
	_, err := a.client.Devices.ConvertNetworkType(ctx, d.ID, to, options)
	return to, err
}

func (a *app) detachCommand() *cobra.Command {
	return a.portCommand("detach", "Take a VLAN, given by id or number, off a port", func(ctx context.Context, d *steady.Device, p *steady.Port, vlan string) error {
		if !p.HasVLAN(vlan) {
			return a.nothingToDo("the VLAN is not on %s of %s", p.Name, deviceName(d))
		}
		text := a.describe(ctx, d, steady.Step{Port: p.Name, Unassign: []string{vlan}})
		return a.applySteps(ctx, deviceName(d), []action{{text, a.detaching(ctx, d, p.Name, vlan)}})
	})
}

func (a *app) detaching(ctx context.Context, d *steady.Device, port, vlan string) func() error {
	return func() error {
		_, err := a.client.Devices.DetachVLAN(ctx, d.ID, steady.Attachment{Port: port, VLANID: vlan})
		return err
	}
}
