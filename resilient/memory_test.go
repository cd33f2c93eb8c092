package resilient_test

import (
	"context"
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/resilient"
)

// remembered returns a register whose client has read it, and then written each value in turn.
func remembered(t *testing.T, first string, values ...string) *register {
	t.Helper()
	r := newRegister(first)
	r.memory = resilient.NewMemory(resilient.PollPolicy{})
	_, _ = r.history().ReadConsistent(t.Context(), resilient.PollPolicy{}, r.read, nil)
	for _, value := range values {
		time.Sleep(time.Second)
		w := r.write(value)
		if first == missing {
			w.Kind = resilient.Create
		}
		_, err := resilient.Ensure(t.Context(), w)
		require.NoError(t, err)
	}
	return r
}

// readFromSlowReplica makes the reads come from a replica that is further behind, and lets the client see one.
func (r *register) readFromSlowReplica(t *testing.T) {
	r.lag = 10 * time.Second
	_, err := r.history().ReadConsistent(t.Context(), resilient.PollPolicy{Timeout: time.Millisecond}, r.read, nil)
	require.ErrorIs(t, err, resilient.ErrNotConverged)
}

func TestAClientNeverGoesBackInTime(t *testing.T) {
	read := func(t *testing.T, r *register) (string, error) {
		return r.history().ReadConsistent(t.Context(), resilient.PollPolicy{}, r.read, nil)
	}
	bubble(t, "a replica that lags behind a confirmed write", func(t *testing.T) {
		r := remembered(t, "blue", "green")
		r.lag = 20 * time.Second
		got, err := read(t, r)
		require.NoError(t, err)
		assert.Equal(t, "green", got)
	})
	bubble(t, "a 404 for an object that was just made", func(t *testing.T) {
		r := remembered(t, missing, "green")
		r.lag = 20 * time.Second
		got, err := read(t, r)
		require.NoError(t, err)
		assert.Equal(t, "green", got)
	})
	bubble(t, "a deleted object that shows again", func(t *testing.T) {
		r := remembered(t, "blue", missing)
		r.lag = 20 * time.Second
		_, err := read(t, r)
		require.ErrorIs(t, err, resilient.ErrNotFound)
	})
	bubble(t, "blue, green, and a blue that is dropped", func(t *testing.T) {
		r := remembered(t, "blue", "green")
		r.lag = 20 * time.Second
		r.attempts = []attempt{{}, {err: errLost, noEffect: true}}
		_, err := resilient.Ensure(t.Context(), r.write("blue"))
		require.ErrorIs(t, err, resilient.ErrOutcomeUnknown, "the blue that reads show is the old one")
	})
	bubble(t, "blue, green, and a blue that is accepted and ignored", func(t *testing.T) {
		r := remembered(t, "blue")
		r.lag = time.Second
		_, err := resilient.Ensure(t.Context(), r.write("green"))
		require.NoError(t, err)

		r.readFromSlowReplica(t)
		r.attempts = []attempt{{}, {noEffect: true}}
		blue := r.write("blue")
		blue.Repeatable = true
		_, err = resilient.Ensure(t.Context(), blue)
		require.NoError(t, err)
		assert.Equal(t, "blue", r.valueAt(time.Now()))
	})
	bubble(t, "a create, and a delete that is accepted and ignored", func(t *testing.T) {
		r := remembered(t, missing)
		r.lag = time.Second
		create := r.write("green")
		create.Kind = resilient.Create
		_, err := resilient.Ensure(t.Context(), create)
		require.NoError(t, err)

		r.readFromSlowReplica(t)
		r.attempts = []attempt{{}, {noEffect: true}}
		remove := r.write(missing)
		remove.Repeatable = true
		_, err = resilient.Ensure(t.Context(), remove)
		require.NoError(t, err)
		assert.Equal(t, missing, r.valueAt(time.Now()))
	})
	bubble(t, "blue, green and blue cost no wait where no read has lagged", func(t *testing.T) {
		r := remembered(t, "blue", "green")
		start := time.Now()
		_, err := resilient.Ensure(t.Context(), r.write("blue"))
		require.NoError(t, err)
		assert.Zero(t, time.Since(start))
	})
	bubble(t, "a delete that a lagging replica answers with 404", func(t *testing.T) {
		r := remembered(t, missing, "green")
		r.lag = 20 * time.Second
		r.attempts = []attempt{{}, {err: resilient.ErrNotFound, noEffect: true}}
		_, err := resilient.Ensure(t.Context(), r.write(missing))
		require.NoError(t, err)
		assert.Equal(t, missing, r.valueAt(time.Now()))
	})
}

func TestReadsThatDisagreedMustAgreeForLonger(t *testing.T) {
	bubble(t, "", func(t *testing.T) {
		read, _ := reads("new", "old", "old", "old", "old", "new")
		got, err := remembered(t, "blue").history().ReadConsistent(t.Context(), resilient.PollPolicy{}, read, nil)
		require.NoError(t, err)
		assert.Equal(t, "new", got)
	})
}

