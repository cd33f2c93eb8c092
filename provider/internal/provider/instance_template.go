package provider

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/mapvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/setvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/gce"
	"github.com/steady-sdk/steady/provider/steadytf"
)

func templateSchema() schemas {
	const chosen = " Default: the server's choice."
	oneOf := stringvalidator.OneOf
	extraJSON := func(of, example string) schema.Attribute {
		return text(defaulted, "Any other fields of "+of+", as a JSON object in the API's spelling, such as `jsonencode("+example+")`.", jsonObject)
	}
	texts := func(u use, doc string) schema.Attribute {
		return schema.SetAttribute{
			Required: u.required, Optional: u.optional, Computed: u.computed, ElementType: types.StringType, MarkdownDescription: doc,
			Validators: []validator.Set{setvalidator.NoNullValues()},
		}
	}
	return schemas{
		"id":           text(computed, "`projects/PROJECT/global/instanceTemplates/NAME`."),
		"project":      address(required, "The project's id."),
		"name":         address(required, "The template's name."),
		"description":  text(optional, "Free text."),
		"machine_type": text(required, "Such as `e2-small`."),
		"labels":       textMap("Labels of the instances."),
		"metadata": schema.MapAttribute{
			Optional: true, Computed: true, ElementType: types.StringType, Validators: []validator.Map{mapvalidator.NoNullValues()},
			MarkdownDescription: "Metadata of the instances, such as `startup-script`.",
		},
		"tags": texts(defaulted, "Network tags of the instances."),
		"service_account": object(defaulted, "The identity of the instances.", schemas{
			"email":  text(required, "Its address, `default` for the project's own, or `\"\"` for no service account."),
			"scopes": texts(required, "Links, or gcloud's short names such as `cloud-platform`."),
		}),
		"preemptible":                 flag(defaulted, "Whether Google may stop an instance at any time. Default `false`."),
		"automatic_restart":           flag(defaulted, "Whether an instance that Google stopped is started again."+chosen),
		"on_host_maintenance":         text(defaulted, "`MIGRATE` or `TERMINATE`."+chosen, oneOf("MIGRATE", "TERMINATE")),
		"provisioning_model":          text(defaulted, "Such as `STANDARD` or `SPOT`."+chosen),
		"instance_termination_action": text(defaulted, "`STOP` or `DELETE`."+chosen, oneOf("STOP", "DELETE")),
		"extra_json":                  extraJSON("the template's `properties`", "{ canIpForward = true }"),
		"disks": objectList(required, "The disks, in any order. Exactly one must be the boot disk.", schemas{
			"source_image": text(optional, "An image or family, as `NAME`, `PROJECT/NAME`, `family/NAME`, `[projects/PROJECT/]global/images/[family/]NAME` or a link. "+
				"A value that is not known until apply forces a replacement."),
			"resolved_image": text(computed, "What `source_image` stood for when the template was made. A family stays a family."),
			"source":         text(optional, "An existing disk, in place of a new one."),
			"size_gb":        number(optional, "The size of a new disk."+chosen, int64validator.AtLeast(1)),
			"disk_type":      text(optional, "Such as `pd-ssd`."+chosen),
			"device_name":    text(defaulted, "The name that the guest sees."+chosen),
			"boot":           flag(defaulted, "Default `false`."),
			"auto_delete":    flag(defaulted, "Whether it is deleted with its instance. Default `false`."),
			"mode":           text(defaulted, "`READ_WRITE`, the default, or `READ_ONLY`.", oneOf("", "READ_WRITE", "READ_ONLY")),
			"type":           text(defaulted, "`PERSISTENT`, the default, or `SCRATCH` for an empty local SSD.", oneOf("", "PERSISTENT", "SCRATCH")),
			"interface":      text(defaulted, "`SCSI` or `NVME`."+chosen, oneOf("SCSI", "NVME")),
			"extra_json":     extraJSON("the disk", "{ initializeParams = { provisionedIops = 3000 } }"),
		}),
		"network_interfaces": objectList(required, "The interfaces, in order.", schemas{
			"network":    text(defaulted, "`NAME`, `PROJECT/NAME` or a link."+chosen),
			"subnetwork": text(defaulted, "`NAME`, `REGION/NAME`, `PROJECT/REGION/NAME` or a link."+chosen),
			"external_address": object(defaulted, "A public IPv4 address.", schemas{
				"enabled":      flag(required, "Whether the interface has one."),
				"ip":           text(optional, "A reserved address. Default: each instance gets its own."),
				"network_tier": text(defaulted, "Such as `PREMIUM` or `STANDARD`."+chosen),
				"name":         text(defaulted, "The name of the access configuration."+chosen),
			}),
			"extra_json": extraJSON("the interface", `{ nicType = "GVNIC" }`),
		}),
		"template_id": text(computed, "The server's number for this template."),
		"self_link":   text(computed, "Its URL."),
	}
}

