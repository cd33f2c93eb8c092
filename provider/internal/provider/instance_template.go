package provider

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/gce"
	"github.com/steady-sdk/steady/provider/internal/lifecycle"
	"github.com/steady-sdk/steady/provider/steadytf"
)

func instanceTemplate() steadytf.Resource[*clients] {
	arguments := templateArguments.object()
	return withTaintCheck(steadytf.Resource[*clients]{
		Name: "instance_template",
		Schema: schema.Schema{
			MarkdownDescription: "A global Compute Engine instance template. It cannot be updated, so every true change forces a replacement, and so does a setting that is not known until apply. " +
				"Another spelling of an image, a network or a scope is no change, nor is a family's new image.\n\n" +
				"It takes the arguments of `google_compute_instance_template`, and a `moved` block takes one over." +
				importedBy("its `id`, or by `[PROJECT/]NAME`"),
			Attributes: arguments.Attributes,
			Blocks:     arguments.Blocks,
		},
		Ready:       needs(gceAPI),
		Poll:        pollPolicy,
		Fields:      templateFields,
		ErrorFields: steadytf.Fields{"extra_json": {}, "metadata_startup_script": {}},
		Rules:       templateRules,
		Validate:    validateTemplate,
		Plan:        planTemplate,
		Parents:     []string{"project"},
		Named:       nameTemplate,
		Create:      createTemplate,
		Read:        readTemplate,
		Update:      updateTemplate,
		Delete: func(ctx context.Context, c *steadytf.Call[*clients]) error {
			return c.Client.gce.Templates.Delete(ctx, c.Text("project"), c.Text("name"))
		},
		Import: func(id string) (steadytf.Attributes, error) {
			if strings.Contains(id, "/global/instanceTemplates/") {
				id = linkSegment(id, "projects") + "/" + lastSegment(id)
			}
			return idForms("project/name", "name")(id)
		},
		Upgrades: []drift.Step{templateAttributesToBlocks},
		Movers:   []resource.StateMover{steadytf.StateMover("google_compute_instance_template", fromGoogleTemplate)},
	}, templateID)
}

func templateRules(c *clients, a steadytf.Attributes) *drift.Rules {
	return c.gce.Templates.Rules(a.Text("project"))
}

func validateTemplate(c *steadytf.Call[*clients]) error {
	faults := []error{checkExtraJSON(c.Config)}
	if c.Text("metadata_startup_script") != "" && asObject(c.Config["metadata"])[startupScriptKey] != nil {
		faults = append(faults, &drift.PathError{Path: drift.Path{"metadata_startup_script"}, Err: errors.New("metadata has a startup-script too")})
	}
	return errors.Join(faults...)
}

func templateID(a steadytf.Attributes) string {
	return "projects/" + a.Text("project") + "/global/instanceTemplates/" + a.Text("name")
}

const (
	maxNameLength = 63
	minNameSuffix = 9
	maxNamePrefix = maxNameLength - minNameSuffix
)

// nameTemplate names a template that has only a prefix, or not even that.
func nameTemplate(c *steadytf.Call[*clients], key string) steadytf.Attributes {
	return steadytf.Attributes{"name": cmp.Or(c.Text("name"), uniqueName(c.Text("name_prefix"), key))}
}

// uniqueName returns a name that starts with the prefix, and that a later run can work out from the
// key again. If there is room for the time, such names sort by age.
func uniqueName(prefix, key string) string {
	prefix = cmp.Or(prefix, "terraform-")
	random := key[len(key)-minNameSuffix:]
	id, _ := uuid.Parse(key) // The glue has made it.
	madeAt := time.Unix(id.Time().UnixTime())
	withTime := prefix + madeAt.UTC().Format("20060102150405") + random
	if len(withTime) > maxNameLength {
		return prefix + random
	}
	return withTime
}

// wantedTemplate returns the template that the attributes describe. Unknown values are left to the server.
func wantedTemplate(a steadytf.Attributes) (gce.InstanceTemplate, error) {
	known := a.Settle(nil)
	var want gce.InstanceTemplate
	err := lifecycle.Decode(templateDocument(known, known), &want)
	return want, err
}

