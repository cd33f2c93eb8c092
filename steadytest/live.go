package steadytest

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"
	"testing"
	"time"
)

const (
	// liveTimeout bounds one real request. Fake time stands still meanwhile, so no client's timeout can.
	liveTimeout = time.Minute
	// fakeYear is when the clock of a testing/synctest bubble starts.
	fakeYear = 2000
)

// Live returns a handler that passes each request to a real server, so that [Explore] needs no
// fake. Of serverURL only the scheme and the host count. Call it before Explore, not in the scenario.
//
// The scenario runs many times against one server, so give each run's objects names of their own,
// and delete them in t.Cleanup. To read the truth past the faults, use sim.Wrap(live, sim.Options{}).Client().
//
// The scenario's waits still take no time, with one exception. When fake time has passed since a
// write, Live lets as much real time pass before the next request, up to [WithRealLag]. A client
// that waits for a lagging replica thus sees it catch up. Replies are held whole, so nothing streams.
// A request that the server does not answer within a minute fails the test.
func Live(t testing.TB, serverURL string, opts ...Option) http.Handler {
	t.Helper()
	target, err := url.Parse(serverURL)
	if err != nil || target.Host == "" || (target.Scheme != "http" && target.Scheme != "https") {
		t.Fatal("steadytest: Live needs an absolute http or https URL")
	}
	if time.Now().Year() == fakeYear {
		t.Fatal("steadytest: call Live before Explore, not in its scenario, since it needs the real clock")
	}
	l := &live{config: newConfig(opts), workers: make(chan liveWorker)}
	transport := l.config.liveTransport
	if transport == nil {
		pool := &http.Transport{Proxy: http.ProxyFromEnvironment}
		t.Cleanup(pool.CloseIdleConnections)
		transport = pool
	}
	l.proxy = &httputil.ReverseProxy{
		Transport: transport,
		Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(&url.URL{Scheme: target.Scheme, Host: target.Host}) },
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			t.Errorf("steadytest: the real server at %s did not answer: %v", target.Host, err)
			w.WriteHeader(http.StatusBadGateway)
		},
	}
	// The test's own context ends before its cleanups, which may still make requests.
	ctx, stop := context.WithCancel(context.Background())
	t.Cleanup(stop)
	go l.offerWorkers(ctx)
	return l
}

// live forwards requests. Sockets, certificates and real pauses need the real clock, so
// that is done by goroutines that were started outside the scenario's bubble.
type live struct {
	config  config
	proxy   *httputil.ReverseProxy
	workers chan liveWorker

	mu        sync.Mutex
	lastWrite moment
}

// moment is one instant on the scenario's clock and on the real one.
type moment struct{ fake, real time.Time }

// liveWorker serves one request. Its channels too must be made outside the bubble.
type liveWorker struct {
	request chan liveRequest
	reply   chan *httptest.ResponseRecorder
}

type liveRequest struct {
	*http.Request
	isRead bool
	at     time.Time // It is on the scenario's clock.
}

func (l *live) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	body := takeBody(req)
	// The request's context belongs to the bubble, so it stays behind.
	forwarded := req.Clone(context.Background())
	forwarded.Body = io.NopCloser(bytes.NewReader(body))
	worker, isOpen := <-l.workers
	if !isOpen {
		http.Error(w, "steadytest: the test that called Live has ended", http.StatusBadGateway)
		return
	}
	worker.request <- liveRequest{Request: forwarded, isRead: l.config.isRead(req, body), at: time.Now()}
	replayOf(<-worker.reply).ServeHTTP(w, req)
}

func (l *live) offerWorkers(ctx context.Context) {
	defer close(l.workers)
	for {
		worker := liveWorker{request: make(chan liveRequest), reply: make(chan *httptest.ResponseRecorder)}
		select {
		case l.workers <- worker:
			go func() { worker.reply <- l.forward(ctx, <-worker.request) }()
		case <-ctx.Done():
			return
		}
	}
}

func (l *live) forward(ctx context.Context, req liveRequest) *httptest.ResponseRecorder {
	l.mu.Lock()
	lastWrite := l.lastWrite
	l.mu.Unlock()
	waited := min(req.at.Sub(lastWrite.fake), l.config.realLag)
	time.Sleep(time.Until(lastWrite.real.Add(waited)))

	ctx, cancel := context.WithTimeout(ctx, liveTimeout)
	defer cancel()
	reply := httptest.NewRecorder()
	l.proxy.ServeHTTP(reply, req.WithContext(ctx))
	if !req.isRead {
		l.mu.Lock()
		l.lastWrite = moment{fake: req.at, real: time.Now()}
		l.mu.Unlock()
	}
	return reply
}
