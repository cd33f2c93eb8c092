package provider

import (
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/gce"
	"github.com/steady-sdk/steady/provider/steadytf"
)

// This file converts between a template's arguments and the API's document.

const startupScriptKey = "startup-script"

// templateFields places the arguments. The basis supplies the project, the region and the images that were resolved.
func templateFields(basis steadytf.Attributes) steadytf.Fields {
	fields := templateArguments.fields()
	fields["metadata"] = steadytf.Field{API: fields["metadata"].API, ToAPI: toMetadataItems, FromAPI: fromMetadataItems}
	fields["disk"] = diskField(fields["disk"], basis)
	fields["network_interface"] = interfaceField(fields["network_interface"], basis)
	fields["guest_accelerator"] = acceleratorField(fields["guest_accelerator"])
	fields["reservation_affinity"] = reservationField(fields["reservation_affinity"])
	return fields
}

// templateDocument returns the API's document for the arguments. It may hold unknown values.
func templateDocument(a, basis steadytf.Attributes) map[string]any {
	a = maps.Clone(a)
	if script := a["metadata_startup_script"]; script != nil && script != "" {
		a["metadata"] = merge(map[string]any{startupScriptKey: script}, a["metadata"])
	}
	doc := templateFields(basis).ToAPI(a)
	doc["properties"] = merge(doc["properties"], parseJSON(a["extra_json"]))
	return doc
}

// templateAttributes returns the arguments that a person would write for an API document.
func templateAttributes(doc map[string]any, project string) steadytf.Attributes {
	fields := templateFields(steadytf.Attributes{"project": project})
	a := fields.FromAPI(doc)
	a["extra_json"] = extraJSON(asObject(unclaimed(doc, fields))["properties"])
	if isDefaultScheduling(asObject(onlyObject(a["scheduling"]))) {
		a["scheduling"] = nil
	}
	if len(asObject(a["metadata"])) == 0 {
		a["metadata"] = nil
	}
	labels := maps.Clone(asObject(a["labels"]))
	delete(labels, gce.AttributionLabel)
	a["labels"] = nil
	if len(labels) > 0 {
		a["labels"] = map[string]any(labels)
	}
	for _, account := range objects(a["service_account"]) {
		account["scopes"] = merge(account["scopes"], []any{}) // It is required, and the API leaves an empty list out.
	}
	// A generated configuration must boot from the right disk, whichever the server lists first.
	disks, _ := a["disk"].([]any)
	if boot := slices.IndexFunc(disks, func(disk any) bool { return asObject(disk)["boot"] == true }); boot > 0 {
		a["disk"] = slices.Concat(disks[boot:boot+1], disks[:boot], disks[boot+1:])
	}
	return a
}

// isDefaultScheduling reports whether a block says no more than the server fills in without one.
func isDefaultScheduling(block steadytf.Attributes) bool {
	defaults := map[string]any{"preemptible": false, "automaticRestart": true, "onHostMaintenance": "MIGRATE", "provisioningModel": "STANDARD"}
	for name, v := range schedulingArguments.fields().ToAPI(block) {
		if v != defaults[name] && !reflect.DeepEqual(v, []any{}) {
			return false
		}
	}
	return true
}

func diskField(field steadytf.Field, basis steadytf.Attributes) steadytf.Field {
	fields := maps.Clone(field.Fields)
	image := fields["source_image"]
	// A spelling that is in the state keeps the meaning it had, with no look-up.
	// So a plan still works after its image was deleted.
	image.ToAPI = func(spelling any) any {
		for _, disk := range objects(basis["disk"]) {
			if disk["source_image"] == spelling && disk.Text("resolved_image") != "" {
				return disk["resolved_image"]
			}
		}
		text, _ := spelling.(string)
		return orNull(text)
	}
	fields["source_image"] = image

	field.Fields = fields
	field.ToAPI = func(disks any) any {
		hasBootDisk := slices.ContainsFunc(objects(disks), func(disk steadytf.Attributes) bool { return disk["boot"] == true })
		return eachObject(func(i int, disk map[string]any) any {
			doc := fields.ToAPI(disk)
			if disk["boot"] == nil {
				doc["boot"] = i == 0 && !hasBootDisk
			}
			return merge(doc, parseJSON(disk["extra_json"]))
		})(disks)
	}
	field.FromAPI = eachObject(func(_ int, doc map[string]any) any {
		disk := fields.FromAPI(doc)
		// The API leaves out a false, so its default for these is not the argument's.
		disk["boot"] = doc["boot"] == true
		disk["auto_delete"] = doc["autoDelete"] == true
		disk["extra_json"] = extraJSON(unclaimed(doc, fields))
		return map[string]any(disk)
	})
	return field
}