// resolveImages sets each disk's resolved_image to the link for the spelling in one of its attributes.
func resolveImages(ctx context.Context, c *steadytf.Call[*clients], from string) error {
	for i, disk := range objects(c.Attributes["disk"]) {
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
	want, err := wantedTemplate(c.Attributes)
	if err != nil {
		return nil, err
	}
	t, err := c.Client.gce.Templates.Create(ctx, c.Text("project"), want)
	if err != nil {
		return nil, orImport(err, templateID(c.Attributes))
	}
	return createdTemplate(ctx, c, t)
}

// createdTemplate returns what to store for a template that was made from the plan.
// It has no Document, since package gce has confirmed the template already.
func createdTemplate(ctx context.Context, c *steadytf.Call[*clients], t *gce.InstanceTemplate) (*steadytf.Object, error) {
	basis := c.Settle(nil)
	asked, askedErr := json.Marshal(templateDocument(c.Config, basis))
	storeNotes(c, notes{Asked: asked})
	applied, err := steadytf.Drift{Rules: templateRules(c.Client, basis), Fields: templateFields(basis)}.Applied(ctx, c.Attributes, t)
	object := &steadytf.Object{Attributes: steadytf.Attributes{}}
	for name := range templateArguments {
		object.Attributes[name] = applied[name]
	}
	maps.Copy(object.Attributes, serverAttributes(basis, t))
	return object, errors.Join(askedErr, err)
}

// serverAttributes returns the attributes that only the server can tell.
func serverAttributes(a steadytf.Attributes, t *gce.InstanceTemplate) steadytf.Attributes {
	labels := map[string]any{}
	for key, value := range t.Properties.Labels {
		labels[key] = value
	}
	region := a["region"]
	for _, nic := range t.Properties.NetworkInterfaces {
		if region == nil {
			region = orNull(linkSegment(nic.Subnetwork, "regions"))
		}
	}
	return steadytf.Attributes{
		"id": templateID(a), "template_id": orNull(t.ID), "region": region, "effective_labels": labels,
		"self_link": orNull(t.SelfLink), "self_link_unique": fmt.Sprintf("%s?uniqueId=%s", t.SelfLink, t.ID),
	}
}

// readTemplate keeps the state's arguments while they describe the template. Templates never
// change, so it takes them from the server only after an import, or if the name was used again.
func readTemplate(ctx context.Context, c *steadytf.Call[*clients]) (*steadytf.Object, error) {
	if err := completeLocation(c, "project"); err != nil {
		return nil, err
	}
	t, err := c.Client.gce.Templates.Get(ctx, c.Text("project"), c.Text("name"))
	if err != nil {
		return nil, err
	}
	held, err := json.Marshal(t)
	if err != nil {
		return nil, err
	}
	describes, err := stateDescribes(ctx, c, t)
	if err != nil {
		return nil, err
	}
	if !describes || storedNotes(c).Asked == nil {
		storeNotes(c, notes{Held: held, InputOnly: t.InputOnly})
	}
	object := &steadytf.Object{Attributes: serverAttributes(c.Attributes, t)}
	if describes {
		return object, nil
	}
	arguments := templateAttributes(asObject(parseJSON(string(held))), c.Text("project"))
	arguments["name"] = c.Attributes["name"]
	arguments["metadata_startup_script"] = nil
	metadata := asObject(arguments["metadata"])
	if c.Text("metadata_startup_script") != "" && metadata[startupScriptKey] != nil {
		arguments["metadata_startup_script"] = metadata[startupScriptKey]
		delete(metadata, startupScriptKey)
		if len(metadata) == 0 {
			arguments["metadata"] = nil
		}
	}
	maps.Copy(object.Attributes, arguments)
	return object, nil
}

// stateDescribes reports whether the template has every setting in the state. It may have more.
func stateDescribes(ctx context.Context, c *steadytf.Call[*clients], t *gce.InstanceTemplate) (bool, error) {
	isImported := c.Text("machine_type") == ""
	isAnother := c.Text("template_id") != "" && c.Text("template_id") != t.ID
	if isImported || isAnother {
		return false, nil
	}
	plan, err := templateRules(c.Client, c.Attributes).Diff(ctx, templateDocument(c.Attributes, c.Attributes), t)
	return len(additions(plan)) == 0, err
}

// updateTemplate only stores the plan, which says in other words what the template is already.
func updateTemplate(_ context.Context, c *steadytf.Call[*clients]) (*steadytf.Object, error) {
	n := storedNotes(c)
	if n.Asked == nil {
		return &steadytf.Object{}, nil
	}
	var err error
	n.Asked, err = json.Marshal(templateDocument(c.Config, c.Settle(nil)))
	storeNotes(c, n)
	return &steadytf.Object{}, err
}
