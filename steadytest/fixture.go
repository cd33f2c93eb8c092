package steadytest

import (
	"net/http"
	"os"
	"testing"
)

// Recording reports whether STEADY_RECORD=1 is set. A test can then ask for real credentials.
func Recording() bool { return os.Getenv("STEADY_RECORD") == "1" }

// Fixture returns a client that replays the exchanges in file, and opens no connection.
// With STEADY_RECORD=1 the client sends its requests through live instead, and file is
// written when the test ends, unless it has failed. A nil live means [http.DefaultTransport].
//
// The test fails if a request differs from the recording in its method, path, query
// or body, or if a recorded request is never made. Writes must come in order. The
// reads between two writes may come in any order. A request that differs is reported
// as a diff and answered with status 418, which no client retries.
//
// The file holds no request headers. Secrets, steady's random keys and cache busters, and
// the server's origin become placeholders. A secret is known by its field's name, such as
// "password", or by its shape, such as a private key's. If a value that is left still looks
// like a secret, the test fails, no file is written, and the error names the options that
// scrub or allow it. In a replay a placeholder matches any value, but the same one
// throughout, and the replies echo that value.
//
// Fixtures share no state, so their tests may run in parallel.
func Fixture(t *testing.T, file string, live http.RoundTripper, opts ...Option) *http.Client {
	t.Helper()
	if Recording() {
		return record(t, file, live, newConfig(opts))
	}
	return replay(t, file, newConfig(opts))
}

// reporter is the part of [testing.T] that a fixture uses.
type reporter interface {
	Helper()
	Cleanup(func())
	Failed() bool
	Skipped() bool
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
}
