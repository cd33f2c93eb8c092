package sim

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"time"
)

// FaultKind is one way for a request to go wrong.
type FaultKind string

// Faults that can hit any request. "Before" and "after" tell whether a write takes effect.
const (
	ErrorBefore FaultKind = "error-before" // a 5xx in the vendor's shape; Status, default 500
	ErrorAfter  FaultKind = "error-after"
	DropBefore  FaultKind = "drop-before" // the connection closes with no reply
	DropAfter   FaultKind = "drop-after"
	HTMLBefore  FaultKind = "html-before" // a proxy's page; Status, default 503
	HTMLAfter   FaultKind = "html-after"  // Status, default 504
	Truncate    FaultKind = "truncate"    // the request is served and its reply cut off half way
	TooMany     FaultKind = "too-many"    // 429, with Delay as Retry-After; none if Delay is 0
	Slow        FaultKind = "slow"        // the request is served and its reply held for Delay
	Rival       FaultKind = "rival"       // a second writer: Do runs just before the request is served
	// Random picks, for each request, one of [AllFaults] that fits it, and a Delay up to the given one.
	Random FaultKind = "random"
)

// Faults that hit only writes.
const (
	LateWrite FaultKind = "late-write" // a 504 at once, and the write lands after Delay
	HangWrite FaultKind = "hang-write" // no reply: the write lands after Delay, and the connection then closes
)

// Faults that hit only the routes which can act them out.
const (
	NoEffect      FaultKind = "no-effect"      // an update or delete succeeds and changes nothing
	FalseSuccess  FaultKind = "false-success"  // the same, but its reply shows the change
	StaleReply    FaultKind = "stale-reply"    // a port write takes effect and its reply shows the old state
	Busy          FaultKind = "busy"           // the port or resource is refused as busy
	FailAsync     FaultKind = "fail-async"     // a VLAN batch, queued request or operation is accepted, then fails
	FailProvision FaultKind = "fail-provision" // a new device ends as failed, or with Status 403 or 404, vanishes
)

var (
	anyRequestFaults = []FaultKind{ErrorBefore, ErrorAfter, DropBefore, DropAfter, HTMLBefore, HTMLAfter, Truncate, TooMany, Slow, Rival}
	writeFaults      = []FaultKind{LateWrite, HangWrite}
	routeFaults      = []FaultKind{NoEffect, FalseSuccess, StaleReply, Busy, FailAsync, FailProvision}
)

// AllFaults lists every kind but [Random].
func AllFaults() []FaultKind { return slices.Concat(anyRequestFaults, writeFaults, routeFaults) }

// ProxyFaults lists the kinds that a [Proxy] can inject, besides [Random]. The
// others need a handler that acts them out.
func ProxyFaults() []FaultKind { return slices.Concat(anyRequestFaults, writeFaults) }

// Fault says which requests go wrong, and how.
type Fault struct {
	Kind FaultKind
	// Route is a method, the end of a path, or both, with * for any one
	// segment: "POST", "/ports/*/assign", "GET /devices/*". Empty matches all.
	Route string
	// Skip lets the first matching requests through. Times ends the fault after
	// that many hits; 0 never does. Together they script a sequence.
	Skip, Times int
	// Rate is the chance that a matching request is hit. 0 means always.
	Rate float64

	Status  int
	Message string // for an error body; default: the vendor's usual one
	Delay   time.Duration
	AsDate  bool   // send Retry-After as a date
	Do      func() // for Rival; it may call the simulator's methods
	// Kinds are what Random picks from. Default: all that a client can recover
	// from, which leaves out Rival and FailProvision.
	Kinds []FaultKind
}

type activeFault struct {
	Fault
	seen, hits int
}

// Inject adds faults. A request suffers at most one: the first that hits it.
// It panics on an unknown kind, which would otherwise let a test pass unfaulted.
func (s *layer) Inject(faults ...Fault) {
	defer s.lock()()
	for _, f := range faults {
		if f.Kind != Random && !slices.Contains(AllFaults(), f.Kind) {
			panic(fmt.Sprintf("sim: unknown fault kind %q", f.Kind))
		}
		if f.Kind == Random && f.Kinds == nil {
			f.Kinds = slices.DeleteFunc(AllFaults(), func(k FaultKind) bool { return k == Rival || k == FailProvision })
		}
		s.faults = append(s.faults, &activeFault{Fault: f})
	}
}

