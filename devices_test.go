package steady_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/resilient"
	"github.com/steady-sdk/steady/sim"
)

func TestDeviceLife(t *testing.T) {
	onMetal(t, "", sim.Options{Cache: &sim.Cache{}, Metal: sim.MetalOptions{ProvisionTime: time.Minute, DeprovisionTime: time.Minute}}, func(t *testing.T, r *metalRig) {
		order := metalOrder
		order.Tags, order.UserData = []string{"web"}, "password: hunter2"
		made, resp, err := r.Devices.Create(r.ctx, sim.MetalProject, order)
		require.NoError(t, err)
		assert.Equal(t, http.StatusCreated, resp.StatusCode)
		assert.Equal(t, steady.DeviceQueued, made.State)
		assert.Equal(t, []string{"web"}, made.Tags)
		assert.Len(t, r.Requests(), 1, "a healthy create is one request")
		_, err = r.Devices.Delete(r.ctx, made.ID, nil)
		assert.ErrorContains(t, err, "while it is provisioning")

		d, err := r.Devices.WaitUntilActive(r.ctx, made.ID, nil)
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
			_, err = step.act(r.ctx, d.ID)
			require.NoError(t, err)
			assert.NotEqual(t, string(step.ends), r.Metal.Device(d.ID).State)
			_, err = r.Devices.WaitForState(r.ctx, d.ID, step.ends, nil)
			require.NoError(t, err)
		}
		assert.Equal(t, "debian_12", r.Metal.Device(d.ID).OS)

		_, _, err = r.Devices.Lock(r.ctx, d.ID)
		require.NoError(t, err)
		assert.ErrorContains(t, r.Devices.DeleteAndWait(r.ctx, d.ID, nil, nil), "locked")
		_, _, err = r.Devices.Unlock(r.ctx, d.ID)
		require.NoError(t, err)

		r.Inject(sim.Fault{Kind: sim.DropAfter, Route: "DELETE", Times: 1})
		_, err = r.Devices.Delete(r.ctx, d.ID, &steady.DeviceDeleteOptions{Force: true})
		require.NoError(t, err, "the reply was lost and the repeat refused")
		require.NoError(t, r.Devices.DeleteAndWait(r.ctx, d.ID, nil, nil))
		assert.Nil(t, r.Metal.Device(d.ID))
		_, err = r.Devices.Delete(r.ctx, d.ID, nil)
		assert.NoError(t, err)
	})
}

func TestActionIsNeverResent(t *testing.T) {
	onMetal(t, "", sim.Options{}, func(t *testing.T, r *metalRig) {
		r.Inject(sim.Fault{Kind: sim.ErrorAfter})
		_, err := r.Devices.Reboot(r.ctx, r.device(twoPorts, layer3).ID)
		assert.ErrorIs(t, err, steady.ErrOutcomeUnknown)
		assert.Len(t, r.Writes(), 1)
	})
}

func TestUpdateKeepsTheCreateKeyAndIsConfirmed(t *testing.T) {
	onMetal(t, "", sim.Options{Cache: &sim.Cache{}, Lag: sim.Lag{Reads: 2}}, func(t *testing.T, r *metalRig) {
		order := metalOrder
		order.CreateKey, order.Tags, order.Description = "k", []string{"old"}, "old"
		made, _, err := r.Devices.Create(r.ctx, sim.MetalProject, order)
		require.NoError(t, err)
		vlan, _, err := r.VLANs.Create(r.ctx, sim.MetalProject, steady.VLANCreateRequest{Metro: "da", CreateKey: "k"})
		require.NoError(t, err)

		r.Inject(sim.Fault{Kind: sim.NoEffect, Route: "PUT /devices/*", Times: 1}, sim.Fault{Kind: sim.NoEffect, Route: "PUT /virtual-networks/*", Times: 1})
		d, err := r.Devices.UpdateAndWait(r.ctx, made.ID, steady.DeviceUpdateRequest{Tags: []string{}, Description: new(""), CustomData: map[string]any{"n": 1}})
		require.NoError(t, err)
		assert.Empty(t, d.Tags)
		assert.Empty(t, d.Description)
		assert.Equal(t, "web", d.Hostname)
		assert.Equal(t, []string{"steady-create-key:k"}, r.Metal.Device(d.ID).Tags)

		vlan, err = r.VLANs.UpdateAndWait(r.ctx, vlan.ID, steady.VLANUpdateRequest{Tags: []string{"new"}})
		require.NoError(t, err)
		assert.Equal(t, []string{"new"}, vlan.Tags)
		assert.Equal(t, "k", vlan.CreateKey)

		r.Inject(sim.Fault{Kind: sim.FalseSuccess, Route: "PUT"})
		_, err = r.Devices.UpdateAndWait(r.ctx, d.ID, steady.DeviceUpdateRequest{Hostname: new("other")})
		assert.ErrorIs(t, err, steady.ErrNotConverged)
	})
}

