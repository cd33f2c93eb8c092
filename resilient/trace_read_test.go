package resilient_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/resilient"
)

type readFunc = func(context.Context) (*string, error)

// saysGone has, for each helper, whether it ends by taking the object for gone. A nil object panics.
var saysGone = map[string]func(context.Context, readFunc) bool{
	"ReadConsistent": func(ctx context.Context, read readFunc) bool {
		_, err := resilient.ReadConsistent(ctx, resilient.PollPolicy{}, read, func(a, b *string) bool { return *a == *b })
		return errors.Is(err, resilient.ErrNotFound)
	},
	"ReadUntil": func(ctx context.Context, read readFunc) bool {
		_, err := resilient.ReadUntil(ctx, resilient.PollPolicy{}, read, func(v *string) bool { return *v != "" })
		return errors.Is(err, resilient.ErrNotFound)
	},
	"an update": func(ctx context.Context, read readFunc) bool {
		check := func(v *string) (resilient.Progress, error) { return resilient.DoneIf(*v != ""), nil }
		_, err := resilient.Ensure(ctx, resilient.Write[*string]{Read: read, Check: check})
		return errors.Is(err, resilient.ErrNotFound)
	},
	"a delete": func(ctx context.Context, read readFunc) bool {
		_, err := resilient.Ensure(ctx, resilient.Write[*string]{Kind: resilient.Delete, Read: read})
		return err == nil
	},
}

func TestEveryHelperHasOneRuleForGone(t *testing.T) {
	always := func(status int, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { respond(w, status, body) }
	}
	lagging := func() http.HandlerFunc {
		visibleAt := time.Now().Add(300 * time.Millisecond)
		return func(w http.ResponseWriter, _ *http.Request) {
			if time.Now().Before(visibleAt) {
				w.WriteHeader(http.StatusNotFound)
			}
			_, _ = io.WriteString(w, `"here"`)
		}
	}
	saysAbsent := func(resp *http.Response) bool {
		body, _ := io.ReadAll(resp.Body)
		return string(body) == "absent"
	}
	nilAndNil := func(ctx context.Context, api sdk) (*string, error) { return api.orNil(ctx, "GET /things/a") }
	ownError := func(ctx context.Context, api sdk) (*string, error) {
		_, err := api.call(ctx, "GET /things/a", "")
		return new(""), err
	}
	hidden := func(ctx context.Context, api sdk) (*string, error) {
		_, err := api.call(ctx, "GET /permissions/a", "")
		return new("a"), resilient.HideNotFound(err)
	}

	for _, c := range []struct {
		name    string
		handler http.HandlerFunc // Nil means a replica that lags.
		read    func(context.Context, sdk) (*string, error)
		gone    bool
	}{
		{"nil after a 404", always(404, ""), nilAndNil, true},
		{"nil after an empty list", always(200, "[]"), nilAndNil, true},
		{"nil from a replica that lags", nil, nilAndNil, false},
		{"nil after a gateway's 404", always(404, "<h1>no such site</h1>"), nilAndNil, false},
		{"nil after a 403", always(403, "{}"), nilAndNil, false},
		{"nil after a 500", always(500, "{}"), nilAndNil, false},
		{"the SDK's error after a 404", always(404, "{}"), ownError, true},
		{"a 404 that the caller hides", always(404, "{}"), hidden, false},
		{"a 403 that Missing names", always(403, "absent"), ownError, true},
		{"a 500 that Missing names", always(500, "absent"), ownError, true},
		{"an empty object after a 200 that Missing names", always(200, "absent"), ownError, true},
	} {
		for helper, isGone := range saysGone {
			bubble(t, c.name+" in "+helper, func(t *testing.T) {
				handler := c.handler
				if handler == nil {
					handler = lagging()
				}
				api := onSteady(handler)
				api.transport.Missing = saysAbsent
				assert.Equal(t, c.gone, isGone(t.Context(), func(ctx context.Context) (*string, error) { return c.read(ctx, api) }))
			})
		}
	}
}

func TestSearchThatFailsInSilenceIsNotEmpty(t *testing.T) {
	bubble(t, "a 403", func(t *testing.T) {
		api := onSteady(func(w http.ResponseWriter, _ *http.Request) { respond(w, http.StatusForbidden, "{}") })
		c := creation(nil, func(context.Context) (string, error) {
			t.Error("it created, although an earlier object may have the key")
			return "", nil
		})
		c.Key = "job-42"
		c.Find = func(ctx context.Context, _ string) ([]string, error) {
			_, err := api.orNil(ctx, "GET /things")
			return nil, err
		}
		_, err := resilient.CreateOnce(t.Context(), c)
		require.ErrorContains(t, err, "403")
		_, err = resilient.FindByKey(t.Context(), resilient.PollPolicy{}, c.Key, c.Find)
		require.ErrorContains(t, err, "403")
	})
}
