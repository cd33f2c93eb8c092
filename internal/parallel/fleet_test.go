package parallel

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/resilient"
)

// newFleet returns a fleet whose steps are words, and whose results are the jobs' errors.
func newFleet(concurrency, maxFailures int) *Fleet[string, error] {
	return &Fleet[string, error]{
		Noun: "things", Concurrency: concurrency, MaxFailures: maxFailures,
		Result:  func(_ int, err error) error { return err },
		OnEvent: func(Event[string, error]) {},
	}
}

func TestFleetReportsEachMemberAndStopsAtItsLimit(t *testing.T) {
	var told []string
	fleet := newFleet(1, 1)
	fleet.OnStep = func(step string) { told = append(told, step) }
	fleet.OnEvent = func(e Event[string, error]) {
		told = append(told, fmt.Sprintf("%d %s: %d of %d, %d failed", e.Member, e.Kind, e.Finished, e.Total, e.Failed))
	}
	results, err := fleet.Run(t.Context(), 3, func(job Job[string]) error {
		if job.Member == 1 {
			return resilient.ErrNotFound
		}
		job.OnStep("write")
		return nil
	})
	assert.Equal(t, []string{
		"0 started: 0 of 3, 0 failed", "write", "0 step: 0 of 3, 0 failed", "0 finished: 1 of 3, 0 failed",
		"1 started: 1 of 3, 0 failed", "1 finished: 2 of 3, 1 failed",
		"2 finished: 3 of 3, 1 failed",
	}, told)
	for i, want := range []error{nil, resilient.ErrNotFound, ErrSkipped} {
		assert.ErrorIs(t, results[i], want)
	}
	assert.ErrorContains(t, err, "1 of 3 things failed and 1 were skipped")
	assert.NotErrorIs(t, err, resilient.ErrNotFound)
}

func TestOnlyAnAdmittedSuccessWidensAFleet(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const idle = 3
		start, waves := time.Now(), map[int]int{}
		fleet := newFleet(4, 0)
		fleet.OnEvent = func(e Event[string, error]) {
			if e.Kind == Stepped {
				waves[int(time.Since(start).Seconds())]++
			}
		}
		_, err := fleet.Run(t.Context(), idle+12, func(job Job[string]) error {
			if job.Member < idle {
				return nil
			}
			assert.NoError(t, job.Admit())
			job.OnStep("write")
			time.Sleep(time.Second)
			if time.Since(start) == time.Second {
				return errors.New("the first one fails")
			}
			return nil
		})
		require.Error(t, err)
		assert.Equal(t, map[int]int{0: 1, 1: 1, 2: 2, 3: 4, 4: 4}, waves)
	})
}

func TestJobsThatAwaitTheirTurnAreSkipped(t *testing.T) {
	for name, c := range map[string]struct {
		first  func(cancel func()) error
		panics bool
	}{
		"after a failure": {first: func(func()) error { return errors.New("refused") }},
		"after a cancel":  {first: func(cancel func()) error { cancel(); return nil }},
		"after a panic":   {first: func(func()) error { panic("boom") }, panics: true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				admitted := 0
				run := func() {
					_, err := newFleet(4, 1).Run(ctx, 6, func(job Job[string]) error {
						if err := job.Admit(); err != nil {
							return err
						}
						admitted++
						time.Sleep(time.Second)
						return c.first(cancel)
					})
					assert.ErrorContains(t, err, "5 were skipped")
				}
				if c.panics {
					assert.PanicsWithValue(t, "boom", run)
				} else {
					run()
				}
				assert.Equal(t, 1, admitted)
			})
		})
	}
}

func TestFleetLimitsAreChecked(t *testing.T) {
	assert.NoError(t, newFleet(maxConcurrency, 0).Validate())
	for _, fleet := range []*Fleet[string, error]{newFleet(0, 0), newFleet(maxConcurrency+1, 0), newFleet(1, -1)} {
		assert.ErrorIs(t, fleet.Validate(), resilient.ErrInvalid)
	}
}
