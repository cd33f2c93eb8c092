package provider

import (
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/provider/steadytf"
)

// fromEquinix takes over one of the Equinix provider's resources. Most of its attributes have our names.
func fromEquinix(name string, steps ...drift.Step) []resource.StateMover {
	common := func(state map[string]any) error {
		clearZeros(state)
		return nil
	}
	return []resource.StateMover{steadytf.StateMover("equinix_metal_"+name, append([]drift.Step{common}, steps...)...)}
}

func fromEquinixDevice(state map[string]any) error {
	for name := range managementAddresses {
		state[name] = state["access_"+name]
	}
	delete(state, "network_type") // It is a resource of its own here.
	return nil
}

func fromEquinixAttachment(state map[string]any) error {
	a := steadytf.Attributes(state)
	state["vlan_number"] = state["vlan_vnid"]
	state["id"] = a.Text("device_id") + "/" + a.Text("port_name") + "/" + a.Text("vlan_id")
	return nil
}
