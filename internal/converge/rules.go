package converge

import "github.com/steady-sdk/steady/resilient"

// situation is a read after a write. Either it is the present state, from which the
// run ends or the next plan starts, or it is stale and must not decide anything.
type situation struct {
	view    *view
	last    attempt
	history *writeHistory
	policy  resilient.PollPolicy
}

// The answers of a rule, other than a number of polls.
const (
	actNow      = 0
	keepPolling = -1
)

// rule says for how many polls a view must last before it is safe to act on.
type rule struct {
	name    string
	applies func(situation) bool
	polls   func(situation) int
}

func always(polls int) func(situation) int { return func(situation) int { return polls } }

// rules are for a read that does not show the goal. They are tried in order, and the first that applies decides.
var rules = []rule{
	{
		name:    "the stated bounds let a lost write land yet",
		applies: situation.boundsLetWriteLand,
		polls:   always(keepPolling),
	},
	{
		name:    "the device shows no ports",
		applies: func(s situation) bool { return s.view.Layout == nil },
		polls:   always(shortWait),
	},
	{
		name: "the read is older than an earlier call's write",
		applies: func(s situation) bool {
			expected := s.isUnchanged() || (s.last.Done && s.isAsPlanned())
			return s.view.Outdated && !expected
		},
		polls: always(keepPolling),
	},
	{
		name:    "the write did what was planned",
		applies: situation.isAsPlanned,
		polls:   always(actNow),
	},
	{
		// The wait grows with each refusal, which gives a busy port time.
		name:    "the write was refused",
		applies: func(s situation) bool { return s.last.Refused && (s.readIsFresh() || s.isUnchanged()) },
		polls:   func(s situation) int { return 2 * s.history.sendsOf(s.last.step).refused },
	},
	{
		// If it landed after the step that reverses it, it would spoil the result.
		name:    "a lost write that a later step reverses may land yet",
		applies: func(s situation) bool { return s.writeMayLandAtAnyTime() && s.last.reversedLater },
		polls:   always(longWait),
	},
	{
		name:    "a lost write may land yet",
		applies: func(s situation) bool { return s.writeMayLandAtAnyTime() && s.isUnchanged() },
		polls:   always(shortWait),
	},
	{
		name:    "the stated bound makes the read fresh",
		applies: situation.readIsFresh,
		polls:   always(actNow),
	},
	{
		name:    "neither the reply nor the read shows an effect",
		applies: func(s situation) bool { return s.isUnchanged() && !s.last.Done },
		polls:   always(shortWait),
	},
	{
		name: "the read looks stale, but the write may have failed or been undone",
		applies: func(s situation) bool {
			unproven := !s.last.Done || s.last.Blind
			return s.wasPassed() && (unproven || s.history.checkNotUndone(s.view.Layout) != nil)
		},
		polls: always(longWait),
	},
	{
		name:    "the read is older than this call's writes",
		applies: situation.wasPassed,
		polls:   always(keepPolling),
	},
	{
		name:    "no write of ours explains the read, so it is news",
		applies: func(situation) bool { return true },
		polls:   always(actNow),
	},
}

// rule returns the rule that decides.
func (s situation) rule() rule {
	for _, r := range rules {
		if r.applies(s) {
			return r
		}
	}
	return rules[len(rules)-1]
}

func (s situation) isSafeToActOn() bool {
	polls := s.rule().polls(s)
	return polls != keepPolling && s.view.lasted(polls, s.policy)
}

// confirmsGoal reports whether a read that shows the goal may end the run.
func (s situation) confirmsGoal(sawStaleReads bool) bool {
	switch {
	case s.boundsLetWriteLand():
		return false
	case !s.view.Outdated:
		return true
	}
	// The read may show the goal only because the device was like that before.
	return s.last.Done && (!sawStaleReads || s.view.lasted(shortWait, s.policy))
}

// boundsLetWriteLand reports whether a lost write may be on its way, and the stated bounds say for how long.
// Its effect proves that it has landed only if reads are fresh. Otherwise an earlier write may be showing at last.
func (s situation) boundsLetWriteLand() bool {
	hasLanded := s.readIsFresh() && s.last.shownIn(s.view.Layout)
	trustedAt := s.last.at.Add(s.policy.MaxWriteDelay + s.policy.MaxStaleness)
	return s.last.inDoubt() && !hasLanded && s.view.began.Before(trustedAt)
}

func (s situation) isUnchanged() bool { return s.view.Layout.Equal(s.last.before) }

func (s situation) isAsPlanned() bool { return s.view.Layout.Equal(s.last.after) }

func (s situation) wasPassed() bool { return s.history.hasPassed(s.view.Layout) }

// readIsFresh relies on the observer, which waits out MaxStaleness after each write.
func (s situation) readIsFresh() bool { return s.policy.MaxStaleness > 0 }

func (s situation) writeIsMissing() bool { return s.last.inDoubt() && !s.last.shownIn(s.view.Layout) }

func (s situation) writeMayLandAtAnyTime() bool {
	return s.writeIsMissing() && s.policy.MaxWriteDelay == 0
}
