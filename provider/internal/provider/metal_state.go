package provider

import (
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/provider/steadytf"
)

// fromMetalProviders takes over a resource of the vendor's three providers, which differ in their prefix. Most of its attributes have our names.
func fromMetalProviders(name string, steps ...drift.Step) []resource.StateMover {
	common := func(state map[string]any) error {
		clearZeros(state)
		return nil
	}
	var movers []resource.StateMover
	for _, prefix := range []string{"packet_", "metal_", "equinix_metal_"} {
		movers = append(movers, steadytf.StateMover(prefix+name, append([]drift.Step{common}, steps...)...))
	}
	return movers
}

func fromMetalDevice(state map[string]any) error {
	for name := range managementAddresses {
		state[name] = state["access_"+name]
	}
	delete(state, "network_type") // It is a resource of its own here.
	return nil
}

func fromMetalAttachment(state map[string]any) error {
	a := steadytf.Attributes(state)
	state["vlan_number"] = state["vlan_vnid"]
	state["id"] = a.Text("device_id") + "/" + a.Text("port_name") + "/" + a.Text("vlan_id")
	return nil
}
