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
		name:    "a lost write may land yet",
		applies: situation.lostWriteMayLand,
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
		name:    "an earlier send may have caused the refusal, and be hidden by lag",
		applies: situation.lagMayExplainRefusal,
		polls:   always(keepPolling),
	},
	{
		// The wait grows with each refusal, which gives a busy port time.
		name:    "the write was refused",
		applies: func(s situation) bool { return s.last.Refused && (s.readIsFresh() || s.isUnchanged()) },
		polls:   func(s situation) int { return 2 * s.history.sendsOf(s.last.step).refused },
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
	case s.lostWriteMayLand():
		return false
	case !s.view.Outdated:
		return true
	}
	// The read may show the goal only because the device was like that before.
	// If it has changed during this wait, the run goes on to outlast that lag.
	hasChanged := !s.view.changedAfter.IsZero()
	return s.last.Done && (!sawStaleReads || hasChanged || s.view.lasted(shortWait, s.policy))
}

// lostWriteMayLand reports whether a lost write may be on its way. No other write is
// sent meanwhile, because this one could land after it and undo it.
func (s situation) lostWriteMayLand() bool {
	return s.last.inDoubt() && !s.lostWriteHasLanded() && s.view.began.Before(s.last.landsBy(s.policy))
}

// lostWriteHasLanded reports whether the read shows an effect that nothing else can
// explain: neither an earlier state of the device, nor an earlier send of the step.
func (s situation) lostWriteHasLanded() bool {
	isOnlyCause := s.history.sendsOf(s.last.step).mayHaveLanded() == 1 && !s.view.Outdated && !s.wasPassed()
	return s.last.shownIn(s.view.Layout) && (s.readIsFresh() || isOnlyCause)
}

// lagMayExplainRefusal reports whether the step was sent again although an earlier send had taken effect.
func (s situation) lagMayExplainRefusal() bool {
	wasSentBefore := s.history.sendsOf(s.last.step).mayHaveLanded() > 0
	mayBeStale := !s.readIsFresh() && s.view.began.Before(s.history.firstRefusalOf(s.last.step).Add(s.policy.Staleness()))
	return s.last.Refused && wasSentBefore && s.isUnchanged() && mayBeStale
}

func (s situation) isUnchanged() bool { return s.view.Layout.Equal(s.last.before) }

func (s situation) isAsPlanned() bool { return s.view.Layout.Equal(s.last.after) }

func (s situation) wasPassed() bool { return s.history.hasPassed(s.view.Layout) }

// readIsFresh relies on the observer, which waits out MaxStaleness after each write.
func (s situation) readIsFresh() bool { return s.policy.MaxStaleness > 0 }
