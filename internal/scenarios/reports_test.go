package scenarios

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/resilient"
	"github.com/steady-sdk/steady/sim"
)

// Each test here is a public bug report against another Metal client.

// https://github.com/equinixmetal-archive/packngo/issues/133
func TestR1DeviceReadKeepsAnOldNetworkType(t *testing.T) {
	for name, cache := range map[string]*sim.Cache{
		"for 5 reads":     {Reads: 5, Routes: DeviceRoutes},
		"for ever":        {Routes: DeviceRoutes},
		"all device URLs": {IgnoreQuery: true, Routes: DeviceRoutes},
	} {
		Run(t, name, sim.Options{Cache: cache}, func(t *testing.T, r *Rig) {
			d := r.Device(twoPorts, layer3)
			c, err := r.NewClient(steady.WithCacheBuster(nil)).Devices.ConvertNetworkType(r.Ctx, d.ID, layer2Bonded, nil)
			require.NoError(t, err)
			assert.Equal(t, layer2Bonded, c.Device.NetworkType())
			assert.Equal(t, layer2Bonded, r.TrueType(d.ID))
			assert.Len(t, r.Writes(), 1)
		})
	}
}

// https://github.com/equinix/terraform-provider-equinix/issues/143
func TestR2HybridToLayer2BondedGetsStuck(t *testing.T) {
	Run(t, "restarted half way", sim.Options{}, func(t *testing.T, r *Rig) {
		d := r.Device(twoPorts, hybrid)
		bond, _, err := r.Ports.ConvertToLayer2(r.Ctx, d.Port("bond0").ID)
		require.NoError(t, err)
		require.Equal(t, hybrid, bond.NetworkType)
		_, _, err = r.Ports.ConvertToLayer2(r.Ctx, bond.ID)
		require.ErrorContains(t, err, "bond0 is already configured for Layer 2")

		c, err := r.Devices.ConvertNetworkType(r.Ctx, d.ID, layer2Bonded, nil)
		require.NoError(t, err)
		assert.Equal(t, []string{"bond eth1"}, StepLines(c.Steps))
		assert.Equal(t, layer2Bonded, r.TrueType(d.ID))
	})
}

// https://github.com/equinixmetal-archive/packngo/issues/203
func TestR3ConversionAnswers200WithTheWrongResult(t *testing.T) {
	for _, kind := range []sim.FaultKind{sim.NoEffect, sim.FalseSuccess} {
		Run(t, string(kind), sim.Options{}, func(t *testing.T, r *Rig) {
			d, start := r.Device(fourPorts, layer3), time.Now()
			r.Inject(sim.Fault{Kind: kind, Route: "/convert/layer-2"})
			c, err := r.Devices.ConvertNetworkType(r.Ctx, d.ID, layer2Individual, nil)
			assert.ErrorIs(t, err, steady.ErrNotConverged)
			assert.ErrorContains(t, err, "bond0")
			assert.Empty(t, c.Steps)
			assert.Equal(t, layer3, r.TrueType(d.ID), "it went on to disbond")
			assert.LessOrEqual(t, time.Since(start), 2*time.Minute)
		})
	}
	Run(t, "wrong echo", sim.Options{}, func(t *testing.T, r *Rig) {
		d := r.Device(twoPorts, layer2Individual)
		c := r.Through(func(req *http.Request, send Transport) (*http.Response, error) {
			resp, err := send(req)
			if err == nil && strings.HasSuffix(req.URL.Path, "/bond") {
				_ = resp.Body.Close()
				return Reply(200, `{"id":"x","name":"bond0","network_type":"layer3","data":{"bonded":true}}`), nil
			}
			return resp, err
		})
		assert.Len(t, r.MustConvert(c, d, layer3).Steps, 2)
		log := r.Requests()
		first := r.Writes()[0].Seq
		assert.Equal(t, http.MethodGet, log[first].Method, "it reads before the next step")
	})
	for _, old := range []bool{true, false} {
		Run(t, fmt.Sprint("bond1 says layer3: ", old), sim.Options{Metal: sim.MetalOptions{Bond1Layer3: old}}, func(t *testing.T, r *Rig) {
			d := r.Device(fourPorts, layer3)
			assert.Empty(t, r.MustConvert(r.Client, d, layer3).Steps)
			r.MustConvert(r.Client, d, hybrid)
			r.MustConvert(r.Client, d, layer3)
		})
	}
}

