package provider

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/provider/steadytf"
)

func portVLANAttachment() steadytf.Resource[*clients] {
	return steadytf.Resource[*clients]{
		Name: "port_vlan_attachment",
		Schema: schema.Schema{
			MarkdownDescription: "One VLAN on one port of a device. Writes to a device hold its lock, so attachments can be applied in parallel. " +
				"A `moved` block takes over a `packet_port_vlan_attachment`, a `metal_port_vlan_attachment` or an `equinix_metal_port_vlan_attachment`." +
				importedBy("`DEVICE_ID/PORT_NAME/VLAN`, where `VLAN` is an id or a number"),
			Attributes: schemas{
				"id":        text(computed, "`DEVICE_ID/PORT_NAME/VLAN_ID`."),
				"device_id": parent(required, "The `id` of the device's `steady_device_network_type`, or of a device that stays `layer3`."),
				"port_name": parent(required, "Such as `bond0` or `eth1`."),
				"vlan_id": text(defaulted, "The VLAN's id. Set this or `vlan_number`. If both are set, they must agree. Another VLAN forces a replacement.",
					stringvalidator.LengthAtLeast(1), notAVLANNumber, stringvalidator.AtLeastOneOf(path.MatchRoot("vlan_number"))),
				"vlan_number": number(defaulted, "The VLAN's number, in the device's project and metro.", int64validator.Between(1, 4094)),
				"native":      flag(defaulted, "Whether it is the port's untagged VLAN. Unset, it stays as it is, since some switches choose one themselves."),
			},
		},
		Ready:  needs(metalAPI),
		Poll:   pollPolicy,
		Fields: steadytf.FixedFields(steadytf.Fields{"native": {}, "vlan_id": {}, "vlan_number": {}}),
		Rules: steadytf.FixedRules[*clients](drift.MustCompile(
			drift.Rule{Path: "native", Mode: drift.Assigned},
			drift.Rule{Path: "vlan_id", Mode: drift.Assigned, Canon: drift.Strings(strings.ToLower), Replace: drift.Always},
			drift.Rule{Path: "vlan_number", Mode: drift.Assigned, Replace: drift.Always},
		)),
		ErrorFields: steadytf.Fields{"device_id": {API: "device"}, "port_name": {API: "Port"}, "vlan_id": {API: "VLANs"}},
		Parents:     []string{"device_id", "port_name", "vlan_id", "vlan_number"},
		Movable:     true,
		Adopts:      true,
		Create:      attach,
		Read:        readAttachment,
		Update:      attach,
		Delete: func(ctx context.Context, c *steadytf.Call[*clients]) error {
			a, err := attachment(ctx, c)
			if err == nil {
				_, err = c.Client.Devices.DetachVLAN(ctx, c.Text("device_id"), a)
			}
			return err
		},
		Import: parseAttachmentID,
		Movers: fromMetalProviders("port_vlan_attachment", fromMetalAttachment),
	}
}

var notAVLANNumber = stringCheck{"Not a VLAN's id", func(value string) string {
	if _, err := strconv.Atoi(value); err == nil {
		return "Give a VLAN's number as vlan_number."
	}
	return ""
}}

func parseAttachmentID(id string) (steadytf.Attributes, error) {
	a, err := idForms("device_id/port_name/vlan_id")(id)
	n, numberErr := strconv.Atoi(a.Text("vlan_id"))
	if numberErr == nil {
		a["vlan_id"], a["vlan_number"] = nil, json.Number(strconv.Itoa(n))
	}
	return a, err
}

// attachment looks the VLAN up by its number if its id is not known yet.
func attachment(ctx context.Context, c *steadytf.Call[*clients]) (steady.Attachment, error) {
	a := steady.Attachment{Port: c.Text("port_name"), VLANID: strings.ToLower(c.Text("vlan_id"))}
	if native, set := c.Attributes["native"].(bool); set {
		a.Native = drift.Some(native)
	}
	if a.VLANID != "" {
		return a, nil
	}
	d, err := liveDevice(ctx, c, c.Text("device_id"))
	if err != nil {
		return a, err
	}
	v, err := c.Client.VLANs.FindByNumber(ctx, d.Project.ID, d.Metro.Code, integer(c.Attributes["vlan_number"]))
	if err != nil {
		return a, &drift.PathError{Path: drift.Path{"vlan_number"}, Err: err}
	}
	a.VLANID = v.ID
	return a, nil
}

func attach(ctx context.Context, c *steadytf.Call[*clients]) (*steadytf.Object, error) {
	a, err := attachment(ctx, c)
	if err != nil {
		return nil, err
	}
	if err := checkVLANNumber(ctx, c); err != nil {
		return nil, err
	}
	d, err := c.Client.Devices.AttachVLAN(ctx, c.Text("device_id"), a)
	if c.Prior == nil && mayHaveAttached(err) {
		return &steadytf.Object{Attributes: steadytf.Attributes{"id": attachmentID(c, a), "vlan_id": a.VLANID}}, err
	}
	if err != nil {
		return nil, err
	}
	return foundAttachment(ctx, c, d, a)
}

// checkVLANNumber is for a configuration that names its VLAN twice, as a generated one does.
func checkVLANNumber(ctx context.Context, c *steadytf.Call[*clients]) error {
	if c.Config["vlan_id"] == nil || c.Config["vlan_number"] == nil {
		return nil
	}
	v, err := c.Client.VLANs.GetConsistent(ctx, c.Text("vlan_id"), nil)
	if err != nil || v.VXLAN == integer(c.Attributes["vlan_number"]) {
		return err
	}
	return &drift.PathError{Path: drift.Path{"vlan_number"}, Err: fmt.Errorf("the VLAN that vlan_id names has the number %d", v.VXLAN)}
}

func attachmentID(c *steadytf.Call[*clients], a steady.Attachment) string {
	return c.Text("device_id") + "/" + a.Port + "/" + a.VLANID
}

func readAttachment(ctx context.Context, c *steadytf.Call[*clients]) (*steadytf.Object, error) {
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

func foundAttachment(ctx context.Context, c *steadytf.Call[*clients], d *steady.Device, a steady.Attachment) (*steadytf.Object, error) {
	port := d.Port(a.Port)
	if port == nil || !port.HasVLAN(a.VLANID) {
		return nil, steady.ErrNotFound
	}
	document := map[string]any{"native": port.IsNative(a.VLANID), "vlan_id": a.VLANID}
	f := &steadytf.Object{Document: document, Attributes: steadytf.Attributes{"id": attachmentID(c, a)}}

	// A port need not show a VLAN's number. It never changes, so it is read at most once.
	vlanNumber := integer(c.Attributes["vlan_number"])
	for _, v := range port.VLANs {
		if v.ID == a.VLANID && v.VXLAN != 0 {
			vlanNumber = v.VXLAN
		}
	}
	if vlanNumber == 0 {
		v, err := c.Client.VLANs.GetConsistent(ctx, a.VLANID, nil)
		if err != nil {
			return f, err
		}
		vlanNumber = v.VXLAN
	}
	document["vlan_number"] = vlanNumber
	return f, nil
}
