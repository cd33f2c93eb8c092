package steadytest_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/resilient"
	"github.com/steady-sdk/steady/sim"
	"github.com/steady-sdk/steady/steadytest"
)

// A certificate is not yet valid on a bubble's clock, so TLS shows that the requests leave the bubble.
func TestExploreAgainstALiveServer(t *testing.T) {
	api := &notesAPI{notes: map[string]note{}}
	server := httptest.NewTLSServer(api)
	defer server.Close()
	live := steadytest.Live(t, server.URL, steadytest.WithLiveTransport(server.Client().Transport), steadytest.WithRealLag(0))

	for name, c := range map[string]struct {
		create  func(context.Context, *http.Client) error
		doubles bool
	}{"blindly": {createBlindly, true}, "once": {createOnce, false}} {
		doubled := false
		steadytest.Explore(t, func(t *testing.T, wrap func(http.Handler) *http.Client) {
			require.NoError(t, c.create(t.Context(), wrap(live)))
			t.Cleanup(func() {
				api.mu.Lock()
				defer api.mu.Unlock()
				assert.NotEmpty(t, api.notes)
				doubled = doubled || len(api.notes) > 1
				clear(api.notes)
			})
		})
		assert.Equal(t, c.doubles, doubled, name)
	}
}

func TestLiveLetsARealReplicaCatchUp(t *testing.T) {
	const lag = 20 * time.Millisecond
	var mu sync.Mutex
	var writtenAt time.Time
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		if r.Method == http.MethodPut {
			writtenAt = time.Now()
		}
		text := "old"
		if time.Since(writtenAt) >= lag {
			text = "new"
		}
		_, _ = io.WriteString(w, `{"Text":"`+text+`"}`)
	}))
	defer server.Close()
	client := sim.Wrap(steadytest.Live(t, server.URL, steadytest.WithRealLag(lag)), sim.Options{}).Client()

	synctest.Test(t, func(t *testing.T) {
		_, err := call[note](t.Context(), client, "PUT", "/notes/a", note{Text: "new"})
		require.NoError(t, err)
		time.Sleep(time.Hour)
		got, err := call[note](t.Context(), client, "GET", "/notes/a", nil)
		require.NoError(t, err)
		assert.Equal(t, "new", got.Text)
	})
}

func TestExploreGivesStaleRepliesToReadsByPOST(t *testing.T) {
	queriesAreReads := func(req *http.Request) resilient.RequestKind {
		body, _ := io.ReadAll(req.Body)
		if strings.HasPrefix(string(body), `"query`) {
			return resilient.ReadRequest
		}
		return 0
	}
	seen := map[string]int{}
	steadytest.Explore(t, func(t *testing.T, wrap func(http.Handler) *http.Client) {
		name := "old"
		client := wrap(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			if string(body) == `"mutation"` {
				name = "new"
			}
			_, _ = io.WriteString(w, `"`+name+`"`)
		}))
		_, err := call[string](t.Context(), client, "POST", "/graphql", "mutation")
		require.NoError(t, err)
		got, err := call[string](t.Context(), client, "POST", "/graphql", "query")
		require.NoError(t, err)
		seen[got]++
	}, steadytest.WithFaults(steadytest.StaleRead), steadytest.WithRequestKind(queriesAreReads))
	assert.Equal(t, map[string]int{"new": 1, "old": 1}, seen)
}