// https://github.com/equinix/terraform-provider-equinix/issues/902
func TestR4AttachedVLANArrivesAsAStub(t *testing.T) {
	Run(t, "", sim.Options{Cache: &sim.Cache{}, Metal: sim.MetalOptions{StubsOnly: true, BatchTime: 5 * time.Second}}, func(t *testing.T, r *Rig) {
		one := r.Device(twoPorts, layer2Individual, WithVLANs("eth0", r.A), WithVLANs("eth1", r.A, r.B), func(d *sim.MetalDevice) { d.Port("eth1").Native = r.A })
		r.Device(twoPorts, hybridBonded)
		assert.ErrorContains(t, r.VLANs.DeleteAndWait(r.Ctx, r.A, nil), "Cannot delete Virtual Network when port is assigned")

		require.NoError(t, r.VLANs.DeleteAndWait(r.Ctx, r.A, &steady.VLANDeleteOptions{Detach: true}))
		assert.Len(t, r.Metal.VLANs(sim.MetalProject), 1)
		assert.Equal(t, []string{r.B}, r.Metal.Device(one.ID).Port("eth1").VLANs)
	})
}

// https://github.com/packethost/terraform-provider-packet/pull/152
func TestR5ParallelAssignsGive500(t *testing.T) {
	for name, attach := range map[string]func(r *Rig, d *sim.MetalDevice, vlan string) error{
		"Assign": func(r *Rig, d *sim.MetalDevice, vlan string) error {
			_, _, err := r.NewClient().Ports.Assign(r.Ctx, d.Port("eth1").ID, vlan)
			return err
		},
		"AttachVLAN": func(r *Rig, d *sim.MetalDevice, vlan string) error {
			_, err := r.NewClient().Devices.AttachVLAN(r.Ctx, d.ID, steady.Attachment{Port: "eth1", VLANID: vlan})
			return err
		},
	} {
		Run(t, name, sim.Options{Metal: sim.MetalOptions{PortWriteTime: time.Second}}, func(t *testing.T, r *Rig) {
			d := r.Device(twoPorts, hybrid)
			var all sync.WaitGroup
			for range 5 {
				all.Go(func() { assert.NoError(t, attach(r, d, r.Metal.AddVLAN(sim.MetalVLAN{}).ID)) })
			}
			all.Wait()
			assert.Len(t, r.Metal.Device(d.ID).Port("eth1").VLANs, 5)
			assert.Len(t, r.Writes(), 5)
		})
	}
}

// https://github.com/equinix/terraform-provider-equinix/pull/976
func TestR6AssignTimesOutButTakesEffect(t *testing.T) {
	Run(t, "", sim.Options{Cache: &sim.Cache{}, Lag: sim.Lag{Reads: 3}}, func(t *testing.T, r *Rig) {
		port := r.Device(twoPorts, hybrid).Port("eth1").ID
		r.Inject(sim.Fault{Kind: sim.ErrorAfter, Status: 504, Route: "/assign", Times: 1}, sim.Fault{Kind: sim.ErrorAfter, Status: 504, Route: "/unassign", Times: 1})
		for range 2 { // a 504, then a 422
			p, _, err := r.Ports.Assign(r.Ctx, port, "1000")
			require.NoError(t, err)
			assert.True(t, p.HasVLAN(r.A))
		}
		r.Inject(sim.Fault{Kind: sim.ErrorBefore, Status: 422, Message: "Virtual network 1000 already unassigned", Route: "/unassign", Skip: 2})
		for range 3 {
			p, _, err := r.Ports.Unassign(r.Ctx, port, r.A)
			require.NoError(t, err)
			assert.Empty(t, p.VLANs)
		}
		assert.Len(t, r.Writes(), 5)

		r.Inject(sim.Fault{Kind: sim.ErrorBefore, Status: 504, Route: "/assign"})
		_, _, err := r.Ports.Assign(r.Ctx, port, r.A)
		assert.ErrorIs(t, err, steady.ErrOutcomeUnknown)
		assert.Len(t, r.Writes(), 6)
	})
}

