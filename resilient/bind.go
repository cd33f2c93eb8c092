package resilient

import (
	"context"
	"net/http"
)

// Bind returns a RoundTripper that sends every request through t with ctx. It is for an SDK
// whose calls take no context: inside a helper's function, build the SDK's client on the
// result. That costs little, since t keeps the connections and the rate limits.
// If a request has a context of its own, the end of either ends it.
func (t *Transport) Bind(ctx context.Context) http.RoundTripper {
	return boundTransport{transport: t, ctx: ctx}
}

type boundTransport struct {
	transport *Transport
	ctx       context.Context
}

func (b boundTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	own := req.Context()
	if own.Done() == nil {
		return b.transport.RoundTrip(req.WithContext(b.ctx))
	}
	// A reply may be a stream that is read later, so the joint context lasts until one of the two ends.
	both, cancel := context.WithCancelCause(b.ctx)
	stop := context.AfterFunc(own, func() { cancel(context.Cause(own)) })
	context.AfterFunc(both, func() { stop() })
	return b.transport.RoundTrip(req.WithContext(both))
}
