package cli_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/sim"
)

func TestConvertPlansAsksAndApplies(t *testing.T) {
	r := newRig(t)
	const line = "devices convert --to hybrid --vlan eth1=1001 " + web1
	const plan = "web-1 (" + web1 + "): layer3 -> hybrid\n  1. disbond eth1\n  2. assign VLAN 1001 to eth1\nPlan: 2 steps on 1 device.\n"

	assert.Equal(t, plan+"Dry run: nothing was changed.\n", r.run(0, line+" --dry-run --yes").stdout)
	r.piped = "y\n"
	assert.Contains(t, r.run(5, line).stderr, "pass --yes")
	for _, text := range []string{"n\n", "\n", "", "y", "yess\n"} {
		r.terminal = answer{text: text}
		assert.Contains(t, r.run(5, line).stderr, "Nothing was changed.")
	}
	require.Empty(t, r.Writes())

	r.terminal = answer{text: "Y\r\n"}
	out := r.run(0, line)
	assert.Equal(t, "Convert 1 device? [y/N] ", out.stderr)
	assert.Equal(t, plan+"done: disbond eth1\ndone: assign VLAN 1001 to eth1\nweb-1 ("+web1+"): now hybrid\nConverted 1 device.\n", out.stdout)
	assert.Equal(t, []string{backend}, r.Metal.Device(web1).Port("eth1").VLANs)

	r.terminal = nil
	assert.Equal(t, "unchanged", r.run(0, line+" --json").doc().Status)
	assert.Len(t, r.Writes(), 2)
}

func TestConvertJSON(t *testing.T) {
	r := newRig(t)
	assert.JSONEq(t, fmt.Sprintf(`{"status": "applied", "to": "hybrid", "devices": [
		{"id": %q, "hostname": "web-1", "from": "layer3", "status": "applied", "steps": [
			{"description": "disbond eth1", "state": "done", "kind": "disbond", "port": "eth1", "port_id": %q, "members": ["eth1"]}]},
		{"id": %q, "hostname": "db-1", "from": "hybrid", "status": "unchanged", "steps": []}]}`, web1, r.Metal.Device(web1).Port("eth1").ID, db1),
		r.run(0, "devices convert --json --yes --to hybrid "+web1+" "+db1+" "+web1).stdout)
}

func TestAVLANNumberIsLookedUpWhereEachDeviceIs(t *testing.T) {
	for _, selection := range []string{"--tag web", "--ids-file -"} {
		r := newRig(t)
		r.piped = "id\r\n" + web1 + "\r\n" + web3 + " # sv\r\n" + web2
		r.run(0, "devices convert --yes --to hybrid-bonded --vlan bond0=1000 "+selection)
		for id, vlan := range map[string]string{web1: frontend, web2: frontend, web3: frontendSV} {
			assert.Equal(t, []string{vlan}, r.Metal.Device(id).Port("bond0").VLANs)
		}
		assert.Contains(t, r.run(2, "devices convert --yes --to hybrid-bonded --vlan bond0=1001 "+selection).stdout, `no VLAN 1001 in metro "sv"`)
	}
}

func TestOneDeviceWithoutAPlanStopsAll(t *testing.T) {
	r := newRig(t)
	const line = "devices convert --yes --to layer2-bonded --tag prod"
	out := r.run(2, line)
	assert.Contains(t, out.stdout, "pass --detach-vlans")
	assert.Contains(t, out.stderr, "2 of 4 devices cannot be planned: pass --partial")
	assert.Contains(t, r.run(2, line+" --detach-vlans").stdout, "pass --release-ips")
	r.run(3, "devices convert --yes --to hybrid "+web1+" "+demo+"ffff")
	r.run(3, "devices convert --yes --to hybrid --tag none")
	require.Empty(t, r.Writes())

	assert.Equal(t, []string{"applied", "applied", "applied", "refused"}, r.run(2, line+" --detach-vlans --partial --json").doc().statuses())
	assert.Equal(t, []string{"layer2-bonded", "hybrid-bonded"}, r.types(db1, edge1))
}

