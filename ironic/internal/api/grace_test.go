package api

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestGraceStartsWhenTheContextEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		extended, stop := WithGrace(ctx, ShortGrace)
		defer stop()
		<-extended.Done()
		assert.Equal(t, time.Hour+ShortGrace, time.Since(start))
	})
}
