package conformance

import (
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/sim"
)

var withNginx = flag.Bool("nginx", false, "run every write through nginx, which must be installed")

// TestThroughNginx runs the whole table in real time and with default settings, behind a real cache.
// nginx is killed while it waits for the reply to every row's first write, and is then started again.
func TestThroughNginx(t *testing.T) {
	if !*withNginx {
		t.Skip("it runs only with -nginx")
	}
	// A write that the crash leaves in doubt can hold its row for two minutes, so the four run at once.
	var all sync.WaitGroup
	defer all.Wait()
	for keyName, key := range map[string]string{"by-url": "$request_uri", "by-path": "$uri"} {
		for _, major := range []int{1, 2} {
			all.Go(func() {
				t.Run(fmt.Sprintf("%s,http%d", keyName, major), func(t *testing.T) { runThroughNginx(t, key, major) })
			})
		}
	}
}

func runThroughNginx(t *testing.T, cacheKey string, major int) {
	rows := table()
	backend := &heldBackend{release: make(chan struct{}), arrived: make(chan struct{}, len(rows))}
	server := httptest.NewServer(backend)
	defer server.Close()
	proxy := startNginx(t, server.URL, cacheKey, major == 2)
	pool := proxy.transport(major == 2)
	defer pool.CloseIdleConnections()
	wire := &wireCounter{next: pool, major: major}
	requireCaching(t, backend, wire)

	var all sync.WaitGroup
	for _, r := range rows {
		// The rows mostly wait, so they all run at once, whatever -parallel says.
		all.Go(func() {
			hasRun := false
			t.Run(r.name, func(t *testing.T) {
				hasRun = true
				runRowThroughNginx(t, r, backend, wire)
			})
			if !hasRun {
				backend.arrived <- struct{}{}
			}
		})
	}
	for range rows {
		<-backend.arrived
	}
	proxy.kill()
	close(backend.release)
	time.Sleep(time.Second)
	assert.NoError(t, proxy.start())
	all.Wait()

	t.Logf("%d rows: %d replies, %d of them from the cache, and %d requests cut or refused by the restart",
		len(rows), wire.replies.Load(), wire.hits.Load(), wire.failures.Load())
	assert.Zero(t, wire.otherProtocol.Load())
	assert.NotZero(t, wire.failures.Load())
}

func runRowThroughNginx(t *testing.T, r row, backend *heldBackend, wire http.RoundTripper) {
	s := newSimulator(sim.Options{}, 100*time.Millisecond)
	api := backend.add(s)
	defer api.arrive()
	w := &world{t: t, sim: s, origin: s.URL(), http: &http.Client{Transport: wire}}
	w.connect()
	tr := &trial{world: w, scenario: r.prepare(w), wait: func() { time.Sleep(nginxStaleness) }}
	// Only the step that met the restart has a reason to fail.
	tr.faulted = func() bool { return tr.step == 0 }
	if v := tr.run(); v != nil {
		t.Error(tr.story(v))
	}
}

// requireCaching shows that a plain read after a write is stale, so that the rows have something to withstand.
func requireCaching(t *testing.T, backend *heldBackend, wire http.RoundTripper) {
	s := sim.New(sim.Options{})
	backend.add(s)
	id := s.Metal.AddDevice(sim.MetalDevice{}).ID
	hc := &http.Client{Transport: authorized{wire}}
	for range 2 {
		resp, err := hc.Get(s.Metal.URL() + "/devices/" + id)
		require.NoError(t, err)
		require.NoError(t, resp.Body.Close())
		require.Equal(t, http.StatusOK, resp.StatusCode)
		s.Metal.RemoveDevice(id)
	}
}

// heldBackend serves a simulator for each host. It applies each one's first write, and holds the reply until release is closed.
type heldBackend struct {
	apis    sync.Map
	arrived chan struct{}
	release chan struct{}
}

type heldAPI struct {
	*sim.Server
	arrive func()
}

func (b *heldBackend) add(s *sim.Server) heldAPI {
	api := heldAPI{s, sync.OnceFunc(func() { b.arrived <- struct{}{} })}
	b.apis.Store(strings.TrimPrefix(s.URL(), "http://"), api)
	return api
}

func (b *heldBackend) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	stored, _ := b.apis.Load(r.Host)
	api := stored.(heldAPI)
	select {
	case <-b.release:
	default:
		if r.Method != http.MethodGet {
			api.ServeHTTP(httptest.NewRecorder(), r)
			api.arrive()
			<-b.release
			return
		}
	}
	api.ServeHTTP(w, r)
}

// wireCounter counts what comes back from nginx.
type wireCounter struct {
	next  http.RoundTripper
	major int

	replies, hits, failures, otherProtocol atomic.Int64
}

func (c *wireCounter) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := c.next.RoundTrip(req)
	if err != nil {
		c.failures.Add(1)
		return nil, err
	}
	c.replies.Add(1)
	if resp.Header.Get("X-Cache") == "HIT" {
		c.hits.Add(1)
	}
	if resp.ProtoMajor != c.major {
		c.otherProtocol.Add(1)
	}
	return resp, nil
}
