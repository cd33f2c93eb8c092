package provider

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/provider/steadytf"
)

func vlan() steadytf.Resource[*clients] {
	return steadytf.Resource[*clients]{
		Name: "vlan",
		Schema: schema.Schema{
			MarkdownDescription: "A VLAN in a metro. The API refuses to delete one that is still on a port. " +
				"A `moved` block takes over a `packet_vlan`, a `metal_vlan` or an `equinix_metal_vlan`." +
				importedBy("its id, or by `PROJECT_ID/METRO/NUMBER`"),
			Attributes: schemas{
				"id":          text(computed, "The VLAN's id."),
				"project_id":  parent(required, "The project's id."),
				"metro":       text(required, "A code, such as `da`, in either case. Another metro forces a replacement.", slug),
				"vxlan":       number(defaulted, "Its number, 2 to 3999. Default: the next free one. Another number forces a replacement.", int64validator.Between(2, 3999)),
				"description": text(optional, "Free text."),
				"tags":        textSet("The VLAN's tags."),
			},
		},
		Ready:   needs(metalAPI),
		Poll:    pollPolicy,
		Fields:  steadytf.FixedFields(steadytf.Fields{"metro": {}, "vxlan": {}, "description": {}, "tags": {}}),
		Rules:   steadytf.FixedRules[*clients](steady.VLANDrift()),
		Parents: []string{"project_id"},
		Create:  createVLAN,
		Find:    findVLANsByKey,
		Read:    readVLAN,
		Update:  updateVLAN,
		Delete:  deleteVLAN,
		Import:  parseVLANID,
		Movers:  fromMetalProviders("vlan"),
	}
}

func foundVLAN(c *steadytf.Call[*clients], v *steady.VLAN) *steadytf.Object {
	if v == nil {
		return nil
	}
	return &steadytf.Object{Document: v.Request(), Attributes: steadytf.Attributes{
		"id": v.ID, "project_id": cmp.Or(c.Text("project_id"), v.Project.ID), "create_key": orNull(v.CreateKey),
	}}
}

func parseVLANID(id string) (steadytf.Attributes, error) {
	a, err := idForms("id", "project_id/metro/number")(id)
	if a["number"] == nil {
		return a, err
	}
	n, err := strconv.Atoi(a.Text("number"))
	if err != nil {
		return nil, fmt.Errorf("%q is not a VLAN's number", a.Text("number"))
	}
	return steadytf.Attributes{"project_id": a["project_id"], "metro": a["metro"], "vxlan": n}, nil
}

// vlanID looks the VLAN up by its number after an import that gave no id.
func vlanID(ctx context.Context, c *steadytf.Call[*clients]) (string, error) {
	if id := c.Text("id"); id != "" {
		return id, nil
	}
	v, err := c.Client.VLANs.FindByNumber(ctx, c.Text("project_id"), c.Text("metro"), integer(c.Attributes["vxlan"]))
	if err != nil {
		return "", err
	}
	return v.ID, nil
}

func createVLAN(ctx context.Context, c *steadytf.Call[*clients]) (*steadytf.Object, error) {
	var req steady.VLANCreateRequest
	if err := c.Decode(&req); err != nil {
		return nil, err
	}
	v, _, err := c.Client.VLANs.Create(ctx, c.Text("project_id"), req)
	return foundVLAN(c, v), err
}

func findVLANsByKey(ctx context.Context, c *steadytf.Call[*clients], key string) ([]string, error) {
	matches, err := c.Client.VLANs.FindByCreateKey(ctx, c.Text("project_id"), key)
	return idsOf(matches, func(match *steady.VLAN) string { return match.ID }), err
}

func readVLAN(ctx context.Context, c *steadytf.Call[*clients]) (*steadytf.Object, error) {
	id, err := vlanID(ctx, c)
	if err != nil {
		return nil, err
	}
	v, err := c.Client.VLANs.GetConsistent(ctx, id, nil)
	return foundVLAN(c, v), err
}

func updateVLAN(ctx context.Context, c *steadytf.Call[*clients]) (*steadytf.Object, error) {
	var want steady.VLANCreateRequest
	if err := c.Decode(&want); err != nil {
		return nil, err
	}
	req := steady.VLANUpdateRequest{Description: &want.Description, Tags: append([]string{}, want.Tags...)}
	v, err := c.Client.VLANs.UpdateAndWait(ctx, c.Text("id"), req)
	return foundVLAN(c, v), err
}

func deleteVLAN(ctx context.Context, c *steadytf.Call[*clients]) error {
	return c.Client.VLANs.DeleteAndWait(ctx, c.Text("id"), nil)
}
