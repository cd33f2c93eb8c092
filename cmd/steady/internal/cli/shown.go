package cli

import (
	"errors"
	"fmt"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/ironic"
)

// The SDK plans afresh when it applies. This file holds that plan to the one that was shown.

// unshownError is an effect that nobody confirmed.
type unshownError struct{ effect string }

func (e unshownError) Error() string {
	return fmt.Sprintf("it has changed since the plan was shown, and would now also need this: %s", e.effect)
}

func (unshownError) Is(target error) bool { return target == steady.ErrConflict }

func isUnshown(err error) bool {
	_, ok := errors.AsType[unshownError](err)
	return ok
}

// checkShown allows fewer effects than were shown, and no others.
func checkShown(shown, now []string) error {
	allowed := map[string]bool{}
	for _, effect := range shown {
		allowed[effect] = true
	}
	for _, effect := range now {
		if !allowed[effect] {
			return unshownError{effect}
		}
	}
	return nil
}

// stepEffects breaks steps into single effects, because a plan made after a
// half-done step reaches the same end by other calls.
func stepEffects(steps []steady.Step) (effects []string) {
	add := func(format string, each ...string) {
		for _, item := range each {
			if item != "" {
				effects = append(effects, fmt.Sprintf(format, item))
			}
		}
	}
	for _, s := range steps {
		add(string(s.Kind)+" %s", s.Members...)
		add("convert %s to layer 2", when(s.Kind == steady.StepToLayer2, s.Port))
		add("convert %s to layer 3", when(s.Kind == steady.StepToLayer3, s.Port))
		add("release %s", s.Addresses...)
		on := func(vlans ...string) []string {
			return mapped(vlans, func(vlan string) string { return when(vlan != "", vlan+" on "+s.Port) })
		}
		add("assign VLAN %s", on(s.Assign...)...)
		add("unassign VLAN %s", on(s.Unassign...)...)
		add("set native VLAN %s", on(s.SetNative)...)
		add("clear native VLAN %s", on(s.ClearNative)...)
	}
	return effects
}

// impliedEffects are stepEffects, and the clearing of each VLAN that the steps
// assign: some switches make a port's first VLAN native unasked.
func impliedEffects(steps []steady.Step) []string {
	effects := stepEffects(steps)
	for _, s := range steps {
		for _, vlan := range s.Assign {
			effects = append(effects, stepEffects([]steady.Step{{Port: s.Port, ClearNative: vlan}})...)
		}
	}
	return effects
}

// nodeEffects is stepEffects for a node. A step for several tagged VLANs has an effect for each.
func nodeEffects(steps []ironic.Step) []string {
	var effects []string
	for _, s := range steps {
		if len(s.Tags) == 0 {
			effects = append(effects, s.Description)
		}
		verb := "add"
		if s.Kind == ironic.StepRemoveSubports {
			verb = "remove"
		}
		for _, tag := range s.Tags {
			effects = append(effects, fmt.Sprintf("%s tagged VLAN %d%s", verb, tag, when(s.Port != "", " on "+s.Port)))
		}
	}
	return effects
}
