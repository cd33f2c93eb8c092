package resilient

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"sync"
	"time"
)

// pool is the default base transport. It keeps connections alive, and holds no
// more of them to a host than there have been requests to it at once. On its
// own, net/http finishes a dial even when the request has meanwhile been given
// another connection, so a burst of n callers leaves more than n behind.
type pool struct {
	*http.Transport
	hosts sync.Map // scheme and host to *hostPool
}

type hostPool struct {
	mu      sync.Mutex
	active  int // requests that have not closed their body yet
	conns   int // open, or being dialled
	changed chan struct{}
}

// lease ties a dial to the request that asked for it.
type lease struct {
	host *hostPool
	over bool
}

type leaseKey struct{}

func newPool() *pool {
	return &pool{Transport: &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         dialIfNeeded,
		ForceAttemptHTTP2:   true,
		MaxIdleConnsPerHost: 512,
		IdleConnTimeout:     60 * time.Second,
		TLSHandshakeTimeout: 10 * time.Second,
	}}
}

func (h *hostPool) update(change func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	change()
	if h.changed != nil {
		close(h.changed)
		h.changed = nil
	}
}

// RoundTrip counts the request as active until its body is closed.
func (p *pool) RoundTrip(req *http.Request) (*http.Response, error) {
	key := req.URL.Scheme + "://" + req.URL.Host
	v, ok := p.hosts.Load(key)
	if !ok {
		v, _ = p.hosts.LoadOrStore(key, &hostPool{})
	}
	h := v.(*hostPool)
	l := &lease{host: h}
	h.update(func() { h.active++ })
	end := func() { h.update(func() { h.active--; l.over = true }) }

	resp, err := p.Transport.RoundTrip(req.WithContext(context.WithValue(req.Context(), leaseKey{}, l)))
	if err != nil {
		end()
		return nil, err
	}
	resp.Body = &leasedBody{resp.Body, sync.OnceFunc(end)}
	return resp, nil
}

type leasedBody struct {
	io.ReadCloser
	end func()
}

func (b *leasedBody) Close() error {
	defer b.end()
	return b.ReadCloser.Close()
}

var errDialNotNeeded = errors.New("the request was served by another connection")

// dialIfNeeded waits while there is a connection for every active request: one
// of them is then about to come free, or to close.
func dialIfNeeded(ctx context.Context, network, addr string) (net.Conn, error) {
	dialer := net.Dialer{Timeout: 30 * time.Second}
	l, ok := ctx.Value(leaseKey{}).(*lease)
	if !ok {
		return dialer.DialContext(ctx, network, addr)
	}
	h := l.host
	if err := l.reserve(ctx); err != nil {
		return nil, err
	}
	closed := func() { h.update(func() { h.conns-- }) }
	conn, err := dialer.DialContext(ctx, network, addr)
	if err != nil {
		closed()
		return nil, err
	}
	return &countedConn{conn, sync.OnceFunc(closed)}, nil
}

func (l *lease) reserve(ctx context.Context) error {
	h := l.host
	// A counted connection may never serve again, as after an HTTP/2 GOAWAY.
	patience := time.NewTimer(stallLimit)
	defer patience.Stop()
	for overdue := false; ; {
		h.mu.Lock()
		if l.over {
			h.mu.Unlock()
			return errDialNotNeeded
		}
		if h.conns < h.active || overdue {
			h.conns++
			h.mu.Unlock()
			return nil
		}
		if h.changed == nil {
			h.changed = make(chan struct{})
		}
		changed := h.changed
		h.mu.Unlock()
		select {
		case <-changed:
		case <-patience.C:
			overdue = true
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

type countedConn struct {
	net.Conn
	closed func()
}

func (c *countedConn) Close() error {
	defer c.closed()
	return c.Conn.Close()
}
