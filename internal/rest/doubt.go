package rest

import (
	"net/http"

	"github.com/steady-sdk/steady/resilient"
)

// NotingDoubt returns a client for one call, which sets *doubted if a reply is [resilient.InDoubt].
func (c *Client) NotingDoubt(doubted *bool) *Client {
	noting, hc := *c, *c.http
	hc.Transport, noting.http = doubtTransport{c.http.Transport, doubted}, &hc
	return &noting
}

type doubtTransport struct {
	next    http.RoundTripper
	doubted *bool
}

func (t doubtTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := t.next.RoundTrip(req)
	*t.doubted = *t.doubted || resilient.InDoubt(resp)
	return resp, err
}
