package converge

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/steady-sdk/steady/internal/netplan"
	"github.com/steady-sdk/steady/resilient"
)

// layout is a bond with two members. eth1 is unbonded if it has a VLAN.
func layout(eth1VLANs ...string) *netplan.Layout {
	return &netplan.Layout{Layer: netplan.L3, Ports: []netplan.Port{
		{ID: "b", Name: "bond0", IsBond: true, Bonded: true},
		{ID: "0", Name: "eth0", Bond: "bond0", Bonded: true},
		{ID: "1", Name: "eth1", Bond: "bond0", VLANs: eth1VLANs},
	}}
}

func TestWhenAReadIsSafeToActOn(t *testing.T) {
	// The run has assigned VLAN a, and then sent the assignment of b.
	var (
		first, before, after = layout(), layout("a"), layout("a", "b")
		rivals               = layout("a", "x")

		done     = Reply{Done: true}
		blind    = Reply{Done: true, Blind: true}
		noEffect = Reply{}
		refused  = Reply{Err: errors.New("busy"), Refused: true}
		lost     = Reply{Err: resilient.ErrOutcomeUnknown}

		fresh   = resilient.PollPolicy{MaxStaleness: time.Second}
		bounded = resilient.PollPolicy{MaxStaleness: time.Second, MaxWriteDelay: time.Minute}
	)
	decided := map[string]bool{}
	for _, c := range []struct {
		reply      Reply
		read       *netplan.Layout
		policy     resilient.PollPolicy
		readIn     time.Duration // The read is sent this long after the reply.
		outdated   bool
		lostBefore bool // The step was sent before, and its reply lost.
		aSeen      bool // A read has confirmed the first write.

		rule  string
		polls int
	}{
		{reply: lost, read: before, policy: bounded, readIn: time.Minute, rule: "a lost write may land yet", polls: keepPolling},
		{reply: lost, read: before, policy: bounded, readIn: time.Hour, rule: "the stated bound makes the read fresh", polls: actNow},
		{reply: lost, read: after, rule: "the write did what was planned", polls: actNow},
		{reply: lost, read: after, lostBefore: true, rule: "a lost write may land yet", polls: keepPolling},
		{reply: lost, read: after, policy: bounded, rule: "the write did what was planned", polls: actNow},
		{reply: done, read: nil, rule: "the device shows no ports", polls: shortWait},
		{reply: done, read: rivals, outdated: true, rule: "the read is older than an earlier call's write", polls: keepPolling},
		{reply: lost, read: after, outdated: true, rule: "a lost write may land yet", polls: keepPolling},
		{reply: lost, read: after, outdated: true, readIn: time.Hour, rule: "the read is older than an earlier call's write", polls: keepPolling},
		{reply: done, read: after, outdated: true, rule: "the write did what was planned", polls: actNow},
		{reply: refused, read: before, outdated: true, rule: "the write was refused", polls: 2},
		{reply: refused, read: rivals, policy: fresh, rule: "the write was refused", polls: 2},
		{reply: refused, read: before, lostBefore: true, rule: "an earlier send may have caused the refusal, and be hidden by lag", polls: keepPolling},
		{reply: refused, read: before, lostBefore: true, readIn: time.Minute, rule: "the write was refused", polls: 2},
		{reply: lost, read: before, readIn: 59 * time.Second, rule: "a lost write may land yet", polls: keepPolling},
		{reply: lost, read: before, readIn: time.Minute, rule: "neither the reply nor the read shows an effect", polls: shortWait},
		{reply: done, read: before, policy: fresh, rule: "the stated bound makes the read fresh", polls: actNow},
		{reply: noEffect, read: before, rule: "neither the reply nor the read shows an effect", polls: shortWait},
		{reply: blind, read: before, rule: "the read looks stale, but the write may have failed or been undone", polls: longWait},
		{reply: refused, read: first, rule: "the read looks stale, but the write may have failed or been undone", polls: longWait},
		{reply: done, read: first, aSeen: true, rule: "the read looks stale, but the write may have failed or been undone", polls: longWait},
		{reply: done, read: before, rule: "the read is older than this call's writes", polls: keepPolling},
		{reply: done, read: first, rule: "the read is older than this call's writes", polls: keepPolling},
		{reply: done, read: rivals, rule: "no write of ours explains the read, so it is news", polls: actNow},
	} {
		t.Run(c.rule, func(t *testing.T) {
			assign := func(id string) netplan.Step {
				return netplan.Step{Kind: netplan.Assign, Port: "eth1", PortID: "1", Assign: []string{id}}
			}
			last := attempt{Reply: c.reply, step: assign("b"), before: before, after: after, at: time.Now()}
			history := &writeHistory{}
			history.noteSent(attempt{Reply: done, step: assign("a"), before: first, after: before})
			if c.aSeen {
				history.noteSeen(before)
			}
			if c.lostBefore {
				history.noteSent(attempt{Reply: lost, step: last.step, before: before, after: after})
			}
			history.noteSent(last)

			v := &view{Observation: Observation{Layout: c.read, Outdated: c.outdated}, began: last.at.Add(c.readIn), firstSeen: time.Now()}
			s := situation{view: v, last: last, history: history, policy: c.policy.WithDefaults()}
			assert.Equal(t, c.rule, s.rule().name)
			for v.polls = 1; v.polls < 20; v.polls++ {
				assert.Equal(t, c.polls != keepPolling && v.polls >= c.polls, s.isSafeToActOn(), "after %d polls", v.polls)
			}
			decided[c.rule] = true
		})
	}
	assert.Len(t, decided, len(rules), "a rule has no case")
}
