package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/steady-sdk/steady"
)

func (c *conversion) planLines(ctx context.Context) (lines []string) {
	steps, releases := 0, 0
	for _, t := range c.having(planned) {
		lines = append(lines, fmt.Sprintf("%s: %s -> %s", deviceName(t.device), t.from, c.to))
		lines = append(lines, numbered(mapped(t.plan, func(s steady.Step) string { return c.describe(ctx, t.device, s) }))...)
		if steps += len(t.plan); slices.ContainsFunc(t.plan, func(s steady.Step) bool { return s.ReleasesIPs }) {
			releases++
		}
	}
	for _, t := range c.having(refused) {
		lines = append(lines, fmt.Sprintf("%s: cannot be planned: %s", deviceName(t.device), t.reason(ctx)))
	}
	lines = append(lines, fmt.Sprintf("Plan: %s on %s", count(steps, "step"), count(len(c.having(planned)), "device"))+
		c.tally(unchanged, "already "+string(c.to))+c.tally(refused, "cannot be planned")+".")
	if releases > 0 {
		lines = append(lines, fmt.Sprintf("Warning: %s will lose all IP addresses, for good.", count(releases, "device")))
	}
	return lines
}

// tally is a further clause of a summary, or nothing if no device has the status.
func (c *conversion) tally(s status, label string) string {
	n := len(c.having(s))
	return when(n > 0, fmt.Sprintf(", %d %s", n, label))
}

func (c *conversion) summary() string {
	return "Converted " + count(len(c.having(applied)), "device") + c.tally(incomplete, "incomplete") + c.tally(skipped, "not started") +
		c.tally(unchanged, "already "+string(c.to)) + c.tally(refused, "not planned") + "."
}

// reason is a device's error, without the id that the line starts with.
func (t *target) reason(ctx context.Context) string {
	return strings.TrimPrefix(errorDoc(ctx, t.err).Message, "device "+t.device.ID+": ")
}

func (c *conversion) resultLines(ctx context.Context, t *target) []string {
	if t.err == nil {
		return []string{fmt.Sprintf("%s: now %s", deviceName(t.device), c.to)}
	}
	lines := []string{fmt.Sprintf("%s: incomplete: %s", deviceName(t.device), t.reason(ctx))}
	for _, s := range c.stepDocs(ctx, t) {
		lines = append(lines, fmt.Sprintf("  %s: %s", strings.ReplaceAll(s.State, "_", " "), s.Description))
	}
	return lines
}

// The states of a step. A step in doubt was sent, and may or may not have taken effect.
const (
	stepToDo    = "to_do"
	stepInDoubt = "in_doubt"
	stepDone    = "done"
)

type stepJSON struct {
	Description string `json:"description"`
	State       string `json:"state"`
	*steady.Step
}

func (c *conversion) stepDocs(ctx context.Context, t *target) []stepJSON {
	docs := []stepJSON{}
	add := func(state string, steps ...steady.Step) {
		for _, s := range steps {
			docs = append(docs, stepJSON{c.describe(ctx, t.device, s), state, &s})
		}
	}
	add(stepDone, t.result.Steps...)
	if t.result.InDoubt != nil {
		add(stepInDoubt, *t.result.InDoubt)
	}
	add(stepToDo, t.result.Remaining...)
	if len(docs) == 0 && t.status != applied {
		add(stepToDo, t.plan...)
	}
	return docs
}

type targetJSON struct {
	ID       string     `json:"id"`
	Hostname string     `json:"hostname"`
	From     string     `json:"from"`
	Status   status     `json:"status"`
	Steps    []stepJSON `json:"steps"`
	Error    *errorJSON `json:"error,omitempty"`
}

func (c *conversion) record(ctx context.Context) {
	c.doc["to"] = c.to
	c.doc["devices"] = mapped(c.targets, func(t *target) targetJSON {
		return targetJSON{t.device.ID, t.device.Hostname, cmp.Or(t.from, typeName(t.device)), t.status, c.stepDocs(ctx, t), errorDoc(ctx, t.err)}
	})
}
