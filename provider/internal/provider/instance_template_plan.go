package provider

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/gce"
	"github.com/steady-sdk/steady/provider/internal/lifecycle"
	"github.com/steady-sdk/steady/provider/steadytf"
)

// An imported template may have settings that its configuration leaves out, so
// the rules take an unset one for "whatever the server has". This file closes
// the two gaps which that leaves: a setting that is deleted from the
// configuration must go, and one that was never in it must not be lost.

// templateSettings are those attributes, by the list that they lie in.
var templateSettings = map[string][]string{
	"": {
		"metadata", "tags", "service_account", "extra_json",
		"preemptible", "automatic_restart", "on_host_maintenance", "provisioning_model", "instance_termination_action",
	},
	"disks":              {"size_gb", "disk_type", "interface", "extra_json"},
	"network_interfaces": {"network", "subnetwork", "external_address", "extra_json"},
}

// serverDefaults are what a new template gets anyway.
var serverDefaults = map[string]any{
	"preemptible": false, "automatic_restart": true, "on_host_maintenance": "MIGRATE", "provisioning_model": "STANDARD",
	"extra_json.canIpForward": false, "disks[*].interface": "SCSI",
	"network_interfaces[*].external_address.network_tier": "PREMIUM",
	"network_interfaces[*].extra_json.stackType":          "IPV4_ONLY",
}

const templateLossAdvice = "Add each to the configuration: `terraform state show` has their values. " +
	"To drop one, give it an empty value or its default, or null inside extra_json."

func planTemplate(ctx context.Context, c *steadytf.Call[*clients]) error {
	if c.Prior == nil {
		return planNewTemplate(ctx, c)
	}
	if c.Config["extra_json"] == nil { // It stands for the whole of the properties, so any change would seem to be its.
		c.Attributes["extra_json"] = c.Prior["extra_json"]
	}
	if c.Action == drift.None { // A new spelling that is stored must still resolve as the old one did.
		if err := resolveImages(ctx, c, "resolved_image"); err != nil {
			return err
		}
	}
	n := storedNotes(c)
	n.Exists = true
	storeNotes(c, n)
	if n.Configured != nil {
		replaceForRemovals(c, n.Configured)
		return nil
	}
	held := c.Prior
	if !c.Refreshed && c.Action != drift.None { // The state may be from a release that stored fewer settings.
		t, err := c.Client.gce.Templates.Get(ctx, c.Prior.Text("project"), c.Prior.Text("name"))
		if lifecycle.IsGone(err) {
			return nil
		}
		if err != nil {
			return err
		}
		doc, err := drift.Document(t)
		if err != nil {
			return err
		}
		held = c.Fields.FromAPI(doc)
	}
	n.Lost = missingSettings(countSettings(held, isSet), c.Config)
	storeNotes(c, n)
	return nil
}

func planNewTemplate(ctx context.Context, c *steadytf.Call[*clients]) error {
	if err := refuseLoss(c, templateLossAdvice); err != nil {
		return err
	}
	for _, name := range []string{"metadata", "tags", "service_account"} {
		c.Attributes[name] = c.Config[name] // The server adds none of these.
	}
	if !steadytf.Known(c.Config) {
		return validateKnownParts(c)
	}
	var want gce.InstanceTemplate
	if err := c.Decode(&want); err != nil {
		return err
	}
	if !storedNotes(c).Exists || c.Client.unusable[gceAPI] != nil {
		return want.Validate()
	}
	// It is a replacement, so a name that does not resolve must fail before the old template is deleted.
	_, err := c.Client.gce.Templates.Canonical(ctx, c.Text("project"), want)
	return err
}

// validateKnownParts checks a template that has unknown values, with a harmless stand-in for each.
func validateKnownParts(c *steadytf.Call[*clients]) error {
	known := maps.Clone(c.Config)
	if known["name"] == drift.Unknown {
		known["name"] = "template"
	}
	tags, _ := known["tags"].([]any)
	known["tags"] = slices.DeleteFunc(slices.Clone(tags), func(tag any) bool { return tag == drift.Unknown })
	known["disks"] = withKnownDisks(known["disks"])
	var want gce.InstanceTemplate
	partial := steadytf.Call[*clients]{Attributes: known, Fields: c.Fields}
	if err := partial.Decode(&want); err != nil {
		return err
	}
	return want.Validate()
}

