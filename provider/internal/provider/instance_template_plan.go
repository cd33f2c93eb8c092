package provider

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/gce"
	"github.com/steady-sdk/steady/provider/internal/lifecycle"
	"github.com/steady-sdk/steady/provider/steadytf"
)

// The rules of package gce take an unset field for "whatever the server has". So one
// comparison finds what the configuration adds, and its reverse what it has deleted.
//
// A template may also hold settings that the state does not list, such as the default labels
// of Google's provider. Leaving them out is no change, and writing them down replaces nothing.
// But a replacement that would drop them is refused, since no plan would show the loss.

const templateLossAdvice = "Add each to the configuration. To drop one, apply that addition alone, which changes nothing, and then delete it."

func planTemplate(ctx context.Context, c *steadytf.Call[*clients]) error {
	byRules := c.RequiresReplace
	c.RequiresReplace = nil
	if err := planLocation(c, "project"); err != nil {
		return err
	}
	planRegion(c)
	if err := checkSubnetworkProjects(c); err != nil {
		return err
	}
	if c.Prior == nil {
		return planNewTemplate(ctx, c)
	}
	if !strings.HasPrefix(c.Prior.Text("name"), c.Config.Text("name_prefix")) || c.Config["name_prefix"] == drift.Unknown {
		c.RequiresReplace = append(c.RequiresReplace, "name_prefix")
	}

	basis := maps.Clone(c.Prior)
	basis["region"] = c.Attributes["region"]
	t := templateComparison{
		call: c, rules: templateRules(c.Client, c.Prior), notes: storedNotes(c),
		wanted: templateDocument(c.Config, basis), stored: templateDocument(c.Prior, c.Prior),
	}
	changed, err := t.changes(ctx)
	if err != nil {
		return err
	}
	if len(changed) > 0 {
		forceReplacement(c, byRules, changed)
	} else if err := resolveImages(ctx, c, "resolved_image"); err != nil { // A new spelling must resolve as the old one did.
		return err
	}
	t.notes.Exists = true
	lost, err := t.lost(ctx)
	t.notes.Lost = append(lost, t.lostInputOnly()...)
	storeNotes(c, t.notes)
	return err
}

// planRegion keeps the region of an existing template, whatever the provider's is now.
func planRegion(c *steadytf.Call[*clients]) {
	switch {
	case c.Config["region"] == "" && c.Prior["region"] != nil:
		c.Attributes["region"] = c.Prior["region"]
	case c.Config["region"] != nil:
		c.Attributes["region"] = c.Config["region"]
	case c.Prior != nil:
		c.Attributes["region"] = c.Prior["region"]
	case c.Client.gceDefaults["region"] != "":
		c.Attributes["region"] = c.Client.gceDefaults["region"]
	default:
		c.Attributes["region"] = drift.Unknown // It will be the subnetwork's, if there is one.
	}
}

// checkSubnetworkProjects refuses a subnetwork_project that could not be applied.
func checkSubnetworkProjects(c *steadytf.Call[*clients]) error {
	regionIsUnknown := c.Config["region"] == drift.Unknown || (c.Config["region"] == nil && c.Client.gceDefaults == nil)
	regionIsDefault := c.Config["region"] == nil && c.Client.gceDefaults["region"] != ""
	mayHaveRegion := c.Text("region") != "" || regionIsUnknown || regionIsDefault
	for i, nic := range objects(c.Config["network_interface"]) {
		project, subnetwork := nic.Text("subnetwork_project"), nic.Text("subnetwork")
		named := projectOfSubnetwork(subnetwork)
		var err error
		switch {
		case project == "" || subnetwork == "":
		case named != "" && named != project:
			err = fmt.Errorf("it is in the project %s, and subnetwork_project says %s", named, project)
		case !strings.Contains(subnetwork, "/") && !mayHaveRegion:
			err = errNoLocation("region")
		}
		if err != nil {
			return &drift.PathError{Path: drift.Path{"properties", "networkInterfaces", fmt.Sprint(i), "subnetwork"}, Err: err}
		}
	}
	return nil
}

// forceReplacement also works for a deleted argument that is computed, whose planned value is still the old one.
func forceReplacement(c *steadytf.Call[*clients], byRules []string, changed []drift.Change) {
	c.Attributes["template_id"] = drift.Unknown
	c.RequiresReplace = append(c.RequiresReplace, byRules...)
	for name, field := range c.Fields {
		if (drift.Plan{Changes: changed}).Changed(strings.Split(field.API, ".")...) {
			c.RequiresReplace = append(c.RequiresReplace, name)
		}
	}
	c.RequiresReplace = append(c.RequiresReplace, "template_id")
}

