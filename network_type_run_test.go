package steady_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/internal/scenarios"
	"github.com/steady-sdk/steady/sim"
)

func TestApproveCanVetoAPlan(t *testing.T) {
	scenarios.Run(t, "", sim.Options{}, func(t *testing.T, r *scenarios.Rig) {
		d, veto := r.Device(twoPorts, layer3), errors.New("no")
		c, err := r.Devices.ConvertNetworkType(r.Ctx, d.ID, hybrid, &steady.ConvertOptions{Approve: func(seen *steady.Device, plan []steady.Step) error {
			assert.Equal(t, d.ID, seen.ID)
			assert.Equal(t, []string{"disbond eth1"}, scenarios.StepLines(plan))
			return veto
		}})
		assert.ErrorIs(t, err, veto)
		assert.Len(t, c.Remaining, 1)
		assert.Empty(t, r.Writes())
	})
}

func TestADestructivePlanIsCheckedAgainAfterApproval(t *testing.T) {
	// convert makes the edit while the first plan is being shown.
	convert := func(r *scenarios.Rig, id string, to steady.NetworkType, o steady.ConvertOptions, edit func(*sim.MetalDevice)) (shown [][]string, err error) {
		o.Approve = func(_ *steady.Device, plan []steady.Step) error {
			if len(shown) == 0 {
				r.Metal.EditDevice(id, edit)
				time.Sleep(10 * time.Minute)
			}
			shown = append(shown, scenarios.StepLines(plan))
			return nil
		}
		_, err = r.Devices.ConvertNetworkType(r.Ctx, id, to, &o)
		return shown, err
	}
	addElastic := func(d *sim.MetalDevice) { d.Addresses = append(d.Addresses, sim.MetalAddress{Address: "203.0.113.9"}) }

	scenarios.Run(t, "an elastic address arrives", sim.Options{}, func(t *testing.T, r *scenarios.Rig) {
		_, err := convert(r, r.Device(twoPorts, layer3).ID, layer2Bonded, steady.ConvertOptions{}, addElastic)
		assert.ErrorIs(t, err, steady.ErrInvalid)
		assert.ErrorContains(t, err, "ReleaseIPs")
		assert.Empty(t, r.Writes())
	})
	scenarios.Run(t, "one that may be released is shown first", sim.Options{}, func(t *testing.T, r *scenarios.Rig) {
		shown, err := convert(r, r.Device(twoPorts, layer3).ID, layer2Bonded, steady.ConvertOptions{ReleaseIPs: true}, addElastic)
		require.NoError(t, err)
		require.Len(t, shown, 2)
		assert.Contains(t, shown[1][0], "203.0.113.9")
	})
	scenarios.Run(t, "so is a VLAN that may be dropped", sim.Options{}, func(t *testing.T, r *scenarios.Rig) {
		id := r.Device(twoPorts, hybrid, scenarios.WithVLANs("eth1", r.A)).ID
		shown, err := convert(r, id, layer3, steady.ConvertOptions{DetachVLANs: true}, scenarios.WithVLANs("eth1", r.A, r.B))
		require.NoError(t, err)
		require.Len(t, shown, 2)
		assert.Contains(t, shown[1][0], r.B)
	})
	for name, edit := range map[string]func(*sim.MetalDevice){
		"a plan that has shrunk is not shown again": scenarios.WithVLANs("eth1", "a"),
		"nor is one that has become empty":          func(d *sim.MetalDevice) { d.Port("eth1").VLANs = nil; d.SetNetworkType("layer3") },
	} {
		scenarios.Run(t, name, sim.Options{}, func(t *testing.T, r *scenarios.Rig) {
			r.Metal.AddVLAN(sim.MetalVLAN{ID: "a"})
			id := r.Device(twoPorts, hybrid, scenarios.WithVLANs("eth1", "a", r.B)).ID
			shown, err := convert(r, id, layer3, steady.ConvertOptions{DetachVLANs: true}, edit)
			require.NoError(t, err)
			assert.Len(t, shown, 1)
			assert.Equal(t, layer3, r.TrueType(id))
		})
	}
	scenarios.Run(t, "a plan that still holds is shown once", sim.Options{}, func(t *testing.T, r *scenarios.Rig) {
		shown, err := convert(r, r.Device(twoPorts, layer3).ID, layer2Bonded, steady.ConvertOptions{}, func(*sim.MetalDevice) {})
		require.NoError(t, err)
		assert.Len(t, shown, 1)
	})
}

