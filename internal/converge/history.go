package converge

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/steady-sdk/steady/internal/netplan"
	"github.com/steady-sdk/steady/resilient"
)

// attempt is one send of a step.
type attempt struct {
	Reply
	step          netplan.Step
	before, after *netplan.Layout
	at            time.Time // It is when the reply came.
}

func (a attempt) inDoubt() bool { return errors.Is(a.Err, resilient.ErrOutcomeUnknown) }

// landsBy is when a lost attempt has landed or never will, and reads that are known to be fresh say which.
func (a attempt) landsBy(p resilient.PollPolicy) time.Time {
	return a.at.Add(p.WriteDelay() + p.MaxStaleness)
}

// shownIn reports whether all the attempt's effects hold in l, which may be nil.
func (a attempt) shownIn(l *netplan.Layout) bool { return l.Shows(netplan.Changes(a.before, a.after)) }

// failure is the attempt's error, with whatever went wrong afterwards.
func (a attempt) failure(then error) error {
	err := fmt.Errorf("%s: %w", a.step, resilient.HideNotFound(a.Err))
	if then != nil && !errors.Is(err, then) {
		return fmt.Errorf("%w; then: %w", err, then)
	}
	return err
}

// writeHistory is what one run remembers of its own writes. It tells a stale read,
// which shows a state that the run has passed, from another writer's work.
type writeHistory struct {
	attempts []attempt
	earlier  []*netplan.Layout // These are the states that the run has written its way out of.

	wanted    map[netplan.Property]bool // These are what the writes were to make true or false.
	confirmed map[netplan.Property]bool // These are those of them that a read has borne out.
}

func (h *writeHistory) noteSent(a attempt) {
	if h.wanted == nil {
		h.wanted, h.confirmed = map[netplan.Property]bool{}, map[netplan.Property]bool{}
	}
	h.attempts = append(h.attempts, a)
	h.earlier = append(h.earlier, a.before)
	for property, value := range netplan.Changes(a.before, a.after) {
		h.wanted[property] = value
		delete(h.confirmed, property)
	}
}

// noteSeen records the effects that a believed read bears out.
func (h *writeHistory) noteSeen(l *netplan.Layout) {
	properties := l.Properties()
	for property, value := range h.wanted {
		if properties[property] == value {
			h.confirmed[property] = value
		}
	}
}

// restartFrom begins a new plan at l. What came after l among the earlier states never happened.
func (h *writeHistory) restartFrom(l *netplan.Layout) {
	if i := slices.IndexFunc(h.earlier, l.Equal); i >= 0 {
		h.earlier = h.earlier[:i]
	}
	h.noteSeen(l)
}

func (h *writeHistory) hasPassed(l *netplan.Layout) bool {
	return slices.ContainsFunc(h.earlier, l.Equal)
}

func (h *writeHistory) hasAssigned(port, vlan string) bool {
	return slices.ContainsFunc(h.attempts, func(a attempt) bool { return a.step.Port == port && slices.Contains(a.step.Assign, vlan) })
}

// sendCount says what became of the sends of one step.
type sendCount struct{ sent, refused, done int }

func (c sendCount) mayHaveLanded() int { return c.sent - c.refused }

func (h *writeHistory) sendsOf(step netplan.Step) (count sendCount) {
	for _, a := range h.attempts {
		if !a.step.SameWrite(step) {
			continue
		}
		count.sent++
		if a.Refused {
			count.refused++
		}
		if a.Done {
			count.done++
		}
	}
	return count
}

// firstRefusalOf returns when the API first refused a step, or the zero time.
func (h *writeHistory) firstRefusalOf(step netplan.Step) time.Time {
	for _, a := range h.attempts {
		if a.Refused && a.step.SameWrite(step) {
			return a.at
		}
	}
	return time.Time{}
}

// checkNotUndone returns [resilient.ErrConflict] if l contradicts a change that was read back earlier.
func (h *writeHistory) checkNotUndone(l *netplan.Layout) error {
	properties := l.Properties()
	var undone []string
	for property, value := range h.confirmed {
		if properties[property] != value {
			undone = append(undone, fmt.Sprintf("%q is now %t", property, !value))
		}
	}
	if len(undone) == 0 {
		return nil
	}
	return fmt.Errorf("%w: another writer undid a confirmed step: %s", resilient.ErrConflict, slices.Min(undone))
}
