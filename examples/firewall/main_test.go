package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRun(t *testing.T) {
	var out strings.Builder
	require.NoError(t, run(t.Context(), &out))
	for _, line := range []string{
		"Plan: 1 to create, 1 to update, 1 to replace, 1 to delete, 0 unchanged.",
		"Done 4 of 4", "No changes: 3 unchanged.", "from 0 to <null>", "The NIC has 3 rules.",
	} {
		assert.Contains(t, out.String(), line)
	}
}