// https://github.com/equinix/terraform-provider-metal/pull/116
func TestR7ChangesToDifferentPortsRace(t *testing.T) {
	Run(t, "", sim.Options{Metal: sim.MetalOptions{BatchTime: 20 * time.Second}}, func(t *testing.T, r *Rig) {
		d := r.Device(twoPorts, layer2Individual, WithVLANs("eth1", r.A, r.B))
		_, _, err := r.Ports.Bond(r.Ctx, d.Port("bond0").ID, nil)
		require.ErrorContains(t, err, "422")
		r.ClearRequests()

		o := Exactly(d, layer2Bonded, r.A, r.B)
		_, err = r.Devices.ConvertNetworkType(r.Ctx, d.ID, layer2Bonded, o)
		require.NoError(t, err)
		assert.True(t, Meets(r.Metal.Device(d.ID), layer2Bonded, o))
		var order []string
		for _, w := range r.Writes() {
			order = append(order, fmt.Sprint(w.Status, " ", w.Route))
		}
		const batch = "201 POST /ports/{id}/vlan-assignments/batches"
		assert.Equal(t, []string{batch, "200 POST /ports/{id}/bond", batch}, order)
	})
}

// https://github.com/equinix/terraform-provider-equinix/issues/793
func TestR8RetriesAndLostIDsProduceExtraServers(t *testing.T) {
	Run(t, "connection dropped", sim.Options{Cache: &sim.Cache{}, Lag: sim.Lag{Time: 10 * time.Second}}, func(t *testing.T, r *Rig) {
		r.Inject(sim.Fault{Kind: sim.DropAfter, Route: "POST"})
		d, _, err := r.Devices.Create(r.Ctx, sim.MetalProject, Order)
		require.NoError(t, err)
		require.Len(t, r.Metal.Devices(sim.MetalProject), 1)
		assert.NotNil(t, r.Metal.Device(d.ID))
	})
	Run(t, "provisioning outlasts the wait", sim.Options{Metal: sim.MetalOptions{ProvisionTime: time.Hour}}, func(t *testing.T, r *Rig) {
		made, _, err := r.Devices.Create(r.Ctx, sim.MetalProject, Order)
		require.NoError(t, err)
		d, err := r.Devices.WaitUntilActive(r.Ctx, made.ID, &resilient.PollPolicy{Timeout: 30 * time.Minute})
		assert.ErrorIs(t, err, steady.ErrNotConverged)
		assert.ErrorContains(t, err, "provisioning")
		assert.Equal(t, made.ID, d.ID)
		_, err = r.Devices.WaitUntilActive(r.Ctx, made.ID, nil)
		assert.NoError(t, err, "the default wait is not cut short by the client's polling timeout")
	})
	Run(t, "no stock", sim.Options{}, func(t *testing.T, r *Rig) {
		start := time.Now()
		r.Inject(sim.Fault{Kind: sim.ErrorBefore, Route: "POST", Status: 503, Message: "There aren't available servers in that metro"})
		_, _, err := r.Devices.Create(r.Ctx, sim.MetalProject, Order)
		assert.ErrorIs(t, err, steady.ErrNoCapacity)
		assert.NotErrorIs(t, err, steady.ErrOutcomeUnknown)
		assert.Len(t, r.Writes(), 1)
		assert.Zero(t, time.Since(start))
	})
}