func TestLateUpdateCannotUndoTheNextOne(t *testing.T) {
	onMetal(t, "", sim.Options{}, func(t *testing.T, r *metalRig) {
		id, c := r.device(twoPorts, layer3).ID, r.newClient(steady.WithPolling(resilient.PollPolicy{MaxWriteDelay: time.Hour}))
		r.Inject(sim.Fault{Kind: sim.LateWrite, Delay: time.Hour, Times: 1})
		for _, name := range []string{"first", "second"} {
			_, err := c.Devices.UpdateAndWait(r.ctx, id, steady.DeviceUpdateRequest{Hostname: &name})
			require.NoError(t, err)
		}
		time.Sleep(time.Hour)
		assert.Equal(t, "second", r.Metal.Device(id).Hostname)
	})
}

func TestCreateMakesOneObject(t *testing.T) {
	type creator struct {
		create func(r *metalRig, c *steady.Client, key string) (id string, err error)
		count  func(r *metalRig) int
		twin   func(r *metalRig, tags []string)
	}
	for kind, api := range map[string]creator{
		"device": {func(r *metalRig, c *steady.Client, key string) (string, error) {
			order := metalOrder
			order.CreateKey = key
			d, _, err := c.Devices.Create(r.ctx, "p", order)
			return cmp.Or(d, &steady.Device{}).ID, err
		}, func(r *metalRig) int { return len(r.Metal.Devices("p")) },
			func(r *metalRig, tags []string) { r.Metal.AddDevice(sim.MetalDevice{ProjectID: "p", Tags: tags}) }},
		"VLAN": {func(r *metalRig, c *steady.Client, key string) (string, error) {
			v, _, err := c.VLANs.Create(r.ctx, "p", steady.VLANCreateRequest{Metro: "da", CreateKey: key})
			return cmp.Or(v, &steady.VLAN{}).ID, err
		}, func(r *metalRig) int { return len(r.Metal.VLANs("p")) },
			func(r *metalRig, tags []string) { r.Metal.AddVLAN(sim.MetalVLAN{ProjectID: "p", Tags: tags}) }},
	} {
		run := func(name string, f sim.Fault, test func(t *testing.T, r *metalRig)) {
			onMetal(t, kind+": "+name, sim.Options{Cache: &sim.Cache{}}, func(t *testing.T, r *metalRig) {
				f.Route, f.Times = "POST", 1
				r.Inject(f)
				test(t, r)
			})
		}
		for _, lost := range []sim.FaultKind{sim.ErrorAfter, sim.DropAfter, sim.HTMLAfter, sim.Truncate, sim.LateWrite, sim.HangWrite, sim.TooMany} {
			run(string(lost), sim.Fault{Kind: lost, Delay: 90 * time.Second}, func(t *testing.T, r *metalRig) {
				id, err := api.create(r, r.Client, "")
				require.NoError(t, err)
				assert.NotEmpty(t, id)
				assert.Equal(t, 1, api.count(r))
			})
		}
		run("settled later by its key", sim.Fault{Kind: sim.LateWrite, Delay: time.Hour}, func(t *testing.T, r *metalRig) {
			_, err := api.create(r, r.Client, "")
			doubt, ok := errors.AsType[*steady.OutcomeUnknownError](err)
			require.True(t, ok, err)
			assert.ErrorContains(t, err, "504")
			time.Sleep(time.Hour)
			_, err = api.create(r, r.newClient(), doubt.Key)
			require.NoError(t, err)
			assert.Len(t, r.Writes(), 1)
		})
		bounded := steady.WithPolling(resilient.PollPolicy{MaxWriteDelay: 10 * time.Minute})
		run("resent after the stated delay", sim.Fault{Kind: sim.DropBefore}, func(t *testing.T, r *metalRig) {
			_, err := api.create(r, r.newClient(bounded), "")
			require.NoError(t, err)
			assert.Equal(t, 1, api.count(r))
			assert.GreaterOrEqual(t, r.Writes()[1].At.Sub(r.Writes()[0].At), 10*time.Minute)
		})
		run("a write later than stated is reported", sim.Fault{Kind: sim.LateWrite, Delay: time.Hour}, func(t *testing.T, r *metalRig) {
			r.Inject(sim.Fault{Kind: sim.Rival, Route: "POST", Do: func() { r.Advance(time.Hour) }})
			id, err := api.create(r, r.newClient(bounded), "")
			twins, ok := errors.AsType[*steady.DuplicateError](err)
			require.True(t, ok, err)
			assert.Len(t, twins.IDs, 2)
			assert.Contains(t, twins.IDs, id)
			assert.Equal(t, 2, api.count(r))
		})
		run("two with the caller's key", sim.Fault{Kind: sim.Slow}, func(t *testing.T, r *metalRig) {
			api.twin(r, []string{"steady-create-key:k"})
			api.twin(r, []string{"steady-create-key:k"})
			_, err := api.create(r, r.Client, "k")
			assert.ErrorIs(t, err, steady.ErrConflict)
			assert.Empty(t, r.Writes())
		})
		run("one key from many goroutines", sim.Fault{Kind: sim.Slow, Delay: time.Second}, func(t *testing.T, r *metalRig) {
			api.twin(r, []string{"steady-create-key:k2"})
			var all sync.WaitGroup
			for range 8 {
				all.Go(func() {
					_, err := api.create(r, r.newClient(), "k")
					assert.NoError(t, err)
				})
			}
			all.Wait()
			assert.Equal(t, 2, api.count(r))
		})
		run("refused", sim.Fault{Kind: sim.ErrorBefore, Status: 422}, func(t *testing.T, r *metalRig) {
			_, err := api.create(r, r.Client, "")
			require.Error(t, err)
			assert.NotErrorIs(t, err, steady.ErrOutcomeUnknown)
			assert.Len(t, r.Requests(), 1)
		})
	}
}

