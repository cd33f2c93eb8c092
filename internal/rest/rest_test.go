package rest_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

type page = rest.Page[string]

// listing serves one slice of pages for each pass, and repeats the last.
func listing(passes ...[]page) rest.Listing[string] {
	pass := 0
	return rest.Listing[string]{
		Name: "the list",
		ID:   func(id string) string { return id },
		Pages: func(yield func(page, error) bool) {
			pages := passes[min(pass, len(passes)-1)]
			pass++
			for _, p := range pages {
				if !yield(p, nil) {
					return
				}
			}
		},
	}
}

func TestListing(t *testing.T) {
	first := page{Items: []string{"a", "b"}, More: true}
	t.Run("an item that a deletion pushed back is found", func(t *testing.T) {
		shrinking := []page{first, {Items: []string{"d"}, Overlaps: true}}
		steady := []page{{Items: []string{"b", "c"}, More: true}, {Items: []string{"c", "d"}, Overlaps: true}}
		items, err := rest.Collect(listing(shrinking, steady).All())
		require.NoError(t, err)
		assert.Equal(t, []string{"a", "b", "d", "c"}, items)
	})
	t.Run("pages that cannot overlap are read until nothing is new", func(t *testing.T) {
		withGap := []page{first, {Items: []string{"d"}, MayHaveGap: true}}
		whole := []page{{Items: []string{"b", "c"}, More: true}, {Items: []string{"d"}, MayHaveGap: true}}
		items, err := rest.Collect(listing(withGap, whole).All())
		require.NoError(t, err)
		assert.Equal(t, []string{"a", "b", "d", "c"}, items)
	})
	t.Run("the filter is applied again", func(t *testing.T) {
		l := listing([]page{{Items: []string{"a", "b"}}})
		l.Matches = func(id string) bool { return id == "b" }
		items, err := rest.Collect(l.All())
		require.NoError(t, err)
		assert.Equal(t, []string{"b"}, items)
	})
	t.Run("pages that repeat are an error", func(t *testing.T) {
		_, err := rest.Collect(listing([]page{first, first, first, first, first}).All())
		require.ErrorIs(t, err, resilient.ErrBadReply)
	})
	t.Run("a list that never stops shifting is an error", func(t *testing.T) {
		_, err := rest.Collect(listing([]page{{Items: []string{"a"}, Shifted: true}}).All())
		require.ErrorIs(t, err, resilient.ErrNotConverged)
	})
}

func TestRefusedTokenIsRenewedOnceForAllCallers(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer token-1" {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	defer server.Close()
	var renewals atomic.Int32
	token, err := rest.NewToken(rest.TokenConfig{Name: "token", Scheme: "Bearer", Value: "expired\n", Source: func(context.Context) (string, error) {
		return fmt.Sprint("token-", renewals.Add(1)), nil
	}})
	require.NoError(t, err)
	client, err := rest.New(rest.Config{BaseURL: server.URL, Token: token})
	require.NoError(t, err)
	defer client.Close()

	var callers sync.WaitGroup
	for range 10 {
		callers.Go(func() {
			_, _, err := client.Send(t.Context(), rest.Request{Method: http.MethodGet, Path: []string{"things"}})
			assert.NoError(t, err)
		})
	}
	callers.Wait()
	assert.EqualValues(t, 1, renewals.Load())
	assert.Equal(t, "bad [redacted]", client.Printable("bad token-1"))
}

func TestClientsOfOneBackEndShareLocks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lock := func(baseURL string, names ...string) (func(), error) {
			client, err := rest.New(rest.Config{BaseURL: baseURL})
			require.NoError(t, err)
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			return client.Lock(ctx, names...)
		}
		unlock, err := lock("http://one.invalid", "b")
		require.NoError(t, err)
		defer unlock()

		_, err = lock("http://ONE.invalid/", "a", "B")
		require.ErrorIs(t, err, context.DeadlineExceeded)
		for baseURL, name := range map[string]string{"http://one.invalid": "a", "http://two.invalid": "b"} {
			unlock, err := lock(baseURL, name)
			require.NoError(t, err)
			unlock()
		}
	})
}
