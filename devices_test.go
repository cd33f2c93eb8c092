package steady_test

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/internal/scenarios"
	"github.com/steady-sdk/steady/sim"
)

func TestDeviceLife(t *testing.T) {
	scenarios.Run(t, "", sim.Options{Cache: &sim.Cache{}, Metal: sim.MetalOptions{ProvisionTime: time.Minute, DeprovisionTime: time.Minute}}, func(t *testing.T, r *scenarios.Rig) {
		order := scenarios.Order
		order.Tags, order.UserData = []string{"web"}, "password: hunter2"
		made, resp, err := r.Devices.Create(r.Ctx, sim.MetalProject, order)
		require.NoError(t, err)
		assert.Equal(t, http.StatusCreated, resp.StatusCode)
		assert.Equal(t, steady.DeviceQueued, made.State)
		assert.Equal(t, []string{"web"}, made.Tags)
		assert.Len(t, r.Requests(), 2, "a healthy create is one write and one read")
		_, err = r.Devices.Delete(r.Ctx, made.ID, nil)
		assert.ErrorContains(t, err, "while it is provisioning")

		d, err := r.Devices.WaitUntilActive(r.Ctx, made.ID, nil)
		require.NoError(t, err)
		assert.Equal(t, "da", d.Metro.Code)
		assert.Equal(t, sim.MetalProject, d.Project.ID)
		assert.Equal(t, order.UserData, string(d.UserData))

		for _, step := range []struct {
			act  func(context.Context, string) (*steady.Response, error)
			ends steady.DeviceState
		}{
			{r.Devices.PowerOff, steady.DeviceInactive}, {r.Devices.PowerOn, steady.DeviceActive},
			{r.Devices.Reboot, steady.DeviceActive}, {r.Devices.Rescue, steady.DeviceActive},
			{func(ctx context.Context, id string) (*steady.Response, error) {
				return r.Devices.Reinstall(ctx, id, &steady.ReinstallOptions{OS: "debian_12"})
			}, steady.DeviceActive},
		} {
			_, err = step.act(r.Ctx, d.ID)
			require.NoError(t, err)
			assert.NotEqual(t, string(step.ends), r.Metal.Device(d.ID).State)
			_, err = r.Devices.WaitForState(r.Ctx, d.ID, step.ends, nil)
			require.NoError(t, err)
		}
		assert.Equal(t, "debian_12", r.Metal.Device(d.ID).OS)

		_, _, err = r.Devices.Lock(r.Ctx, d.ID)
		require.NoError(t, err)
		assert.ErrorContains(t, r.Devices.DeleteAndWait(r.Ctx, d.ID, nil, nil), "locked")
		_, _, err = r.Devices.Unlock(r.Ctx, d.ID)
		require.NoError(t, err)

		r.Inject(sim.Fault{Kind: sim.DropAfter, Route: "DELETE", Times: 1})
		_, err = r.Devices.Delete(r.Ctx, d.ID, &steady.DeviceDeleteOptions{Force: true})
		require.NoError(t, err, "the reply was lost and the repeat refused")
		require.NoError(t, r.Devices.DeleteAndWait(r.Ctx, d.ID, nil, nil))
		assert.Nil(t, r.Metal.Device(d.ID))
		_, err = r.Devices.Delete(r.Ctx, d.ID, nil)
		assert.NoError(t, err)
	})
}

func TestPlainReadIsStaleAndConsistentReadIsNot(t *testing.T) {
	for name, cache := range map[string]*sim.Cache{"by URL": {}, "by path": {IgnoreQuery: true, Routes: scenarios.DeviceRoutes}} {
		scenarios.Run(t, name, sim.Options{Cache: cache}, func(t *testing.T, r *scenarios.Rig) {
			d := r.Device(twoPorts, layer3)
			_, _, err := r.Devices.Get(r.Ctx, d.ID, nil)
			require.NoError(t, err)
			r.MustConvert(r.Client, d, layer2Bonded)

			stale, _, err := r.Devices.Get(r.Ctx, d.ID, nil)
			require.NoError(t, err)
			assert.Equal(t, layer3, stale.NetworkType())
			fresh, err := r.NewClient().Devices.GetConsistent(r.Ctx, d.ID, nil)
			require.NoError(t, err)
			assert.Equal(t, layer2Bonded, fresh.NetworkType())
			assert.Empty(t, fresh.IPAddresses)
		})
	}
}
