package resilient

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
)

func isRead(method string) bool {
	return method == "" || method == http.MethodGet || method == http.MethodHead || method == http.MethodOptions
}

func isIdempotent(req *http.Request) bool {
	return isRead(req.Method) || req.Method == http.MethodPut || req.Method == http.MethodDelete ||
		req.Context().Value(idempotentKey{}) != nil
}

// leavesDoubt reports whether a write answered with this status may still have taken effect.
func leavesDoubt(status int) bool {
	return status == http.StatusRequestTimeout || status >= 500 && status != http.StatusNotImplemented
}

func neverConnected(err error) bool {
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return true
	}
	op, ok := errors.AsType[*net.OpError](err)
	return ok && (op.Op == "dial" || op.Op == "proxyconnect")
}

// checkRedirect refuses the redirects on which http.Client would take a
// credential header to another host, or report a write as done after a GET.
func checkRedirect(resp *http.Response) error {
	if resp.StatusCode/100 != 3 || resp.Header.Get("Location") == "" {
		return nil
	}
	from := resp.Request.URL
	to, err := resp.Location()
	var why string
	switch {
	case err != nil:
		why = "to a malformed location"
	case to.Scheme != from.Scheme || !strings.EqualFold(to.Host, from.Host):
		why = "to another origin, " + printable(to.Scheme+"://"+to.Host, credentialsOf(resp.Request.Header))
	case !isRead(resp.Request.Method) && resp.StatusCode <= http.StatusFound:
		why = "that would turn a write into a GET"
	default:
		return nil
	}
	return Permanent(fmt.Errorf("%w: refused a %d redirect %s", ErrBadReply, resp.StatusCode, why))
}