func TestAWaitCountsAsLagOnlyIfItsReadsAreOld(t *testing.T) {
	// waitUntilReady waits, without a write, for a new object that takes a second to start.
	waitUntilReady := func(t *testing.T, r *register) {
		r.set("ready", time.Second)
		wait := r.write("ready")
		wait.Send = nil
		_, err := resilient.Ensure(t.Context(), wait)
		require.NoError(t, err)
	}
	bubble(t, "an object that is slow to start is deleted with no wait", func(t *testing.T) {
		r := remembered(t, missing, "starting")
		waitUntilReady(t, r)

		start := time.Now()
		_, err := resilient.Ensure(t.Context(), r.write(missing))
		require.NoError(t, err)
		assert.Zero(t, time.Since(start))
	})
	bubble(t, "a 404 during the wait puts a later delete in doubt", func(t *testing.T) {
		r := remembered(t, missing, "starting")
		r.lag = time.Second / 4
		waitUntilReady(t, r)

		r.lag = 10 * time.Second
		r.attempts = []attempt{{}, {noEffect: true}}
		remove := r.write(missing)
		remove.Repeatable = true
		_, err := resilient.Ensure(t.Context(), remove)
		require.NoError(t, err)
		assert.Equal(t, missing, r.valueAt(time.Now()))
	})
}

func TestAnotherWritersChangeIsHeldBackForOneWindowAtMost(t *testing.T) {
	for value, longest := range map[string]time.Duration{"red": 0, "blue": time.Minute + 10*time.Second} {
		bubble(t, value, func(t *testing.T) {
			r := remembered(t, "blue", "green")
			r.set(value, 0)
			start := time.Now()
			got, err := r.history().ReadConsistent(t.Context(), resilient.PollPolicy{}, r.read, nil)
			require.NoError(t, err)
			assert.Equal(t, value, got)
			assert.LessOrEqual(t, time.Since(start), longest)
		})
	}
}

func TestOneKeyMakesOneObjectHoweverStaleTheSearch(t *testing.T) {
	bubble(t, "two calls", func(t *testing.T) {
		made := 0
		creation := resilient.Creation[string]{
			Key:    "web",
			Memory: resilient.NewMemory(resilient.PollPolicy{}),
			Create: func(context.Context, string) (string, error) {
				made++
				return fmt.Sprint("server-", made), nil
			},
			Find: func(context.Context, string) ([]string, error) { return nil, nil },
			Get:  func(_ context.Context, id string) (string, error) { return id, nil },
			ID:   func(id string) string { return id },
		}
		// The first call cannot promise that another process would find the object.
		for _, want := range []error{resilient.ErrOutcomeUnknown, nil} {
			id, err := resilient.CreateOnce(t.Context(), creation)
			require.ErrorIs(t, err, want)
			assert.Equal(t, "server-1", id)
			time.Sleep(time.Hour)
		}
	})
}

func TestASearchThatMissesANewObjectPutsItsDeleteInDoubt(t *testing.T) {
	for name, firstStaleCall := range map[string]int{"the search after the create": 0, "the search of a second call": 1} {
		bubble(t, name, func(t *testing.T) {
			r := remembered(t, missing)
			isStale, made := false, false
			creation := resilient.Creation[string]{
				Key:    "web",
				Memory: r.memory,
				Create: func(context.Context, string) (string, error) {
					made = true
					r.set("green", 0)
					return r.history().Key, nil
				},
				Find: func(context.Context, string) ([]string, error) {
					if isStale && made {
						isStale = firstStaleCall > 0
						return nil, nil
					}
					if !made {
						return nil, nil
					}
					return []string{r.history().Key}, nil
				},
				Get: func(_ context.Context, id string) (string, error) { return id, nil },
				ID:  func(id string) string { return id },
			}
			for call := range firstStaleCall + 1 {
				isStale = call == firstStaleCall
				_, err := resilient.CreateOnce(t.Context(), creation)
				require.NoError(t, err)
			}
			time.Sleep(time.Second)
			_, err := r.history().ReadConsistent(t.Context(), resilient.PollPolicy{}, r.read, nil)
			require.NoError(t, err)

			r.lag = 10 * time.Second // The reads now come from a replica that lacks the object.
			r.attempts = []attempt{{noEffect: true}}
			remove := r.write(missing)
			remove.Repeatable = true
			_, err = resilient.Ensure(t.Context(), remove)
			require.NoError(t, err)
			assert.Equal(t, missing, r.valueAt(time.Now()))
		})
	}
}

func TestMemoryIsBounded(t *testing.T) {
	history := func(m *resilient.Memory, i int) resilient.History[string] {
		return resilient.History[string]{Memory: m, Key: fmt.Sprint("object-", i)}
	}
	bubble(t, "in space", func(t *testing.T) {
		memory := resilient.NewMemory(resilient.PollPolicy{})
		for i := range 50_001 {
			history(memory, i).NoteCreate()
		}
		assert.False(t, history(memory, 0).IsStaleNotFound())
		assert.True(t, history(memory, 1).IsStaleNotFound())
	})
	bubble(t, "in time", func(t *testing.T) {
		memory := resilient.NewMemory(resilient.PollPolicy{})
		heap := func() int {
			var stats runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&stats)
			return int(stats.HeapAlloc)
		}
		const objects = 20_000
		before := heap()
		for i := range objects {
			history(memory, i).NoteCreate()
			time.Sleep(time.Minute)
		}
		assert.Less(t, (heap()-before)/objects, 50, "bytes kept for each object")
		runtime.KeepAlive(memory)
	})
}

func TestForgetLetsAnEarlierStateBeBelievedButNotANewObjectsAbsence(t *testing.T) {
	h := resilient.History[string]{Memory: resilient.NewMemory(resilient.PollPolicy{}), Key: "k", State: func(v string) string { return v }}
	h.NoteCreate()
	h.NoteRead("blue")
	h.NoteWrite("green")
	assert.True(t, h.IsStale("blue"))
	h.Forget()
	assert.False(t, h.IsStale("blue"))
	assert.True(t, h.IsStaleNotFound())
}
