package provider

import (
	"fmt"
	"maps"

	"github.com/steady-sdk/steady/provider/steadytf"
)

// These steps upgrade schema version 0, in which nested settings were attributes.

func peerAttributesToBlocks(state map[string]any) error {
	if state["bfd"] != nil {
		state["bfd"] = []any{state["bfd"]}
	}
	dropDefaultBFD(state)
	key := asObject(state["md5_authentication_key"])["value"]
	state["md5_authentication_key"] = nil
	if name := steadytf.Attributes(state).Text("md5_authentication_key_name"); name != "" {
		state["md5_authentication_key"] = []any{map[string]any{"name": name, "key": key}}
	}
	return nil
}

// templateAttributesToBlocks goes by way of the API's document, since much of what extra_json held has an argument now.
func templateAttributesToBlocks(state map[string]any) error {
	old := steadytf.Attributes(maps.Clone(state))
	doc := version0Template.ToAPI(old)
	doc["properties"] = merge(doc["properties"], parseJSON(old["extra_json"]))
	maps.Copy(state, templateAttributes(doc, old.Text("project")))
	state["labels"] = old["labels"]
	state["description"] = old["description"]
	for _, disk := range objects(state["disk"]) {
		for _, oldDisk := range objects(old["disks"]) {
			if oldDisk["source_image"] == disk["source_image"] {
				disk["resolved_image"] = oldDisk["resolved_image"]
			}
		}
	}
	return nil
}

var version0Template = steadytf.Fields{
	"name": {}, "machine_type": {API: "properties.machineType"},
	"metadata": {API: "properties.metadata.items", ToAPI: toMetadataItems},
	"tags": {API: "properties.tags.items", ToAPI: func(tags any) any {
		if list, _ := tags.([]any); len(list) == 0 {
			return nil
		}
		return tags
	}},
	"service_account": {API: "properties.serviceAccounts", ToAPI: func(account any) any {
		if asObject(account).Text("email") == "" {
			return nil
		}
		return []any{account}
	}},

	"preemptible":                 {API: "properties.scheduling.preemptible"},
	"automatic_restart":           {API: "properties.scheduling.automaticRestart"},
	"on_host_maintenance":         {API: "properties.scheduling.onHostMaintenance"},
	"provisioning_model":          {API: "properties.scheduling.provisioningModel"},
	"instance_termination_action": {API: "properties.scheduling.instanceTerminationAction"},

	"disks": version0List("properties.disks", steadytf.Fields{
		"source_image": {API: "initializeParams.sourceImage"}, "disk_type": {API: "initializeParams.diskType"},
		"size_gb": {API: "initializeParams.diskSizeGb", ToAPI: func(v any) any { return fmt.Sprint(v) }},
		"source":  {}, "device_name": {API: "deviceName"}, "boot": {}, "auto_delete": {API: "autoDelete"}, "mode": {}, "type": {}, "interface": {},
	}),
	"network_interfaces": version0List("properties.networkInterfaces", steadytf.Fields{
		"network": {}, "subnetwork": {},
		"external_address": {API: "accessConfigs", ToAPI: func(v any) any {
			if asObject(v)["enabled"] != true {
				return nil
			}
			return []any{steadytf.Fields{"ip": {API: "natIP"}, "network_tier": {API: "networkTier"}, "name": {}}.ToAPI(asObject(v))}
		}},
	}),
}

// version0List places a list whose elements have these fields, and an extra_json for all others.
func version0List(api string, fields steadytf.Fields) steadytf.Field {
	return steadytf.Field{API: api, ToAPI: eachObject(func(_ int, item map[string]any) any {
		return merge(fields.ToAPI(item), parseJSON(item["extra_json"]))
	})}
}
