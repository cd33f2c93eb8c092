package ruleset

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/steady-sdk/steady/drift"
)

func TestAddressOfAllZerosNeedsItsPrefix(t *testing.T) {
	for address, advice := range map[string]string{"0.0.0.0": "write 0.0.0.0/0", "::": "write ::/0", "0::0": "write 0::0/0"} {
		assert.ErrorContains(t, Spec{Protocol: "GRE", SourceIP: drift.Some(address)}.Problems().Err(), advice)
		assert.ErrorContains(t, Spec{TargetIP: drift.Some(address)}.ValueProblems().Err(), advice)
		assert.Empty(t, Spec{Protocol: "GRE", SourceIP: drift.Some(address + "/0")}.Problems())
	}
}
