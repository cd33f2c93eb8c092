package rest_test

import (
	"bytes"
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// flakyAPI fails its first request, and keeps the query of each.
type flakyAPI struct{ queries []url.Values }

func (a *flakyAPI) RoundTrip(req *http.Request) (*http.Response, error) {
	a.queries = append(a.queries, req.URL.Query())
	w := httptest.NewRecorder()
	w.Header().Set("X-Request-Id", "id-7")
	if len(a.queries) == 1 {
		w.WriteHeader(http.StatusBadGateway)
	}
	return w.Result(), nil
}

func (a *flakyAPI) client(t *testing.T, log *slog.Logger) *rest.Client {
	client, err := rest.New(rest.Config{
		Settings: rest.Settings{HTTPClient: &http.Client{Transport: a}, Logger: log},
		BaseURL:  "http://api.invalid", CacheBuster: resilient.QueryNonce("key"),
	})
	require.NoError(t, err)
	return client
}

func TestOnlyFreshReadsGetACacheKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := &flakyAPI{}
		client := api.client(t, nil)
		_, _, err := client.Send(t.Context(), rest.Request{Method: http.MethodGet, Fresh: true})
		require.NoError(t, err)
		require.Len(t, api.queries, 2)
		assert.Regexp(t, "^nocache_", api.queries[0].Get("key"))
		assert.NotEqual(t, api.queries[0], api.queries[1], "a cache may have kept the failure")

		_, err = resilient.ReadConsistent(t.Context(), client.SingleRead(), func(ctx context.Context) ([]byte, error) {
			body, _, err := client.Send(ctx, rest.Request{Method: http.MethodGet})
			return body, err
		}, nil)
		require.NoError(t, err)
		assert.Empty(t, api.queries[2], "a plain read stays plain inside a helper")
	})
}

func TestLogHasEachAttemptAndNoQueryHeaderOrBody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log bytes.Buffer
		client := new(flakyAPI).client(t, slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug})))
		_, _, err := client.Send(t.Context(), rest.Request{
			Method: http.MethodPut, Path: []string{"things"},
			Query: url.Values{"q": {"hunter2"}}, Header: http.Header{"X-Note": {"hunter2"}}, Body: "hunter2",
		})
		require.NoError(t, err)
		assert.Contains(t, log.String(), "method=PUT url=http://api.invalid/things number=1 status=502 request_id=id-7")
		assert.Contains(t, log.String(), "number=2 status=200")
		assert.NotContains(t, log.String(), "hunter2")
	})
}
