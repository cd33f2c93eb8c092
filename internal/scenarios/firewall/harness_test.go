package firewall_test

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"runtime/debug"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/resilient"
	"github.com/steady-sdk/steady/sim"
)

type ruleSpec = steady.FirewallRuleSpec

// statedBounds are true of every simulator that the tests fault.
var statedBounds = steady.WithPolling(resilient.PollPolicy{MaxStaleness: time.Second, MaxWriteDelay: 3 * time.Second})

// env is a simulator with one NIC and one group, and a client for it.
type env struct {
	*steady.FirewallService
	sim   *sim.Server
	nic   steady.NICRef
	group steady.SecurityGroupRef
}

func newEnv(t *testing.T, simOpts sim.Options, opts ...steady.Option) *env {
	e := &env{sim: sim.New(simOpts)}
	e.nic = steady.NICRef(e.sim.IONOS.AddNIC(sim.IONOSNIC{}))
	e.group = steady.SecurityGroupRef(e.sim.IONOS.AddGroup(sim.IONOSGroup{DatacenterID: e.nic.DatacenterID}))
	e.FirewallService = e.client(t, opts...)
	return e
}

// client returns another client of the same simulator.
func (e *env) client(t *testing.T, opts ...steady.Option) *steady.FirewallService {
	base := []steady.Option{steady.WithIONOS(e.sim.IONOS.URL(), e.sim.Token()), steady.WithHTTPClient(e.sim.Client())}
	c, err := steady.NewClient(append(base, opts...)...)
	require.NoError(t, err)
	return c.Firewall
}

// inFakeTime runs f in fake time, against a healthy simulator.
func inFakeTime(t *testing.T, f func(t *testing.T, e *env), opts ...steady.Option) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { f(t, newEnv(t, sim.Options{}, opts...)) })
}

// subtest is inFakeTime as a subtest.
func subtest(t *testing.T, name string, f func(t *testing.T, e *env), opts ...steady.Option) {
	t.Helper()
	t.Run(name, func(t *testing.T) { inFakeTime(t, f, opts...) })
}

func (e *env) truth() []sim.IONOSRule { return e.sim.IONOS.Rules(e.nic.NICID) }

// seed makes rules on the NIC, and empties the request log.
func (e *env) seed(t *testing.T, specs ...ruleSpec) []*steady.FirewallRule {
	var rules []*steady.FirewallRule
	for _, spec := range specs {
		rule, _, err := e.Create(t.Context(), e.nic, spec)
		require.NoError(t, err)
		rules = append(rules, rule)
	}
	e.sim.ClearRequests()
	return rules
}

func (e *env) methods() []string {
	var methods []string
	for _, w := range e.sim.Writes() {
		methods = append(methods, w.Method)
	}
	return methods
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

// through returns a client whose requests pass through f, which may call next to reach the simulator.
func (e *env) through(t *testing.T, f func(req *http.Request, next roundTripper) (*http.Response, error), opts ...steady.Option) *steady.FirewallService {
	hc := &http.Client{Transport: roundTripper(func(req *http.Request) (*http.Response, error) {
		return f(req, e.sim.Client().Transport.RoundTrip)
	})}
	return e.client(t, append(opts, steady.WithHTTPClient(hc))...)
}

func reply(status int, body string) (*http.Response, error) {
	return &http.Response{StatusCode: status, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(body))}, nil
}

func ruleTCP(name string, port int) ruleSpec {
	return ruleSpec{Name: name, Protocol: steady.ProtocolTCP, PortRangeStart: steady.Some(port), PortRangeEnd: steady.Some(port)}
}

func ruleUDP(name string, port int) ruleSpec {
	s := ruleTCP(name, port)
	s.Protocol = steady.ProtocolUDP
	return s
}

func ruleFromJSON[T any](t *testing.T, text string) (v T) {
	require.NoError(t, json.Unmarshal([]byte(text), &v), text)
	return v
}

// ruleRandom is a rule in two forms: one of its spellings, and its meaning,
// which is worked out without the code under test.
type ruleRandom struct {
	spec    ruleSpec
	stored  sim.IONOSRule
	traffic string
}