func TestBadInputMakesNoRequest(t *testing.T) {
	onMetal(t, "", sim.Options{}, func(t *testing.T, r *metalRig) {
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
			order := metalOrder
			edit(&order)
			_, _, err := r.Devices.Create(r.ctx, "p", order)
			invalid, ok := errors.AsType[*steady.ValidationError](err)
			require.True(t, ok, field)
			assert.Equal(t, field, invalid.Field)
		}
		_, _, err := r.VLANs.Create(r.ctx, "p", steady.VLANCreateRequest{Metro: "da", VXLAN: 4000})
		assert.ErrorContains(t, err, "VXLAN")
		_, err = r.Ports.ApplyBatch(r.ctx, "port", nil)
		assert.ErrorContains(t, err, "empty")

		for _, id := range []string{"", ".", "..", "a/b", "../projects/p", "a?b", "a#b", "%2e%2e", `a\b`, "a\nb", " "} {
			for name, call := range metalCalls(r.ctx, r.Client, id) {
				assert.ErrorIs(t, call(), steady.ErrInvalid, "%s(%q)", name, id)
			}
		}
		assert.Empty(t, r.Requests())

		unconfigured, err := steady.NewClient()
		require.NoError(t, err)
		for name, call := range metalCalls(r.ctx, unconfigured, "id") {
			assert.ErrorContains(t, call(), "WithMetal", name)
		}
	})
}

func TestListingSurvivesChurn(t *testing.T) {
	seed := func(r *metalRig, n int) (ids []string) {
		for range n {
			ids = append(ids, r.Metal.AddDevice(sim.MetalDevice{}).ID)
		}
		return ids
	}
	small := sim.Options{Cache: &sim.Cache{}, Latency: time.Second, Metal: sim.MetalOptions{MaxPageSize: 3}}
	onMetal(t, "pages are fetched ahead and yielded in order", small, func(t *testing.T, r *metalRig) {
		want, start := seed(r, 51), time.Now()
		got, err := listIDs(r, r.Client, nil)
		require.NoError(t, err)
		assert.Equal(t, want, got)
		assert.Equal(t, 3*time.Second, time.Since(start), "one page, then twice eight")
		assert.Len(t, r.Requests(), 17)

		page, _, err := r.Devices.List(r.ctx, sim.MetalProject, &steady.DeviceListOptions{Page: 2})
		require.NoError(t, err)
		assert.Equal(t, want[3], page.Devices[0].ID)
		assert.Equal(t, [3]int{3, 17, 51}, [3]int{page.NextPage, page.LastPage, page.Total})
	})
	onMetal(t, "stopping early", small, func(t *testing.T, r *metalRig) {
		want := seed(r, 90)
		for d := range r.Devices.All(r.ctx, sim.MetalProject, nil) {
			if d.ID == want[4] {
				break
			}
		}
		assert.LessOrEqual(t, len(r.Requests()), 9)
	})
	onMetal(t, "deleting while iterating misses nothing", small, func(t *testing.T, r *metalRig) {
		want := seed(r, 60)
		var got []string
		for d, err := range r.Devices.All(r.ctx, sim.MetalProject, nil) {
			require.NoError(t, err)
			got = append(got, d.ID)
			r.Metal.RemoveDevice(d.ID)
		}
		assert.ElementsMatch(t, want, got)
	})
	onMetal(t, "old replies with overlap and no page numbers", sim.Options{}, func(t *testing.T, r *metalRig) {
		got, err := listIDs(r, r.through(func(req *http.Request, _ metalTransport) (*http.Response, error) {
			if req.URL.Query().Get("page") == "1" {
				return metalReply(200, `{"devices":[{"id":"a"},{"id":"b"}],"meta":{"next":{"href":"/projects/p/devices?page=2"}}}`), nil
			}
			return metalReply(200, `{"devices":[{"id":"b"},{"id":"c"}],"meta":{"next":null}}`), nil
		}), nil)
		require.NoError(t, err)
		assert.Equal(t, []string{"a", "b", "c"}, got)
	})
}