func TestConvertDoesNoMoreThanWasShown(t *testing.T) {
	for name, edit := range map[string]func(*sim.MetalDevice){
		"a VLAN":     func(d *sim.MetalDevice) { d.Port("bond0").VLANs = append(d.Port("bond0").VLANs, backend) },
		"an address": func(d *sim.MetalDevice) { d.Addresses = append(d.Addresses, sim.MetalAddress{Public: true}) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.terminal = answer{"y\n", func() { r.Metal.EditDevice(edge1, edit) }}
			assert.Contains(t, r.run(7, "devices convert --to layer2-individual --detach-vlans --release-ips "+edge1).stdout, "changed since the plan was approved")
			assert.Empty(t, r.Writes())
		})
	}
	t.Run("a device", func(t *testing.T) {
		r := newRig(t)
		var added *sim.MetalDevice
		r.terminal = answer{"y\n", func() {
			added = r.Metal.AddDevice(sim.MetalDevice{Tags: []string{"prod"}})
			r.Metal.EditDevice(db1, func(d *sim.MetalDevice) { d.Port("eth1").VLANs = nil; d.SetNetworkType("layer3") })
		}}
		r.run(0, "devices convert --to hybrid --tag prod --detach-vlans")
		assert.Equal(t, []string{"hybrid", "layer3", "layer3"}, r.types(web1, db1, added.ID))
	})
}

func TestAPlanMadeAfterAFaultStillCountsAsShown(t *testing.T) {
	r := newRig(t)
	r.SetCache(&sim.Cache{})
	r.Metal.Configure(sim.MetalOptions{AutoNative: true})
	r.Inject(sim.Fault{Kind: sim.Random, Route: "POST", Rate: 0.3, Kinds: []sim.FaultKind{sim.DropAfter, sim.DropBefore, sim.StaleReply, sim.Busy}})
	for _, to := range []string{"layer2-individual --vlan eth1=1000 --native-vlan eth1=", "layer2-bonded --vlan bond0=1000,1001", "hybrid", "layer3"} {
		r.run(0, "devices convert --yes --concurrency 1 --max-write-delay 100ms --detach-vlans --tag web --metro da --to "+to)
	}
	assert.Equal(t, []string{"layer3", "layer3"}, r.types(web1, web2))
	assert.True(t, slices.ContainsFunc(r.Writes(), func(w sim.Request) bool { return w.Fault != "" }))
}

func TestMaxFailuresHoldsAcrossMetros(t *testing.T) {
	r := newRig(t)
	r.Inject(sim.Fault{Kind: sim.ErrorBefore, Route: "POST", Status: 403})
	doc := r.run(4, "devices convert --json --yes --to hybrid-bonded --vlan bond0=1000 --tag web --concurrency 1 --max-failures 1").doc()
	assert.Equal(t, []string{"incomplete", "skipped", "skipped"}, doc.statuses())
	assert.Len(t, r.Writes(), 1)
}

func TestAnInterruptSaysWhatWasDoneAndHowToResume(t *testing.T) {
	r := newRig(t)
	r.Inject(sim.Fault{Kind: sim.Rival, Route: "POST", Skip: 3, Times: 1, Do: r.interrupt})
	r.SetLatency(2 * time.Millisecond)
	out := r.run(130, "devices convert --json --yes --to layer2-individual --tag web --concurrency 1")
	doc := out.doc()
	assert.Equal(t, []string{"applied", "incomplete", "skipped"}, doc.statuses())
	assert.Equal(t, "interrupted", doc.Devices[1].Error.Code)
	assert.Contains(t, out.stderr, "  in doubt: disbond bond0 (eth0, eth1)\nConverted 1 device, 1 incomplete, 1 not started.\n")
	assert.Contains(t, out.stderr, "\n  steady devices convert --json --yes")

	r.runArgs(0, doc.Resume[1:]...)
	assert.Equal(t, slices.Repeat([]string{"layer2-individual"}, 3), r.types(web1, web2, web3))
	assert.Len(t, r.Writes(), 6)
}

func TestAnInterruptAtThePromptChangesNothing(t *testing.T) {
	r := newRig(t)
	r.terminal = answer{"y\n", r.interrupt}
	assert.Contains(t, r.run(130, "devices convert --to hybrid "+web1).stderr, "Nothing was changed.")
	assert.Empty(t, r.Writes())
}

func TestTimeouts(t *testing.T) {
	r := newRig(t)
	r.SetLag(sim.Lag{Time: time.Hour})
	for id, flag := range map[string]string{web1: "--timeout", web2: "--poll-timeout"} {
		doc := r.run(6, "devices convert --json --yes --to hybrid "+id+" "+flag+" 300ms").doc()
		assert.Equal(t, "incomplete", doc.Status)
		assert.Equal(t, "unfinished", doc.Devices[0].Error.Code)
	}
}

