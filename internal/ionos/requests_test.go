package ionos_test

import (
	"fmt"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/internal/ionos"
	"github.com/steady-sdk/steady/resilient"
)

// requestThatEnds runs for the given time, and then has the status.
func requestThatEnds(after time.Duration, status string) http.HandlerFunc {
	end := time.Now().Add(after)
	return func(w http.ResponseWriter, _ *http.Request) {
		shown := status
		if time.Now().Before(end) {
			shown = "RUNNING"
		}
		const targets = `[{"target": {"id": "n", "type": "nic"}}, {"target": {"id": "f", "type": "firewall-rule"}}]`
		_, _ = fmt.Fprintf(w, `{"id": "r/status", "metadata": {"status": %q, "message": "why", "targets": %s}}`, shown, targets)
	}
}

func TestWaitForARequestOutlastsTheUsualTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		require.NoError(t, clientOf(t, requestThatEnds(10*time.Minute, "DONE")).WaitRequest(t.Context(), "r", "", nil))
		assert.GreaterOrEqual(t, time.Since(start), 10*time.Minute)
	})
}

func TestFailedRequestNamesItsObject(t *testing.T) {
	var failure outcomeError
	require.ErrorAs(t, clientOf(t, requestThatEnds(0, "FAILED")).WaitRequest(t.Context(), "r", "firewall-rule", nil), &failure)
	assert.Equal(t, ionos.Outcome{RequestID: "r", ResourceID: "f", Status: "FAILED", Message: "why"}, failure.Outcome)
}

func TestAnotherRequestsStatusEndsNoWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		err := clientOf(t, requestThatEnds(0, "DONE")).WaitRequest(t.Context(), "other", "", &resilient.PollPolicy{Timeout: time.Minute})
		require.Error(t, err)
		assert.NotErrorIs(t, err, ionos.ErrRequestFailed, "its outcome is unknown")
	})
}
