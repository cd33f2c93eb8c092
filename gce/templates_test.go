package gce_test

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/gce"
	"github.com/steady-sdk/steady/resilient"
	"github.com/steady-sdk/steady/sim"
)

const debian12 = "projects/debian-cloud/global/images/family/debian-12"

// template has one disk for each image, and boots from the first.
func template(name string, images ...string) gce.InstanceTemplate {
	t := gce.InstanceTemplate{Name: name, Properties: gce.InstanceProperties{
		MachineType: "e2-small", NetworkInterfaces: []gce.NetworkInterface{{Network: "global/networks/default"}},
	}}
	for i, image := range images {
		t.Properties.Disks = append(t.Properties.Disks, gce.AttachedDisk{Boot: i == 0, InitializeParams: gce.InitializeParams{SourceImage: image}})
	}
	return t
}

func verdict(t *testing.T, rules *drift.Rules, desired, observed any) drift.Action {
	t.Helper()
	plan, err := rules.Diff(t.Context(), desired, observed)
	require.NoError(t, err)
	return plan.Action
}

func TestReportImageShorthandIsNoReplacement(t *testing.T) {
	inWorld(t, sim.Options{}, func(t *testing.T, w world) {
		want := template("web", "debian-cloud/debian-12", "web")
		have, err := w.Templates.Create(t.Context(), project, want)
		require.NoError(t, err)
		assert.Equal(t, template("web", "debian-cloud/debian-12", "web"), want, "the input is left alone")

		boot := have.Properties.Disks[0].InitializeParams.SourceImage
		assert.Equal(t, debian12, boot)
		assert.NotEqual(t, want.Properties.Disks[0].InitializeParams.SourceImage, boot, "a naive comparison replaces")

		w.sim.GCE.AddImage(sim.GCEImage{Project: "debian-cloud", Name: "debian-12-next", Family: "debian-12"})
		rules := connect(t, w.sim).Templates.Rules(project)
		assert.Equal(t, drift.None, verdict(t, rules, want, have))
		assert.Equal(t, drift.None, verdict(t, rules, template("web", "debian-12", "family/web"), w.sim.GCE.Resource("projects/demo/global/instanceTemplates/web")))
		assert.Equal(t, drift.Replace, verdict(t, rules, template("web", "debian-12", "web-v1"), have), "an equal first disk hides nothing")
		assert.Equal(t, drift.Replace, verdict(t, rules, template("web", "web", "debian-12"), have), "the other disk boots")
		assert.Equal(t, drift.Replace, verdict(t, rules, template("web", "debian-12"), have))

		plan, err := rules.Diff(t.Context(), want, have)
		require.NoError(t, err)
		var state gce.InstanceTemplate
		require.NoError(t, plan.DecodeState(&state))
		assert.Equal(t, have.ID, state.ID)
		assert.Equal(t, want.Properties.Disks[0].InitializeParams, state.Properties.Disks[0].InitializeParams, "the caller's order and spelling")

		_, err = rules.Diff(t.Context(), template("web", "debian-12", "missing"), have)
		require.ErrorContains(t, err, "properties.disks.1.initializeParams.sourceImage")
		require.NotErrorIs(t, err, resilient.ErrNotFound, "the template is not gone")
	})
}

func TestHundredTemplatesCostTheLookUpsOfOne(t *testing.T) {
	lookUps := func(templates int) (n int) {
		inWorld(t, sim.Options{Latency: time.Second}, func(t *testing.T, w world) {
			var wg sync.WaitGroup
			for i := range templates {
				wg.Go(func() {
					time.Sleep(time.Duration(i) * 100 * time.Millisecond) // some share a flight, and some find the cache
					plan, err := w.Templates.Rules(project).Diff(t.Context(), template("t", "debian-12"), template("t", debian12))
					assert.NoError(t, err)
					assert.Equal(t, drift.None, plan.Action)
				})
			}
			wg.Wait()
			n = len(w.sim.Requests())
		})
		return n
	}
	assert.Equal(t, 4, lookUps(1))
	assert.Equal(t, 4, lookUps(100))
}

func TestTemplateNameTaken(t *testing.T) {
	inWorld(t, sim.Options{}, func(t *testing.T, w world) {
		made, err := w.Templates.Apply(t.Context(), project, template("web", "web"))
		require.NoError(t, err)
		_, err = w.Templates.Create(t.Context(), project, template("web", "web"))
		require.ErrorIs(t, err, gce.ErrExists)

		w.sim.Inject(sim.Fault{Kind: sim.DropBefore, Route: "POST", Times: 1})
		_, err = w.Templates.Create(t.Context(), project, template("web", "debian-12"))
		require.ErrorIs(t, err, gce.ErrExists)
		require.NotErrorIs(t, err, resilient.ErrOutcomeUnknown)

		w.sim.ClearRequests()
		same, err := w.Templates.Apply(t.Context(), project, template("web", "family/web"))
		require.NoError(t, err)
		assert.Equal(t, made.ID, same.ID)
		_, err = w.Templates.Apply(t.Context(), project, template("web", "debian-12"))
		require.ErrorIs(t, err, gce.ErrNeedsReplace)
		assert.Empty(t, w.sim.Writes())
	})
}

func TestTemplateLifeUnderFaults(t *testing.T) {
	for seed := range uint64(15) {
		inWorld(t, sim.Options{Seed: seed, Cache: &sim.Cache{}}, func(t *testing.T, w world) {
			w.sim.Inject(tenPercent())
			for _, image := range []string{"debian-12", "debian-11"} {
				label := fmt.Sprint("seed ", seed, " ", image)
				_, err := w.Templates.Create(t.Context(), project, template("web", image))
				require.NoError(t, err, label)
				have, err := w.Templates.Get(t.Context(), project, "web")
				require.NoError(t, err, label)
				require.Equal(t, drift.None, verdict(t, w.Templates.Rules(project), template("web", image), have), label)

				require.NoError(t, w.Templates.Delete(t.Context(), project, "web"), label)
				require.NoError(t, w.Templates.Delete(t.Context(), project, "web"), label)
				_, err = w.Templates.Get(t.Context(), project, "web")
				require.ErrorIs(t, err, resilient.ErrNotFound, label)
			}
		})
	}
}

func TestDiskOutlivesItsFamilysHead(t *testing.T) {
	inWorld(t, sim.Options{}, func(t *testing.T, w world) {
		w.sim.GCE.AddDisk(sim.GCEDisk{Project: project, Zone: "us-east1-b", Name: "data", SizeGB: 20, Image: debian12})
		w.sim.GCE.AddImage(sim.GCEImage{Project: "debian-cloud", Name: "debian-12-next", Family: "debian-12"})
		have, err := w.Disks.Get(t.Context(), project, "us-east1-b", "data")
		require.NoError(t, err)
		for _, c := range []struct {
			disk gce.Disk
			want drift.Action
		}{
			{gce.Disk{SourceImage: "debian-12", Type: "pd-standard"}, drift.None},
			{gce.Disk{SourceImage: "debian-12", SizeGB: 30, Labels: map[string]string{"a": "b"}}, drift.Update},
			{gce.Disk{SourceImage: "debian-12", SizeGB: 10}, drift.Replace},
			{gce.Disk{SourceImage: "debian-12-next"}, drift.Replace},
			{gce.Disk{SourceImage: "debian-11"}, drift.Replace},
		} {
			c.disk.Name = "data"
			assert.Equal(t, c.want, verdict(t, w.Disks.Rules(project), c.disk, have), "%+v", c.disk)
		}
	})
}
