package gce_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/gce"
	"github.com/steady-sdk/steady/sim"
)

func TestWhatATemplateMayLack(t *testing.T) {
	const key = `"sourceImageEncryptionKey": {"kmsKeyName": "a"}`
	// A second disk makes the rules pair the disks.
	disks := func(params string) string {
		return `{"disks": [{"deviceName": "data"}, {"boot": true, "initializeParams": {` + params + `}}]}`
	}
	rules := connect(t, sim.New(sim.Options{})).Templates.Rules(project)
	for _, c := range []struct {
		desired, observed string
		want              drift.Action
	}{
		{`{"canIpForward": false}`, `{}`, drift.None},
		{`{"canIpForward": true}`, `{}`, drift.Replace},
		{`{"canIpForward": false}`, `{"canIpForward": true}`, drift.Replace},
		{`{"advancedMachineFeatures": {"enableNestedVirtualization": false}}`, `{}`, drift.None},
		{`{"scheduling": {"minNodeCpus": 0}}`, `{}`, drift.None},
		{disks(`"enableConfidentialCompute": false`), disks(""), drift.None},
		{disks(`"enableConfidentialCompute": true`), disks(""), drift.Replace},

		// These are true unless they are turned off.
		{`{"shieldedInstanceConfig": {"enableVtpm": false}}`, `{}`, drift.Replace},
		{`{"shieldedInstanceConfig": {"enableVtpm": true}}`, `{}`, drift.None},
		{`{"scheduling": {"automaticRestart": false}}`, `{}`, drift.Replace},
		{`{"scheduling": {"automaticRestart": false}}`, `{"scheduling": {"preemptible": true}}`, drift.None},

		{disks(key), disks(""), drift.None},
		{disks(""), disks(key), drift.None},
		{disks(key), disks(`"sourceImageEncryptionKey": {"kmsKeyName": "b"}`), drift.Replace},
		{`{"resourceManagerTags": {"tagKeys/1": "tagValues/2"}}`, `{}`, drift.None},
		{`{"disks": [{"diskEncryptionKey": {"rawKey": "a"}}]}`, `{"disks": [{"diskEncryptionKey": {"sha256": "b"}}]}`, drift.None},
		{`{"disks": [{"diskEncryptionKey": {"kmsKeyName": "a"}}]}`, `{"disks": [{}]}`, drift.Replace},

		{`{}`, `{"labels": {"goog-terraform-provisioned": "true"}}`, drift.None},
		{`{"labels": {"app": "web"}}`, `{"labels": {"app": "web", "goog-terraform-provisioned": "true"}}`, drift.None},
		{`{"labels": {"goog-terraform-provisioned": "true"}}`, `{}`, drift.Replace},
		{`{}`, `{"labels": {"team": "shop"}}`, drift.Replace},
	} {
		desired, observed := json.RawMessage(`{"properties": `+c.desired+`}`), json.RawMessage(`{"properties": `+c.observed+`}`)
		assert.Equal(t, c.want, verdict(t, rules, desired, observed), "%s against %s", c.desired, c.observed)
	}
}

func TestDisksAreReadInTheServersNumbering(t *testing.T) {
	var read gce.InstanceProperties
	require.NoError(t, json.Unmarshal([]byte(`{"disks": [{"index": 2, "source": "c"}, {"source": "a"}, {"index": 1, "source": "b"}]}`), &read))
	assert.Equal(t, []gce.AttachedDisk{{Source: "a"}, {Source: "b"}, {Source: "c"}}, read.Disks)
}
