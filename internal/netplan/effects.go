package netplan

import (
	"fmt"

	"github.com/steady-sdk/steady/internal/approval"
	"github.com/steady-sdk/steady/internal/rest"
)

// CheckApproved applies [approval.Check] to two plans for one device. To approve
// of a VLAN is to approve of its being tagged, although some switches make a port's first VLAN native unasked.
func CheckApproved(approved, current []Step) error {
	allowed := effects(approved)
	for _, s := range approved {
		for _, vlan := range s.Assign {
			allowed = append(allowed, effects([]Step{{Port: s.Port, ClearNative: vlan}})...)
		}
	}
	return approval.Check(allowed, effects(current))
}

// effects breaks steps into single effects, because a plan made after a half-done step reaches the same end by other calls.
func effects(plan []Step) []string {
	var all []string
	add := func(format string, args ...any) { all = append(all, rest.Escape(fmt.Sprintf(format, args...))) }
	for _, s := range plan {
		for _, member := range s.Members {
			add("%s %s", s.Kind, member)
		}
		if s.ChangesLayer() {
			add("%s", Step{Kind: s.Kind, Port: s.Port})
		}
		for _, address := range s.Addresses {
			add("release %s", address)
		}
		for _, vlan := range s.Unassign {
			add("unassign VLAN %s from %s", vlan, s.Port)
		}
		for _, vlan := range s.Assign {
			add("assign VLAN %s to %s", vlan, s.Port)
		}
		if s.SetNative != "" {
			add("make VLAN %s native on %s", s.SetNative, s.Port)
		}
		if s.ClearNative != "" {
			add("clear native VLAN %s of %s", s.ClearNative, s.Port)
		}
	}
	return all
}
