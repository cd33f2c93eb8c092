package steady_test

import (
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/sim"
)

func TestWritersShareALockPerOwner(t *testing.T) {
	inFakeTime(t, func(t *testing.T, e *env) {
		e.sim.IONOS.Configure(sim.IONOSSettings{RequestTime: time.Minute, HideUntilDone: true})
		e.sim.SetLatency(time.Millisecond)
		start := time.Now()
		var wg sync.WaitGroup
		for range 8 {
			for _, owner := range []steady.RuleOwner{e.nic, e.group} {
				client := e.client(t)
				wg.Go(func() {
					_, err := client.Sync(t.Context(), owner, []ruleSpec{ruleTCP("a", 22)}, nil)
					assert.NoError(t, err)
				})
			}
		}
		wg.Wait()
		assert.Len(t, e.sim.Writes(), 2)
		assert.Less(t, time.Since(start), 2*time.Minute, "different owners do not wait on each other")
	})
}
