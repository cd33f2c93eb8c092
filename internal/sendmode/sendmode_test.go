package sendmode_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/steady-sdk/steady/internal/sendmode"
)

func TestInnermostFreshnessWinsOverTheDefault(t *testing.T) {
	assert.True(t, sendmode.IsFresh(t.Context(), true))
	assert.False(t, sendmode.IsFresh(t.Context(), false))
	fresh := sendmode.WithFreshness(t.Context(), true)
	assert.True(t, sendmode.IsFresh(fresh, false))
	assert.False(t, sendmode.IsFresh(sendmode.WithFreshness(fresh, false), true))
}
