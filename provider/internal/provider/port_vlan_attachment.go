package provider

import (
	"context"
	"strings"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/provider/steadytf"
)

func portVLANAttachment() definition {
	return definition{
		name: "port_vlan_attachment", api: metalAPI,
		doc: "One VLAN on one port of a device. The attachments of a device take turns, so they can be applied in parallel.",
		schema: schemas{
			"id":        text(computed, "`DEVICE_ID/PORT_NAME/VLAN_ID`."),
			"device_id": address(required, "The `id` of the device's `steady_device_network_type`, or of a device that stays `layer3`."),
			"port_name": address(required, "Such as `bond0` or `eth1`."),
			"vlan_id":   address(required, "The VLAN's id, not its number."),
			"native":    flag(defaulted, "Whether it is the port's untagged VLAN. Unset, it stays as it is, since some switches choose one themselves."),
		},
		fields:   always(steadytf.Fields{"native": {}}),
		rules:    fixedRules(drift.MustCompile(drift.Rule{Path: "native", Mode: drift.Assigned})),
		culprits: steadytf.Fields{"device_id": {API: "device"}, "port_name": {API: "Port"}, "vlan_id": {API: "VLANs"}},
		create:   attach,
		read: func(ctx context.Context, c *call) (*found, error) {
			d, err := liveDevice(ctx, c, c.Text("device_id"))
			return foundAttachment(c, d, err)
		},
		update: attach,
		delete: func(ctx context.Context, c *call) error {
			_, err := c.Devices.DetachVLAN(ctx, c.Text("device_id"), attachment(c))
			return unlessGone(err)
		},
		parseID: idForms("device_id/port_name/vlan_id"),
		idDoc:   "`DEVICE_ID/PORT_NAME/VLAN_ID`",
	}
}

func attachment(c *call) steady.Attachment {
	a := steady.Attachment{Port: c.Text("port_name"), VLANID: strings.ToLower(c.Text("vlan_id"))}
	if native, set := c.attributes["native"].(bool); set {
		a.Native = drift.Some(native)
	}
	return a
}

func attach(ctx context.Context, c *call) (*found, error) {
	d, err := c.Devices.AttachVLAN(ctx, c.Text("device_id"), attachment(c))
	return foundAttachment(c, d, err)
}

func foundAttachment(c *call, d *steady.Device, err error) (*found, error) {
	if err != nil {
		return nil, err
	}
	a := attachment(c)
	port := d.Port(a.Port)
	if port == nil || !port.HasVLAN(a.VLANID) {
		return nil, steady.ErrNotFound
	}
	return &found{
		document: map[string]any{"native": port.IsNative(a.VLANID)},
		others:   attributes{"id": c.Text("device_id") + "/" + a.Port + "/" + a.VLANID},
	}, nil
}
