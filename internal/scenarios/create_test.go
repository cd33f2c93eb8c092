package scenarios

import (
	"cmp"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/resilient"
	"github.com/steady-sdk/steady/sim"
)

func TestCreateMakesOneObject(t *testing.T) {
	type creator struct {
		create func(r *Rig, c *steady.Client, key string) (id string, err error)
		count  func(r *Rig) int
		twin   func(r *Rig, tags []string)
	}
	for kind, api := range map[string]creator{
		"device": {func(r *Rig, c *steady.Client, key string) (string, error) {
			order := Order
			order.CreateKey = key
			d, _, err := c.Devices.Create(r.Ctx, "p", order)
			return cmp.Or(d, &steady.Device{}).ID, err
		}, func(r *Rig) int { return len(r.Metal.Devices("p")) },
			func(r *Rig, tags []string) { r.Metal.AddDevice(sim.MetalDevice{ProjectID: "p", Tags: tags}) }},
		"VLAN": {func(r *Rig, c *steady.Client, key string) (string, error) {
			v, _, err := c.VLANs.Create(r.Ctx, "p", steady.VLANCreateRequest{Metro: "da", CreateKey: key})
			return cmp.Or(v, &steady.VLAN{}).ID, err
		}, func(r *Rig) int { return len(r.Metal.VLANs("p")) },
			func(r *Rig, tags []string) { r.Metal.AddVLAN(sim.MetalVLAN{ProjectID: "p", Tags: tags}) }},
	} {
		run := func(name string, f sim.Fault, test func(t *testing.T, r *Rig)) {
			Run(t, kind+": "+name, sim.Options{Cache: &sim.Cache{}}, func(t *testing.T, r *Rig) {
				f.Route, f.Times = "POST", 1
				r.Inject(f)
				test(t, r)
			})
		}
		for _, lost := range []sim.FaultKind{sim.ErrorAfter, sim.DropAfter, sim.HTMLAfter, sim.Truncate, sim.LateWrite, sim.HangWrite, sim.TooMany} {
			run(string(lost), sim.Fault{Kind: lost, Delay: 90 * time.Second}, func(t *testing.T, r *Rig) {
				id, err := api.create(r, r.Client, "")
				require.NoError(t, err)
				assert.NotEmpty(t, id)
				assert.Equal(t, 1, api.count(r))
			})
		}
		run("finished later by its key", sim.Fault{Kind: sim.LateWrite, Delay: time.Hour}, func(t *testing.T, r *Rig) {
			_, err := api.create(r, r.Client, "")
			doubt, ok := errors.AsType[*steady.OutcomeUnknownError](err)
			require.True(t, ok, err)
			assert.ErrorContains(t, err, "504")
			time.Sleep(time.Hour)
			_, err = api.create(r, r.NewClient(), doubt.Key)
			require.NoError(t, err)
			assert.Len(t, r.Writes(), 1)
		})
		bounded := steady.WithPolling(resilient.PollPolicy{MaxStaleness: time.Millisecond, MaxWriteDelay: 10 * time.Minute})
		run("resent after the stated delay", sim.Fault{Kind: sim.DropBefore}, func(t *testing.T, r *Rig) {
			_, err := api.create(r, r.NewClient(bounded), "")
			require.NoError(t, err)
			assert.Equal(t, 1, api.count(r))
			assert.GreaterOrEqual(t, r.Writes()[1].At.Sub(r.Writes()[0].At), 10*time.Minute)
		})
		run("a write later than stated leaves one object", sim.Fault{Kind: sim.LateWrite, Delay: time.Hour}, func(t *testing.T, r *Rig) {
			r.Inject(sim.Fault{Kind: sim.Rival, Route: "POST", Do: func() { r.Advance(time.Hour) }})
			id, err := api.create(r, r.NewClient(bounded), "")
			require.NoError(t, err)
			assert.Equal(t, 1, api.count(r))
			deletes := r.Requests("DELETE")
			require.Len(t, deletes, 1)
			assert.NotContains(t, deletes[0].Path, id)
		})
		run("a twin that is younger is reported", sim.Fault{Kind: sim.Slow, Delay: time.Minute / 2}, func(t *testing.T, r *Rig) {
			time.AfterFunc(5*time.Second, func() { api.twin(r, []string{"steady-create-key:k"}) })
			id, err := api.create(r, r.Client, "k")
			twins, ok := errors.AsType[*steady.DuplicateError](err)
			require.True(t, ok, err)
			assert.Len(t, twins.IDs, 2)
			assert.Contains(t, twins.IDs, id)
			assert.Equal(t, 2, api.count(r))
		})
		run("two with the caller's key", sim.Fault{Kind: sim.Slow}, func(t *testing.T, r *Rig) {
			api.twin(r, []string{"steady-create-key:k"})
			api.twin(r, []string{"steady-create-key:k"})
			_, err := api.create(r, r.Client, "k")
			assert.ErrorIs(t, err, steady.ErrConflict)
			assert.Empty(t, r.Writes())
		})
		run("one key from many goroutines", sim.Fault{Kind: sim.Slow, Delay: time.Second}, func(t *testing.T, r *Rig) {
			api.twin(r, []string{"steady-create-key:k2"})
			var all sync.WaitGroup
			for range 8 {
				all.Go(func() {
					_, err := api.create(r, r.NewClient(), "k")
					assert.NoError(t, err)
				})
			}
			all.Wait()
			assert.Equal(t, 2, api.count(r))
		})
		run("refused", sim.Fault{Kind: sim.ErrorBefore, Status: 422}, func(t *testing.T, r *Rig) {
			_, err := api.create(r, r.Client, "")
			require.Error(t, err)
			assert.NotErrorIs(t, err, steady.ErrOutcomeUnknown)
			assert.Len(t, r.Requests(), 1)
		})
	}
}
