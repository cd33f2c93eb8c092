package steady_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/internal/scenarios"
	"github.com/steady-sdk/steady/resilient"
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
		encoded, err := json.Marshal(d)
		require.NoError(t, err)
		for _, text := range []string{string(encoded), fmt.Sprintf("%+v %#v", *d, *d)} {
			assert.NotContains(t, text, "hunter2")
			assert.NotContains(t, text, string(d.RootPassword))
		}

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

func TestActionIsNeverResent(t *testing.T) {
	scenarios.Run(t, "", sim.Options{}, func(t *testing.T, r *scenarios.Rig) {
		r.Inject(sim.Fault{Kind: sim.ErrorAfter})
		_, err := r.Devices.Reboot(r.Ctx, r.Device(twoPorts, layer3).ID)
		assert.ErrorIs(t, err, steady.ErrOutcomeUnknown)
		assert.Len(t, r.Writes(), 1)
	})
}

func TestUpdateKeepsTheCreateKeyAndIsConfirmed(t *testing.T) {
	scenarios.Run(t, "", sim.Options{Cache: &sim.Cache{}, Lag: sim.Lag{Reads: 2}}, func(t *testing.T, r *scenarios.Rig) {
		order := scenarios.Order
		order.CreateKey, order.Tags, order.Description = "k", []string{"old"}, "old"
		made, _, err := r.Devices.Create(r.Ctx, sim.MetalProject, order)
		require.NoError(t, err)
		vlan, _, err := r.VLANs.Create(r.Ctx, sim.MetalProject, steady.VLANCreateRequest{Metro: "da", CreateKey: "k"})
		require.NoError(t, err)

		r.Inject(sim.Fault{Kind: sim.NoEffect, Route: "PUT /devices/*", Times: 1}, sim.Fault{Kind: sim.NoEffect, Route: "PUT /virtual-networks/*", Times: 1})
		d, err := r.Devices.UpdateAndWait(r.Ctx, made.ID, steady.DeviceUpdateRequest{Tags: []string{}, Description: new(""), CustomData: map[string]any{"n": 1}})
		require.NoError(t, err)
		assert.Empty(t, d.Tags)
		assert.Empty(t, d.Description)
		assert.Equal(t, "web", d.Hostname)
		assert.Equal(t, []string{"steady-create-key:k"}, r.Metal.Device(d.ID).Tags)

		vlan, err = r.VLANs.UpdateAndWait(r.Ctx, vlan.ID, steady.VLANUpdateRequest{Tags: []string{"new"}})
		require.NoError(t, err)
		assert.Equal(t, []string{"new"}, vlan.Tags)
		assert.Equal(t, "k", vlan.CreateKey)

		r.Inject(sim.Fault{Kind: sim.FalseSuccess, Route: "PUT"})
		_, err = r.Devices.UpdateAndWait(r.Ctx, d.ID, steady.DeviceUpdateRequest{Hostname: new("other")})
		assert.ErrorIs(t, err, steady.ErrNotConverged)
	})
}

func TestLateUpdateCannotUndoTheNextOne(t *testing.T) {
	scenarios.Run(t, "", sim.Options{}, func(t *testing.T, r *scenarios.Rig) {
		id, c := r.Device(twoPorts, layer3).ID, r.NewClient(steady.WithPolling(resilient.PollPolicy{MaxStaleness: time.Millisecond, MaxWriteDelay: time.Hour}))
		r.Inject(sim.Fault{Kind: sim.LateWrite, Delay: time.Hour, Times: 1})
		for _, name := range []string{"first", "second"} {
			_, err := c.Devices.UpdateAndWait(r.Ctx, id, steady.DeviceUpdateRequest{Hostname: &name})
			require.NoError(t, err)
		}
		time.Sleep(time.Hour)
		assert.Equal(t, "second", r.Metal.Device(id).Hostname)
	})
}

func TestBadInputMakesNoRequest(t *testing.T) {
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
		_, _, err := r.VLANs.Create(r.Ctx, "p", steady.VLANCreateRequest{Metro: "da", VXLAN: 4000})
		assert.ErrorContains(t, err, "VXLAN")
		_, err = r.Ports.ApplyBatch(r.Ctx, "port", nil)
		assert.ErrorContains(t, err, "empty")

		for _, id := range []string{"", ".", "..", "a/b", "../projects/p", "a?b", "a#b", "%2e%2e", `a\b`, "a\nb", " "} {
			for name, call := range scenarios.Calls(r.Ctx, r.Client, id) {
				assert.ErrorIs(t, call(), steady.ErrInvalid, "%s(%q)", name, id)
			}
		}
		assert.Empty(t, r.Requests())

		unconfigured, err := steady.NewClient()
		require.NoError(t, err)
		for name, call := range scenarios.Calls(r.Ctx, unconfigured, "id") {
			assert.ErrorContains(t, call(), "WithMetal", name)
		}
	})
}