func TestFailureTellsWhatWasDone(t *testing.T) {
	const l2, disbond = "convert bond0 to layer 2", "disbond bond0 (eth0, eth1)"
	convert := func(r *scenarios.Rig, f sim.Fault) (*steady.Conversion, error) {
		d := r.Device(twoPorts, layer3)
		f.Route = "POST /disbond"
		r.Inject(f)
		c, err := r.Devices.ConvertNetworkType(r.Ctx, d.ID, layer2Individual, scenarios.Exactly(d, layer2Individual, r.A))
		require.Len(r.T, c.Steps, 1)
		assert.Contains(r.T, c.Steps[0].String(), l2)
		sent := len(r.Requests(f.Route))
		assert.LessOrEqual(r.T, sent, 6)

		r.ClearFaults()
		assert.Len(r.T, r.MustConvert(r.Client, d, layer2Individual).Steps, 2)
		return c, err
	}
	scenarios.Run(t, "refused for good", sim.Options{}, func(t *testing.T, r *scenarios.Rig) {
		c, err := convert(r, sim.Fault{Kind: sim.ErrorBefore, Status: 422, Message: "not today"})
		assert.ErrorContains(t, err, "not today")
		assert.NotErrorIs(t, err, steady.ErrOutcomeUnknown)
		assert.Equal(t, disbond, c.Remaining[0].String())
		assert.Nil(t, c.InDoubt)
	})
	scenarios.Run(t, "forbidden", sim.Options{}, func(t *testing.T, r *scenarios.Rig) {
		_, err := convert(r, sim.Fault{Kind: sim.ErrorBefore, Status: 403})
		api, ok := errors.AsType[*steady.APIError](err)
		require.True(t, ok)
		assert.Equal(t, 403, api.StatusCode)
	})
	scenarios.Run(t, "a 404 that is not about the device", sim.Options{}, func(t *testing.T, r *scenarios.Rig) {
		_, err := convert(r, sim.Fault{Kind: sim.ErrorBefore, Status: 404})
		assert.ErrorContains(t, err, "404")
		assert.NotErrorIs(t, err, steady.ErrNotFound)
	})
	scenarios.Run(t, "never answered", sim.Options{}, func(t *testing.T, r *scenarios.Rig) {
		c, err := convert(r, sim.Fault{Kind: sim.DropBefore})
		assert.ErrorIs(t, err, steady.ErrOutcomeUnknown)
		assert.Equal(t, disbond, c.InDoubt.String())
		assert.Len(t, c.Remaining, 1)
	})
}

// A broken-up bond does not show its layer, so no reply tells that the conversion was ignored.
func TestIgnoredWriteThatNoReplyShows(t *testing.T) {
	for writes := 1; writes <= 3; writes++ {
		scenarios.Run(t, fmt.Sprint(writes), sim.Options{}, func(t *testing.T, r *scenarios.Rig) {
			r.Inject(sim.Fault{Kind: sim.NoEffect, Times: writes})
			r.MustConvert(r.Client, r.Device(twoPorts, hybrid), layer2Individual)
		})
	}
}

func TestAPIThatIgnoresTheVLANOfAConversion(t *testing.T) {
	scenarios.Run(t, "", sim.Options{}, func(t *testing.T, r *scenarios.Rig) {
		c := r.MustConvert(r.Through(func(req *http.Request, send scenarios.Transport) (*http.Response, error) {
			if strings.HasSuffix(req.URL.Path, "/layer-2") {
				req.Body = http.NoBody
			}
			return send(req)
		}), r.Device(twoPorts, layer3), layer2Bonded)
		require.Len(t, c.Steps, 2)
		assert.True(t, c.Steps[0].ReleasesIPs)
		assert.Empty(t, c.Steps[0].Assign)
		assert.Equal(t, steady.StepAssign, c.Steps[1].Kind)
	})
}

func TestAnAcceptedWriteThatNoReadShowsIsInDoubt(t *testing.T) {
	for name, timeout := range map[string]time.Duration{"the polls time out": time.Hour, "the context ends": 3 * time.Second} {
		scenarios.Run(t, name, sim.Options{Cache: &sim.Cache{IgnoreQuery: true}}, func(t *testing.T, r *scenarios.Rig) {
			ctx, cancel := context.WithTimeout(r.Ctx, timeout)
			defer cancel()
			d := r.Device(twoPorts, layer3)
			c, err := r.Devices.ConvertNetworkType(ctx, d.ID, layer2Individual, nil)
			require.ErrorIs(t, err, steady.ErrNotConverged)
			assert.Equal(t, layer2Bonded, r.TrueType(d.ID))
			assert.Empty(t, c.Steps)
			require.NotNil(t, c.InDoubt)
			assert.Equal(t, steady.StepToLayer2, c.InDoubt.Kind)
			assert.Equal(t, []string{"disbond bond0 (eth0, eth1)"}, scenarios.StepLines(c.Remaining))
		})
	}
}
