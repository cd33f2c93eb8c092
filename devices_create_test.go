package steady_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/internal/scenarios"
	"github.com/steady-sdk/steady/sim"
)

func TestBadOrderMakesNoRequest(t *testing.T) {
	scenarios.Run(t, "", sim.Options{}, func(t *testing.T, r *scenarios.Rig) {
		for field, edit := range map[string]func(*steady.DeviceCreateRequest){
			"Plan":      func(o *steady.DeviceCreateRequest) { o.Plan = "" },
			"OS":        func(o *steady.DeviceCreateRequest) { o.OS = "" },
			"Metro":     func(o *steady.DeviceCreateRequest) { o.Facility = []string{"da11"} },
			"Tags":      func(o *steady.DeviceCreateRequest) { o.Tags = []string{"steady-create-key:x"} },
			"CreateKey": func(o *steady.DeviceCreateRequest) { o.CreateKey = "a,b" },
			"IPAddresses": func(o *steady.DeviceCreateRequest) {
				o.IPAddresses = []steady.IPRequest{{AddressFamily: 4, Public: true}}
			},
		} {
			order := scenarios.Order
			edit(&order)
			_, _, err := r.Devices.Create(r.Ctx, "p", order)
			invalid, ok := errors.AsType[*steady.ValidationError](err)
			require.True(t, ok, field)
			assert.Equal(t, field, invalid.Field)
		}
		assert.Empty(t, r.Requests())
	})
}
