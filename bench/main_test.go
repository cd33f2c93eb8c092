package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Only counts are asserted: times depend on the machine.
func TestQuickRun(t *testing.T) {
	var out strings.Builder
	require.NoError(t, run(&out, true, nil))
	assert.Equal(t, len(sections), strings.Count(out.String(), "\n### "))
	assert.Regexp(t, "packngo `DeviceToNetworkType`( \\|[^|]+){2} \\| 0 \\|", out.String(), "packngo needs fewer writes on some pair")
	assert.Contains(t, out.String(), "| GETs cached by URL | 100.0% | 0.0% | 0.0% |")
	assert.ErrorContains(t, run(&out, true, []string{"nope"}), "no section")
}