// ClearFaults removes all faults. Late writes still land.
func (s *layer) ClearFaults() {
	defer s.lock()()
	s.faults = nil
}

func (rt *route) suffers(kind FaultKind, method string) bool {
	return slices.Contains(anyRequestFaults, kind) || slices.Contains(rt.actsOut, kind) ||
		(isWrite(method) && slices.Contains(writeFaults, kind))
}

// pickFault returns the zero Fault for a request that goes well.
func (s *layer) pickFault(rt *route, c *call) (picked Fault) {
	for _, f := range s.faults {
		fits := f.Kind == Random || rt.suffers(f.Kind, c.Method)
		if !fits || !match(f.Route, c.Method, c.URL.Path) {
			continue
		}
		f.seen++
		usedUp := f.Times > 0 && f.hits >= f.Times
		if picked.Kind != "" || f.seen <= f.Skip || usedUp {
			continue
		}
		if f.Rate > 0 && s.dice.Float64() >= f.Rate {
			continue
		}
		f.hits++
		picked = f.Fault
		if f.Kind == Random {
			picked = s.randomFault(f.Fault, rt, c.Method)
		}
	}
	return picked
}

func (s *layer) randomFault(f Fault, rt *route, method string) Fault {
	fit := slices.DeleteFunc(slices.Clone(f.Kinds), func(k FaultKind) bool { return !rt.suffers(k, method) })
	if len(fit) == 0 {
		return Fault{}
	}
	f.Kind = fit[s.dice.IntN(len(fit))]
	f.Delay = time.Duration(s.dice.Float64() * float64(f.Delay))
	switch f.Kind {
	case ErrorBefore, ErrorAfter:
		f.Status = cmp.Or(f.Status, []int{500, 502, 503, 504}[s.dice.IntN(4)])
	case TooMany:
		// Retry-After has whole seconds, and rounding up would exceed the given Delay.
		f.Delay, f.AsDate = f.Delay.Truncate(time.Second), s.dice.IntN(2) == 0
	}
	return f
}

// withFault wraps serve, which handles the call, in the fault.
func (rt *route) withFault(c *call, f Fault, serve func() reply) reply {
	if slices.Contains(routeFaults, f.Kind) {
		c.fault, c.faultStatus = f.Kind, f.Status
	}
	switch f.Kind {
	case ErrorAfter, DropAfter, HTMLAfter:
		serve()
	case LateWrite, HangWrite:
		c.Request = c.Clone(context.WithoutCancel(c.Context()))
		rt.api.later(f.Delay, func() { serve() })
	}
	switch f.Kind {
	case ErrorBefore, ErrorAfter:
		return rt.api.fail(cmp.Or(f.Status, http.StatusInternalServerError), f.Message)
	case DropBefore, DropAfter:
		return reply{}
	case HangWrite:
		return reply{hold: f.Delay}
	case HTMLBefore:
		return proxyPage(cmp.Or(f.Status, http.StatusServiceUnavailable))
	case HTMLAfter, LateWrite:
		return proxyPage(cmp.Or(f.Status, http.StatusGatewayTimeout))
	case TooMany:
		return rt.api.tooMany(f.Delay, f.AsDate)
	}
	out := serve()
	if f.Kind == Slow {
		out.hold += f.Delay
	}
	return out
}

func proxyPage(status int) reply {
	title := fmt.Sprintf("%d %s", status, http.StatusText(status))
	return reply{
		status: status,
		header: http.Header{"Content-Type": {"text/html"}},
		body:   fmt.Appendf(nil, "<!doctype html>\n<title>%s</title>\n<p>The gateway got no answer from the service.\n", title),
	}
}

func (a *api) tooMany(wait time.Duration, asDate bool) reply {
	out := a.fail(http.StatusTooManyRequests, "")
	if wait <= 0 {
		return out
	}
	value := strconv.Itoa(int(math.Ceil(wait.Seconds())))
	if asDate {
		value = a.server.now.Add(wait + time.Second - 1).UTC().Format(http.TimeFormat)
	}
	out.header = mergeHeaders(out.header, http.Header{"Retry-After": {value}})
	return out
}