func instanceTemplate() steadytf.Resource[*clients] {
	return steadytf.Resource[*clients]{
		Name: "instance_template",
		Schema: schema.Schema{
			MarkdownDescription: "A global Compute Engine instance template. It cannot be updated, so every true change forces a replacement. " +
				"Another spelling of an image, a network or a scope is no change, nor is another order of the disks, nor a family's new image.\n\n" +
				"A template that was imported may have settings that the configuration leaves out, such as a startup script. They are no change, " +
				"and a plan that would replace the template without them is refused. A `moved` block takes over a `google_compute_instance_template`." +
				importedBy("its `id`, or by `PROJECT/NAME`"),
			Attributes: templateSchema(),
		},
		Ready:    needs(gceAPI),
		Poll:     pollPolicy,
		Fields:   templateFields,
		Rules:    templateRules,
		Validate: validateTemplate,
		Plan:     planTemplate,
		Create:   createTemplate,
		Read:     readTemplate,
		Update:   updateTemplate,
		Delete: func(ctx context.Context, c *steadytf.Call[*clients]) error {
			return c.Client.gce.Templates.Delete(ctx, c.Text("project"), c.Text("name"))
		},
		Import: func(id string) (steadytf.Attributes, error) {
			return idForms("project/name")(strings.Replace(strings.TrimPrefix(id, "projects/"), "/global/instanceTemplates/", "/", 1))
		},
		Movers: []resource.StateMover{steadytf.StateMover("google_compute_instance_template", fromGoogleTemplate)},
	}
}

func templateRules(c *clients, a steadytf.Attributes) *drift.Rules {
	return c.gce.Templates.Rules(a.Text("project"))
}

func validateTemplate(c *steadytf.Call[*clients]) error {
	faults := []error{checkExtraJSON(c.Attributes, c.Fields, drift.Path{"properties"})}
	for _, name := range templateLists {
		field := c.Fields[name]
		for i, item := range objects(c.Attributes[name]) {
			at := append(strings.Split(field.API, "."), strconv.Itoa(i), "extra_json")
			faults = append(faults, checkExtraJSON(item, field.Fields, at))
		}
	}
	account := asObject(c.Attributes["service_account"])
	if scopes, _ := account["scopes"].([]any); account["email"] == "" && len(scopes) > 0 {
		faults = append(faults, &drift.PathError{Path: drift.Path{"properties", "serviceAccounts"}, Err: errors.New("scopes need an email")})
	}
	for i, nic := range objects(c.Attributes["network_interfaces"]) {
		external := asObject(nic["external_address"])
		if external["enabled"] == false && external.Text("ip")+external.Text("network_tier")+external.Text("name") != "" {
			at := drift.Path{"properties", "networkInterfaces", strconv.Itoa(i), "accessConfigs"}
			faults = append(faults, &drift.PathError{Path: at, Err: errors.New("the external address is turned off, yet has settings")})
		}
	}
	return errors.Join(faults...)
}

func templateID(a steadytf.Attributes) string {
	return "projects/" + a.Text("project") + "/global/instanceTemplates/" + a.Text("name")
}

func foundTemplate(c *steadytf.Call[*clients], t *gce.InstanceTemplate) *steadytf.Object {
	return &steadytf.Object{Document: t, Attributes: steadytf.Attributes{"id": templateID(c.Attributes), "template_id": orNull(t.ID), "self_link": orNull(t.SelfLink)}}
}

// resolveImages sets each disk's resolved_image to the link for the spelling in one of its attributes.
func resolveImages(ctx context.Context, c *steadytf.Call[*clients], from string) error {
	for i, disk := range objects(c.Attributes["disks"]) {
		if disk.Text(from) == "" {
			continue
		}
		image, err := c.Client.gce.Images.Canonical(ctx, c.Text("project"), disk.Text(from))
		if err != nil {
			return &drift.PathError{Path: drift.Path{"properties", "disks", strconv.Itoa(i), "initializeParams", "sourceImage"}, Err: err}
		}
		disk["resolved_image"] = image
	}
	return nil
}

func createTemplate(ctx context.Context, c *steadytf.Call[*clients]) (*steadytf.Object, error) {
	if err := resolveImages(ctx, c, "source_image"); err != nil {
		return nil, err
	}
	var want gce.InstanceTemplate
	if err := c.Decode(&want); err != nil {
		return nil, err
	}
	t, err := c.Client.gce.Templates.Create(ctx, c.Text("project"), want)
	if err != nil {
		return nil, orImport(err, templateID(c.Attributes))
	}
	storeNotes(c, notes{Configured: countSettings(c.Config, isSet)})
	return foundTemplate(c, t), nil
}

func readTemplate(ctx context.Context, c *steadytf.Call[*clients]) (*steadytf.Object, error) {
	t, err := c.Client.gce.Templates.Get(ctx, c.Text("project"), c.Text("name"))
	if err != nil {
		return nil, err
	}
	f := foundTemplate(c, t)
	if t.ID == "" || t.ID != c.Text("template_id") {
		storeNotes(c, notes{}) // Something else made this template.
		return f, nil
	}
	// Templates never change, so the state is right. State from an older release only lacks some settings.
	f.Document = nil
	if storedNotes(c).Configured != nil {
		return f, nil
	}
	observed, err := steadytf.Drift{Rules: templateRules(c.Client, c.Attributes), Fields: c.Fields}.Refreshed(ctx, c.Attributes, t)
	if err != nil {
		return nil, err
	}
	fillSettings(c.Attributes, observed)
	return f, nil
}

// updateTemplate only stores the plan, in which nothing but spelling or timeouts can differ.
func updateTemplate(context.Context, *steadytf.Call[*clients]) (*steadytf.Object, error) {
	return &steadytf.Object{}, nil
}
