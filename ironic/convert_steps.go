package ironic

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/ironic/internal/api"
	"github.com/steady-sdk/steady/ironic/internal/plan"
	"github.com/steady-sdk/steady/resilient"
)

// ErrVerifyFailed is matched by the error of a conversion that [ConvertOptions.Verify] has rejected, and so is Verify's own error.
var ErrVerifyFailed = errors.New("the node failed its check")

// carryOut runs a plan. A failure before the clean-up rolls the node back. An end of ctx
// does not, unless that keeps Verify from passing: the next call resumes from there.
func (c *conversion) carryOut(ctx context.Context, steps []plan.Step) error {
	before := c.snapshot.State
	writer := c.view.NewWriter(c.snapshot, c.lease)
	c.isInPlace = plan.AreInPlace(steps)
	err := c.prepare(ctx, writer, inPhase(steps, plan.Prepare))
	if err != nil && ctx.Err() != nil {
		return err
	}
	if err == nil {
		err = c.change(ctx, writer, inPhase(steps, plan.Change))
	}
	if err == nil {
		err = c.check(ctx, writer)
	}
	isOnlyInterrupted := ctx.Err() != nil && errors.Is(err, ctx.Err()) && c.result.InDoubt == nil && c.options.Verify == nil
	if err != nil && !isOnlyInterrupted {
		return c.rollBack(ctx, before, steps, err)
	}
	if err != nil {
		return err
	}

	cleanUp := inPhase(steps, plan.CleanUp)
	if err := c.prepare(ctx, writer, cleanUp); err != nil {
		return err
	}
	if c.options.Verify != nil && len(cleanUp) == 0 {
		return nil // The node has been confirmed already.
	}
	return c.confirm(ctx, writer, func(plan.Step) bool { return true })
}

func inPhase(steps []plan.Step, phase plan.Phase) []plan.Step {
	return slices.DeleteFunc(slices.Clone(steps), func(step plan.Step) bool { return step.Phase != phase })
}

// prepare runs steps after each of which the conversion can stop. The one that is under way when ctx ends may finish.
func (c *conversion) prepare(ctx context.Context, writer *api.Writer, steps []plan.Step) error {
	writeContext, cancel := api.WithGrace(ctx, api.ShortGrace)
	defer cancel()
	for _, step := range steps {
		if err := ctx.Err(); err != nil {
			return err
		}
		err := c.write(writeContext, writer, step)
		if err == nil {
			err = writer.ConfirmSubports(ctx)
		}
		if err != nil {
			return c.noteFailed(step, err)
		}
		c.noteDone(step)
	}
	return nil
}

// change runs the steps that take links down and bring them up. Once it has begun, it goes on after ctx has ended.
func (c *conversion) change(ctx context.Context, writer *api.Writer, steps []plan.Step) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	ctx, cancel := api.WithGrace(ctx, api.LongGrace)
	defer cancel()
	for _, step := range steps {
		if err := c.write(ctx, writer, step); err != nil {
			return c.noteFailed(step, err)
		}
		c.noteDone(step)
	}
	return nil
}

// check waits for the driver's word on the subports, and asks for the caller's, while the node can still be put back.
func (c *conversion) check(ctx context.Context, writer *api.Writer) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := writer.ConfirmSubports(ctx); err != nil || c.options.Verify == nil {
		return err
	}
	remaining := c.result.Remaining
	if err := c.confirm(ctx, writer, func(step plan.Step) bool { return step.Phase != plan.CleanUp }); err != nil {
		return err
	}
	c.result.Remaining = remaining
	return c.verify(ctx)
}

func (c *conversion) verify(ctx context.Context) error {
	if c.options.Verify == nil {
		return nil
	}
	if err := c.options.Verify(ctx, c.result.Node); err != nil {
		return fmt.Errorf("%w: %w", ErrVerifyFailed, resilient.HideNotFound(err))
	}
	return nil
}

func (c *conversion) write(ctx context.Context, writer *api.Writer, step plan.Step) error {
	if err := c.lease.Check(ctx); err != nil {
		return err
	}
	err := writer.Do(ctx, step)
	c.mayStillLand = c.mayStillLand || errors.Is(err, resilient.ErrOutcomeUnknown)
	return err
}

func (c *conversion) noteDone(step plan.Step) {
	done := newStep(step)
	c.result.Steps, c.result.Remaining = append(c.result.Steps, done), c.result.Remaining[1:]
	c.tell(done)
}

func (c *conversion) tell(step Step) {
	if c.options.OnStep != nil {
		c.options.OnStep(step)
	}
}

func (c *conversion) noteFailed(step plan.Step, cause error) error {
	failed := newStep(step)
	wasCutShort := errors.Is(cause, context.Canceled) || errors.Is(cause, context.DeadlineExceeded)
	if wasCutShort || errors.Is(cause, resilient.ErrOutcomeUnknown) || errors.Is(cause, resilient.ErrNotConverged) {
		c.result.InDoubt, c.result.Remaining = &failed, c.result.Remaining[1:]
	}
	return fmt.Errorf("could not %s: %w", failed, cause)
}

// confirm plans again, until no step that counts is left to do. If no link has moved, it goes by what the steps
// have read back. Otherwise, or if that falls short, it reads the whole node, by other routes than the steps did.
func (c *conversion) confirm(ctx context.Context, writer *api.Writer, counts func(plan.Step) bool) error {
	request := c.request
	request.Rebind, request.DropLinks = false, true
	lastSeen := ""
	isDone := func(snapshot *api.Snapshot) bool {
		steps, err := c.plan(snapshot, request)
		left := slices.IndexFunc(steps, counts)
		if err != nil {
			lastSeen = "a node that cannot be converted: " + err.Error()
		} else if left >= 0 {
			lastSeen = "it is still necessary to " + newStep(steps[left]).String()
		}
		return err == nil && left < 0
	}
	if c.isInPlace {
		readBack, err := writer.Result(ctx)
		if err == nil && isDone(readBack) {
			return nil
		}
	}
	_, err := c.view.WaitFor(ctx, c.snapshot.Node.ID, scopeFor(c.request), isDone)
	return rest.DescribeTimeout(err, "the node to read back as "+cmp.Or(string(c.request.Type), "wanted"), lastSeen)
}