// ruleSpellings maps the spellings that random rules use to their meanings.
var ruleSpellings = map[string]string{
	"10.0.0.1": "a4", "10.0.0.1/32": "a4", "10.1.0.0/16": "b4", "10.1.2.3/16": "b4", "0.0.0.0/0": "",
	"2001:db8::1": "a6", "2001:DB8:0:0::1/128": "a6", "2001:db8::/32": "b6", "::/0": "",
	"aa:bb:cc:00:00:01": "m", "AA:BB:CC:00:00:01": "m",
}

// ruleTraffic is the meaning of a stored rule, without its name.
func ruleTraffic(r sim.IONOSRule) string {
	parts := []any{r.Protocol, r.Type, r.IPVersion}
	for _, text := range []*string{r.SourceMAC, r.SourceIP, r.TargetIP} {
		parts = append(parts, "")
		if text != nil {
			parts[len(parts)-1] = ruleSpellings[*text]
		}
	}
	for _, n := range []*int{r.ICMPType, r.ICMPCode, r.PortRangeStart, r.PortRangeEnd} {
		parts = append(parts, nil)
		if n != nil {
			parts[len(parts)-1] = *n
		}
	}
	return fmt.Sprintf("%#v", parts)
}

func rulePick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func ruleMaybe[T any](r *rand.Rand, from ...T) steady.Optional[T] {
	return rulePick(r, steady.Optional[T]{}, steady.Optional[T]{}, steady.Null[T](), steady.Some(rulePick(r, from...)))
}

// ruleRandomSet draws from few values, so that two sets overlap in every way.
func ruleRandomSet(r *rand.Rand) (rules []ruleRandom) {
	for range r.IntN(7) {
		s := ruleSpec{
			Name:      rulePick(r, "", "a", "b", "c"),
			Protocol:  rulePick(r, steady.ProtocolTCP, steady.ProtocolTCP, steady.ProtocolUDP, steady.ProtocolICMP, steady.ProtocolGRE),
			Direction: rulePick(r, "", "", steady.DirectionIngress, steady.DirectionEgress),
			SourceMAC: ruleMaybe(r, "aa:bb:cc:00:00:01", "AA:BB:CC:00:00:01"),
		}
		version, addresses := steady.IPVersion4, []string{"10.0.0.1", "10.0.0.1/32", "10.1.0.0/16", "10.1.2.3/16", "0.0.0.0/0"}
		if r.IntN(5) == 0 {
			version, addresses = steady.IPVersion6, []string{"2001:db8::1", "2001:DB8:0:0::1/128", "2001:db8::/32", "::/0"}
		}
		s.SourceIP, s.TargetIP = ruleMaybe(r, addresses...), ruleMaybe(r, addresses...)
		if r.IntN(2) == 0 || version == steady.IPVersion6 && !s.SourceIP.IsSet() {
			s.IPVersion = version
		}
		if s.Protocol == steady.ProtocolICMP {
			s.ICMPType, s.ICMPCode = ruleMaybe(r, 0, 8), ruleMaybe(r, 0, 1)
		} else if s.Protocol != steady.ProtocolGRE {
			s.PortRangeStart = ruleMaybe(r, 22, 65535)
			s.PortRangeEnd = s.PortRangeStart
		}
		stored := sim.IONOSRule{
			Protocol: string(s.Protocol), Type: "INGRESS", IPVersion: string(version),
			SourceMAC: s.SourceMAC.Ptr(), SourceIP: s.SourceIP.Ptr(), TargetIP: s.TargetIP.Ptr(),
			ICMPType: s.ICMPType.Ptr(), ICMPCode: s.ICMPCode.Ptr(), PortRangeStart: s.PortRangeStart.Ptr(), PortRangeEnd: s.PortRangeEnd.Ptr(),
		}
		if s.Direction != "" {
			stored.Type = string(s.Direction)
		}
		rules = append(rules, ruleRandom{s, stored, ruleTraffic(stored)})
	}
	return rules
}

func ruleFaultyField(err error) string {
	if invalid, ok := errors.AsType[*steady.ValidationError](err); ok {
		return invalid.Field
	}
	return ""
}

var long = flag.Bool("long", false, "run the seeded tests in full, which takes minutes")

// seeds returns how many seeds a test runs.
func seeds(sample, full uint64) uint64 {
	if *long {
		return full
	}
	return sample
}

// These tests have a small heap and much garbage, so collecting less often saves a third of their time.
func init() { debug.SetGCPercent(400) }
