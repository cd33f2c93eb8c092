package provider

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/provider/steadytf"
)

func deviceNetworkType() steadytf.Resource[*clients] {
	s := schemas{
		"id":        text(computed, "The device's id, known only once the type reads back. Give it to attachments as their `device_id`."),
		"device_id": parent(required, "The device's id."),
		"type": text(required, "`layer3`, `hybrid`, `hybrid-bonded`, `layer2-bonded` or `layer2-individual`. A half-converted device reads as `mixed`.",
			stringvalidator.OneOf(networkTypeNames()...)),
		"detach_vlans": flag(optional, "Allows dropping, for good, VLANs that are in the way and that no dependent attachment manages."),
		"release_ips":  flag(optional, "Allows a layer-2 type to release elastic addresses for good."),
	}
	maps.Copy(s, addressSchema("under this type. It is null under a layer-2 type, and coming back gives a new one."))
	return steadytf.Resource[*clients]{
		Name: "device_network_type",
		Schema: schema.Schema{
			MarkdownDescription: "How a device's ports are bonded and addressed. A conversion that fails leaves the device untainted, and the next apply resumes it. " +
				"Destroying this resource leaves the ports as they are.\n\n" +
				"`layer3` and `hybrid-bonded` are the same here: an attachment on `bond0` makes one into the other, which is no drift. " +
				"Changing the type replaces the attachments that use its `id`, so their VLANs come off before the conversion and go back after it. " +
				"A `moved` block takes over a `packet_device_network_type`, a `metal_device_network_type` or an `equinix_metal_device_network_type`." +
				importedBy("the device's id"),
			Attributes: s,
		},
		Ready:  needs(metalAPI),
		Poll:   pollPolicy,
		Fields: steadytf.FixedFields(steadytf.Fields{"type": {}}),
		Rules: steadytf.FixedRules[*clients](drift.MustCompile(drift.Rule{
			Path: "type", Canon: drift.Strings(func(t string) string { return string(steady.NetworkType(t).Base()) }),
		})),
		ErrorFields: steadytf.Fields{"device_id": {API: "device"}, "detach_vlans": {API: "VLANs"}, "release_ips": {}},
		Parents:     []string{"device_id"},
		Movable:     true,
		Plan:        planAddresses,
		Create:      convertDevice,
		Read:        readNetworkType,
		Update:      convertDevice,
		Delete:      func(context.Context, *steadytf.Call[*clients]) error { return nil },
		Import:      idForms("device_id"),
		Movers:      fromMetalProviders("device_network_type"),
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

// planAddresses plans the id and the addresses of a conversion as unknown. It shows
// that a layer-2 type leaves no address, so that what uses one is planned with the null.
func planAddresses(_ context.Context, c *steadytf.Call[*clients]) error {
	if c.Action == drift.None {
		return nil
	}
	wanted, current := steady.NetworkType(c.Text("type")), steady.NetworkType(c.Prior.Text("type"))
	if c.Prior != nil && wanted.Base() != current.Base() {
		c.ReplaceDependents() // Their VLANs may be in the way.
	}
	c.Attributes["id"] = drift.Unknown
	for name := range managementAddresses {
		c.Attributes[name] = drift.Unknown
		if isLayer2(c.Text("type")) {
			c.Attributes[name] = nil
		}
	}
	return nil
}

func convertDevice(ctx context.Context, c *steadytf.Call[*clients]) (*steadytf.Object, error) {
	opts := &steady.ConvertOptions{DetachVLANs: c.Attributes["detach_vlans"] == true, ReleaseIPs: c.Attributes["release_ips"] == true}
	conversion, err := c.Client.Devices.ConvertBaseType(ctx, c.Text("device_id"), steady.NetworkType(c.Text("type")), opts)
	switch {
	case err == nil:
		return &steadytf.Object{Attributes: withAddresses(conversion.Device, steadytf.Attributes{"id": c.Text("device_id")})}, nil
	case len(conversion.Steps) > 0 || conversion.InDoubt != nil:
		return nil, fmt.Errorf("%w\n\nSteps done: %v. The device is kept, and the next apply resumes from there", err, conversion.Steps)
	case errors.Is(err, steady.ErrInvalid):
		return nil, fmt.Errorf("%w\n\nNothing was changed. DetachVLANs and ReleaseIPs are the arguments detach_vlans and release_ips", err)
	}
	return nil, err
}

func readNetworkType(ctx context.Context, c *steadytf.Call[*clients]) (*steadytf.Object, error) {
	d, err := liveDevice(ctx, c, c.Text("device_id"))
	if err != nil {
		return nil, err
	}
	f := &steadytf.Object{Attributes: withAddresses(d, steadytf.Attributes{"id": c.Text("device_id")})}
	if t := d.NetworkType(); t != steady.NetworkTypeUnknown { // which a device that is being provisioned has
		f.Document = map[string]any{"type": t}
	}
	return f, nil
}
