package cli

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

const (
	// minGroup is how many targets with the same lines share one heading.
	minGroup = 4
	// maxNamed is how many targets a heading names. The JSON has them all.
	maxNamed = 10
)

// alike is the targets of which a report says the same.
type alike struct {
	targets []*target
	// lines are what it says. The first one follows the targets' names.
	lines []string
}

var anyID = regexp.MustCompile(`[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}`)

// grouped describes targets, and puts those with the same description under one
// heading. For a group, describe must leave out what differs between its targets.
func (c *conversion) grouped(targets []*target, describe func(t *target, inGroup bool) []string) []string {
	var groups []*alike
	byText := map[string]*alike{}
	for _, t := range targets {
		lines := describe(t, true)
		text := strings.Join(lines, "\n")
		if byText[text] == nil {
			byText[text] = &alike{lines: lines}
			groups = append(groups, byText[text])
		}
		byText[text].targets = append(byText[text].targets, t)
	}
	var report []string
	for _, g := range groups {
		if len(g.targets) >= minGroup {
			report = append(report, count(len(g.targets), c.noun)+": "+g.lines[0])
			report = append(report, g.lines[1:]...)
			report = append(report, "  on "+someOf(mapped(g.targets, func(t *target) string { return cmp.Or(t.name, t.id) })))
			continue
		}
		for _, t := range g.targets {
			lines := describe(t, false)
			report = append(report, t.label()+": "+lines[0])
			report = append(report, lines[1:]...)
		}
	}
	return report
}

// someOf lists the first names, and counts the rest.
func someOf(names []string) string {
	listed := names[:min(len(names), maxNamed)]
	more := len(names) - len(listed)
	return strings.Join(listed, ", ") + when(more > 0, fmt.Sprintf(" and %d more, which --json lists", more))
}

func (s step) describe(inGroup bool) string {
	if inGroup {
		return s.groupText
	}
	return s.text
}

func (c *conversion) planLines(ctx context.Context) []string {
	lines := c.grouped(c.having(planned), func(t *target, inGroup bool) []string {
		steps := mapped(t.plan, func(s step) string { return s.describe(inGroup) })
		heading := cmp.Or(when(c.state != "", "to be "+c.state), t.from+" -> "+c.end())
		return append([]string{heading}, numbered(steps)...)
	})
	lines = append(lines, c.grouped(c.having(refused), func(t *target, inGroup bool) []string {
		return []string{"cannot be planned: " + c.reason(ctx, t, inGroup)}
	})...)
	steps, harmed := 0, 0
	for _, t := range c.having(planned) {
		steps += len(t.plan)
		if slices.ContainsFunc(t.plan, func(s step) bool { return s.harmful }) {
			harmed++
		}
	}
	lines = append(lines, fmt.Sprintf("Plan: %s on %s", count(steps, "step"), count(len(c.having(planned)), c.noun))+
		c.tally(unchanged, "already "+c.end())+c.tally(refused, "cannot be planned")+".")
	if harmed > 0 {
		lines = append(lines, fmt.Sprintf("Warning: %s %s.", count(harmed, c.noun), c.harm))
	}
	return lines
}

// tally is a further clause of a summary, or nothing if no target has the status.
func (c *conversion) tally(s status, label string) string {
	n := len(c.having(s))
	return when(n > 0, fmt.Sprintf(", %d %s", n, label))
}

func (c *conversion) summary() string {
	_, past := c.verb()
	return past + " " + count(len(c.having(applied)), c.noun) + c.tally(incomplete, "incomplete") + c.tally(skipped, "not started") +
		c.tally(unchanged, "already "+c.end()) + c.tally(refused, "not planned") + "."
}

var (
	// varyingFigure matches the counts and times in which the same failure differs between targets.
	varyingFigure = regexp.MustCompile(`\b\d+ (reads|polls|attempts)\b|\b(\d+m)?[\d.]+(ms|µs|s)\b`)
	digits        = regexp.MustCompile(`[\d.]+`)
)

// reason is a target's error, without the id that the line starts with. In a group it has no ids at all.
func (c *conversion) reason(ctx context.Context, t *target, inGroup bool) string {
	text := strings.TrimPrefix(errorDoc(ctx, t.err).Message, c.noun+" "+t.id+": ")
	if !inGroup {
		return text
	}
	text = anyID.ReplaceAllString(text, "ID")
	return varyingFigure.ReplaceAllStringFunc(text, func(figure string) string { return digits.ReplaceAllString(figure, "N") })
}

// resultLines reports on targets that have finished.
func (c *conversion) resultLines(ctx context.Context, targets ...*target) []string {
	return c.grouped(targets, func(t *target, inGroup bool) []string {
		if t.err == nil {
			lines := []string{"now " + c.end()}
			for _, s := range t.result.onlyRecorded() {
				lines = append(lines, "  "+s.describe(inGroup))
			}
			return lines
		}
		lines := []string{"incomplete: " + c.reason(ctx, t, inGroup)}
		for _, s := range t.steps() {
			lines = append(lines, fmt.Sprintf("  %s: %s", strings.ReplaceAll(s.state, "_", " "), s.describe(inGroup)))
		}
		return lines
	})
}

func (r result) onlyRecorded() []step {
	return slices.DeleteFunc(slices.Clone(r.done), func(s step) bool { return !s.onlyRecorded })
}

func (c *conversion) warnOfRecordedSteps() {
	if slices.ContainsFunc(c.targets, func(t *target) bool { return len(t.result.onlyRecorded()) > 0 }) {
		c.warn("only-recorded", "no API shows whether the switch took the steps that are only recorded: --verify can check them, and --rebind repairs a switch that missed them")
	}
}

// The states of a step. A step in doubt was sent, and may or may not have taken effect.
const (
	stepToDo    = "to_do"
	stepInDoubt = "in_doubt"
	stepDone    = "done"
)

type stepWithState struct {
	step
	state string
}

// steps are those of the target's result or, if it has none, those of its plan.
func (t *target) steps() []stepWithState {
	in := func(state string, steps []step) []stepWithState {
		return mapped(steps, func(s step) stepWithState { return stepWithState{s, state} })
	}
	steps := slices.Concat(in(stepDone, t.result.done), in(stepInDoubt, t.result.inDoubt), in(stepToDo, t.result.remaining))
	if len(steps) == 0 && t.status != applied {
		return in(stepToDo, t.plan)
	}
	return steps
}

// targetJSON is what the JSON says alike of a device and of a node.
type targetJSON struct {
	From   string     `json:"from"`
	Status status     `json:"status"`
	Steps  []any      `json:"steps"`
	Error  *errorJSON `json:"error,omitempty"`
}

func (c *conversion) record(ctx context.Context) {
	for _, t := range c.targets {
		if t.status != applied && t.status != unchanged {
			c.unfinishedIDs = append(c.unfinishedIDs, t.id)
		}
	}
	if c.to != "" {
		c.doc["to"] = c.to
	}
	c.doc[c.noun+"s"] = mapped(c.targets, func(t *target) any {
		steps := mapped(t.steps(), func(s stepWithState) any { return s.doc(s.state) })
		return c.converter.targetDoc(t, targetJSON{t.from, t.status, steps, errorDoc(ctx, t.err)})
	})
}
