package provider

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/provider/steadytf"
)

func deviceNetworkType() definition {
	s := schemas{
		"id":        text(computed, "The device's id, known only once the type reads back. Give it to attachments as their `device_id`."),
		"device_id": address(required, "The device's id."),
		"type": text(required, "`layer3`, `hybrid`, `hybrid-bonded`, `layer2-bonded` or `layer2-individual`. A half-converted device reads as `mixed`.",
			stringvalidator.OneOf(networkTypeNames()...)),
		"detach_vlans": flag(optional, "Allows dropping, for good, VLANs that are in the way and that no dependent attachment manages."),
		"release_ips":  flag(optional, "Allows a layer-2 type to release elastic addresses for good."),
	}
	maps.Copy(s, addressSchema("under this type. It is null under a layer-2 type, and coming back gives a new one."))
	return definition{
		name: "device_network_type", api: metalAPI, schema: s,
		doc: "How a device's ports are bonded and addressed. A conversion that fails leaves the device untainted, and the next apply resumes it. " +
			"Destroying this resource leaves the ports as they are.\n\n" +
			"`layer3` and `hybrid-bonded` are the same here: an attachment on `bond0` makes one into the other, which is no drift. " +
			"Changing the type replaces the attachments that use its `id`, so their VLANs come off before the conversion and go back after it. " +
			"A `moved` block takes over an `equinix_metal_device_network_type`.",
		fields: always(steadytf.Fields{"type": {}}),
		rules: fixedRules(drift.MustCompile(drift.Rule{
			Path: "type", Canon: drift.Strings(func(t string) string { return string(steady.NetworkType(t).Base()) }),
		})),
		culprits: steadytf.Fields{"device_id": {API: "device"}, "detach_vlans": {API: "VLANs"}, "release_ips": {}},
		volatile: append(slices.Collect(maps.Keys(managementAddresses)), "id"),
		plan:     planAddresses,
		create:   convertDevice,
		read:     readNetworkType,
		update:   convertDevice,
		delete:   func(context.Context, *call) error { return nil },
		parseID:  idForms("device_id"),
		idDoc:    "the device's id",
		movers:   fromEquinix("device_network_type"),
	}
}

func networkTypeNames() []string {
	var names []string
	for _, t := range steady.NetworkTypes() {
		names = append(names, string(t))
	}
	return names
}

func isLayer2(networkType string) bool {
	t := steady.NetworkType(networkType)
	return t == steady.NetworkTypeLayer2Bonded || t == steady.NetworkTypeLayer2Individual
}

// planAddresses shows that a layer-2 type leaves no address, so that what uses one is planned with the null.
func planAddresses(_ context.Context, c *call) error {
	if isLayer2(c.Text("type")) && c.action != drift.None {
		for name := range managementAddresses {
			c.attributes[name] = nil
		}
	}
	return nil
}

func convertDevice(ctx context.Context, c *call) (*found, error) {
	opts := &steady.ConvertOptions{DetachVLANs: c.attributes["detach_vlans"] == true, ReleaseIPs: c.attributes["release_ips"] == true}
	conversion, err := c.Devices.ConvertBaseType(ctx, c.Text("device_id"), steady.NetworkType(c.Text("type")), opts)
	switch {
	case err == nil:
		return &found{others: withAddresses(conversion.Device, attributes{"id": c.Text("device_id")})}, nil
	case len(conversion.Steps) > 0 || conversion.InDoubt != nil:
		return nil, fmt.Errorf("%w\n\nSteps done: %v. The device is kept, and the next apply resumes from there", err, conversion.Steps)
	case errors.Is(err, steady.ErrInvalid):
		return nil, fmt.Errorf("%w\n\nNothing was changed. DetachVLANs and ReleaseIPs are the arguments detach_vlans and release_ips", err)
	}
	return nil, err
}

func readNetworkType(ctx context.Context, c *call) (*found, error) {
	d, err := liveDevice(ctx, c, c.Text("device_id"))
	if err != nil {
		return nil, err
	}
	f := &found{others: withAddresses(d, attributes{"id": c.Text("device_id")})}
	if t := d.NetworkType(); t != steady.NetworkTypeUnknown { // which a device that is being provisioned has
		f.document = map[string]any{"type": t}
	}
	return f, nil
}
