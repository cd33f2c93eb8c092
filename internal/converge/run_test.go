package converge

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/internal/netplan"
	"github.com/steady-sdk/steady/resilient"
)

// scripted is a Target whose reads come from a function, and whose writes all end with one error, or none.
type scripted struct {
	read          func(reads, writes int) Observation
	sendErr       error
	reads, writes int
	last          Observation
}

func showing(l *netplan.Layout) Observation {
	return Observation{Layout: l, Device: &netplan.Device{State: "active", Ports: l.Ports, Layer: l.Layer}}
}

func (s *scripted) Read(context.Context) (Observation, error) {
	s.reads++
	s.last = s.read(s.reads, s.writes)
	return s.last, nil
}

func (s *scripted) Send(context.Context, *netplan.Layout, []netplan.Step) Reply {
	s.writes++
	return Reply{Done: s.sendErr == nil, Err: s.sendErr}
}

func (s *scripted) CrossCheck(context.Context) (Observation, error) { return s.last, nil }
func (s *scripted) CheckPlan(context.Context, []netplan.Step) error { return nil }
func (s *scripted) Remember([]*netplan.Layout, *netplan.Layout)     {}
func (s *scripted) Believe()                                        {}

var wantVLANa = netplan.Attach{Port: "eth1", VLAN: "a"}

// In both cases the first reads wrongly say that there is nothing to do.
func TestAnEmptyPlanNeedsTheMostChecking(t *testing.T) {
	for name, c := range map[string]struct {
		staleReads int
		disputed   bool
	}{
		"both endpoints lag by two reads":    {staleReads: 2},
		"the second endpoint lags by eleven": {staleReads: longWait - 1, disputed: true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				target := &scripted{read: func(reads, writes int) Observation {
					if reads > c.staleReads && writes == 0 {
						return showing(layout())
					}
					seen := showing(layout("a"))
					seen.Disputed = c.disputed && writes == 0
					return seen
				}}
				_, err := Run(t.Context(), target, wantVLANa, Options{Trust: &Trust{}})
				require.NoError(t, err)
				assert.Equal(t, 1, target.writes)
			})
		})
	}
}

// No step is ever sent twice here, so only the limit on plans can end the run.
func TestARunEndsAlthoughEveryPlanIsNew(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var wanted []string
		for i := range 2 * maxPlans {
			wanted = append(wanted, fmt.Sprintf("v%02d", i))
		}
		target := &scripted{read: func(_, writes int) Observation { return showing(layout(wanted[:writes]...)) }}
		goal := netplan.Conversion{To: netplan.Hybrid, VLANs: map[string][]string{"eth1": wanted}}
		_, err := Run(t.Context(), target, goal, Options{Trust: &Trust{}})
		assert.ErrorIs(t, err, resilient.ErrConflict)
		assert.Equal(t, maxPlans, target.writes)
	})
}

func TestALostWriteIsWaitedOutUnlessItIsSeenToLand(t *testing.T) {
	for name, c := range map[string]struct {
		policy   resilient.PollPolicy
		outdated bool // The device has shown the goal before, so the read may be that old.
		wait     time.Duration
	}{
		"it shows":                      {},
		"an old read may show it":       {outdated: true, wait: time.Minute},
		"the same, with a stated bound": {resilient.PollPolicy{MaxWriteDelay: 10 * time.Second}, true, 10 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				start := time.Now()
				target := &scripted{sendErr: resilient.ErrOutcomeUnknown, read: func(_, writes int) Observation {
					if writes == 0 {
						return showing(layout())
					}
					seen := showing(layout("a"))
					seen.Outdated = c.outdated && time.Since(start) < c.wait-time.Second
					return seen
				}}
				_, err := Run(t.Context(), target, wantVLANa, Options{Poll: c.policy, Trust: &Trust{}})
				require.NoError(t, err)
				assert.InDelta(t, c.wait.Seconds(), time.Since(start).Seconds(), 5)
				assert.Equal(t, 1, target.writes)
			})
		})
	}
}

// The API falsely says that the write is done, and three old reads show the goal, which the device had earlier.
func TestAnEarlierStateMustLastOnceReadsHaveBeenStale(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		target := &scripted{read: func(reads, writes int) Observation {
			if writes == 0 || (writes == 1 && reads > 4) {
				return showing(layout())
			}
			seen := showing(layout("a"))
			seen.Outdated = true
			return seen
		}}
		trust := &Trust{}
		trust.noteStale()
		_, err := Run(t.Context(), target, wantVLANa, Options{Trust: trust})
		assert.ErrorIs(t, err, resilient.ErrNotConverged)
	})
}
