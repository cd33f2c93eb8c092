package steady

import (
	"fmt"
	"maps"
	"slices"
)

// ledger is what one call remembers of its own writes. It tells a stale read,
// which shows a state that the call has passed, from another writer's work.
type ledger struct {
	trail     []string        // the states that the call has written its way out of
	claimed   map[string]bool // what its writes were to make true or false
	confirmed map[string]bool // those claims that a read has borne out
	assigned  map[[2]string]bool
}

// effects are the facts that the attempt changes, with their new values.
func (a attempt) effects() map[string]bool {
	before, effects := a.before.facts(), a.after.facts()
	for fact := range before {
		if effects[fact] {
			delete(effects, fact)
		} else {
			effects[fact] = false
		}
	}
	return effects
}

// shownIn reports whether all the attempt's effects hold in l.
func (a attempt) shownIn(l *layout) bool {
	facts := l.facts()
	for fact, value := range a.effects() {
		if facts[fact] != value {
			return false
		}
	}
	return true
}

func (g *ledger) sent(a attempt) {
	if g.claimed == nil {
		g.claimed, g.confirmed, g.assigned = map[string]bool{}, map[string]bool{}, map[[2]string]bool{}
	}
	g.trail = append(g.trail, a.before.String())
	for fact, value := range a.effects() {
		g.claimed[fact] = value
		delete(g.confirmed, fact)
	}
	for _, id := range a.step.Assign {
		g.assigned[[2]string{a.step.Port, id}] = true
	}
}

func (g *ledger) wrote(port, vlan string) bool { return g.assigned[[2]string{port, vlan}] }

func (g *ledger) passed(state string) bool { return slices.Contains(g.trail, state) }

// saw notes the claims that a believed read bears out.
func (g *ledger) saw(l *layout) {
	facts := l.facts()
	for fact, value := range g.claimed {
		if facts[fact] == value {
			g.confirmed[fact] = value
		}
	}
}

// resume starts a new plan from l. What lay beyond it on the trail never happened.
func (g *ledger) resume(l *layout) {
	if i := slices.Index(g.trail, l.String()); i >= 0 {
		g.trail = g.trail[:i]
	}
	g.saw(l)
}

// undone returns [ErrConflict] if l contradicts a change that was read back earlier.
func (g *ledger) undone(l *layout) error {
	facts := l.facts()
	for _, fact := range slices.Sorted(maps.Keys(g.confirmed)) {
		if facts[fact] != g.confirmed[fact] {
			return fmt.Errorf("%w: another writer undid a confirmed step: %q is now %t", ErrConflict, fact, facts[fact])
		}
	}
	return nil
}
