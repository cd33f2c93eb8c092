package provider

import (
	"encoding/json"
	"errors"
	"maps"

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
	state["id"] = peerID(a)
	dropDefaultBFD(state)
	for _, priority := range []string{"advertised_route_priority", "custom_learned_route_priority"} {
		if state["zero_"+priority] == true {
			state[priority] = json.Number("0")
		} else {
			state["zero_"+priority] = nil
		}
	}
	return nil
}

// dropDefaultBFD removes a bfd block that only repeats the server's defaults.
func dropDefaultBFD(state map[string]any) {
	if isDefaultBFD(asObject(onlyObject(state["bfd"]))) {
		state["bfd"] = nil
	}
}

func fromGoogleTemplate(state map[string]any) error {
	clearZeros(state)
	clearEmptyMaps(state)
	delete(state, "template_id") // The next refresh reads it.
	state["id"] = templateID(state)
	for _, disk := range objects(state["disk"]) {
		disk["resolved_image"] = disk["source_image"]
	}
	// Google's provider stores a scheduling block even if the configuration has none, with false
	// for what the API left out. Whatever the template really has is safe without it: see planTemplate.
	scheduling := asObject(onlyObject(state["scheduling"]))
	if scheduling["automatic_restart"] == false && scheduling["preemptible"] == false {
		scheduling = maps.Clone(scheduling)
		delete(scheduling, "automatic_restart")
	}
	if isDefaultScheduling(scheduling) {
		state["scheduling"] = nil
	}
	return nil
}

// clearEmptyMaps turns each empty map into null, at any depth.
func clearEmptyMaps(object map[string]any) {
	for name, v := range object {
		if entries := asObject(v); entries != nil && len(entries) == 0 {
			object[name] = nil
		}
		for _, item := range objects(v) {
			clearEmptyMaps(item)
		}
	}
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
