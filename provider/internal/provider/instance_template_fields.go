package provider

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/gce"
	"github.com/steady-sdk/steady/provider/steadytf"
)

// templateLists are the attributes whose elements have an extra_json of their own.
var templateLists = []string{"disks", "network_interfaces"}

func templateFields(prior steadytf.Attributes) steadytf.Fields {
	// A spelling that is in the state keeps the meaning it had, with no look-up.
	// So a plan still works after its image was deleted.
	resolved := func(spelling any) any {
		for _, disk := range objects(prior["disks"]) {
			if disk["source_image"] == spelling && disk.Text("resolved_image") != "" {
				return disk["resolved_image"]
			}
		}
		return spelling
	}
	disk := steadytf.Fields{
		"source_image":   {API: "initializeParams.sourceImage", ToAPI: resolved},
		"resolved_image": {API: "initializeParams.sourceImage", ReadOnly: true},
		"disk_type":      {API: "initializeParams.diskType"},
		"size_gb": { // The API spells 64-bit numbers as text.
			API:     "initializeParams.diskSizeGb",
			ToAPI:   func(v any) any { return fmt.Sprint(v) },
			FromAPI: func(v any) any { return json.Number(fmt.Sprint(v)) },
		},
		"source": {}, "device_name": {API: "deviceName"}, "boot": {Default: false}, "auto_delete": {API: "autoDelete", Default: false},
		"mode": {Default: "READ_WRITE"}, "type": {Default: "PERSISTENT"}, "interface": {},
	}
	nic := steadytf.Fields{
		"network": {}, "subnetwork": {},
		"external_address": {API: "accessConfigs", Fields: accessConfigFields, ToAPI: toAccessConfigs, FromAPI: fromAccessConfigs},
	}
	return steadytf.Fields{
		"name": {}, "description": {}, "machine_type": {API: "properties.machineType"}, "labels": {API: "properties.labels"},
		"metadata":        {API: "properties.metadata.items", ToAPI: toMetadataItems, FromAPI: fromMetadataItems},
		"tags":            {API: "properties.tags.items"},
		"service_account": {API: "properties.serviceAccounts", ToAPI: toServiceAccounts, FromAPI: fromServiceAccounts},

		"preemptible":                 {API: "properties.scheduling.preemptible"},
		"automatic_restart":           {API: "properties.scheduling.automaticRestart"},
		"on_host_maintenance":         {API: "properties.scheduling.onHostMaintenance"},
		"provisioning_model":          {API: "properties.scheduling.provisioningModel"},
		"instance_termination_action": {API: "properties.scheduling.instanceTerminationAction"},

		"extra_json": {API: "properties", ToAPI: parseJSON, FromAPI: func(v any) any {
			return extraOf(v, func(p gce.InstanceProperties) string { return p.ExtraJSON })
		}},
		"disks":              listWithExtra("properties.disks", disk, func(d gce.AttachedDisk) string { return d.ExtraJSON }),
		"network_interfaces": listWithExtra("properties.networkInterfaces", nic, func(n gce.NetworkInterface) string { return n.ExtraJSON }),
	}
}

// listWithExtra places a list whose elements have these fields, and an extra_json for all others.
func listWithExtra[T any](api string, fields steadytf.Fields, extra func(T) string) steadytf.Field {
	fields["extra_json"] = steadytf.Field{ReadOnly: true} // The two functions below convert it.
	eachObject := func(convert func(steadytf.Attributes) any) func(any) any {
		return func(v any) any {
			list, _ := v.([]any)
			list = slices.Clone(list)
			for i, item := range list {
				if object := asObject(item); object != nil {
					list[i] = convert(object)
				}
			}
			return list
		}
	}
	return steadytf.Field{
		API: api, Fields: fields,
		ToAPI: eachObject(func(a steadytf.Attributes) any { return merge(fields.ToAPI(a), parseJSON(a["extra_json"])) }),
		FromAPI: eachObject(func(doc steadytf.Attributes) any {
			a := fields.FromAPI(map[string]any(doc))
			a["extra_json"] = extraOf(doc, extra)
			return map[string]any(a)
		}),
	}
}

