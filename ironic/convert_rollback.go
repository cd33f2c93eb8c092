package ironic

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/steady-sdk/steady/ironic/internal/api"
	"github.com/steady-sdk/steady/ironic/internal/plan"
)

// rollBack puts the node back as it was before a conversion that has failed with cause. It returns cause,
// and says what has become of the node. A failure of its own is only quoted, so that cause decides the error's kind.
func (c *conversion) rollBack(ctx context.Context, before *plan.State, planned []plan.Step, cause error) error {
	if errors.Is(cause, api.ErrLeaseLost) {
		return cause
	}
	ctx, cancel := api.WithGrace(ctx, api.LongGrace)
	defer cancel()
	scope := api.Scope{Trunks: true, Ports: slices.Sorted(maps.Keys(before.NeutronPorts))}
	snapshot, err := c.view.ObserveIdle(ctx, before.NodeID, scope)
	if err != nil {
		return fmt.Errorf("%w; the node could not be read to roll it back: %s", cause, err.Error())
	}
	c.noteNode(snapshot)

	writer := c.view.NewWriter(snapshot, c.lease)
	isRejected := errors.Is(cause, ErrVerifyFailed) && !c.foundUnfinished
	if !isRejected && !plan.IsWorthRollingBack(snapshot.State, before) {
		return c.leaveAsItIs(ctx, writer, cause)
	}
	steps := plan.Rollback(snapshot.State, before, planned, c.request.TrustSubports)
	if len(steps) == 0 {
		c.noteRolledBack()
		return cause
	}
	err = c.undo(ctx, writer, steps)
	_ = c.readAgain(ctx) // It only brings the result up to date.
	if err != nil {
		return c.leaveAsItIs(ctx, writer, fmt.Errorf("%w; rolling back failed too: %s", cause, err.Error()))
	}
	c.noteRolledBack()
	return fmt.Errorf("%w; the node was rolled back", cause)
}

// undo goes on after a link or a tagged VLAN that does not come back, since the others may.
func (c *conversion) undo(ctx context.Context, writer *api.Writer, steps []plan.Step) error {
	var failures []error
	for _, step := range steps {
		err := c.write(ctx, writer, step)
		if err == nil {
			c.noteUndone(step)
			continue
		}
		failures = append(failures, fmt.Errorf("could not %s: %w", newStep(step), err))
		othersMayWork := step.Kind == plan.Attach || step.Kind == plan.AddSubports
		if !othersMayWork {
			return errors.Join(failures...)
		}
	}
	return errors.Join(append(failures, writer.ConfirmSubports(ctx))...)
}

// leaveAsItIs only ends a maintenance that a conversion has begun.
func (c *conversion) leaveAsItIs(ctx context.Context, writer *api.Writer, cause error) error {
	if !c.snapshot.State.InOurMaintenance() {
		return cause
	}
	step := plan.Step{Kind: plan.EndMaintenance}
	if err := c.write(ctx, writer, step); err != nil {
		return fmt.Errorf("%w; the node is still in maintenance: %s", cause, err.Error())
	}
	c.noteUndone(step)
	return cause
}

func (c *conversion) noteUndone(step plan.Step) {
	done := newStep(step)
	done.Description = "to roll back, " + done.Description
	c.result.Rollback = append(c.result.Rollback, done)
	c.tell(done)
}

// noteRolledBack claims nothing while a write may still land.
func (c *conversion) noteRolledBack() {
	if c.mayStillLand {
		return
	}
	c.result.RolledBack = true
	if c.result.InDoubt != nil {
		c.result.InDoubt, c.result.Remaining = nil, slices.Insert(c.result.Remaining, 0, *c.result.InDoubt)
	}
}