func TestListingSurvivesChurn(t *testing.T) {
	seed := func(r *scenarios.Rig, n int) (ids []string) {
		for range n {
			ids = append(ids, r.Metal.AddDevice(sim.MetalDevice{}).ID)
		}
		return ids
	}
	small := sim.Options{Cache: &sim.Cache{}, Latency: time.Second, Metal: sim.MetalOptions{MaxPageSize: 3}}
	scenarios.Run(t, "pages are fetched ahead and yielded in order", small, func(t *testing.T, r *scenarios.Rig) {
		want, start := seed(r, 51), time.Now()
		got, err := scenarios.ListIDs(r, r.Client, nil)
		require.NoError(t, err)
		assert.Equal(t, want, got)
		assert.Equal(t, 6*time.Second, time.Since(start), "one page, then twice eight, in each of two passes")
		assert.Len(t, r.Requests(), 2*17, "pages of the server's own size cannot overlap")

		page, _, err := r.Devices.List(r.Ctx, sim.MetalProject, &steady.DeviceListOptions{Page: 2})
		require.NoError(t, err)
		assert.Equal(t, want[3], page.Devices[0].ID)
		assert.Equal(t, [3]int{3, 17, 51}, [3]int{page.NextPage, page.LastPage, page.Total})
	})
	scenarios.Run(t, "stopping early", small, func(t *testing.T, r *scenarios.Rig) {
		want := seed(r, 90)
		for d := range r.Devices.All(r.Ctx, sim.MetalProject, nil) {
			if d.ID == want[4] {
				break
			}
		}
		assert.LessOrEqual(t, len(r.Requests()), 9)
	})
	scenarios.Run(t, "deleting while iterating misses nothing", small, func(t *testing.T, r *scenarios.Rig) {
		want := seed(r, 60)
		var got []string
		for d, err := range r.Devices.All(r.Ctx, sim.MetalProject, nil) {
			require.NoError(t, err)
			got = append(got, d.ID)
			r.Metal.RemoveDevice(d.ID)
		}
		assert.ElementsMatch(t, want, got)
	})
	scenarios.Run(t, "old replies with overlap and no page numbers", sim.Options{}, func(t *testing.T, r *scenarios.Rig) {
		got, err := scenarios.ListIDs(r, r.Through(func(req *http.Request, _ scenarios.Transport) (*http.Response, error) {
			if req.URL.Query().Get("page") == "1" {
				return scenarios.Reply(200, `{"devices":[{"id":"a"},{"id":"b"}],"meta":{"next":{"href":"/projects/p/devices?page=2"}}}`), nil
			}
			return scenarios.Reply(200, `{"devices":[{"id":"b"},{"id":"c"}],"meta":{"next":null}}`), nil
		}), nil)
		require.NoError(t, err)
		assert.Equal(t, []string{"a", "b", "c"}, got)
	})
}

// requireVerdicts diffs each desired JSON document against observed.
func requireVerdicts(t *testing.T, rules *drift.Rules, observed any, verdicts map[string]drift.Action) {
	t.Helper()
	for desired, want := range verdicts {
		plan, err := rules.Diff(t.Context(), []byte(desired), observed)
		require.NoError(t, err)
		require.Equal(t, want, plan.Action, "%s: %v", desired, plan)
		require.NotContains(t, plan.Explain(), "hunter2")
	}
}

func TestDeviceDrift(t *testing.T) {
	d := &steady.Device{
		Hostname: "chosen", BillingCycle: "hourly", Tags: []string{"a", "b"}, UserData: "hunter2",
		Plan: steady.Plan{Slug: "t1.small.x86"}, Metro: steady.Metro{Code: "da"}, OS: steady.OperatingSystem{Slug: "alpine_3"},
	}
	const os, rest = `{"operating_system":"alpine_3", `, `, "tags":["b","a"], "userdata":"hunter2"}`
	requireVerdicts(t, steady.DeviceDrift(), d.Request(), map[string]drift.Action{
		os + `"plan":"baremetal_0", "metro":"DA", "locked":false, "description":""` + rest: drift.None,
		os + `"plan":"t1.small.x86", "metro":"da", "hostname":"mine"` + rest:               drift.Update,
		os + `"plan":"t1.small.x86", "metro":"da", "tags":["a","b"]}`:                      drift.Update,
		os + `"plan":"t1.small.x86", "metro":"sv"` + rest:                                  drift.Replace,
		os + `"plan":"c3.small.x86", "metro":"da"` + rest:                                  drift.Replace,
	})
}

