package sim

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"time"
)

// DefaultToken is the credential that every API accepts unless [Options.Token] says otherwise.
const DefaultToken = "sim-token"

// Options configure a [Server] or a [Proxy]. The zero value is a healthy, instant API.
type Options struct {
	// Seed decides ids and random faults. The same requests in the same order
	// then get the same replies.
	Seed  uint64
	Token string
	// Latency delays every request: half before it is handled, half after.
	Latency   time.Duration
	Cache     *Cache
	Lag       Lag
	RateLimit RateLimit
	Metal     MetalOptions
	// Now is the simulator's clock. Default time.Now.
	Now func() time.Time
	// MaxLog is how many of the latest requests [Server.Requests] keeps. Default 100,000.
	MaxLog int
	// OnRequest is called with each request's log entry, just before its reply leaves.
	OnRequest func(Request)

	// ErrorBody words the errors that a [Proxy] makes up, in the shape of the API
	// behind it. The result is sent as JSON. The simulated APIs have their own.
	ErrorBody func(status int, message string) any
	// CacheBusters names the query parameters that the API behind a [Proxy] ignores,
	// so that they do not take a read past [Lag]. The parameters "_", "cb" and
	// "nonce", and any that starts with "nocache" or "cachebust", need no mention.
	CacheBusters []string
}

// Server simulates all four APIs, each under its own path. Its methods, and
// those of its fields, are safe for concurrent use.
type Server struct {
	Metal *Metal
	IONOS *IONOS
	GCE   *GCE
	F5XC  *F5XC

	layer
	mux      *http.ServeMux
	routes   []string
	listener *http.Server
	ids      *rand.Rand
}

// New returns a simulator that listens nowhere. Use it as a handler, or through [Server.Client].
func New(opts Options) *Server {
	opts.Token = cmp.Or(opts.Token, DefaultToken)
	s := &Server{mux: http.NewServeMux(), ids: rand.New(rand.NewPCG(opts.Seed, 1))}
	s.init(opts)
	s.Metal, s.IONOS, s.GCE, s.F5XC = newMetal(s), newIONOS(s), newGCE(s), newF5XC(s)
	return s
}

// Start returns a simulator that listens on a free loopback port. Close it when done.
func Start(opts Options) (*Server, error) { return Listen("127.0.0.1:0", opts) }

// Listen is [Start] on the given address.
func Listen(addr string, opts Options) (*Server, error) {
	l, err := net.Listen("tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("starting the simulator: %w", err)
	}
	s := New(opts)
	s.url = "http://" + l.Addr().String()
	s.listener = &http.Server{Handler: s, ReadHeaderTimeout: time.Minute}
	go func() { _ = s.listener.Serve(l) }() // returns when Close is called
	return s, nil
}

// Close stops listening and drops all connections.
func (s *Server) Close() {
	if s.listener != nil {
		_ = s.listener.Close()
	}
}

// URL is the simulator's origin. After [New], only [Server.Client] can reach it.
func (s *Server) URL() string { return s.url }

// Token is the credential that the APIs accept.
func (s *Server) Token() string { return s.opts.Token }

// ServeHTTP answers one request. It drops a connection by panicking with [http.ErrAbortHandler].
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.mux.ServeHTTP(w, r) }

// Client returns an HTTP client that hands every request to the simulator in
// memory, whatever its host. It opens no socket and starts no goroutine, so it
// works with the fake clock of testing/synctest.
func (s *Server) Client() *http.Client { return &http.Client{Transport: memoryTransport{s}} }

// Routes lists every route of the simulated APIs, in the form of [Request.Route].
func (s *Server) Routes() []string { return slices.Clone(s.routes) }

// uuid returns the next seeded id.
func (s *Server) uuid() string {
	a, b := s.ids.Uint64(), s.ids.Uint64()
	return fmt.Sprintf("%08x-%04x-4%03x-%04x-%012x", a>>32, a>>16&0xffff, a&0xfff, b>>48&0x3fff|0x8000, b&(1<<48-1))
}
