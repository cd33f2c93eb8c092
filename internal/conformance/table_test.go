package conformance

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"net/http"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/f5xc"
	"github.com/steady-sdk/steady/gce"
	"github.com/steady-sdk/steady/resilient"
	"github.com/steady-sdk/steady/sim"
)

var long = flag.Bool("long", false, "run 1,000 seeds, and explore every write")

func TestMain(m *testing.M) {
	debug.SetGCPercent(800) // The runs keep little, so collecting less often costs little memory.
	m.Run()
}

// row is one line of the table.
type row struct {
	name string
	// covers names the methods that the row calls, such as "steady.Devices.Create", with spaces between them.
	covers string
	// prepare seeds the simulator.
	prepare func(w *world) scenario
}

// scenario is some calls, and the true state that each must leave.
type scenario struct {
	// state spells the true state, bystanders included, so that anything doubled or dropped changes it.
	state func() string
	steps []step
	// invariant returns what has been doubled or lost, or nil. It must hold after a failed call too.
	invariant func() *violation
}

type call func(ctx context.Context) error

type step struct {
	call call
	want string
	// finish completes the step after call has failed. The default is call itself.
	finish call
	// unconfirmed marks a plain call. Its nil means only that the API has accepted the write.
	unconfirmed bool
	// once marks a call that cannot be repeated. It is made again only if it had no effect.
	once bool
	// randomKey marks a create that only its error can find again.
	randomKey bool
}

func table() []row { return slices.Concat(metalRows(), ionosRows(), gceRows(), f5xcRows()) }

// world is a simulator and the clients that reach it.
type world struct {
	t      *testing.T
	sim    *sim.Server
	origin string
	http   *http.Client
	poll   resilient.PollPolicy
	retry  resilient.RetryPolicy
	// keyInDoubt is the key in the error of the present step's last call.
	keyInDoubt string

	steady *steady.Client
	gce    *gce.Client
	f5xc   *f5xc.Client
}

// newSimulator returns a simulator whose queued work takes about jobTime.
func newSimulator(options sim.Options, jobTime time.Duration) *sim.Server {
	options.Metal = sim.MetalOptions{ProvisionTime: 3 * jobTime, DeprovisionTime: jobTime, BatchTime: jobTime}
	s := sim.New(options)
	s.IONOS.Configure(sim.IONOSSettings{RequestTime: jobTime})
	s.GCE.SetOperationTime(jobTime)
	return s
}

// connect makes new clients, which remember nothing.
func (w *world) connect() {
	var err error
	token := w.sim.Token()
	w.steady, err = steady.NewClient(steady.WithMetal(w.at(w.sim.Metal.URL()), token), steady.WithIONOS(w.at(w.sim.IONOS.URL()), token),
		steady.WithHTTPClient(w.http), steady.WithPolling(w.poll), steady.WithRetry(w.retry))
	require.NoError(w.t, err)
	w.gce, err = gce.NewClientWithOptions(w.at(w.sim.GCE.URL()), &http.Client{Transport: authorized{w.http.Transport}},
		gce.WithPolling(w.poll), gce.WithRetry(w.retry))
	require.NoError(w.t, err)
	w.f5xc, err = f5xc.NewClient(w.at(w.sim.F5XC.URL()), w.http, f5xc.WithAPIToken(token), f5xc.WithPolling(w.poll), f5xc.WithRetry(w.retry))
	require.NoError(w.t, err)
}

// key returns the create key to call with: the caller's own, or what an error has made of it.
func (w *world) key(own string) string { return cmp.Or(w.keyInDoubt, own) }

// at moves one of the simulator's URLs to the origin that the clients use.
func (w *world) at(url string) string { return w.origin + strings.TrimPrefix(url, w.sim.URL()) }

// authorized adds the credentials of whichever API a request is for.
type authorized struct{ next http.RoundTripper }

func (a authorized) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	switch {
	case strings.HasPrefix(req.URL.Path, "/metal/"):
		req.Header.Set("X-Auth-Token", sim.DefaultToken)
	case strings.HasPrefix(req.URL.Path, "/api/config/"):
		req.Header.Set("Authorization", "APIToken "+sim.DefaultToken)
	default:
		req.Header.Set("Authorization", "Bearer "+sim.DefaultToken)
	}
	return a.next.RoundTrip(req)
}

// errOf and errOf3 keep only the error of a call.
func errOf[A any](_ A, err error) error { return err }

func errOf3[A, B any](_ A, _ B, err error) error { return err }

// list spells a set.
func list(items []string) string { return strings.Join(slices.Sorted(slices.Values(items)), " ") }

// eachOnce is an invariant: no item is doubled, and those that must stay are there.
func eachOnce(items func() []string, mustStay ...string) func() *violation {
	return func() *violation {
		have := slices.Sorted(slices.Values(items()))
		for i := 1; i < len(have); i++ {
			if have[i] == have[i-1] {
				return &violation{doubled, fmt.Sprintf("%s is twice in %q", have[i], have)}
			}
		}
		for _, item := range mustStay {
			if !slices.Contains(have, item) {
				return &violation{lost, fmt.Sprintf("%s is not in %q", item, have)}
			}
		}
		return nil
	}
}

// setOf is a scenario whose state is a set of objects, each of which must exist at most once.
func setOf(items func() []string, mustStay []string, steps ...step) scenario {
	return scenario{state: func() string { return list(items()) }, invariant: eachOnce(items, mustStay...), steps: steps}
}

// blueGreenBlue sets a value and goes back to it, so that a stale read can pass for the last write's effect.
func blueGreenBlue(want string, set func(ctx context.Context, color string) error) []step {
	var steps []step
	for _, color := range []string{"blue", "green", "blue"} {
		steps = append(steps, step{
			call: func(ctx context.Context) error { return set(ctx, color) },
			want: strings.ReplaceAll(want, "COLOR", color),
		})
	}
	return steps
}

// keyed makes a create with no key of the caller's, and finishes it with the key that its error gives.
func (w *world) keyed(want string, create func(ctx context.Context, key string) error) step {
	return step{want: want, randomKey: true, call: func(ctx context.Context) error { return create(ctx, w.key("")) }}
}
