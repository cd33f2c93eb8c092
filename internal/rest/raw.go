package rest

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/steady-sdk/steady/resilient"
)

// Raw sends a request to a path as a user types it, which may have a query. It
// decodes the reply into out, unless that is nil or a write's reply has no body.
func (c *Client) Raw(ctx context.Context, method, path string, body, out any) (*Response, error) {
	req, err := parseRawRequest(method, path)
	if err != nil {
		return nil, err
	}
	if target := reflect.ValueOf(out); out != nil && (target.Kind() != reflect.Pointer || target.IsNil()) {
		return nil, Invalid("out", "want nil or a pointer, not %T", out)
	}
	req.Body = body

	sentAt := time.Now()
	reply, resp, err := c.Send(ctx, req)
	isRead := req.Method == http.MethodGet
	hasNoBody := !isRead && len(bytes.TrimSpace(reply)) == 0
	if err != nil || out == nil || hasNoBody {
		return resp, err
	}
	if err := Decode(reply, out); err != nil {
		err = fmt.Errorf("%s /%s: %w (status %d): %s", req.Method, strings.Join(req.Path, "/"), resilient.ErrBadReply, resp.StatusCode, c.Printable(err.Error()))
		if !isRead {
			err = &resilient.OutcomeUnknownError{SentAt: sentAt, Err: err}
		}
		return resp, err
	}
	return resp, nil
}

// parseRawRequest never quotes the query, which may hold a secret.
func parseRawRequest(method, path string) (Request, error) {
	req := Request{Method: strings.ToUpper(method)}
	methods := []string{http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete}
	if !slices.Contains(methods, req.Method) {
		return req, Invalid("method", "%q is not one of %s", method, strings.Join(methods, ", "))
	}
	req.Fresh = req.Method == http.MethodGet

	path, query, _ := strings.Cut(path, "?")
	if strings.Contains(path, "://") || strings.HasPrefix(path, "//") {
		return req, Invalid("path", "want a path below the base URL, not a whole URL")
	}
	for segment := range strings.SplitSeq(strings.Trim(path, "/"), "/") {
		unescaped, err := url.PathUnescape(segment)
		if err != nil {
			return req, Invalid("path", "%q is not properly escaped", segment)
		}
		if err := CheckID("path", unescaped); err != nil {
			return req, err
		}
		req.Path = append(req.Path, unescaped)
	}
	var err error
	req.Query, err = url.ParseQuery(query)
	if err != nil {
		return req, Invalid("path", "its query is not properly escaped")
	}
	return req, nil
}