// templateComparison compares the API's documents for the configuration and the state of an existing template.
type templateComparison struct {
	call           *steadytf.Call[*clients]
	rules          *drift.Rules
	notes          notes
	wanted, stored map[string]any
}

// changes returns the differences that need a new template.
func (t *templateComparison) changes(ctx context.Context) ([]drift.Change, error) {
	added, err := t.rules.Diff(ctx, t.wanted, t.stored)
	if err != nil {
		return nil, err
	}
	if !steadytf.Known(t.wanted) {
		return added.Changes, nil // Each unknown value is one of them.
	}
	changed, err := t.unconfirmed(ctx, inputOnly(added))
	if err != nil {
		return nil, err
	}

	before := withoutServerChoices(t.stored)
	if t.notes.Asked != nil {
		before = t.notes.Asked
	}
	deleted, err := t.rules.Diff(ctx, before, t.completed(t.wanted))
	if err != nil {
		return nil, err
	}
	changed = slices.Concat(changed, additions(deleted), inputOnly(deleted))
	if len(changed) > 0 || len(added.Changes) == 0 || t.notes.Asked != nil {
		return append(changed, added.Changes...), nil
	}

	if err := t.readHeld(ctx); err != nil || t.notes.Held == nil {
		return added.Changes, err
	}
	missing, err := t.rules.Diff(ctx, t.wanted, t.notes.Held)
	return additions(missing), err
}

// unconfirmed returns the input-only fields that the state lacks, unless the mark of an imported template vouches for them.
func (t *templateComparison) unconfirmed(ctx context.Context, added []drift.Change) ([]drift.Change, error) {
	if len(added) == 0 || t.notes.Asked != nil {
		return added, nil
	}
	if err := t.readHeld(ctx); err != nil || t.notes.InputOnly == nil {
		return added, err
	}
	var want gce.InstanceTemplate
	have := gce.InstanceTemplate{InputOnly: t.notes.InputOnly}
	if err := errors.Join(lifecycle.Decode(t.wanted, &want), json.Unmarshal(t.notes.Held, &have)); err != nil {
		return nil, err
	}
	plan, err := t.call.Client.gce.Templates.Diff(ctx, t.call.Prior.Text("project"), want, have)
	return additions(plan), err
}

// completed returns a document with what the configuration may leave out without deleting it: the name, and the server's defaults.
func (t *templateComparison) completed(doc map[string]any) map[string]any {
	properties := map[string]any{}
	maps.Copy(properties, asObject(doc["properties"]))
	properties["disks"] = eachObject(func(_ int, disk map[string]any) any {
		defaults := map[string]any{"diskType": "pd-standard"}
		if disk["type"] == "SCRATCH" {
			defaults = map[string]any{"diskType": "local-ssd"}
		}
		return merge(disk, map[string]any{"initializeParams": defaults})
	})(properties["disks"])
	properties["networkInterfaces"] = eachObject(func(_ int, nic map[string]any) any {
		if nic["subnetwork"] != nil {
			return nic
		}
		return merge(nic, map[string]any{"network": "default"})
	})(properties["networkInterfaces"])
	doc = maps.Clone(doc)
	doc["properties"] = properties
	return asObject(merge(doc, map[string]any{"name": t.stored["name"]}))
}

var generatedDeviceName = regexp.MustCompile(`^(persistent-disk|local-ssd)-\d+$`)

// withoutServerChoices returns a template's document without the values that the server makes up or derives.
func withoutServerChoices(doc any) any {
	drop := func(any) any { return nil }
	doc = replaceAt(doc, []string{"properties", "labels", gce.AttributionLabel}, drop)
	doc = replaceAt(doc, []string{"properties", "disks"}, eachObject(func(_ int, disk map[string]any) any {
		if generatedDeviceName.MatchString(steadytf.Attributes(disk).Text("deviceName")) {
			return replaceAt(disk, []string{"deviceName"}, drop)
		}
		return disk
	}))
	unnamed := eachObject(func(_ int, config map[string]any) any {
		return merge(replaceAt(config, []string{"name"}, drop), map[string]any{})
	})
	return replaceAt(doc, []string{"properties", "networkInterfaces"}, eachObject(func(_ int, nic map[string]any) any {
		nic = maps.Clone(nic)
		delete(nic, "ipv6AccessType")
		if nic["subnetwork"] != nil {
			delete(nic, "network")
		}
		for _, name := range []string{"accessConfigs", "ipv6AccessConfigs"} {
			nic[name] = unnamed(nic[name])
		}
		return nic
	}))
}

// readHeld reads the template if no refresh has yet. It leaves Held nil if the template is gone.
func (t *templateComparison) readHeld(ctx context.Context) error {
	if t.notes.Held != nil {
		return nil
	}
	c := t.call
	held, err := c.Client.gce.Templates.Get(ctx, c.Prior.Text("project"), c.Prior.Text("name"))
	if lifecycle.IsGone(err) {
		return nil
	}
	if err != nil {
		return err
	}
	t.notes.InputOnly = held.InputOnly
	t.notes.Held, err = json.Marshal(held)
	return err
}

