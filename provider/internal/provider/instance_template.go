package provider

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/gce"
	"github.com/steady-sdk/steady/provider/steadytf"
)

func instanceTemplate() definition {
	const chosen = " Default: the server's choice."
	return definition{
		name: "instance_template", api: gceAPI,
		doc: "A global Compute Engine instance template. It cannot be updated, so every true change forces a replacement. " +
			"Another spelling of an image, or another order of the disks, is no change, and neither is a family's new image.",
		schema: schemas{
			"id":           text(computed, "`projects/PROJECT/global/instanceTemplates/NAME`."),
			"project":      address(required, "The project's id."),
			"name":         address(required, "The template's name."),
			"description":  text(optional, "Free text."),
			"machine_type": text(required, "Such as `e2-small`."),
			"labels":       textMap("Labels of the instances."),
			"disks": objectList(required, "The disks, in any order.", schemas{
				"source_image": text(optional, "An image or family, as `NAME`, `PROJECT/NAME`, `family/NAME`, `[projects/PROJECT/]global/images/[family/]NAME` or a link. "+
					"A value that is not known until apply forces a replacement."),
				"resolved_image": text(computed, "What `source_image` stood for when the template was made. A family stays a family."),
				"source":         text(optional, "An existing disk, in place of a new one."),
				"size_gb":        number(optional, "The size of a new disk."+chosen, int64validator.AtLeast(1)),
				"disk_type":      text(optional, "Such as `pd-ssd`."+chosen),
				"device_name":    text(defaulted, "The name that the guest sees."+chosen),
				"boot":           flag(defaulted, "Default `false`."),
				"auto_delete":    flag(defaulted, "Whether it is deleted with its instance. Default `false`."),
				"mode":           text(defaulted, "`READ_WRITE`, the default, or `READ_ONLY`."),
				"type":           text(defaulted, "`PERSISTENT`, the default, or `SCRATCH`."),
			}),
			"network_interfaces": objectList(required, "The interfaces, in order.", schemas{
				"network":    text(defaulted, "Such as `global/networks/default`."+chosen),
				"subnetwork": text(defaulted, "A link to a subnetwork."+chosen),
			}),
			"template_id": text(computed, "The server's number for this template."),
			"self_link":   text(computed, "Its URL."),
		},
		fields: templateFields,
		rules:  func(c *clients, a attributes) *drift.Rules { return c.gce.Templates.Rules(a.Text("project")) },
		create: createTemplate,
		read:   readTemplate,
		update: updateTemplate,
		delete: func(ctx context.Context, c *call) error {
			return c.gce.Templates.Delete(ctx, c.Text("project"), c.Text("name"))
		},
		parseID: func(id string) (attributes, error) {
			return idForms("project/name")(strings.Replace(strings.TrimPrefix(id, "projects/"), "/global/instanceTemplates/", "/", 1))
		},
		idDoc: "its `id`, or by `PROJECT/NAME`",
	}
}

func disks(a attributes) []attributes {
	list, _ := a["disks"].([]any)
	var all []attributes
	for _, disk := range list {
		if disk, ok := disk.(map[string]any); ok {
			all = append(all, disk)
		}
	}
	return all
}

func templateFields(prior attributes) steadytf.Fields {
	// A spelling that is in the state keeps the meaning it had, with no look-up.
	// So a plan still works after its image was deleted.
	resolved := func(spelling any) any {
		for _, disk := range disks(prior) {
			if disk["source_image"] == spelling && disk.Text("resolved_image") != "" {
				return disk["resolved_image"]
			}
		}
		return spelling
	}
	return steadytf.Fields{
		"name": {}, "description": {}, "machine_type": {API: "properties.machineType"}, "labels": {API: "properties.labels"},
		"network_interfaces": {API: "properties.networkInterfaces", Fields: steadytf.Fields{"network": {}, "subnetwork": {}}},
		"disks": {API: "properties.disks", Fields: steadytf.Fields{
			"source_image":   {API: "initializeParams.sourceImage", ToAPI: resolved},
			"resolved_image": {API: "initializeParams.sourceImage", ReadOnly: true},
			"disk_type":      {API: "initializeParams.diskType"},
			"size_gb": { // the API spells 64-bit numbers as text
				API:     "initializeParams.diskSizeGb",
				ToAPI:   func(v any) any { return fmt.Sprint(v) },
				FromAPI: func(v any) any { return json.Number(fmt.Sprint(v)) },
			},
			"source": {}, "device_name": {API: "deviceName"}, "boot": {Default: false}, "auto_delete": {API: "autoDelete", Default: false},
			"mode": {Default: "READ_WRITE"}, "type": {Default: "PERSISTENT"},
		}},
	}
}

func templateID(c *call) string {
	return "projects/" + c.Text("project") + "/global/instanceTemplates/" + c.Text("name")
}

func foundTemplate(c *call, t *gce.InstanceTemplate) *found {
	return &found{document: t, others: attributes{"id": templateID(c), "template_id": orNull(t.ID), "self_link": orNull(t.SelfLink)}}
}

func createTemplate(ctx context.Context, c *call) (*found, error) {
	for i, disk := range disks(c.attributes) {
		if disk.Text("source_image") == "" {
			continue
		}
		image, err := c.gce.Images.Canonical(ctx, c.Text("project"), disk.Text("source_image"))
		if err != nil {
			return nil, &drift.PathError{Path: drift.Path{"properties", "disks", strconv.Itoa(i), "initializeParams", "sourceImage"}, Err: err}
		}
		disk["resolved_image"] = image
	}
	return send(c, func(want gce.InstanceTemplate) (*found, error) {
		t, err := c.gce.Templates.Create(ctx, c.Text("project"), want)
		if err != nil {
			return nil, orImport(err, templateID(c))
		}
		return foundTemplate(c, t), nil
	})
}

func readTemplate(ctx context.Context, c *call) (*found, error) {
	t, err := c.gce.Templates.Get(ctx, c.Text("project"), c.Text("name"))
	if err != nil {
		return nil, err
	}
	f := foundTemplate(c, t)
	if t.ID != "" && t.ID == c.Text("template_id") {
		f.document = nil // it is the same template, and templates never change
	}
	return f, nil
}

// updateTemplate only stores the plan, in which nothing but spelling or timeouts can differ.
func updateTemplate(context.Context, *call) (*found, error) { return &found{}, nil }
