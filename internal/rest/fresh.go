package rest

import (
	"context"
	"net/http"
	"net/url"
)

// DefaultCacheBusterParam is the query parameter that gives each read its own
// cache key, on APIs that ignore parameters which they do not know.
const DefaultCacheBusterParam = "nocache"

// EditQuery makes a [Config.CacheBuster] of a function that changes a query. It returns nil if edit is nil.
func EditQuery(edit func(url.Values)) func(*http.Request) {
	if edit == nil {
		return nil
	}
	return func(req *http.Request) {
		query := req.URL.Query()
		edit(query)
		req.URL.RawQuery = query.Encode()
	}
}

// Reader returns a function that GETs the object at path, past caches. check must
// refuse a reply about another object: see [CheckSubject].
func Reader[T any](c *Client, path []string, check func(*T) error) func(context.Context) (*T, error) {
	return func(ctx context.Context) (*T, error) {
		v, _, err := DoChecked(ctx, c, Request{Method: http.MethodGet, Path: path, Fresh: true}, check)
		return v, err
	}
}