func interfaceField(field steadytf.Field, basis steadytf.Attributes) steadytf.Field {
	fields := maps.Clone(field.Fields)
	field.Fields = maps.Clone(fields)
	field.Fields["subnetwork_project"] = steadytf.Field{API: "subnetwork", ReadOnly: true} // The functions below convert it.
	field.ToAPI = eachObject(func(_ int, nic map[string]any) any {
		doc := fields.ToAPI(nic)
		if doc["subnetwork"] != nil {
			doc["subnetwork"] = qualifiedSubnetwork(nic, basis)
		}
		return merge(doc, parseJSON(nic["extra_json"]))
	})
	field.FromAPI = eachObject(func(i int, doc map[string]any) any {
		nic := fields.FromAPI(doc)
		nic["name"] = "nic" + strconv.Itoa(i)
		if subnetwork := nic.Text("subnetwork"); subnetwork != "" {
			nic["subnetwork_project"] = orNull(cmp.Or(projectOfSubnetwork(subnetwork), basis.Text("project")))
		}
		nic["extra_json"] = extraJSON(unclaimed(doc, fields))
		return map[string]any(nic)
	})
	return field
}

// qualifiedSubnetwork adds to a subnetwork's name the region and the project that other arguments give it.
func qualifiedSubnetwork(nic, template steadytf.Attributes) any {
	name := nic.Text("subnetwork")
	isBare := !strings.Contains(name, "/")
	switch {
	case projectOfSubnetwork(name) != "":
		return name
	case name == "" || nic["subnetwork_project"] == drift.Unknown || (isBare && template["region"] == drift.Unknown):
		return drift.Unknown
	case isBare && template.Text("region") == "":
		return name
	case isBare:
		name = lastSegment(template.Text("region")) + "/" + name
	}
	project := nic.Text("subnetwork_project")
	if project == "" {
		return name
	}
	if strings.HasPrefix(name, "regions/") {
		return "projects/" + project + "/" + name
	}
	return project + "/" + name
}

// projectOfSubnetwork returns "" for a spelling that names no project.
func projectOfSubnetwork(spelling string) string {
	if segments := strings.Split(spelling, "/"); len(segments) == 3 {
		return segments[0]
	}
	return linkSegment(spelling, "projects")
}

// acceleratorField drops the blocks with a count of 0, by which modules ask for no card.
func acceleratorField(field steadytf.Field) steadytf.Field {
	fields := field.Fields
	field.ToAPI = func(v any) any {
		blocks, _ := v.([]any)
		wanted := slices.DeleteFunc(slices.Clone(blocks), func(block any) bool { return asObject(block)["count"] == json.Number("0") })
		return eachObject(func(_ int, block map[string]any) any { return fields.ToAPI(block) })(wanted)
	}
	return field
}

// reservationField flattens specific_reservation, whose fields the API has beside the type.
func reservationField(field steadytf.Field) steadytf.Field {
	fields := maps.Clone(field.Fields)
	specific := specificReservationArguments.fields()
	field.ToAPI = func(v any) any {
		block := asObject(v)
		if !steadytf.Known(block) {
			return drift.Unknown
		}
		return merge(fields.ToAPI(block), specific.ToAPI(asObject(onlyObject(block["specific_reservation"]))))
	}
	field.FromAPI = func(doc any) any {
		block := fields.FromAPI(doc)
		if asObject(doc)["key"] != nil {
			block["specific_reservation"] = []any{map[string]any(specific.FromAPI(doc))}
		}
		return map[string]any(block)
	}
	field.Fields = nil // The whole object belongs to this block.
	return field
}

// eachObject returns a conversion of a list. It leaves elements that are unknown as they are.
func eachObject(convert func(i int, object map[string]any) any) func(any) any {
	return func(v any) any {
		list, _ := v.([]any)
		converted := append([]any{}, list...)
		for i, item := range list {
			if object := asObject(item); object != nil {
				converted[i] = convert(i, object)
			}
		}
		return converted
	}
}

// eachText is eachObject for a list of strings.
func eachText(convert func(string) any) func(any) any {
	return func(v any) any {
		list, _ := v.([]any)
		converted := append([]any{}, list...)
		for i, item := range list {
			if text, ok := item.(string); ok {
				converted[i] = convert(text)
			}
		}
		return converted
	}
}

func toMetadataItems(v any) any {
	metadata := asObject(v)
	items := []any{}
	for _, key := range slices.Sorted(maps.Keys(metadata)) {
		items = append(items, map[string]any{"key": key, "value": metadata[key]})
	}
	return items
}

func fromMetadataItems(v any) any {
	metadata := map[string]any{}
	for _, item := range objects(v) {
		metadata[item.Text("key")] = item.Text("value")
	}
	return metadata
}
