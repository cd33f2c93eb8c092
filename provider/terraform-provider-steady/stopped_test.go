//go:build unix

package main

import (
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/sim"
)

// stopApply starts an apply, and sends it SIGTERM once the simulator has had so many requests of a route.
func (w *workspace) stopApply(route string, count int) {
	apply := exec.CommandContext(w.t.Context(), w.binary, "apply", "-auto-approve")
	apply.Dir, apply.Env = w.dir, w.env
	require.NoError(w.t, apply.Start())
	require.Eventually(w.t, func() bool { return len(w.Requests(route)) >= count }, 4*time.Minute, 10*time.Millisecond)
	require.NoError(w.t, apply.Process.Signal(syscall.SIGTERM))
	require.Error(w.t, apply.Wait())
}

func TestNextApplyFinishesADeviceThatWasStillProvisioning(t *testing.T) {
	for name, c := range map[string]struct{ becomes, actions string }{
		"it is not ready yet": {"provisioning", "update"}, "it has failed": {"failed", "delete,create"}, "it is ready": {"active", "no-op"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorkspace(t)
			w.Metal.Configure(sim.MetalOptions{ProvisionTime: time.Hour})
			w.configure(deviceConfig()).stopApply("GET /devices/*", 3)
			id := w.id("steady_device.x")
			w.Metal.Configure(sim.MetalOptions{})
			w.Metal.EditDevice(id, func(d *sim.MetalDevice) { d.State = c.becomes })
			w.plan("steady_device.x", c.actions)
			w.Advance(2 * time.Hour)
			w.applyPlan()
			require.Equal(t, c.becomes != "failed", w.id("steady_device.x") == id)
			require.Equal(t, "active", w.state("steady_device.x").Attributes["state"])
			w.requireEmptyPlan()
		})
	}
}

func TestNewObjectIsNotTakenForGoneWithinTheBounds(t *testing.T) {
	w := newWorkspace(t)
	w.settings = `polling = { interval = "5ms", max_interval = "50ms" }`
	w.configure(vlanConfig()).apply()
	w.Inject(sim.Fault{Kind: sim.ErrorBefore, Status: 404, Route: "GET /virtual-networks/*", Times: 20})
	w.requireEmptyPlan()
	require.Equal(t, 20, w.faulted())
}

func TestRuleThatFailedIsMadeAgain(t *testing.T) {
	const pong = `{ name = "pong", protocol = "ICMP" }`
	for name, config := range map[string]string{"a rule": ruleConfig(`name = "pong"`, `protocol = "ICMP"`), "a set": ruleSetConfig(sshRule, adminRule, pong)} {
		t.Run(name, func(t *testing.T) {
			w := newWorkspace(t)
			w.settings = `polling = { interval = "5ms", max_interval = "50ms" }`
			w.IONOS.Configure(sim.IONOSSettings{KeepFailed: true})
			if name == "a set" {
				w.configure(ruleSetConfig(sshRule, adminRule)).apply()
			}
			w.Inject(sim.Fault{Kind: sim.FailAsync, Route: "POST /firewallrules", Times: 1})
			w.configure(config).applyFails()
			require.Equal(t, "[old-admin ssh]", ruleNames(w))
			if w.state("steady_firewall_rule.x").Status == "tainted" {
				w.run("untaint", "steady_firewall_rule.x")
			}
			w.apply()
			require.Equal(t, "[old-admin pong ssh]", ruleNames(w))
			w.requireEmptyPlan()
		})
	}
}
