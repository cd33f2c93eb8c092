package cli

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestTheTimeoutStandsStillAtThePrompt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var b pausableTimeout
		began := time.Now()
		ctx, cancel := b.start(t.Context(), time.Minute)
		defer cancel()
		time.Sleep(20 * time.Second)
		resume := b.pause()
		time.Sleep(time.Hour)
		resume()
		<-ctx.Done()
		assert.Equal(t, time.Hour+time.Minute, time.Since(began))
		assert.ErrorIs(t, context.Cause(ctx), errTimedOut)
	})
}
