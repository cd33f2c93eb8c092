package ironic

import (
	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/ironic/internal/plan"
)

// StepKind is the API call that a [Step] makes.
type StepKind string

// The kinds of step.
const (
	StepCreateBond       = StepKind(plan.CreateBond)       // POST /v1/portgroups
	StepDeleteBond       = StepKind(plan.DeleteBond)       // DELETE /v1/portgroups/{id}
	StepSetBondMode      = StepKind(plan.SetBondMode)      // PATCH /v1/portgroups/{id}
	StepForgetBond       = StepKind(plan.ForgetBond)       // PATCH /v1/ports/{id}, in extra
	StepRememberBond     = StepKind(plan.RememberBond)     // PATCH /v1/ports/{id}, in extra
	StepBond             = StepKind(plan.Join)             // PATCH /v1/ports/{id}
	StepDisbond          = StepKind(plan.Leave)            // PATCH /v1/ports/{id}
	StepStartMaintenance = StepKind(plan.StartMaintenance) // PUT /v1/nodes/{id}/maintenance
	StepEndMaintenance   = StepKind(plan.EndMaintenance)   // DELETE /v1/nodes/{id}/maintenance
	StepAttach           = StepKind(plan.Attach)           // POST /v1/nodes/{id}/vifs
	StepDetach           = StepKind(plan.Detach)           // DELETE /v1/nodes/{id}/vifs/{vif}
	StepCreatePort       = StepKind(plan.CreatePort)       // POST /v2.0/ports
	StepDeletePort       = StepKind(plan.DeletePort)       // DELETE /v2.0/ports/{id}
	StepSetAddresses     = StepKind(plan.SetAddresses)     // PUT /v2.0/ports/{id}
	StepMarkPort         = StepKind(plan.Mark)             // PUT /v2.0/ports/{id}/tags/{tag}
	StepUnmarkPort       = StepKind(plan.Unmark)           // DELETE /v2.0/ports/{id}/tags/{tag}
	StepResetStatus      = StepKind(plan.ResetStatus)      // PUT /v2.0/ports/{id}
	StepUnbind           = StepKind(plan.Unbind)           // PUT /v2.0/ports/{id}
	StepCreateTrunk      = StepKind(plan.CreateTrunk)      // POST /v2.0/trunks
	StepDeleteTrunk      = StepKind(plan.DeleteTrunk)      // DELETE /v2.0/trunks/{id}
	StepAddSubports      = StepKind(plan.AddSubports)      // PUT /v2.0/trunks/{id}/add_subports
	StepRemoveSubports   = StepKind(plan.RemoveSubports)   // PUT /v2.0/trunks/{id}/remove_subports
	// StepEndLease is only ever planned. Taking the node's lease does it.
	StepEndLease = StepKind(plan.EndLease)
)

// Step is one write of a conversion. It prints as a sentence.
type Step struct {
	Kind StepKind `json:"kind"`
	// Port names the port or bond that the step is for, if there is one.
	Port string `json:"port,omitempty"`
	// NetworkID is the network of the Neutron port that the step is about, if there is one.
	NetworkID string `json:"network_id,omitempty"`
	// Tags are the tagged VLANs that the step adds or removes. A tenant does not know those that it adds.
	Tags []int `json:"tags,omitempty"`
	// DropsLink is set if the step takes a link down, for a moment or for good.
	DropsLink bool `json:"drops_link,omitempty"`
	// OnlyRecorded is set if neither API shows whether the switch took the step. Neutron stores a
	// removal and only logs the driver's failure. [ConvertOptions.Verify] can check it, and Rebind repairs it.
	OnlyRecorded bool   `json:"only_recorded,omitempty"`
	Description  string `json:"description"`
}

func (s Step) String() string { return s.Description }

func newStep(s plan.Step) Step {
	step := Step{
		Kind: StepKind(s.Kind), Port: s.Link.Name, NetworkID: s.Network.ID,
		DropsLink: s.DropsLink, OnlyRecorded: s.OnlyRecorded, Description: rest.Escape(s.String()),
	}
	for _, sub := range s.Subports {
		if sub.Tag != 0 {
			step.Tags = append(step.Tags, sub.Tag)
		}
	}
	return step
}

func newSteps(steps []plan.Step) []Step {
	var converted []Step
	for _, s := range steps {
		converted = append(converted, newStep(s))
	}
	return converted
}
