package approval_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/steady-sdk/steady/internal/approval"
	"github.com/steady-sdk/steady/resilient"
)

func TestAPlanMayShrinkAndNeverGrow(t *testing.T) {
	approved := []string{"delete a", "create b", "create b"}
	for _, current := range [][]string{nil, {"create b"}, {"create b", "delete a", "create b"}} {
		assert.NoError(t, approval.Check(approved, current), current)
	}

	err := approval.Check(approved, []string{"create b", "delete c"})
	assert.ErrorIs(t, err, resilient.ErrConflict)
	assert.ErrorContains(t, err, "delete c")
	assert.ErrorIs(t, approval.Check(approved, []string{"delete a", "delete a"}), resilient.ErrConflict, "only one of them was approved")
}