func TestListingHoldsOnlyWhatItsFilterAllows(t *testing.T) {
	scenarios.Run(t, "", sim.Options{Cache: &sim.Cache{IgnoreQuery: true}}, func(t *testing.T, r *scenarios.Rig) {
		r.Metal.AddDevice(sim.MetalDevice{Hostname: "db-1"})
		want := r.Metal.AddDevice(sim.MetalDevice{Hostname: "web-1", Metro: "am", Description: "shop", Tags: []string{"blue"}}).ID
		all, err := scenarios.ListIDs(r, r.Client, nil)
		require.NoError(t, err)
		require.Len(t, all, 2, "the cache now gives this reply to every filter")

		for _, filter := range []steady.DeviceListOptions{{Tag: "blue"}, {Hostname: "web"}, {Metro: "AM"}, {Facility: "am11"}, {Search: "shop"}} {
			got, err := scenarios.ListIDs(r, r.Client, &filter)
			require.NoError(t, err)
			assert.Equal(t, []string{want}, got, "%+v", filter)
			page, _, err := r.Devices.List(r.Ctx, sim.MetalProject, &filter)
			require.NoError(t, err)
			assert.Len(t, page.Devices, 1)
		}
	})
}

func TestFindByHostname(t *testing.T) {
	scenarios.Run(t, "", sim.Options{Lag: sim.Lag{Time: 20 * time.Second}}, func(t *testing.T, r *scenarios.Rig) {
		add := func(hostname, state string) string {
			return r.Metal.AddDevice(sim.MetalDevice{Hostname: hostname, State: state}).ID
		}
		want, twins := add("db-1", "active"), []string{add("db-10", "active"), add("db-10", "inactive")}
		add("db-1", "deprovisioning")
		d, err := r.Devices.FindByHostname(r.Ctx, sim.MetalProject, "db-1")
		require.NoError(t, err)
		assert.Equal(t, want, d.ID)

		_, err = r.Devices.FindByHostname(r.Ctx, sim.MetalProject, "db-10")
		ambiguous, ok := errors.AsType[*steady.AmbiguousNameError](err)
		require.True(t, ok, err)
		assert.Equal(t, []string{twins[0] + " (c3.small.x86 in da, active)", twins[1] + " (c3.small.x86 in da, inactive)"}, ambiguous.Candidates)
		_, err = r.Devices.FindByHostname(r.Ctx, sim.MetalProject, "db")
		assert.ErrorIs(t, err, steady.ErrNotFound)
		_, err = r.Devices.FindByHostname(r.Ctx, sim.MetalProject, "")
		assert.ErrorIs(t, err, steady.ErrInvalid)

		made, _, err := r.Devices.Create(r.Ctx, sim.MetalProject, scenarios.Order)
		require.NoError(t, err)
		d, err = r.Devices.FindByHostname(r.Ctx, sim.MetalProject, made.Hostname)
		require.NoError(t, err, "the client's own device gets time to show")
		assert.Equal(t, made.ID, d.ID)
	})
}

func TestWaitingForADeletion(t *testing.T) {
	scenarios.Run(t, "", sim.Options{Metal: sim.MetalOptions{DeprovisionTime: 10 * time.Second}}, func(t *testing.T, r *scenarios.Rig) {
		id, start := r.Device(twoPorts, layer3).ID, time.Now()
		_, err := r.Devices.Delete(r.Ctx, id, nil)
		require.NoError(t, err)
		d, err := r.Devices.GetConsistent(r.Ctx, id, nil)
		require.NoError(t, err)
		assert.Equal(t, steady.DeviceDeprovisioning, d.State)
		assert.Zero(t, time.Since(start))

		d, err = r.Devices.WaitForState(r.Ctx, id, steady.DeviceDeleted, nil)
		require.NoError(t, err)
		assert.Equal(t, steady.DeviceDeleted, d.State)
		assert.Nil(t, r.Metal.Device(id))
	})
}
