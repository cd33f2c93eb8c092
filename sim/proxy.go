package sim

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"
)

const maxProxiedReply = 64 << 20

// Proxy is a handler behind the simulator's caches, lag, rate limits and faults.
// Its methods are safe for concurrent use.
type Proxy struct {
	layer
	next    http.Handler
	route   route
	replica proxyReplica
	// lateWrites are due, and wait for a goroutine that may call the handler.
	lateWrites []func()
}

// Wrap puts caches, lag, rate limits and faults in front of next, which may be a
// fake of an API or a reverse proxy to a real one. It ignores o.Token and o.Metal.
// Requests may have 4 MiB and replies 64 MiB. Both are held whole, so nothing streams.
//
// A Proxy cannot see the state behind next, so it imitates [Lag] from the replies
// that it has seen. After a write, a GET gets the earlier reply to its URL, whatever
// its cache buster, and an object that a POST has just made gets a 404. A URL with no
// earlier reply is answered truly. To have those replies, a Proxy with a Lag sends
// next a few GETs of its own before each write: one for the write's path, and one for
// each path above it that a client has read.
func Wrap(next http.Handler, o Options) *Proxy {
	p := &Proxy{next: next}
	p.init(o)
	p.route = route{handle: p.handle, api: &api{
		server:       &p.layer,
		fail:         p.errorReply,
		authorize:    func(*call) *reply { return nil },
		limitHeaders: resetHeaders,
		later:        p.scheduleLateWrite,
	}}
	return p
}

// ServeHTTP answers one request. It drops a connection by panicking with [http.ErrAbortHandler].
func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.landLateWrites()
	p.route.serve(w, &call{Request: r, query: r.URL.Query(), variant: variantOf(r.Header)})
}

// Client returns an HTTP client that hands every request to the proxy in memory,
// whatever its host. It works with the fake clock of testing/synctest.
func (p *Proxy) Client() *http.Client { return &http.Client{Transport: memoryTransport{p}} }

// URL is an origin that no other Proxy has. Only [Proxy.Client] can reach it.
func (p *Proxy) URL() string { return p.url }

// Inject adds faults. A request suffers at most one: the first that hits it. It panics
// on a kind that is neither [Random] nor in [ProxyFaults], which would never hit.
func (p *Proxy) Inject(faults ...Fault) {
	for _, f := range faults {
		if f.Kind != Random && !slices.Contains(ProxyFaults(), f.Kind) {
			panic(fmt.Sprintf("sim: a Proxy cannot inject the fault kind %q", f.Kind))
		}
	}
	p.layer.Inject(faults...)
}

// Advance moves the proxy's clock forward. Cache entries age, and late writes that are due land.
func (p *Proxy) Advance(d time.Duration) {
	p.layer.Advance(d)
	p.landLateWrites()
}

// scheduleLateWrite also sets a timer, because a test looks at its handler's state
// without passing through the proxy.
func (p *Proxy) scheduleLateWrite(d time.Duration, write func()) {
	p.after(d, func() { p.lateWrites = append(p.lateWrites, write) })
	time.AfterFunc(d, p.landLateWrites)
}

func (p *Proxy) landLateWrites() {
	defer p.lock()()
	for len(p.lateWrites) > 0 {
		write := p.lateWrites[0]
		p.lateWrites = p.lateWrites[1:]
		write()
	}
}

func (p *Proxy) handle(c *call) reply {
	lagging := p.opts.Lag.Time > 0 || p.opts.Lag.Reads > 0
	switch {
	case !lagging:
		p.replica = proxyReplica{}
	case c.Method == http.MethodGet:
		return p.readFromReplica(c)
	case isWrite(c.Method):
		return p.writePastReplica(c)
	}
	return p.forward(c.Request, c.body)
}

// forward calls the wrapped handler. It releases the lock meanwhile, since that handler may block.
func (p *Proxy) forward(r *http.Request, body []byte) reply {
	p.mu.Unlock()
	defer p.lock() // This takes the lock again on the way out. The caller releases it.

	r = r.Clone(r.Context())
	r.Body, r.ContentLength, r.TransferEncoding = http.NoBody, int64(len(body)), nil
	if len(body) > 0 {
		r.Body = io.NopCloser(bytes.NewReader(body))
	}
	w := &memoryWriter{header: http.Header{}, limit: maxProxiedReply}
	aborted := serveInMemory(p.next, w, r)
	switch {
	case w.tooLarge:
		return p.errorReply(http.StatusBadGateway, "The reply is above 64 MiB")
	case aborted && w.status == 0:
		return reply{}
	}
	if w.body.Len() > 0 && w.header.Get("Content-Type") == "" {
		w.header.Set("Content-Type", http.DetectContentType(w.body.Bytes()))
	}
	return reply{status: cmp.Or(w.status, http.StatusOK), header: w.header, body: w.body.Bytes(), cut: aborted}
}

// errorReply has the two error shapes that most SDKs read, unless [Options.ErrorBody] gives another.
func (p *Proxy) errorReply(status int, message string) reply {
	message = cmp.Or(message, http.StatusText(status))
	if p.opts.ErrorBody != nil {
		return reply{status: status, body: p.opts.ErrorBody(status, message)}
	}
	code := strings.ReplaceAll(strings.ToLower(http.StatusText(status)), " ", "_")
	return reply{status: status, body: map[string]any{
		"message": message,
		"error":   map[string]string{"code": code, "message": message},
	}}
}

// variantOf digests the headers that decide who may see a reply, and how it is encoded.
func variantOf(h http.Header) string {
	digest := sha256.New()
	for _, name := range []string{"Authorization", "X-Auth-Token", "X-Api-Key", "Cookie", "Accept-Encoding", "Range"} {
		_, _ = fmt.Fprintf(digest, "%q", h[name]) // A hash never fails.
	}
	return string(digest.Sum(nil))
}