// https://github.com/equinix/terraform-provider-equinix/issues/233
func TestR9FailedProvisionTurnsInto403(t *testing.T) {
	for status, cause := range map[int]string{403: "not authorized", 404: "404", 0: "its state is failed"} {
		Run(t, cause, sim.Options{Metal: sim.MetalOptions{ProvisionTime: 10 * time.Minute}}, func(t *testing.T, r *Rig) {
			start := time.Now()
			r.Inject(sim.Fault{Kind: sim.FailProvision, Status: status})
			made, _, err := r.Devices.Create(r.Ctx, sim.MetalProject, Order)
			require.NoError(t, err)
			d, err := r.Devices.WaitUntilActive(r.Ctx, made.ID, nil)
			assert.ErrorIs(t, err, steady.ErrProvisionFailed)
			assert.ErrorContains(t, err, made.ID)
			assert.ErrorContains(t, err, cause)
			assert.Equal(t, made.ID, d.ID)
			assert.Less(t, time.Since(start), 11*time.Minute)

			_, err = r.Devices.GetConsistent(r.Ctx, made.ID, nil)
			assert.NotErrorIs(t, err, steady.ErrProvisionFailed)
			assert.Equal(t, status == 404, errors.Is(err, steady.ErrNotFound))
		})
	}
}

// https://github.com/equinixmetal-archive/packngo/issues/140
func TestR10BondedArrivesAsAString(t *testing.T) {
	Run(t, "", sim.Options{}, func(t *testing.T, r *Rig) {
		d, _, err := r.Answering(200, `{"id":"d","state":"hibernating","tags":null,"plan":null,"metro":null,"project":null,"created_at":null,
			"network_ports":[{"id":"1","name":"bond0","network_type":"layer4","data":{"bonded":"true"},"bond":null,"virtual_networks":null},
			{"id":"2","name":"bond1","data":{"bonded":"false"}},{"id":"3","name":"eth0","data":null}]}`).Devices.Get(r.Ctx, "d", nil)
		require.NoError(t, err)
		assert.EqualValues(t, "hibernating", d.State)
		assert.EqualValues(t, "layer4", d.Port("bond0").NetworkType)
		assert.True(t, d.Port("bond0").Data.Bonded)
		assert.False(t, d.Port("bond1").Data.Bonded)
	})
}

// https://github.com/equinixmetal-archive/packngo/issues/210
func TestR11HTMLErrorPageIsParsedAsJSON(t *testing.T) {
	Run(t, "", sim.Options{}, func(t *testing.T, r *Rig) {
		r.Inject(sim.Fault{Kind: sim.HTMLBefore})
		_, resp, err := r.Devices.Get(r.Ctx, "d", nil)
		api, ok := errors.AsType[*steady.APIError](err)
		require.True(t, ok, err)
		assert.Equal(t, 503, api.StatusCode)
		assert.Equal(t, []string{"an HTML page: 503 Service Unavailable"}, api.Messages)
		assert.Equal(t, resp.RequestID, api.RequestID)
		assert.Equal(t, r.Metal.URL()+"/devices/d", api.URL)
	})
}

// https://github.com/kubernetes-retired/cluster-api-provider-packet/issues/630
func TestR12ListStopsAfterTheFirstPage(t *testing.T) {
	Run(t, "", sim.Options{Metal: sim.MetalOptions{MaxPageSize: 10}}, func(t *testing.T, r *Rig) {
		var want []string
		for range 25 {
			r.Metal.AddDevice(sim.MetalDevice{})
			want = append(want, r.Metal.AddDevice(sim.MetalDevice{Tags: []string{"a&b=c"}}).ID)
		}
		filter := &steady.DeviceListOptions{Tag: "a&b=c"}
		got, err := ListIDs(r, r.Client, filter)
		require.NoError(t, err)
		assert.Equal(t, want, got)

		got, err = ListIDs(r, r.Through(func(req *http.Request, send Transport) (*http.Response, error) {
			if req.URL.Query().Get("page") == "2" {
				return Reply(500, ""), nil
			}
			return send(req)
		}), filter)
		assert.ErrorContains(t, err, "500")
		assert.Equal(t, want[:10], got)
	})
}