// lost names the fields that the template holds, and that are in neither the state nor the configuration.
func (t *templateComparison) lost(ctx context.Context) ([]string, error) {
	if t.notes.Asked != nil {
		return nil, nil
	}
	if len(t.call.RequiresReplace) > 0 {
		if err := t.readHeld(ctx); err != nil {
			return nil, err
		}
	}
	if t.notes.Held == nil {
		return nil, nil
	}
	held := withoutServerChoices(parseJSON(string(t.notes.Held)))
	unlisted, err := t.rules.Diff(ctx, held, t.completed(t.stored))
	if err != nil {
		return nil, err
	}
	unlisted.Changes = additions(unlisted)
	if len(unlisted.Changes) == 0 {
		return nil, nil
	}
	unwanted, err := t.rules.Diff(ctx, held, t.completed(steadytf.Attributes(t.wanted).Settle(nil)))
	var lost []string
	for _, change := range additions(unwanted) {
		if change.Reason == drift.ReasonAdded && unlisted.Changed(change.Path...) {
			lost = append(lost, change.Path.String())
		}
	}
	return lost, err
}

// lostInputOnly names the fields that only the template's mark tells of.
func (t *templateComparison) lostInputOnly() []string {
	missingIn := func(a steadytf.Attributes) []string {
		template, _ := wantedTemplate(a) // Validation has reported one that does not decode.
		template.InputOnly = t.notes.InputOnly
		return template.MissingInputOnly()
	}
	unwanted := missingIn(t.call.Config)
	return slices.DeleteFunc(missingIn(t.call.Prior), func(path string) bool { return !slices.Contains(unwanted, path) })
}

// additions returns the changes in which the desired document has something that the observed one lacks.
func additions(plan drift.Plan) []drift.Change {
	return slices.DeleteFunc(slices.Clone(plan.Changes), func(c drift.Change) bool {
		isLabel := len(c.Path) > 1 && c.Path[1] == "labels"
		return isLabel && c.Reason == drift.ReasonRemoved
	})
}

// inputOnly returns the input-only fields that only the desired document has.
func inputOnly(plan drift.Plan) []drift.Change {
	return slices.DeleteFunc(slices.Clone(plan.Suppressed), func(c drift.Change) bool { return c.Reason != drift.ReasonWriteOnly })
}

func planNewTemplate(ctx context.Context, c *steadytf.Call[*clients]) error {
	if err := refuseLoss(c, templateLossAdvice); err != nil {
		return err
	}
	want, err := wantedTemplate(withStandIns(c))
	if err != nil {
		return err
	}
	isKnown := steadytf.Known(c.Config)
	if !isKnown || !storedNotes(c).Exists || c.Client.unusable[gceAPI] != nil {
		return want.Validate()
	}
	// It is a replacement, so a name that does not resolve must fail before the old template is deleted.
	_, err = c.Client.gce.Templates.Canonical(ctx, c.Text("project"), want)
	return err
}

// withStandIns returns the configuration with a harmless stand-in for each unknown value that a check depends on.
func withStandIns(c *steadytf.Call[*clients]) steadytf.Attributes {
	known := maps.Clone(c.Config)
	known["region"] = c.Attributes["region"]
	if known.Text("name") == "" {
		known["name"] = uniqueName(known.Text("name_prefix"), uuid.Nil.String())
	}
	tags, _ := known["tags"].([]any)
	known["tags"] = slices.DeleteFunc(slices.Clone(tags), func(tag any) bool { return tag == drift.Unknown })
	known["disk"] = withKnownDisks(known["disk"])
	return known
}

// withKnownDisks returns the disks, each at its own index, with a plain disk in place of any whose kind is unknown.
func withKnownDisks(v any) []any {
	list, _ := v.([]any)
	disks := slices.Clone(list)
	hasBootDisk := slices.ContainsFunc(objects(v), func(disk steadytf.Attributes) bool { return disk["boot"] == true })
	for i, item := range list {
		disk := asObject(item)
		deciding := []any{disk["boot"], disk["type"], disk["source"], disk["source_image"], disk["source_snapshot"], disk["extra_json"]}
		if disk != nil && steadytf.Known(deciding) {
			continue
		}
		boot := disk["boot"]
		if disk == nil || boot == drift.Unknown {
			boot = !hasBootDisk
			hasBootDisk = true
		}
		disks[i] = map[string]any{"boot": boot, "source_image": "image", "device_name": disk["device_name"]}
	}
	return disks
}
