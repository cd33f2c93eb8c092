package metal

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/steady-sdk/steady/resilient"
)

func TestACreateKeyIsStoredInOneTag(t *testing.T) {
	tags := WithKey([]string{"web"}, "k")
	assert.Equal(t, []string{"web", "steady-create-key:k"}, tags)
	visible, key := SplitKey(tags)
	assert.Equal(t, []string{"web"}, visible)
	assert.Equal(t, "k", key)

	assert.NoError(t, CheckCreateKey(strings.Repeat("é", 200)))
	for _, bad := range []string{"", " k", "a,b", "a\nb", strings.Repeat("k", 201)} {
		assert.ErrorIs(t, CheckCreateKey(bad), resilient.ErrInvalid, bad)
	}
}
