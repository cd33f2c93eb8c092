package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

const (
	// DefaultPageSize is the limit that a listing asks for. The server may use a lower one.
	DefaultPageSize = 500
	// valuesPerQuery keeps a query of many ids well under the 8 KB that servers allow for a URL.
	valuesPerQuery = 50
)

type identified interface {
	id() string
}

// list pages by sending its own query again with a marker. Ironic's next link drops the filter, so it is never followed.
func list[T identified](ctx context.Context, s service, collection string, query url.Values) iter.Seq2[T, error] {
	pages := func(yield func(rest.Page[T], error) bool) {
		query := maps.Clone(query)
		if !query.Has("limit") {
			query.Set("limit", strconv.Itoa(DefaultPageSize))
		}
		for {
			page, err := readPage[T](ctx, s, collection, query)
			if errors.Is(err, resilient.ErrNotFound) && query.Has("marker") {
				page, err = rest.Page[T]{Shifted: true}, nil // The marker's object has been deleted.
			}
			if !yield(page, resilient.HideNotFound(err)) || err != nil || !page.More {
				return
			}
			query.Set("marker", page.Items[len(page.Items)-1].id())
		}
	}
	return rest.Listing[T]{Name: "the list of " + collection, Pages: pages, ID: T.id}.All()
}

func readPage[T identified](ctx context.Context, s service, collection string, query url.Values) (rest.Page[T], error) {
	page, _, err := readDatedPage[T](ctx, s, collection, query)
	return page, err
}

// readDatedPage also returns the time by the server's clock. It is zero if the reply has no Date.
func readDatedPage[T identified](ctx context.Context, s service, collection string, query url.Values) (rest.Page[T], time.Time, error) {
	request := s.request(http.MethodGet, nil, collection)
	request.Query = query
	reply, resp, err := rest.Do[map[string]json.RawMessage](ctx, s.client, request)
	if err != nil {
		return rest.Page[T]{}, time.Time{}, err
	}
	date, _ := http.ParseTime(resp.Header.Get("Date"))
	page, err := decodePage[T](s, collection, *reply)
	return page, date, err
}

func decodePage[T identified](s service, collection string, reply map[string]json.RawMessage) (rest.Page[T], error) {
	var page rest.Page[T]
	err := json.Unmarshal(reply[collection], &page.Items)
	if err != nil || page.Items == nil || slices.ContainsFunc(page.Items, func(item T) bool { return item.id() == "" }) {
		return page, fmt.Errorf("%w: %s did not answer with a list of %s", resilient.ErrBadReply, s.client.BaseURL(), collection)
	}

	var next string                  // Ironic says that there is more in this way,
	var links []struct{ Rel string } // and Neutron in this. Either may be absent.
	_ = json.Unmarshal(reply["next"], &next)
	_ = json.Unmarshal(reply[collection+"_links"], &links)
	page.More = len(page.Items) > 0 && (next != "" || slices.Contains(links, struct{ Rel string }{"next"}))
	return page, nil
}

// listUpTo returns a whole collection. It gives up, and reports false, on one that has more than limit items.
func listUpTo[T identified](ctx context.Context, s service, collection string, query url.Values, limit int) (_ []T, isWhole bool, _ error) {
	if limit == 0 {
		return nil, false, nil
	}
	query.Set("limit", strconv.Itoa(min(limit+1, DefaultPageSize)))
	var items []T
	for item, err := range list[T](ctx, s, collection, query) {
		if err != nil || len(items) == limit {
			return nil, false, err
		}
		items = append(items, item)
	}
	return items, true, nil
}

// listWhere returns Neutron's objects whose field has any of the values. With no values it makes no request.
func listWhere[T identified](ctx context.Context, s service, collection string, fields []string, field string, values ...string) ([]T, error) {
	var all []T
	distinct := slices.Compact(slices.Sorted(slices.Values(values)))
	for chunk := range slices.Chunk(distinct, valuesPerQuery) {
		items, err := rest.Collect(list[T](ctx, s, collection, url.Values{field: chunk, "fields": fields}))
		if err != nil {
			return nil, err
		}
		all = append(all, items...)
	}
	return all, nil
}
