package provider

import (
	"context"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/path"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/provider/steadytf"
)

func portVLANAttachment() definition {
	return definition{
		name: "port_vlan_attachment", api: metalAPI,
		doc: "One VLAN on one port of a device. Writes to a device hold its lock, so attachments can be applied in parallel. " +
			"A `moved` block takes over an `equinix_metal_port_vlan_attachment`.",
		schema: schemas{
			"id":        text(computed, "`DEVICE_ID/PORT_NAME/VLAN_ID`."),
			"device_id": address(required, "The `id` of the device's `steady_device_network_type`, or of a device that stays `layer3`."),
			"port_name": address(required, "Such as `bond0` or `eth1`."),
			"vlan_id": text(defaulted, "The VLAN's id. Set this or `vlan_number`. Another VLAN forces a replacement.",
				stringvalidator.LengthAtLeast(1), notAVLANNumber, stringvalidator.ExactlyOneOf(path.MatchRoot("vlan_number"))),
			"vlan_number": number(defaulted, "The VLAN's number, in the device's project and metro.", int64validator.Between(1, 4094)),
			"native":      flag(defaulted, "Whether it is the port's untagged VLAN. Unset, it stays as it is, since some switches choose one themselves."),
		},
		fields: always(steadytf.Fields{"native": {}, "vlan_id": {}, "vlan_number": {}}),
		rules: fixedRules(drift.MustCompile(
			drift.Rule{Path: "native", Mode: drift.Assigned},
			drift.Rule{Path: "vlan_id", Mode: drift.Assigned, Canon: drift.Strings(strings.ToLower), Replace: drift.Always},
			drift.Rule{Path: "vlan_number", Mode: drift.Assigned, Replace: drift.Always},
		)),
		culprits: steadytf.Fields{"device_id": {API: "device"}, "port_name": {API: "Port"}, "vlan_id": {API: "VLANs"}},
		create:   attach,
		read:     readAttachment,
		update:   attach,
		delete: func(ctx context.Context, c *call) error {
			a, err := attachment(ctx, c)
			if err == nil {
				_, err = c.Devices.DetachVLAN(ctx, c.Text("device_id"), a)
			}
			return unlessGone(err)
		},
		parseID: parseAttachmentID,
		idDoc:   "`DEVICE_ID/PORT_NAME/VLAN`, where `VLAN` is an id or a number",
		movers:  fromEquinix("port_vlan_attachment", fromEquinixAttachment),
	}
}

var notAVLANNumber = stringCheck{"Not a VLAN's id", func(value string) string {
	if _, err := strconv.Atoi(value); err == nil {
		return "Give a VLAN's number as vlan_number."
	}
	return ""
}}

func parseAttachmentID(id string) (attributes, error) {
	a, err := idForms("device_id/port_name/vlan_id")(id)
	n, numberErr := strconv.Atoi(a.Text("vlan_id"))
	if numberErr == nil {
		a["vlan_id"], a["vlan_number"] = nil, json.Number(strconv.Itoa(n))
	}
	return a, err
}

// attachment looks the VLAN up by its number if its id is not known yet.
func attachment(ctx context.Context, c *call) (steady.Attachment, error) {
	a := steady.Attachment{Port: c.Text("port_name"), VLANID: strings.ToLower(c.Text("vlan_id"))}
	if native, set := c.attributes["native"].(bool); set {
		a.Native = drift.Some(native)
	}
	if a.VLANID != "" {
		return a, nil
	}
	d, err := liveDevice(ctx, c, c.Text("device_id"))
	if err != nil {
		return a, err
	}
	v, err := c.VLANs.FindByNumber(ctx, d.Project.ID, d.Metro.Code, integer(c.attributes["vlan_number"]))
	if err != nil {
		return a, &drift.PathError{Path: drift.Path{"vlan_number"}, Err: err}
	}
	a.VLANID = v.ID
	return a, nil
}

func attach(ctx context.Context, c *call) (*found, error) {
	a, err := attachment(ctx, c)
	if err != nil {
		return nil, err
	}
	d, err := c.Devices.AttachVLAN(ctx, c.Text("device_id"), a)
	if err != nil {
		return nil, err
	}
	return foundAttachment(ctx, c, d, a)
}

func readAttachment(ctx context.Context, c *call) (*found, error) {
	a, err := attachment(ctx, c)
	if err != nil {
		return nil, err
	}
	d, err := liveDevice(ctx, c, c.Text("device_id"))
	if err != nil {
		return nil, err
	}
	return foundAttachment(ctx, c, d, a)
}

func foundAttachment(ctx context.Context, c *call, d *steady.Device, a steady.Attachment) (*found, error) {
	port := d.Port(a.Port)
	if port == nil || !port.HasVLAN(a.VLANID) {
		return nil, steady.ErrNotFound
	}
	document := map[string]any{"native": port.IsNative(a.VLANID), "vlan_id": a.VLANID}
	f := &found{document: document, others: attributes{"id": c.Text("device_id") + "/" + a.Port + "/" + a.VLANID}}

	// A port need not show a VLAN's number. It never changes, so it is read at most once.
	vlanNumber := integer(c.attributes["vlan_number"])
	for _, v := range port.VLANs {
		if v.ID == a.VLANID && v.VXLAN != 0 {
			vlanNumber = v.VXLAN
		}
	}
	if vlanNumber == 0 {
		v, err := c.VLANs.GetConsistent(ctx, a.VLANID, nil)
		if err != nil {
			return f, err
		}
		vlanNumber = v.VXLAN
	}
	document["vlan_number"] = vlanNumber
	return f, nil
}
