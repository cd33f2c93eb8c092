package f5xc_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/f5xc"
	"github.com/steady-sdk/steady/resilient"
	"github.com/steady-sdk/steady/sim"
)

// beingDeleted returns a service that sees the pool marked as being deleted, whenever marked says so.
func beingDeleted(t *testing.T, s *sim.Server, marked func() bool) *f5xc.Service {
	system := s.F5XC.Object(sim.F5XCOriginPools, "shop", "web")["system_metadata"].(map[string]any)
	uid := fmt.Appendf(nil, `"uid":%q`, system["uid"])
	withMark := fmt.Appendf(nil, `%s,"deletion_timestamp":"2000-01-01T00:00:30Z","finalizers":["cleanup"]`, uid)
	return gateway(func(req *http.Request) (*http.Response, error) {
		resp, err := s.Client().Transport.RoundTrip(req)
		if err != nil || !marked() {
			return resp, err
		}
		body, err := io.ReadAll(resp.Body)
		resp.Body = io.NopCloser(bytes.NewReader(bytes.Replace(body, uid, withMark, 1)))
		resp.ContentLength = -1
		return resp, err
	}).client(t, s).OriginPools
}

func TestWriteWaitsUntilTheDeletedPoolIsGone(t *testing.T) {
	for name, c := range map[string]struct {
		call        poolCall
		afterWrites int // The mark shows once the call has made so many writes.
		port        json.Number
	}{
		"Apply of the same spec":  {putting((*f5xc.Service).Apply, pool(t, 80)), 0, "80"},
		"Apply of another spec":   {putting((*f5xc.Service).Apply, pool(t, 81)), 0, "81"},
		"Apply that is overtaken": {putting((*f5xc.Service).Apply, pool(t, 81)), 1, "81"},
		"Create":                  {putting((*f5xc.Service).Create, pool(t, 80)), 0, "80"},
	} {
		simulate(t, sim.Options{}, func(t *testing.T, s *sim.Server, client *f5xc.Client) {
			apply(t, client.OriginPools, pool(t, 80))
			s.ClearRequests()
			pools := beingDeleted(t, s, func() bool { return len(s.Writes()) >= c.afterWrites })
			time.AfterFunc(30*time.Second, func() { s.F5XC.Remove(sim.F5XCOriginPools, "shop", "web") })

			require.NoError(t, c.call(t.Context(), pools), name)
			time.Sleep(time.Minute)
			assert.Equal(t, c.port, storedPort(s), name)
		})
	}
}

func TestWriteFailsWhileTheDeletedPoolStays(t *testing.T) {
	simulate(t, sim.Options{}, func(t *testing.T, s *sim.Server, client *f5xc.Client) {
		apply(t, client.OriginPools, pool(t, 80))
		s.ClearRequests()
		pools := beingDeleted(t, s, func() bool { return true })

		got, err := pools.Get(t.Context(), "shop", "web")
		require.NoError(t, err)
		assert.True(t, got.IsBeingDeleted())

		_, err = pools.Replace(t.Context(), pool(t, 80))
		require.ErrorIs(t, err, resilient.ErrConflict)
		_, err = pools.Apply(t.Context(), pool(t, 80))
		require.ErrorIs(t, err, resilient.ErrNotConverged)
		require.ErrorContains(t, err, "is being deleted")
		assert.Empty(t, s.Writes())
	})
}
