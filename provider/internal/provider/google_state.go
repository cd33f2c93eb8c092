package provider

import (
	"encoding/json"
	"errors"
	"maps"
	"strings"

	"github.com/steady-sdk/steady/gce"
	"github.com/steady-sdk/steady/provider/steadytf"
)

// These steps convert the state of Google's provider. Its plugin SDK stores a
// nested object as a list of one, and an unset value as "", 0 or an empty list.

func fromGooglePeer(state map[string]any) error {
	clearZeros(state)
	// Only the id is sure to hold the region, which the provider block may have supplied.
	if r, name, err := gce.ParsePeerID(steadytf.Attributes(state).Text("id")); err == nil {
		state["project"], state["region"], state["router"], state["name"] = r.Project, r.Region, r.Name, name
	}
	a := steadytf.Attributes(state)
	if a.Text("project") == "" || a.Text("region") == "" {
		return errors.New("the state does not say where the peer is: import it instead")
	}
	state["router"] = lastSegment(a.Text("router"))
	state["id"] = gce.RouterRef{Project: a.Text("project"), Region: a.Text("region"), Name: a.Text("router")}.PeerID(a.Text("name"))
	state["bfd"] = onlyObject(state["bfd"])
	key := asObject(onlyObject(state["md5_authentication_key"]))
	state["md5_authentication_key_name"], state["md5_authentication_key"] = key["name"], nil
	if key["key"] != nil {
		state["md5_authentication_key"] = map[string]any{"value": key["key"]}
	}
	return nil
}

func fromGoogleTemplate(state map[string]any) error {
	// An empty value in these maps is a value.
	labels, metadata := state["labels"], maps.Clone(asObject(state["metadata"]))
	state["labels"], state["metadata"] = nil, nil
	clearZeros(state)
	if len(asObject(labels)) > 0 {
		state["labels"] = labels
	}
	if script := state["metadata_startup_script"]; script != nil {
		metadata = asObject(merge(map[string]any{"startup-script": script}, map[string]any(metadata)))
	}
	if len(metadata) > 0 {
		state["metadata"] = map[string]any(metadata)
	}
	state["service_account"] = onlyObject(state["service_account"])
	for name, v := range asObject(onlyObject(state["scheduling"])) {
		state[name] = v
	}
	for _, disk := range objects(state["disk"]) {
		disk["size_gb"], disk["resolved_image"] = disk["disk_size_gb"], disk["source_image"]
	}
	for _, nic := range objects(state["network_interface"]) {
		for _, config := range objects(nic["access_config"]) {
			nic["external_address"] = map[string]any{"enabled": true, "ip": config["nat_ip"], "network_tier": config["network_tier"]}
		}
	}
	state["disks"], state["network_interfaces"] = state["disk"], state["network_interface"]
	state["id"] = templateID(state)
	// With no template_id, the next refresh reads all that this step left out.
	delete(state, "template_id")
	return nil
}

// clearZeros turns "", 0 and empty lists into null, at any depth. If a 0 was a value, the next refresh restores it.
func clearZeros(object map[string]any) {
	for name, v := range object {
		list, isList := v.([]any)
		if v == "" || v == json.Number("0") || (isList && len(list) == 0) {
			object[name] = nil
		}
		for _, item := range objects(v) {
			clearZeros(item)
		}
	}
}

// onlyObject returns the object in a list of one, or nil.
func onlyObject(v any) any {
	if list := objects(v); len(list) > 0 {
		return map[string]any(list[0])
	}
	return nil
}

// lastSegment returns the name at the end of a link.
func lastSegment(link string) string { return link[strings.LastIndex(link, "/")+1:] }
