package rest

import (
	"context"
	"crypto/rand"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// DefaultCacheBusterParam is the query parameter that gives each read its own
// cache key, on APIs that ignore parameters which they do not know.
const DefaultCacheBusterParam = "nocache"

// Nonce returns a text that no cache has seen before.
func Nonce() string { return "nocache_" + strings.ToLower(rand.Text()[:16]) }

// QueryNonce returns a cache buster that sets param to a [Nonce]. It returns nil if param is empty.
func QueryNonce(param string) func(url.Values) {
	if param == "" {
		return nil
	}
	return func(query url.Values) { query.Set(param, Nonce()) }
}

// Reader returns a function that GETs the object at path, past caches. check must
// refuse a reply about another object: see [CheckSubject].
func Reader[T any](c *Client, path []string, check func(*T) error) func(context.Context) (*T, error) {
	return func(ctx context.Context) (*T, error) {
		v, _, err := DoChecked(ctx, c, Request{Method: http.MethodGet, Path: path, Fresh: true}, check)
		return v, err
	}
}

// query returns the request's query, with the cache buster applied to a copy if the request is Fresh.
func (c *Client) query(req Request) url.Values {
	if !req.Fresh || c.cacheBuster == nil {
		return req.Query
	}
	query := make(url.Values, len(req.Query)+1)
	for key, values := range req.Query {
		query[key] = slices.Clone(values)
	}
	c.cacheBuster(query)
	return query
}
