package metal

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/steady-sdk/steady/resilient"
)

func TestAReadIsSharedForAWhileUnlessItFailed(t *testing.T) {
	for outcome, readsInARound := range map[error]int{nil: 1, resilient.ErrNotFound: 1, resilient.ErrBadReply: 3} {
		synctest.Test(t, func(t *testing.T) {
			var shared SharedReads[int]
			reads := 0
			read := func(context.Context) (int, error) {
				time.Sleep(time.Second)
				reads++
				return reads, outcome
			}
			for round := 1; round <= 2; round++ {
				var callers sync.WaitGroup
				for range 3 {
					callers.Go(func() {
						_, err := shared.Get(t.Context(), "vlan", read)
						assert.ErrorIs(t, err, outcome)
					})
				}
				callers.Wait()
				assert.Equal(t, round*readsInARound, reads, outcome)
				time.Sleep(sharedReadLifetime)
			}
		})
	}
}
