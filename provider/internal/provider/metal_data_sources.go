package provider

import (
	"context"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/provider/steadytf"
)

func deviceDataSource() dataSource {
	s := schemas{
		"id": text(defaulted, "The device's id. Set this, or `project_id` and `hostname`.",
			stringvalidator.LengthAtLeast(1), stringvalidator.ExactlyOneOf(path.MatchRoot("hostname"))),
		"project_id": text(defaulted, "The project's id.", stringvalidator.AlsoRequires(path.MatchRoot("hostname"))),
		"hostname": text(defaulted, "Its hostname. If several devices have it, the error lists them.",
			stringvalidator.AlsoRequires(path.MatchRoot("project_id"))),
		"description":      text(computed, "Free text."),
		"plan":             text(computed, "A slug, such as `c3.small.x86`."),
		"metro":            text(computed, "A code, such as `da`."),
		"operating_system": text(computed, "A slug, such as `ubuntu_24_04`."),
		"state":            text(computed, "Such as `active`."),
		"network_type":     text(computed, "Such as `layer3`, as its ports show it."),
		"tags":             readOnlyTexts("The device's tags."),
		"ports": schema.ListNestedAttribute{Computed: true, MarkdownDescription: "Its bonds and physical ports.", NestedObject: schema.NestedAttributeObject{
			Attributes: schemas{
				"id":       text(computed, "The port's id."),
				"name":     text(computed, "Such as `bond0` or `eth1`."),
				"mac":      text(computed, "The address of a physical port."),
				"bonded":   flag(computed, "Whether it is bonded."),
				"vlan_ids": readOnlyTexts("The VLANs on it."),
			},
		}},
	}
	maps.Copy(s, addressSchema("if it has one."))
	return dataSource{name: "device", api: metalAPI, doc: "Finds a device by its id or its hostname.", schema: s, read: findDevice}
}

func findDevice(ctx context.Context, c *steadytf.Call[*clients]) (steadytf.Attributes, error) {
	id := c.Text("id")
	if id == "" {
		match, err := c.Client.Devices.FindByHostname(ctx, c.Text("project_id"), c.Text("hostname"))
		if err != nil {
			return nil, err
		}
		id = match.ID
	}
	d, err := liveDevice(ctx, c, id)
	if err != nil {
		return nil, err
	}
	ports := []any{}
	for _, port := range d.NetworkPorts {
		vlanIDs := []string{}
		for _, v := range port.VLANs {
			vlanIDs = append(vlanIDs, v.ID)
		}
		ports = append(ports, map[string]any{"id": port.ID, "name": port.Name, "mac": orNull(port.Data.MAC), "bonded": port.Data.Bonded, "vlan_ids": distinct(vlanIDs)})
	}
	described := d.Request()
	return withAddresses(d, steadytf.Attributes{
		"id": d.ID, "project_id": d.Project.ID, "hostname": d.Hostname, "description": orNull(d.Description),
		"plan": described.Plan, "metro": described.Metro, "operating_system": described.OS,
		"state": string(d.State), "network_type": orNull(string(d.NetworkType())), "tags": distinct(d.Tags), "ports": ports,
	}), nil
}

func vlanDataSource() dataSource {
	byNumber := stringvalidator.AlsoRequires(path.MatchRoot("vxlan"))
	return dataSource{
		name: "vlan", api: metalAPI, doc: "Finds a VLAN by its id or its number.",
		schema: schemas{
			"id": text(defaulted, "The VLAN's id. Set this, or `project_id` and `vxlan`.",
				stringvalidator.LengthAtLeast(1), stringvalidator.ExactlyOneOf(path.MatchRoot("vxlan"))),
			"project_id":  text(defaulted, "The project's id.", byNumber),
			"vxlan":       number(defaulted, "Its number.", int64validator.AlsoRequires(path.MatchRoot("project_id"))),
			"metro":       text(defaulted, "A code, such as `da`. Set it if several metros use the number.", byNumber),
			"description": text(computed, "Free text."),
			"tags":        readOnlyTexts("The VLAN's tags."),
			"device_ids":  readOnlyTexts("The devices that it is attached to."),
		},
		read: findVLAN,
	}
}

func findVLAN(ctx context.Context, c *steadytf.Call[*clients]) (steadytf.Attributes, error) {
	var v *steady.VLAN
	var err error
	if id := c.Text("id"); id != "" {
		v, err = c.Client.VLANs.GetConsistent(ctx, id, nil)
	} else {
		v, err = c.Client.VLANs.FindByNumber(ctx, c.Text("project_id"), c.Text("metro"), integer(c.Attributes["vxlan"]))
	}
	if err != nil {
		return nil, err
	}
	var deviceIDs []string
	for _, d := range v.Devices {
		deviceIDs = append(deviceIDs, d.ID)
	}
	return steadytf.Attributes{
		"id": v.ID, "project_id": v.Project.ID, "vxlan": v.VXLAN, "metro": orNull(v.Metro),
		"description": orNull(v.Description), "tags": distinct(v.Tags), "device_ids": distinct(deviceIDs),
	}, nil
}

// distinct returns the value of a set attribute, which may hold nothing twice.
func distinct(items []string) []string {
	return append([]string{}, slices.Compact(slices.Sorted(slices.Values(items)))...)
}
