package gce

import (
	"context"
	"iter"
	"net/http"
	"net/url"

	"github.com/steady-sdk/steady/internal/rest"
)

// listPage is the reply of a list route, whose items have the shape I.
type listPage[I any] struct {
	Items         I      `json:"items"`
	NextPageToken string `json:"nextPageToken"`
}

// pages reads a list past caches. flatten returns the items of one page.
func pages[I, T any](ctx context.Context, a *api, path []string, filter string, flatten func(I) []T) iter.Seq2[rest.Page[T], error] {
	return func(yield func(rest.Page[T], error) bool) {
		req := rest.Request{Method: http.MethodGet, Path: path, Query: url.Values{"filter": {filter}}, Fresh: true}
		for {
			reply, _, err := rest.Do[listPage[I]](ctx, a.Client, req)
			if err != nil {
				yield(rest.Page[T]{}, err)
				return
			}
			page := rest.Page[T]{Items: flatten(reply.Items), More: reply.NextPageToken != ""}
			if !yield(page, nil) || !page.More {
				return
			}
			req.Query.Set("pageToken", reply.NextPageToken)
		}
	}
}
