//go:build unix

package lifecycletest

import (
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"
)

var errUnusedProxy = errors.New("the provider must use the URL that Prelude and Env are given")

// proxy stands between the provider and the API, and can keep the reply to one write from the provider.
type proxy struct {
	url     string
	api     http.Handler
	isWrite func(*http.Request) bool
	next    atomic.Pointer[interception]
}

type interception struct {
	sent chan struct{}
	hold <-chan struct{}
}

func startProxy(t *testing.T, apiURL string, isWrite func(*http.Request) bool) *proxy {
	target, err := url.Parse(apiURL)
	if err != nil || target.Host == "" {
		t.Fatal("lifecycletest: a Case needs the API's URL")
	}
	if isWrite == nil {
		isWrite = func(r *http.Request) bool { return r.Method != http.MethodGet && r.Method != http.MethodHead }
	}
	p := &proxy{isWrite: isWrite, api: &httputil.ReverseProxy{
		Rewrite:  func(r *httputil.ProxyRequest) { r.SetURL(&url.URL{Scheme: target.Scheme, Host: target.Host}) },
		ErrorLog: log.New(io.Discard, "", 0), // A provider that is killed leaves requests unfinished.
	}}
	server := httptest.NewServer(p)
	t.Cleanup(server.Close)
	p.url = server.URL
	return p
}

// interceptNextWrite passes the next write on, and drops the connection in place of the reply.
// If hold is not nil, it first waits for that. The result is closed once the API has answered.
func (p *proxy) interceptNextWrite(hold <-chan struct{}) <-chan struct{} {
	sent := make(chan struct{})
	p.next.Store(&interception{sent: sent, hold: hold})
	return sent
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var intercepted *interception
	if p.isWrite(r) {
		intercepted = p.next.Swap(nil)
	}
	if intercepted == nil {
		p.api.ServeHTTP(w, r)
		return
	}
	p.api.ServeHTTP(httptest.NewRecorder(), r)
	close(intercepted.sent)
	if intercepted.hold != nil {
		<-intercepted.hold
	}
	panic(http.ErrAbortHandler)
}
