package steady_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/drift"
)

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

func TestVLANDrift(t *testing.T) {
	requireVerdicts(t, steady.VLANDrift(), (&steady.VLAN{Metro: "da", VXLAN: 1000}).Request(), map[string]drift.Action{
		`{"metro":"DA", "tags":[]}`:         drift.None,
		`{"metro":"da", "description":"d"}`: drift.Update,
		`{"metro":"da", "vxlan":1001}`:      drift.Replace,
	})
}
