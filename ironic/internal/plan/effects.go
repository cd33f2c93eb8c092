package plan

import (
	"github.com/steady-sdk/steady/internal/approval"
	"github.com/steady-sdk/steady/internal/rest"
)

// CheckApproved applies [approval.Check] to two plans for one node.
func CheckApproved(approved, current []Step) error {
	return approval.Check(effects(approved), effects(current))
}

// effects breaks steps into single effects. A step for several tagged VLANs has one for each.
func effects(steps []Step) []string {
	var all []string
	for _, s := range steps {
		if s.Kind != AddSubports && s.Kind != RemoveSubports {
			all = append(all, s.effect())
			continue
		}
		single := s
		for _, sub := range s.Subports {
			if sub.Tag != 0 {
				single.Subports = []Subport{sub}
				all = append(all, single.effect())
			}
		}
		for _, network := range s.Unnumbered {
			single.Subports, single.Unnumbered = []Subport{{}}, []Network{network}
			all = append(all, single.effect())
		}
	}
	return all
}

// effect names the Neutron port of a step that takes something from it. Any other step
// may be about a port that the plan creates, which has no id until it exists.
func (s Step) effect() string {
	text := s.String()
	switch s.Kind {
	case DeletePort, SetAddresses, Unbind, Detach, DeleteTrunk, RemoveSubports:
		text += " (Neutron port " + s.Port + ")"
	}
	return rest.Escape(text)
}