// extraOf returns the part of an API object that T has no field for, as JSON text, or nil.
func extraOf[T any](doc any, extra func(T) string) any {
	var decoded T
	text, err := json.Marshal(doc)
	if err != nil || json.Unmarshal(text, &decoded) != nil {
		return nil // Only a plan with unknown values gets here.
	}
	return orNull(extra(decoded))
}

// parseJSON decodes a string that jsonObject has passed, and leaves other values as they are.
func parseJSON(v any) any {
	text, ok := v.(string)
	if !ok {
		return v
	}
	doc, _ := drift.Document([]byte(text))
	return doc
}

var jsonObject = stringCheck{"Not a JSON object", func(text string) string {
	doc, err := drift.Document([]byte(text))
	if err != nil {
		return "It cannot be read: " + err.Error()
	}
	if asObject(doc) == nil {
		return "Want an object, such as jsonencode({ ... }) gives."
	}
	return ""
}}

// merge adds extra to doc, at any depth, and changes neither. Where both have a value, doc wins.
func merge(doc, extra any) any {
	if doc == nil || extra == drift.Unknown {
		return extra
	}
	switch doc := doc.(type) {
	case map[string]any:
		merged := maps.Clone(doc)
		for key, v := range asObject(extra) {
			merged[key] = merge(doc[key], v)
		}
		return merged
	case []any:
		merged := slices.Clone(doc)
		extraList, _ := extra.([]any)
		for i := range min(len(doc), len(extraList)) {
			merged[i] = merge(doc[i], extraList[i])
		}
		return merged
	}
	return doc
}

// checkExtraJSON refuses a field in extra_json that has an argument of its own, which would override it.
func checkExtraJSON(a steadytf.Attributes, fields steadytf.Fields, at drift.Path) error {
	extra := parseJSON(a["extra_json"])
	var faults []error
	refuse := func(argument string) {
		faults = append(faults, &drift.PathError{Path: at, Err: fmt.Errorf("extra_json sets what belongs in the argument %s", argument)})
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		field := fields[name]
		api := cmp.Or(field.API, name)
		if len(at) == 1 { // The template's own extra_json starts at its properties.
			api, _ = strings.CutPrefix(field.API, "properties.")
		}
		v := lookUp(extra, api)
		if v == nil || field.ReadOnly || name == "extra_json" {
			continue
		}
		if name != "external_address" {
			refuse(name)
			continue
		}
		// An access configuration may gain fields, once the argument has asked for one.
		configs := objects(v)
		hasAddress := a[name] != nil && asObject(a[name])["enabled"] != false
		if !hasAddress || len(configs) != 1 || setsAddressArgument(configs[0]) {
			refuse(name)
		}
	}
	return errors.Join(faults...)
}

// setsAddressArgument reports whether an access configuration has a field that external_address has an argument for.
func setsAddressArgument(config map[string]any) bool {
	arguments := accessConfigFields.FromAPI(config)
	return len(accessConfigFields.ToAPI(arguments)) > 0
}

// lookUp follows a dotted path through objects.
func lookUp(doc any, path string) any {
	for name := range strings.SplitSeq(path, ".") {
		doc = asObject(doc)[name]
	}
	return doc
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

func toServiceAccounts(v any) any {
	if asObject(v)["email"] == "" {
		return []any{}
	}
	return []any{v}
}

func fromServiceAccounts(v any) any {
	account := map[string]any{"email": "", "scopes": []any{}}
	for _, first := range objects(v) {
		account["email"] = first["email"]
		if first["scopes"] != nil {
			account["scopes"] = first["scopes"]
		}
	}
	return account
}

var accessConfigFields = steadytf.Fields{"ip": {API: "natIP"}, "network_tier": {API: "networkTier"}, "name": {}}

func toAccessConfigs(v any) any {
	switch asObject(v)["enabled"] {
	case true:
		return []any{accessConfigFields.ToAPI(asObject(v))}
	case drift.Unknown:
		return drift.Unknown
	}
	return []any{}
}

func fromAccessConfigs(v any) any {
	configs := objects(v)
	if len(configs) == 0 {
		return map[string]any{"enabled": false}
	}
	external := accessConfigFields.FromAPI(map[string]any(configs[0]))
	external["enabled"] = true
	return map[string]any(external)
}
