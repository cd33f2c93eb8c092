package steadytest

import (
	"net/http"
	"regexp"
	"time"

	"github.com/steady-sdk/steady/resilient"
	"github.com/steady-sdk/steady/sim"
)

// Option configures [Fixture], [Explore] or [Live]. Each ignores the others' options.
type Option func(*config)

type config struct {
	source         string
	secrets        []string
	secretFields   []string
	secretPatterns []*regexp.Regexp
	publicFields   []string
	publicPatterns []*regexp.Regexp
	random         []*regexp.Regexp
	ignoredParams  []string
	headers        []string
	anyOrder       bool

	faults []sim.FaultKind
	pairs  bool
	delay  time.Duration
	kind   func(*http.Request) resilient.RequestKind

	realLag       time.Duration
	liveTransport http.RoundTripper
}

func newConfig(opts []Option) config {
	c := config{faults: allFaults(), delay: 5 * time.Second, realLag: 250 * time.Millisecond}
	for _, apply := range opts {
		apply(&c)
	}
	return c
}

// WithSource names the server that a fixture is recorded from, such as "Ironic 21.1
// with fake hardware". The default is its host name.
func WithSource(server string) Option { return func(c *config) { c.source = server } }

// WithSecrets keeps these values out of a fixture, wherever they appear.
func WithSecrets(values ...string) Option {
	return func(c *config) { c.secrets = append(c.secrets, values...) }
}

// WithSecretFields keeps out of a fixture the values of the JSON fields, XML elements,
// parameters, parts of a form and headers with these names, and all that is nested in them.
func WithSecretFields(names ...string) Option {
	return func(c *config) {
		for _, name := range names {
			c.secretFields = append(c.secretFields, plainName(name))
		}
	}
}

// WithSecretPattern keeps out of a fixture the text that matches, for a secret that the
// server makes up and that has no field of its own. The pattern's first group is the
// secret, or else the whole match is.
func WithSecretPattern(pattern *regexp.Regexp) Option {
	return func(c *config) { c.secretPatterns = append(c.secretPatterns, pattern) }
}

// WithPublicFields says that the fields with these names, and all that is nested in them,
// hold no secret, whatever their names and values look like. A secret that is known from
// elsewhere is still replaced in them.
func WithPublicFields(names ...string) Option {
	return func(c *config) {
		for _, name := range names {
			c.publicFields = append(c.publicFields, plainName(name))
		}
	}
}

// WithPublicPattern says that the text that matches is no secret, although it looks like one.
// It does not apply to the value of a field with a secret's name: see [WithPublicFields].
func WithPublicPattern(pattern *regexp.Regexp) Option {
	return func(c *config) { c.publicPatterns = append(c.publicPatterns, pattern) }
}

// WithRandom marks text that the client makes up anew on each run, such as a name
// with a random suffix. While recording, the pattern is tried on "name=value" for each
// query parameter and JSON string of a request. Its first group is the random part, or
// else the whole match is.
func WithRandom(pattern *regexp.Regexp) Option {
	return func(c *config) { c.random = append(c.random, pattern) }
}

// WithoutParams leaves these query parameters out of a fixture and out of the comparison.
func WithoutParams(names ...string) Option {
	return func(c *config) { c.ignoredParams = append(c.ignoredParams, names...) }
}

// WithHeaders records these reply headers, besides Content-Type, ETag, Link, Location and Retry-After.
func WithHeaders(names ...string) Option {
	return func(c *config) { c.headers = append(c.headers, names...) }
}

// WithAnyOrder lets a fixture's requests come in any order, for a test whose writes run side by side.
// The client gets its replies one at a time, and in a replay in the recorded order, so that
// workers who share state decide as they did. Every write must be made once. A read may be
// left out, or repeated.
func WithAnyOrder() Option { return func(c *config) { c.anyOrder = true } }

// WithFaults limits [Explore] to these kinds. They may be [StaleRead], [Gateway404],
// and any of [sim.ProxyFaults] but [sim.Rival].
func WithFaults(kinds ...sim.FaultKind) Option { return func(c *config) { c.faults = kinds } }

// WithPairs makes [Explore] follow each fault with every fault on every later request.
// The number of runs is then about half the square of what it was.
func WithPairs() Option { return func(c *config) { c.pairs = true } }

// WithDelay sets how late a late write lands in [Explore], and the Retry-After of a 429. The default is 5s.
func WithDelay(d time.Duration) Option { return func(c *config) { c.delay = d } }

// WithRequestKind tells [Explore] and [Live] which requests are reads, for an API that reads by POST or
// writes by GET. It takes the function of [resilient.Transport.Kind]. By default the method decides.
func WithRequestKind(kind func(*http.Request) resilient.RequestKind) Option {
	return func(c *config) { c.kind = kind }
}

// WithRealLag tells [Live] how long the server's reads can trail a write. The default is 250ms.
func WithRealLag(d time.Duration) Option { return func(c *config) { c.realLag = d } }

// WithLiveTransport sets how [Live] reaches the server, to trust its certificate, say. It must not retry.
func WithLiveTransport(transport http.RoundTripper) Option {
	return func(c *config) { c.liveTransport = transport }
}
