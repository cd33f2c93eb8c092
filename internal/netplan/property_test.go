package netplan

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAChangeShowsWhateverElseHasChanged(t *testing.T) {
	before := layoutOf(t, withEth1("", "a"))
	changes := Changes(before, before.After(Step{Kind: Batch, Port: "eth1", Assign: []string{"b"}, Unassign: []string{"a"}}))
	assert.True(t, layoutOf(t, withEth1("c", "b", "c")).Shows(changes))
	assert.False(t, layoutOf(t, withEth1("", "a", "b")).Shows(changes), "only the addition has landed")
	assert.False(t, layoutOf(t, withEth1("")).Shows(changes), "only the removal has landed")
}
