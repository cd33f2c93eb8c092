package main

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/sim"
)

func TestRuleWhoseCreateLandsLateIsNotDoubled(t *testing.T) {
	w := newWorkspace(t)
	before, config := len(w.IONOS.Rules(sim.DemoNIC)), ruleConfig(`protocol = "GRE"`)
	w.settings = `polling = { interval = "5ms", timeout = "300ms" }`
	w.Inject(sim.Fault{Kind: sim.LateWrite, Route: "POST", Delay: time.Hour, Times: 1})
	require.Contains(t, w.configure(config).applyFails(), "Its key is in the state")
	w.Advance(2 * time.Hour)
	require.Len(t, w.IONOS.Rules(sim.DemoNIC), before+1)

	w.settings = quickSettings
	w.configure(config).apply()
	require.Len(t, w.IONOS.Rules(sim.DemoNIC), before+1)
	w.requireEmptyPlan()
}