// withKnownDisks returns the disks, each at its own index, with a plain disk in place of any whose kind is unknown.
func withKnownDisks(v any) []any {
	list, _ := v.([]any)
	disks := slices.Clone(list)
	hasBootDisk := slices.ContainsFunc(objects(v), func(disk steadytf.Attributes) bool { return disk["boot"] == true })
	for i, item := range list {
		disk := asObject(item)
		deciding := []any{disk["boot"], disk["type"], disk["source"], disk["source_image"], disk["extra_json"]}
		if disk != nil && steadytf.Known(deciding) {
			continue
		}
		mayBoot := disk == nil || disk["boot"] == drift.Unknown
		boots := disk["boot"] == true || (mayBoot && !hasBootDisk)
		hasBootDisk = hasBootDisk || boots
		disks[i] = map[string]any{"boot": boots, "source_image": "image", "device_name": disk["device_name"]}
	}
	return disks
}

// replaceForRemovals forces a replacement if the template was created with a setting that is now deleted.
func replaceForRemovals(c *steadytf.Call[*clients], configured map[string]int) {
	removed := missingSettings(configured, c.Config)
	if len(removed) == 0 || c.Action == drift.Replace {
		return
	}
	c.Attributes["template_id"] = drift.Unknown
	c.RequiresReplace = append(c.RequiresReplace, "template_id")
	c.Diagnostics.AddWarning("The template must be replaced", "The configuration no longer has "+strings.Join(removed, ", ")+".")
}

// missingSettings returns those in held that the configuration does not mention as often.
func missingSettings(held map[string]int, config steadytf.Attributes) []string {
	mentioned := countSettings(config, func(string, any) bool { return true })
	var missing []string
	for _, name := range slices.Sorted(maps.Keys(held)) {
		wanted := held[name]
		if list, _, nested := strings.Cut(name, "[*]"); nested {
			wanted = min(wanted, len(objects(config[list])))
		}
		// Mentioning an object as a whole, as null or as unknown, covers all that is in it.
		count := mentioned[name]
		for i := range name {
			if name[i] == '.' {
				count += mentioned[name[:i]]
			}
		}
		if count < wanted {
			missing = append(missing, name)
		}
	}
	return missing
}

// isSet reports whether a template with this value differs from one without it.
func isSet(name string, v any) bool {
	if list, ok := v.([]any); ok {
		return len(list) > 0
	}
	if object := asObject(v); object != nil {
		return len(object) > 0 && (name != "service_account" || object["email"] != "")
	}
	text, _ := v.(string)
	switch name {
	case "network_interfaces[*].external_address.name":
		return false // The server makes one up, and nothing depends on it.
	case "network_interfaces[*].network":
		return lastSegment(text) != "default"
	case "disks[*].disk_type":
		return text != "pd-standard" && text != "local-ssd"
	}
	return v != nil && v != serverDefaults[name]
}

// countSettings counts the settings that pass a test, by name. Each field of an
// extra_json or an external address is a setting of its own.
func countSettings(a steadytf.Attributes, counts func(name string, v any) bool) map[string]int {
	total := map[string]int{}
	var add func(name string, v any, split bool)
	add = func(name string, v any, split bool) {
		if object := asObject(v); split && object != nil {
			for key, field := range object {
				add(name+"."+key, field, true)
			}
		} else if counts(name, v) {
			total[name]++
		}
	}
	eachSetting(a, func(name string, holder steadytf.Attributes, key string) {
		v := holder[key]
		switch {
		case v == nil:
		case key == "extra_json":
			add(name, parseJSON(v), true)
		case key == "external_address" && asObject(v)["enabled"] == true:
			set := maps.Clone(asObject(v))
			maps.DeleteFunc(set, func(_ string, field any) bool { return field == nil })
			add(name, map[string]any(set), true)
		case key == "external_address" && asObject(v)["enabled"] == false:
			add(name, nil, false)
		default:
			add(name, v, false)
		}
	})
	return total
}

// eachSetting visits each setting, with the object that holds it and its key there.
func eachSetting(a steadytf.Attributes, visit func(name string, holder steadytf.Attributes, key string)) {
	for _, key := range templateSettings[""] {
		visit(key, a, key)
	}
	for _, list := range templateLists {
		for _, item := range objects(a[list]) {
			for _, key := range templateSettings[list] {
				visit(list+"[*]."+key, item, key)
			}
		}
	}
}

// fillSettings gives each null setting of state its observed value. The lists of the two are in the same order.
func fillSettings(state, observed steadytf.Attributes) {
	fill := func(dst, src steadytf.Attributes, keys []string) {
		for _, key := range keys {
			if dst[key] == nil {
				dst[key] = src[key]
			}
		}
	}
	fill(state, observed, templateSettings[""])
	for _, list := range templateLists {
		stored, read := objects(state[list]), objects(observed[list])
		for i := range min(len(stored), len(read)) {
			fill(stored[i], read[i], templateSettings[list])
		}
	}
}