func TestAFleetIsReportedInGroups(t *testing.T) {
	r := newRig(t)
	for i := range 30 {
		r.Metal.AddDevice(sim.MetalDevice{Hostname: fmt.Sprint("n", i), Tags: []string{"fleet"}})
	}
	const line = "devices convert --yes --tag fleet --to layer2-bonded"
	const names = `  on (n\d+, ){9}n\d+ and 20 more, which --json lists\n`
	assert.Regexp(t, `^30 devices: cannot be planned: .*no VLAN 999 in metro "da"\n`+names+`Plan: [^\n]*\n$`, r.run(2, line+" --vlan bond0=999").stdout)
	assert.Regexp(t, `^30 devices: layer3 -> layer2-bonded\n  1. convert bond0 to layer 2 \(releases IP addresses\)\n`+names+
		`Plan: 30 steps on 30 devices.\nWarning: 30 devices .*\n30 devices: now layer2-bonded\n`+names+`Converted 30 devices.\n$`, r.run(0, line).stdout)

	r.Inject(sim.Fault{Kind: sim.ErrorBefore, Route: "POST", Status: 403})
	assert.Regexp(t, `\n30 devices: incomplete: .*403.*\n  to do: .*\n`+names, r.run(4, "devices convert --yes --tag fleet --to layer3").stdout)
}

func TestAResumeLineNeedsNoStandardInput(t *testing.T) {
	for _, n := range []int{2, 60} {
		r := newRig(t)
		t.Setenv("TMPDIR", t.TempDir())
		var ids []string
		for range n {
			ids = append(ids, r.Metal.AddDevice(sim.MetalDevice{}).ID)
		}
		r.piped = strings.Join(ids[1:], "\n")
		r.Inject(sim.Fault{Kind: sim.ErrorBefore, Route: "POST", Status: 403, Times: 1})
		resume := r.run(4, "devices convert --json -y --to hybrid --vlan eth1=1000 --concurrency 1 --max-failures 1 --ids-file - "+ids[0]).doc().Resume
		assert.Equal(t, n == 2, slices.Contains(resume, ids[1]), resume)
		r.piped = ""
		r.runArgs(0, append(resume[1:], "--concurrency=16")...)
		assert.Equal(t, slices.Repeat([]string{"hybrid"}, n), r.types(ids...))
	}
}

func TestAHostnameStandsForAnID(t *testing.T) {
	r := newRig(t)
	r.piped = "WEB-2\n" + web1
	assert.Len(t, r.run(0, "devices convert --json --yes --to hybrid --ids-file - web-1").doc().Devices, 2)
	assert.Equal(t, []string{"hybrid", "hybrid"}, r.types(web1, web2))
	r.run(0, "vlans attach 1001 --yes --device web-1 --port eth1")
	assert.Contains(t, r.run(0, "devices show web-1").stdout, "VLAN 1001")

	r.ClearRequests()
	twin := r.Metal.AddDevice(sim.MetalDevice{Hostname: "web-3"})
	assert.Regexp(t, web3+".*"+twin.ID+"|"+twin.ID+".*"+web3, r.run(2, "devices convert --yes --to hybrid web-3").stderr)
	assert.Contains(t, r.run(3, "devices convert --yes --to layer3 web-2 web-9").stdout, "web-9: cannot be planned")
	assert.Empty(t, r.Writes())
	t.Setenv("METAL_PROJECT_ID", "")
	assert.Contains(t, r.run(3, "devices show web-1").stderr, "pass --project")
}

func TestAnAcceptedWriteThatNeverShowsIsInDoubt(t *testing.T) {
	r := newRig(t)
	r.SetCache(&sim.Cache{IgnoreQuery: true})
	for id, flag := range map[string]string{web1: "--timeout", web2: "--poll-timeout"} {
		doc := r.run(6, "devices convert --json --yes --to hybrid "+id+" "+flag+" 400ms").doc()
		assert.Equal(t, "in_doubt", doc.Devices[0].Steps[0].State, flag)
	}
	out := r.run(6, "firewall sync --yes --poll-timeout 400ms "+r.file("rules.yaml", twoRules)+securityGroup)
	assert.Contains(t, out.stderr, "stale")
	assert.NotContains(t, out.stderr, "another writer")
}
