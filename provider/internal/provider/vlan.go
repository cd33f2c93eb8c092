package provider

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/provider/steadytf"
)

func vlan() definition {
	return definition{
		name: "vlan", api: metalAPI,
		doc: "A VLAN in a metro. The API refuses to delete one that is still on a port. " +
			"A `moved` block takes over an `equinix_metal_vlan`.",
		schema: schemas{
			"id":          text(computed, "The VLAN's id."),
			"project_id":  address(required, "The project's id."),
			"metro":       text(required, "A code, such as `da`, in either case. Another metro forces a replacement.", slug),
			"vxlan":       number(defaulted, "Its number, 2 to 3999. Default: the next free one. Another number forces a replacement.", int64validator.Between(2, 3999)),
			"description": text(optional, "Free text."),
			"tags":        textSet("The VLAN's tags."),
			"create_key":  text(computed, createKeyDoc),
		},
		fields:  always(steadytf.Fields{"metro": {}, "vxlan": {}, "description": {}, "tags": {}}),
		rules:   fixedRules(steady.VLANDrift()),
		create:  createVLAN,
		read:    readVLAN,
		update:  updateVLAN,
		delete:  deleteVLAN,
		parseID: parseVLANID,
		idDoc:   "its id, or by `PROJECT_ID/METRO/NUMBER`",
		movers:  fromEquinix("vlan"),
	}
}

func foundVLAN(c *call, v *steady.VLAN) *found {
	if v == nil {
		return nil
	}
	return &found{document: v.Request(), others: attributes{
		"id": v.ID, "project_id": cmp.Or(c.Text("project_id"), v.Project.ID), "create_key": orNull(v.CreateKey),
	}}
}

func parseVLANID(id string) (attributes, error) {
	a, err := idForms("id", "project_id/metro/number")(id)
	if a["number"] == nil {
		return a, err
	}
	n, err := strconv.Atoi(a.Text("number"))
	if err != nil {
		return nil, fmt.Errorf("%q is not a VLAN's number", a.Text("number"))
	}
	return attributes{"project_id": a["project_id"], "metro": a["metro"], "vxlan": n}, nil
}

func vlanID(ctx context.Context, c *call) (string, error) {
	if importedByName(c) {
		v, err := c.VLANs.FindByNumber(ctx, c.Text("project_id"), c.Text("metro"), integer(c.attributes["vxlan"]))
		if err != nil {
			return "", err
		}
		return v.ID, nil
	}
	return resolveID(ctx, c, c.Text("project_id"), c.VLANs.FindByCreateKey, func(v *steady.VLAN) string { return v.ID })
}

func createVLAN(ctx context.Context, c *call) (*found, error) {
	return send(c, func(req steady.VLANCreateRequest) (*found, error) {
		v, _, err := c.VLANs.Create(ctx, c.Text("project_id"), req)
		if v == nil {
			return inDoubt(err)
		}
		return foundVLAN(c, v), err
	})
}

func readVLAN(ctx context.Context, c *call) (*found, error) {
	id, err := vlanID(ctx, c)
	if err != nil {
		return nil, err
	}
	v, err := c.VLANs.GetConsistent(ctx, id, nil)
	return foundVLAN(c, v), err
}

func updateVLAN(ctx context.Context, c *call) (*found, error) {
	return send(c, func(want steady.VLANCreateRequest) (*found, error) {
		v, err := c.VLANs.UpdateAndWait(ctx, c.Text("id"), steady.VLANUpdateRequest{Description: &want.Description, Tags: append([]string{}, want.Tags...)})
		return foundVLAN(c, v), err
	})
}

func deleteVLAN(ctx context.Context, c *call) error {
	id, err := vlanID(ctx, c)
	if err != nil {
		return unlessGone(err)
	}
	return c.VLANs.DeleteAndWait(ctx, id, nil)
}
