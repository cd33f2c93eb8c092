package plan_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/ironic/internal/plan"
)

func TestAnApprovedPlanMayOnlyShrink(t *testing.T) {
	web, db := plan.Network{ID: "web"}, plan.Network{ID: "db"}
	subports := func(kind plan.Kind, unnumbered []plan.Network, tags ...int) plan.Step {
		step := plan.Step{Kind: kind, Link: plan.Ref{ID: "1", Name: "bond0"}, Unnumbered: unnumbered}
		for _, tag := range tags {
			step.Subports = append(step.Subports, plan.Subport{Tag: tag})
		}
		return step
	}
	onPort := func(kind plan.Kind, port string) plan.Step { return plan.Step{Kind: kind, Network: web, Port: port} }
	for name, c := range map[string]struct {
		approved, current plan.Step
		want              error
	}{
		"fewer tags":                {subports(plan.RemoveSubports, nil, 100, 200), subports(plan.RemoveSubports, nil, 200), nil},
		"more tags":                 {subports(plan.RemoveSubports, nil, 200), subports(plan.RemoveSubports, nil, 100, 200), steady.ErrConflict},
		"a removal for an addition": {subports(plan.AddSubports, nil, 100), subports(plan.RemoveSubports, nil, 100), steady.ErrConflict},
		"fewer of a tenant's VLANs": {subports(plan.AddSubports, []plan.Network{web, db}, 0, 0), subports(plan.AddSubports, []plan.Network{db}, 0), nil},
		"more of a tenant's VLANs":  {subports(plan.AddSubports, nil, 100), subports(plan.AddSubports, []plan.Network{db}, 100, 0), steady.ErrConflict},
		"a port that now exists":    {onPort(plan.Attach, "key"), onPort(plan.Attach, "id"), nil},
		"another port is deleted":   {onPort(plan.DeletePort, "a"), onPort(plan.DeletePort, "b"), steady.ErrConflict},
		"the link would now drop":   {plan.Step{Kind: plan.Detach}, plan.Step{Kind: plan.Detach, DropsLink: true}, steady.ErrConflict},
	} {
		assert.ErrorIs(t, plan.CheckApproved([]plan.Step{c.approved}, []plan.Step{c.current}), c.want, name)
	}
}
