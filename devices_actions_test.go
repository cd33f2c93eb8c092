package steady_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/internal/scenarios"
	"github.com/steady-sdk/steady/sim"
)

func TestActionIsNeverResent(t *testing.T) {
	scenarios.Run(t, "", sim.Options{}, func(t *testing.T, r *scenarios.Rig) {
		r.Inject(sim.Fault{Kind: sim.ErrorAfter})
		_, err := r.Devices.Reboot(r.Ctx, r.Device(twoPorts, layer3).ID)
		assert.ErrorIs(t, err, steady.ErrOutcomeUnknown)
		assert.Len(t, r.Writes(), 1)
	})
}
