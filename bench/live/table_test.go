package live

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/bench/internal/servers"
	"github.com/steady-sdk/steady/resilient"
	"github.com/steady-sdk/steady/sim"
	"github.com/steady-sdk/steady/steadytest"
)

// score counts runs. One run can count in several columns.
type score struct {
	runs    int
	failed  int // A call returned an error.
	doubled int // The create made two objects.
	leaked  int // An object is left that the caller knows nothing of.
	gone    int // A read took a live object for missing.
	stale   int // A read after the update showed the old value.
}

// subject is one kind of object on a real server.
type subject struct {
	name string
	url  string
	lag  time.Duration
	sdk  func(transports) calls
}

func TestConsul(t *testing.T) {
	t.Parallel()
	cluster := servers.StartConsul(t)
	scores := compare(t,
		subject{name: "Consul token", url: cluster.Leader, sdk: consulTokens(cluster)},
		subject{name: "Consul key", url: cluster.Follower, lag: 150 * time.Millisecond, sdk: consulKeys(cluster)},
	)
	assert.Positive(t, scores["Consul token, alone"].leaked)
	assert.Positive(t, scores["Consul token, go-retryablehttp"].doubled)
	assert.Positive(t, scores["Consul key, alone"].gone)
}

func TestRabbitMQ(t *testing.T) {
	t.Parallel()
	node := servers.StartRabbitMQ(t)
	scores := compare(t, subject{name: "RabbitMQ policy", url: node.URL, sdk: rabbitPolicies(node)})
	assert.Positive(t, scores["RabbitMQ policy, alone"].leaked)
	assert.Positive(t, scores["RabbitMQ policy, go-retryablehttp"].gone)
}

// compare explores each subject with each contender, logs a table, and holds steady to its promise.
func compare(t *testing.T, subjects ...subject) map[string]*score {
	scores := map[string]*score{}
	var names []string
	var explorations sync.WaitGroup
	for _, s := range subjects {
		for _, c := range contenders {
			name := s.name + ", " + c.name
			total := &score{}
			names, scores[name] = append(names, name), total
			explorations.Go(func() { t.Run(name, func(t *testing.T) { explore(t, s, c, total) }) })
		}
	}
	explorations.Wait()

	table := "\n| Client | Runs | Failed | Doubled | Leaked | Falsely gone | Stale |"
	for _, name := range names {
		s := scores[name]
		table += fmt.Sprintf("\n| %s | %d | %d | %d | %d | %d | %d |", name, s.runs, s.failed, s.doubled, s.leaked, s.gone, s.stale)
	}
	t.Log(table)
	return scores
}

var runNumber atomic.Int64

func explore(t *testing.T, s subject, c contender, total *score) {
	server := steadytest.Live(t, s.url, steadytest.WithRealLag(s.lag))
	// A listing does not allow stale data, so it is the truth.
	truth := s.sdk(unbound(sim.Wrap(steadytest.Live(t, s.url, steadytest.WithRealLag(0)), sim.Options{}).Client().Transport))

	steadytest.Explore(t, func(t *testing.T, wrap func(http.Handler) *http.Client) {
		r := &lifeCycle{t: t, name: fmt.Sprintf("run-%06d", runNumber.Add(1)), truth: truth}
		r.client = c.connect(s.sdk, wrap(server).Transport)
		err := r.play(t.Context())
		t.Cleanup(func() { // Late writes have landed by now.
			r.finish(err)
			total.add(r.score)
			if c.name == "steady" {
				assert.Equal(t, score{runs: 1, failed: r.score.failed}, r.score)
			}
			if c.name == "steady" && err != nil {
				t.Log(err)
			}
		})
	})
	if c.name == "steady" {
		assert.Less(t, total.failed, total.runs/5, "safety that comes from failing is worth little")
	}
}

func (s *score) add(other score) {
	s.runs += other.runs
	s.failed += other.failed
	s.doubled += other.doubled
	s.leaked += other.leaked
	s.gone += other.gone
	s.stale += other.stale
}

// lifeCycle is one run: a create, an update and a delete, with a refresh after the first two. It stops at the first error.
type lifeCycle struct {
	t             *testing.T
	name          string
	client, truth calls
	score         score
	// held is the id that the caller believes to exist. inDoubt says that it was told that a create's outcome is unknown.
	held    string
	inDoubt bool
}

func (r *lifeCycle) play(ctx context.Context) error {
	made, err := r.client.create(ctx, object{name: r.name, value: "old"})
	if err != nil {
		r.inDoubt = errors.Is(err, resilient.ErrOutcomeUnknown)
		return err
	}
	r.held = made.id
	if err := r.refresh(ctx, "old"); err != nil {
		return err
	}
	made.value = "new"
	if err := r.client.update(ctx, *made); err != nil {
		return err
	}
	if err := r.refresh(ctx, "new"); err != nil {
		return err
	}
	r.noteDoubles()
	if err := r.client.remove(ctx, made.id); err != nil {
		return err
	}
	r.held = ""
	return nil
}

// refresh reads the object. The run goes on whatever it shows, so that the later requests meet their faults too.
func (r *lifeCycle) refresh(ctx context.Context, want string) error {
	got, err := r.client.get(ctx, r.held)
	switch {
	case err != nil:
		return err
	case got == nil:
		r.score.gone = 1
	case got.value != want:
		r.score.stale = 1
	}
	return nil
}

// noteDoubles returns the run's objects that truly exist.
func (r *lifeCycle) noteDoubles() []*object {
	all, err := r.truth.list(context.Background())
	require.NoError(r.t, err)
	own := slices.DeleteFunc(all, func(o *object) bool { return o.name != r.name })
	if len(own) > 1 {
		r.score.doubled = 1
	}
	return own
}

// finish judges what the run has left, and deletes it.
func (r *lifeCycle) finish(err error) {
	r.score.runs = 1
	if err != nil {
		r.score.failed = 1
	}
	for _, left := range r.noteDoubles() {
		if left.id != r.held && !r.inDoubt {
			r.score.leaked = 1
		}
		require.NoError(r.t, r.truth.remove(context.Background(), left.id))
	}
}
