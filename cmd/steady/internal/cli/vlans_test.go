package cli_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/sim"
)

func TestListVLANs(t *testing.T) {
	r := newRig(t)
	assert.Contains(t, r.run(0, "vlans list").stdout, backend+"  1001    da     2        backend      -\n")
	assert.JSONEq(t, `{"vlans": [{"id": "`+frontendSV+`", "number": 1000, "metro": "sv", "facility": "", "description": "frontend",
		"tags": [], "devices": []}]}`, r.run(0, "vlans list --metro sv --json").stdout)
}

func TestResumingACreateMakesNoSecondVLAN(t *testing.T) {
	r := newRig(t)
	r.run(5, "vlans create --metro da")
	assert.Contains(t, r.run(2, "vlans create --yes --metro da --number 1001").stderr, "exists already")

	r.Inject(sim.Fault{Kind: sim.LateWrite, Delay: time.Hour, Times: 1})
	resume := r.run(6, "vlans create --yes --json --metro da --poll-timeout 200ms").doc().Resume
	r.Advance(time.Hour)
	doc := r.runArgs(0, resume[1:]...).doc()
	vlans := r.Metal.VLANs(sim.MetalProject)
	require.Len(t, vlans, 5)
	assert.Equal(t, "unchanged", doc.Status)
	assert.Equal(t, vlans[4].ID, doc.VLAN.ID)

	again := "vlans create --yes --key " + resume[len(resume)-1]
	r.run(7, again+" --metro sv")
	r.Metal.AddVLAN(sim.MetalVLAN{Tags: vlans[4].Tags})
	assert.Contains(t, r.run(7, again+" --metro da").stderr, " and VLAN ")

	assert.Contains(t, r.run(0, "vlans create --yes --metro sv --number 1001 --tag x").stdout, "Created VLAN 1001 in sv")
}

func TestTheResumeLineCarriesTheDoubt(t *testing.T) {
	resumed := func(r *rig, line string, delay time.Duration) outcome {
		flags := fmt.Sprint(" --yes --json --poll-timeout 100ms --timeout 300ms --max-staleness 1ms --max-write-delay ", delay+500*time.Millisecond)
		r.Inject(sim.Fault{Kind: sim.LateWrite, Delay: delay, Times: 1})
		resume := r.run(6, line+flags).doc().Resume
		return r.runArgs(0, append(resume[1:], "--timeout=1m", "--poll-timeout=1m", "--poll-interval=50ms")...)
	}
	t.Run("in the key of a create", func(t *testing.T) {
		r := newRig(t)
		resumed(r, "vlans create --metro da --key mine", time.Second)
		assert.Len(t, r.Writes(), 1)
		assert.Contains(t, r.Writes()[0].Body, `"steady-create-key:mine"`)
	})
	t.Run("in a flag of any other change", func(t *testing.T) {
		r := newRig(t)
		got := resumed(r, "devices convert --to hybrid "+web1, 2500*time.Millisecond) // A shorter wait gives no notice.
		assert.Len(t, r.Writes(), 1)
		assert.Regexp(t, `steady: waiting until \d\d:\d\d:\d\d for a write that failed`, got.stderr)
	})
}

func TestAttachAndDetach(t *testing.T) {
	r := newRig(t)
	assert.Contains(t, r.run(2, "vlans attach 1000 --dry-run --port eth1 --device "+web1).stderr, "cannot hold VLANs")
	assert.Contains(t, r.run(2, "vlans attach --dry-run --port bond0 --device "+web1+" "+frontendSV).stderr, "metro")
	assert.Contains(t, r.run(2, "vlans attach 1000 --port eth9 --device "+web1).stderr, "only bond0, eth0, eth1")
	assert.Contains(t, r.run(5, "vlans attach 1000 --port bond0 --device "+web3).stdout, "1. assign VLAN 1000 to bond0, which makes the device hybrid-bonded")
	require.Empty(t, r.Writes())

	const where = " --yes --port eth1 --device " + db1
	r.run(0, "vlans attach 1002 --native"+where)
	port := r.Metal.Device(db1).Port("eth1")
	assert.Equal(t, []string{backend, storage}, port.VLANs)
	assert.Equal(t, storage, port.Native)
	assert.Contains(t, r.run(0, "vlans attach "+storage+where).stdout, "Nothing to do")

	assert.JSONEq(t, `{"status": "applied", "steps": [{"description": "unassign VLAN 1001 from eth1", "state": "done"}]}`,
		r.run(0, "vlans detach --json 1001"+where).stdout)
	assert.Equal(t, []string{storage}, r.Metal.Device(db1).Port("eth1").VLANs)
	assert.Contains(t, r.run(0, "vlans detach 1001"+where).stdout, "Nothing to do")
}

func TestDeleteDetachesOnlyThePortsThatWereShown(t *testing.T) {
	r := newRig(t)
	assert.Contains(t, r.run(2, "vlans delete 1000 --yes").stderr, `VLAN "1000" is ambiguous`)
	assert.Contains(t, r.run(2, "vlans delete 1001 --yes").stderr, "pass --detach")
	r.run(3, "vlans delete 77 --yes")
	require.Empty(t, r.Writes())

	r.terminal = answer{"y\n", func() {
		r.Metal.EditDevice(web1, func(d *sim.MetalDevice) { d.Port("bond0").VLANs = []string{backend} })
	}}
	assert.Contains(t, r.run(1, "vlans delete 1001 --detach").stdout, "not confirmed: delete it")
	assert.Equal(t, []string{backend}, r.Metal.Device(web1).Port("bond0").VLANs)

	r.run(0, "vlans delete 1001 --detach --yes")
	r.run(0, "vlans delete 1000 --metro sv --yes")
	assert.Len(t, r.Metal.VLANs(sim.MetalProject), 2)
	assert.Equal(t, []string{storage}, r.Metal.Device(store1).Port("bond0").VLANs)
}
