package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/steady-sdk/steady/cmd/steady/internal/console"
)

// status is how far a change got, as a whole or on one device. The names are released for good.
type status string

const (
	unchanged  status = "unchanged"
	planned    status = "planned"
	applied    status = "applied"
	incomplete status = "incomplete" // it was begun, and may have changed something
	refused    status = "refused"    // there is no plan
	skipped    status = "skipped"
)

// change is the state of a command that plans, asks and applies.
type change struct {
	dryRun, yes bool
	// check makes a plan that is not empty an error, and applies nothing.
	check bool
	// status is empty for a command that only reads.
	status status
	// resumeWith are the flags that a second run needs beyond those of the first.
	resumeWith []string
	// failedAt is when the last write failed that this run leaves in doubt.
	failedAt time.Time
	// piped is the command's file, if a second run could not read it again.
	piped *pipedInput
	// unfinishedIDs are the devices or nodes that a conversion has not finished.
	unfinishedIDs []string
	// argsBeforeIDs are the arguments that a second run needs in front of those.
	argsBeforeIDs []string
	// printsFile is set if standard output is taken by a file.
	printsFile bool
}

// changing gives a command the flags of a change.
func (a *app) changing(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVar(&a.dryRun, "dry-run", false, "show the plan and change nothing")
	cmd.Flags().BoolVarP(&a.yes, "yes", "y", false, "apply the plan without asking")
	cmd.PreRun = func(*cobra.Command, []string) { a.status = refused }
	return cmd
}

// report is where text for people goes. With --json or a file, standard output is taken.
func (a *app) report() *console.Stream {
	if a.json || a.printsFile {
		return a.Stderr
	}
	return a.Stdout
}

// nothingToDo ends a change whose plan is empty.
func (a *app) nothingToDo(format string, args ...any) error {
	a.status = unchanged
	a.report().Linef("Nothing to do: "+format+".", args...)
	return nil
}

const applyQuestion = "Apply this plan?"

// confirm shows a plan, and calls apply if it is wanted.
func (a *app) confirm(ctx context.Context, plan []string, question string, apply func() error) error {
	a.show(plan)
	if a.check || a.dryRun {
		a.endDryRun()
		return nil
	}
	if err := a.approve(ctx, plan, question); err != nil {
		return err
	}
	a.status = incomplete
	err := apply()
	a.endApply(err)
	return err
}

func (a *app) show(plan []string) {
	a.status = planned
	a.report().Lines(plan...)
}

func (a *app) endDryRun() {
	if !a.check {
		a.report().Lines("Dry run: nothing was changed.")
	}
}

// approve returns nil if the plan that was shown is wanted.
func (a *app) approve(ctx context.Context, plan []string, question string) error {
	if err := a.report().Err(); err != nil {
		return fmt.Errorf("writing the plan: %w", err)
	}
	if !a.yes {
		if err := a.ask(ctx, plan, question); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// endApply takes the error of a change that has begun to write.
func (a *app) endApply(err error) { a.status = either(err == nil, applied, incomplete) }

// stateAfterFailure is that of the step at which a change has ended with err.
func stateAfterFailure(ctx context.Context, err error) string {
	return either(exitOf(err) == exitUnfinished || ctx.Err() != nil, stepInDoubt, stepToDo)
}

func (a *app) ask(ctx context.Context, plan []string, question string) error {
	if !a.StdinIsTerminal || !a.Stderr.Terminal {
		return exitDeclined.errorf("there is no terminal to ask on: pass --yes to apply the plan, or --dry-run to see it only")
	}
	if !a.report().Terminal {
		a.Stderr.Lines(plan...) // it went to a file, and nobody should confirm it unseen
	}
	defer a.timer.pause()()
	yes, err := a.Stderr.Ask(ctx, a.Stdin, question)
	if err == nil && !yes {
		return exitDeclined.errorf("not confirmed")
	}
	return err
}

// busy shows a progress line while work runs.
func (a *app) busy(label string, work func() error) error {
	defer a.report().Progress(label, 0).Stop()
	return work()
}

// whileBusy is [app.busy] for work that has a result.
func whileBusy[T any](a *app, label string, work func() (T, error)) (T, error) {
	defer a.report().Progress(label, 0).Stop()
	return work()
}

// changedNothing is true of a change that was meant to be applied, and ended before its first write.
func (a *app) changedNothing() bool {
	return a.started && !a.dryRun && !a.check && (a.status == refused || a.status == planned)
}

// count spells a quantity of a noun whose plural takes an s.
func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// action is one line of a plan, and the call that does exactly that.
type action struct {
	text string
	do   func() error
}

type actionJSON struct {
	Description string `json:"description"`
	State       string `json:"state"`
}

// applySteps is [app.confirm] for a plan whose steps are made one after another.
func (a *app) applySteps(ctx context.Context, subject string, steps []action) error {
	docs := mapped(steps, func(s action) actionJSON { return actionJSON{s.text, stepToDo} })
	a.doc["steps"] = docs
	plan := append([]string{subject + ":"}, numbered(mapped(steps, func(s action) string { return s.text }))...)
	return a.confirm(ctx, plan, applyQuestion, func() error {
		for i, s := range steps {
			if err := a.busy("Applying", s.do); err != nil {
				docs[i].State = stateAfterFailure(ctx, err)
				a.report().Linef("not confirmed: %s", s.text)
				return err
			}
			docs[i].State = stepDone
			a.report().Linef("done: %s", s.text)
		}
		return nil
	})
}

func numbered(steps []string) []string {
	lines := make([]string, len(steps))
	for i, step := range steps {
		lines[i] = fmt.Sprintf("  %d. %s", i+1, step)
	}
	return lines
}
