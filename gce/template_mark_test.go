package gce_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/gce"
	"github.com/steady-sdk/steady/resilient"
	"github.com/steady-sdk/steady/sim"
)

const webTemplatePath = "projects/demo/global/instanceTemplates/web"

// withSnapshots has one data disk for each snapshot, and then the boot disk. "" gives an empty disk.
func withSnapshots(snapshots ...string) gce.InstanceTemplate {
	t := template("web")
	for _, snapshot := range snapshots {
		t.Properties.Disks = append(t.Properties.Disks, gce.AttachedDisk{ExtraJSON: fmt.Sprintf(`{"initializeParams": {"sourceSnapshot": %q}}`, snapshot)})
	}
	t.Properties.Disks = append(t.Properties.Disks, template("web", debian12).Properties.Disks...)
	return t
}

// createHidden makes the template, and then leaves its input-only fields out of replies, as the API may.
func (w world) createHidden(t *testing.T, want gce.InstanceTemplate) {
	t.Helper()
	_, err := w.Templates.Create(t.Context(), project, want)
	require.NoError(t, err)
	w.sim.GCE.Edit(webTemplatePath, func(stored map[string]any) {
		for _, disk := range stored["properties"].(map[string]any)["disks"].([]any) {
			params, _ := disk.(map[string]any)["initializeParams"].(map[string]any)
			delete(params, "sourceSnapshot")
			delete(params, "sourceImageEncryptionKey")
		}
	})
}

func TestApplyKnowsTheInputOnlyFieldsOfItsOwnTemplate(t *testing.T) {
	const a, b = "projects/demo/global/snapshots/a", "projects/demo/global/snapshots/b"
	inWorld(t, sim.Options{}, func(t *testing.T, w world) {
		w.createHidden(t, withSnapshots(a, "", b))
		for _, c := range []struct {
			snapshots []string
			want      error
		}{
			{[]string{a, "", b}, nil},
			{[]string{"", b, "https://www.googleapis.com/compute/v1/" + a}, nil},
			{[]string{"", "", ""}, nil},
			{[]string{a, "", "projects/demo/global/snapshots/c"}, gce.ErrNeedsReplace},
			{[]string{a, a, b}, gce.ErrNeedsReplace},
		} {
			_, err := connect(t, w.sim).Templates.Apply(t.Context(), project, withSnapshots(c.snapshots...))
			assert.ErrorIs(t, err, c.want, "%q", c.snapshots)
		}
		assert.Len(t, w.sim.Requests("POST /instanceTemplates"), 1)
	})
}

func TestApplyDoesNotVouchForATemplateWithoutAMark(t *testing.T) {
	inWorld(t, sim.Options{}, func(t *testing.T, w world) {
		w.createHidden(t, withSnapshots(""))
		assert.Nil(t, w.sim.GCE.Resource(webTemplatePath)["description"])
		_, err := w.Templates.Apply(t.Context(), project, withSnapshots("a"))
		require.ErrorIs(t, err, gce.ErrNeedsReplace)
		assert.ErrorContains(t, err, "sourceSnapshot")
		assert.ErrorContains(t, err, "the API never shows")
	})
}

func TestCreateAfterALostReplyDoesNotAdoptATemplateThatLacksAField(t *testing.T) {
	inWorld(t, sim.Options{}, func(t *testing.T, w world) {
		rival := func() { w.createHidden(t, withSnapshots("")) }
		w.sim.Inject(
			sim.Fault{Kind: sim.ErrorBefore, Status: 502, Route: "POST /instanceTemplates", Times: 1},
			sim.Fault{Kind: sim.Rival, Route: "POST /instanceTemplates", Times: 1, Do: rival},
		)
		_, err := connect(t, w.sim).Templates.Create(t.Context(), project, withSnapshots("a"))
		require.ErrorIs(t, err, gce.ErrExists)
	})
}

// Later releases must read this very mark. Python's hashlib gave its digest.
func TestMarkHoldsNoKeyAndIsNoChange(t *testing.T) {
	inWorld(t, sim.Options{}, func(t *testing.T, w world) {
		want := template("web", debian12)
		want.Description = "Web servers"
		want.Properties.Disks[0].ExtraJSON = `{"initializeParams": {"sourceImageEncryptionKey": {"rawKey": "made-up"}}}`
		w.createHidden(t, want)
		stored := w.sim.GCE.Resource(webTemplatePath)
		assert.Equal(t, "Web servers [steady input-only: disks.0.initializeParams.sourceImageEncryptionKey=fed979cebdc62614]", stored["description"])
		assert.Equal(t, drift.None, verdict(t, w.Templates.Rules(project), want, stored))

		want.Properties.Disks[0].ExtraJSON = `{"initializeParams": {"sourceImageEncryptionKey": {"rawKey": "made-up-too"}}}`
		have, err := w.Templates.Apply(t.Context(), project, want)
		require.ErrorIs(t, err, gce.ErrNeedsReplace)
		assert.NotContains(t, err.Error(), "made-up")
		assert.Equal(t, "Web servers", have.Description)
	})
}

func TestCopyOfATemplateLosesNoInputOnlyField(t *testing.T) {
	inWorld(t, sim.Options{}, func(t *testing.T, w world) {
		w.createHidden(t, withSnapshots("a"))
		assert.Equal(t, drift.None, verdict(t, w.Templates.Rules(project), withSnapshots("a"), w.sim.GCE.Resource(webTemplatePath)))
		read, err := w.Templates.Get(t.Context(), project, "web")
		require.NoError(t, err)
		read.Name = "copy"
		_, err = w.Templates.Create(t.Context(), project, *read)
		require.ErrorIs(t, err, resilient.ErrInvalid)
		assert.ErrorContains(t, err, "disks.1.initializeParams.sourceSnapshot")

		read.InputOnly = nil
		made, err := w.Templates.Create(t.Context(), project, *read)
		require.NoError(t, err)
		assert.Empty(t, made.InputOnly)
	})
}
