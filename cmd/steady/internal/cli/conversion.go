package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/steady-sdk/steady"
)

// converter is the part of a conversion that depends on the API.
type converter interface {
	// plan gives each target a plan or an error, and calls finished for each.
	plan(ctx context.Context, finished func(*target)) error
	// apply converts the targets. It makes one call of its callbacks at a time.
	apply(ctx context.Context, todo []*target, onStep func(step), finished func(*target, result)) error
	// targetDoc is a target as --json prints it.
	targetDoc(t *target, progress targetJSON) any
}

// conversion is one run of "devices convert", or of a command that changes nodes: it plans, asks, applies and reports.
type conversion struct {
	*app
	converter converter
	// noun is what a target is called.
	noun string
	// harm says what befalls the targets that have a harmful step.
	harm  string
	flags convertFlags
	// to is the type that the targets are converted to. Any other change has a state, such as "on VLAN web".
	to      steady.NetworkType
	state   string
	targets []*target
}

// end says what the targets are to be.
func (c *conversion) end() string { return cmp.Or(c.state, string(c.to)) }

// verb says what is done to the targets: in the imperative, and in the past.
func (c *conversion) verb() (imperative, past string) {
	if c.state != "" {
		return "Change", "Changed"
	}
	return "Convert", "Converted"
}

// target is one device or node of a conversion.
type target struct {
	// id is the word that the target was asked for by, until it has been read.
	id, name string
	from     string
	status   status
	plan     []step // It is the plan that was shown.
	result   result
	err      error
}

// step is a step of either API.
type step struct {
	text string
	// groupText is text without what is particular to one target.
	groupText string
	harmful   bool
	// onlyRecorded is set if no API shows whether the switch took the step.
	onlyRecorded bool
	// doc is the step as --json prints it.
	doc func(state string) any
}

// result is how far applying a plan got.
type result struct {
	done, inDoubt, remaining []step
	rolledBack               bool
	err                      error
}

// setPlan records the outcome of planning.
func (t *target) setPlan(plan []step, err error) {
	t.err = err
	switch {
	case err != nil:
		t.status = refused
	case len(plan) == 0:
		t.status = unchanged
	default:
		t.status, t.plan = planned, plan
	}
}

// label names a target for people.
func (t *target) label() string {
	if t.name == "" || t.name == t.id {
		return t.id
	}
	return t.name + " (" + t.id + ")"
}

func (c *conversion) having(s status) []*target {
	return slices.DeleteFunc(slices.Clone(c.targets), func(t *target) bool { return t.status != s })
}

func (c *conversion) run(ctx context.Context) error {
	if err := c.plan(ctx); err != nil {
		return err
	}
	defer c.record(ctx)
	lines := c.planLines(ctx)
	unplanned, todo := c.having(refused), c.having(planned)
	verb, _ := c.verb()
	cannotBePlanned := fmt.Sprintf("%d of %d %ss cannot be planned", len(unplanned), len(c.targets), c.noun)
	switch {
	case len(c.targets) == 1 && len(unplanned) == 1:
		return unplanned[0].err
	case len(unplanned) > 0 && (!c.flags.partial || len(todo) == 0):
		c.report().Lines(lines...)
		return failure(unplanned, cannotBePlanned+when(len(todo) > 0, ": pass --partial to "+strings.ToLower(verb)+" the others"))
	case len(todo) == 0 && len(c.targets) == 1:
		return c.nothingToDo("%s is %s", c.targets[0].label(), c.end())
	case len(todo) == 0:
		return c.nothingToDo("all %d %ss are %s", len(c.targets), c.noun, c.end())
	}
	err := c.confirm(ctx, lines, verb+" "+count(len(todo), c.noun)+"?", func() error { return c.apply(ctx, todo) })
	if err == nil && len(unplanned) > 0 {
		return failure(unplanned, cannotBePlanned)
	}
	return err
}

// failure exits as the targets failed, if they all failed in one way.
func failure(targets []*target, message string) error {
	var way exit
	for _, t := range targets {
		if t.err == nil || t.status == skipped {
			continue
		}
		if this := exitOf(t.err); way == (exit{}) || way == this {
			way = this
		} else {
			way = exitFailed
		}
	}
	return cmp.Or(way, exitFailed).errorf("%s", message)
}

// plan gives each target a plan or an error. Targets that turn out to be one, such as a name and its id, are merged.
func (c *conversion) plan(ctx context.Context) error {
	progress := c.report().Progress("Planning", len(c.targets))
	defer progress.Stop()
	err := c.converter.plan(ctx, func(t *target) { progress.Add(t.err != nil) })
	c.targets = distinct(c.targets)
	return cmp.Or(err, ctx.Err())
}

// distinct keeps the first target of each id.
func distinct(targets []*target) []*target {
	var kept []*target
	seen := map[string]bool{}
	for _, t := range targets {
		if !seen[t.id] {
			seen[t.id] = true
			kept = append(kept, t)
		}
	}
	return kept
}

// progressEvery is how many targets finish between two lines of progress, where there is no terminal.
const progressEvery = 100

func (c *conversion) apply(ctx context.Context, todo []*target) error {
	for _, t := range todo {
		t.status = skipped
	}
	// A few targets are reported as each finishes, and a fleet in groups at the end.
	oneByOne := len(todo) <= maxNamed
	finished := 0
	progress := c.report().Progress("Converting", len(todo))
	onStep := func(s step) {
		if len(todo) == 1 {
			c.report().Linef("done: %s", s.text)
		}
	}
	err := c.converter.apply(ctx, todo, onStep, func(t *target, r result) {
		if errors.Is(r.err, steady.ErrSkipped) {
			return
		}
		t.status, t.result, t.err = applied, r, r.err
		if t.err != nil {
			t.status = incomplete
		}
		finished++
		progress.Add(t.err != nil)
		switch {
		case oneByOne:
			c.report().Lines(c.resultLines(ctx, t)...)
		case !c.report().Terminal && finished%progressEvery == 0 && finished < len(todo):
			c.report().Linef("%d of %d %ss have finished.", finished, len(todo), c.noun)
		}
	})
	progress.Stop()
	if !oneByOne {
		c.report().Lines(c.resultLines(ctx, slices.Concat(c.having(applied), c.having(incomplete))...)...)
	}
	c.report().Lines(c.summary())
	c.warnOfRecordedSteps()
	if left := len(todo) - len(c.having(applied)); err == nil && left > 0 {
		_, past := c.verb()
		return failure(todo, fmt.Sprintf("%d of %s not %s", left, count(len(todo), c.noun), strings.ToLower(past)))
	}
	return err
}

// newResult converts the parts of either API's result.
func newResult[S any](done []S, inDoubt *S, remaining []S, err error, convert func(S) step) result {
	r := result{done: mapped(done, convert), remaining: mapped(remaining, convert), err: err}
	if inDoubt != nil {
		r.inDoubt = []step{convert(*inDoubt)}
	}
	return r
}
