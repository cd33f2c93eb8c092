package gce_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/gce"
	"github.com/steady-sdk/steady/resilient"
	"github.com/steady-sdk/steady/sim"
)

func fullTemplate(name string) gce.InstanceTemplate {
	return gce.InstanceTemplate{Name: name, Properties: gce.InstanceProperties{
		MachineType: "n2-standard-2",
		Disks: []gce.AttachedDisk{
			{Type: "SCRATCH", Interface: "NVME", AutoDelete: true, InitializeParams: gce.InitializeParams{DiskSizeGB: 375}},
			{
				Boot: true, InitializeParams: gce.InitializeParams{SourceImage: "debian-12"},
				ExtraJSON: `{"initializeParams": {"provisionedIops": 3000}}`,
			},
		},
		NetworkInterfaces: []gce.NetworkInterface{{
			Network: "default", Subnetwork: "default",
			ExternalAddress: gce.ExternalAddress{Enabled: drift.Some(true)},
			ExtraJSON:       `{"nicType": "GVNIC", "accessConfigs": [{"setPublicPtr": true}]}`,
		}},
		Labels:          map[string]string{"team": "web", "kind": ""},
		Metadata:        gce.Metadata{"startup-script": "#!/bin/sh\nstart-app\n", "enable-oslogin": "TRUE"},
		Tags:            gce.Tags{"web", "allow-http"},
		ServiceAccounts: []gce.ServiceAccount{{Email: "app@demo.example", Scopes: []string{"storage-ro", "cloud-platform"}}},
		Scheduling:      gce.Scheduling{AutomaticRestart: drift.Some(false)},
		ExtraJSON:       `{"shieldedInstanceConfig": {"enableVtpm": false}, "scheduling": {"minNodeCpus": 2}}`,
	}}
}

func storedProperties(t *testing.T, w world, name string) string {
	t.Helper()
	text, err := json.Marshal(w.sim.GCE.Resource("projects/demo/global/instanceTemplates/" + name)["properties"])
	require.NoError(t, err)
	return string(text)
}

func TestEverySettingReachesTheServer(t *testing.T) {
	inWorld(t, sim.Options{}, func(t *testing.T, w world) {
		_, err := w.Templates.Create(t.Context(), project, fullTemplate("web"))
		require.NoError(t, err)
		assert.JSONEq(t, `{"name": "web", "properties": {
			"machineType": "n2-standard-2",
			"disks": [
				{"boot": true, "initializeParams": {"sourceImage": "`+debian12+`", "provisionedIops": 3000}},
				{"type": "SCRATCH", "interface": "NVME", "autoDelete": true, "initializeParams": {"diskSizeGb": "375", "diskType": "local-ssd"}}
			],
			"networkInterfaces": [{
				"network": "projects/demo/global/networks/default", "subnetwork": "projects/demo/regions/us-east1/subnetworks/default",
				"nicType": "GVNIC", "accessConfigs": [{"type": "ONE_TO_ONE_NAT", "setPublicPtr": true}]
			}],
			"labels": {"team": "web", "kind": ""},
			"metadata": {"items": [{"key": "enable-oslogin", "value": "TRUE"}, {"key": "startup-script", "value": "#!/bin/sh\nstart-app\n"}]},
			"tags": {"items": ["web", "allow-http"]},
			"serviceAccounts": [{"email": "app@demo.example", "scopes": [
				"https://www.googleapis.com/auth/devstorage.read_only", "https://www.googleapis.com/auth/cloud-platform"
			]}],
			"scheduling": {"automaticRestart": false, "minNodeCpus": 2},
			"shieldedInstanceConfig": {"enableVtpm": false}
		}}`, w.sim.Writes()[0].Body)

		_, err = w.Templates.Apply(t.Context(), project, fullTemplate("web"))
		require.NoError(t, err)
		assert.Len(t, w.sim.Writes(), 1)
	})
}

func TestACopyOfAReadTemplateLosesNothing(t *testing.T) {
	inWorld(t, sim.Options{}, func(t *testing.T, w world) {
		read, err := w.Templates.Create(t.Context(), project, fullTemplate("web"))
		require.NoError(t, err)
		assert.JSONEq(t, `{"shieldedInstanceConfig": {"enableVtpm": false}, "scheduling": {"minNodeCpus": 2}}`, read.Properties.ExtraJSON)
		read.Name = "copy"
		_, err = w.Templates.Create(t.Context(), project, *read)
		require.NoError(t, err)
		assert.JSONEq(t, storedProperties(t, w, "web"), storedProperties(t, w, "copy"))
	})
}

func TestTemplateDifferences(t *testing.T) {
	type properties = gce.InstanceProperties
	inWorld(t, sim.Options{}, func(t *testing.T, w world) {
		have, err := w.Templates.Create(t.Context(), project, fullTemplate("web"))
		require.NoError(t, err)
		check := func(want drift.Action, edits map[string]func(*properties)) {
			for name, edit := range edits {
				desired := fullTemplate("web")
				edit(&desired.Properties)
				assert.Equal(t, want, verdict(t, w.Templates.Rules(project), desired, have), name)
			}
		}
		check(drift.None, map[string]func(*properties){
			"unset metadata":      func(p *properties) { p.Metadata = nil },
			"unset account":       func(p *properties) { p.ServiceAccounts = nil },
			"unset extras":        func(p *properties) { p.ExtraJSON = "" },
			"tags reordered":      func(p *properties) { p.Tags = gce.Tags{"allow-http", "web"} },
			"a number as text":    func(p *properties) { p.Disks[1].ExtraJSON = `{"initializeParams": {"provisionedIops": "3000"}}` },
			"network by project":  func(p *properties) { p.NetworkInterfaces[0].Network = "demo/default" },
			"subnetwork by place": func(p *properties) { p.NetworkInterfaces[0].Subnetwork = "us-east1/default" },
			"another Google host": func(p *properties) {
				p.NetworkInterfaces[0].Network = "https://content.googleapis.com/compute/v1/projects/demo/global/networks/default"
			},
		})
		check(drift.Replace, map[string]func(*properties){
			"no metadata":      func(p *properties) { p.Metadata = gce.Metadata{} },
			"one key fewer":    func(p *properties) { delete(p.Metadata, "enable-oslogin") },
			"an emptied value": func(p *properties) { p.Metadata["enable-oslogin"] = "" },
			"no tags":          func(p *properties) { p.Tags = gce.Tags{} },
			"one tag fewer":    func(p *properties) { p.Tags = p.Tags[:1] },
			"no account":       func(p *properties) { p.ServiceAccounts = []gce.ServiceAccount{} },
			"one scope fewer":  func(p *properties) { p.ServiceAccounts[0].Scopes = []string{"storage-ro"} },
			"restarts":         func(p *properties) { p.Scheduling.AutomaticRestart = drift.Some(true) },
			"another bus":      func(p *properties) { p.Disks[0].Interface = "SCSI" },
			"an extra field":   func(p *properties) { p.ExtraJSON = `{"shieldedInstanceConfig": {"enableVtpm": true}}` },
			"another project":  func(p *properties) { p.NetworkInterfaces[0].Network = "host/default" },
			"another region":   func(p *properties) { p.NetworkInterfaces[0].Subnetwork = "us-west1/default" },
			"no external address": func(p *properties) {
				p.NetworkInterfaces[0] = gce.NetworkInterface{ExternalAddress: gce.ExternalAddress{Enabled: drift.Some(false)}}
			},
		})
	})
}

func TestEmptySettingsEqualAbsentOnes(t *testing.T) {
	inWorld(t, sim.Options{}, func(t *testing.T, w world) {
		bare := template("web", "web")
		bare.Properties.Metadata = gce.Metadata{}
		bare.Properties.Tags = gce.Tags{}
		bare.Properties.ServiceAccounts = []gce.ServiceAccount{}
		bare.Properties.NetworkInterfaces[0].ExternalAddress.Enabled = drift.Some(false)
		have, err := w.Templates.Create(t.Context(), project, bare)
		require.NoError(t, err)
		assert.Equal(t, drift.None, verdict(t, w.Templates.Rules(project), bare, have))
		assert.Empty(t, have.Properties.ExtraJSON)
	})
}

func TestSubnetworkNameIsLookedUp(t *testing.T) {
	inWorld(t, sim.Options{}, func(t *testing.T, w world) {
		w.sim.GCE.AddSubnetwork(project, "us-east1", "apps", "front")
		w.sim.GCE.AddSubnetwork(project, "europe-west1", "apps", "back")
		resolve := func(network, subnetwork string) (string, error) {
			want := template("web", "web")
			want.Properties.NetworkInterfaces[0] = gce.NetworkInterface{Network: network, Subnetwork: subnetwork}
			got, err := w.Templates.Canonical(t.Context(), project, want)
			if err != nil {
				return "", err
			}
			return got.Properties.NetworkInterfaces[0].Subnetwork, nil
		}
		link, err := resolve("back", "apps")
		require.NoError(t, err)
		assert.Equal(t, "projects/demo/regions/europe-west1/subnetworks/apps", link)

		_, err = resolve("", "apps")
		require.ErrorIs(t, err, resilient.ErrInvalid)
		require.ErrorContains(t, err, "regions/us-east1/subnetworks/apps")
		_, err = resolve("", "missing")
		require.ErrorIs(t, err, resilient.ErrInvalid)
	})
}

func TestBadTemplatesAreRefusedBeforeAnyWrite(t *testing.T) {
	type properties = gce.InstanceProperties
	inWorld(t, sim.Options{}, func(t *testing.T, w world) {
		for _, c := range []struct {
			field string
			spoil func(*properties)
		}{
			{"properties.disks", func(p *properties) { p.Disks[1].Boot = false }},
			{"properties.disks", func(p *properties) { p.Disks[0] = p.Disks[1] }},
			{"properties.disks.0.boot", func(p *properties) { p.Disks[0].Boot = true }},
			{"properties.disks.0.interface", func(p *properties) { p.Disks[0].Interface = "nvme" }},
			{"properties.disks.0.initializeParams.diskType", func(p *properties) { p.Disks[0].InitializeParams.DiskType = "pd-ssd" }},
			{"properties.disks.1.source", func(p *properties) { p.Disks[1].Source = "data" }},
			{"properties.disks.1.initializeParams.sourceImage", func(p *properties) { p.Disks[1].InitializeParams.SourceImage = "" }},
			{"properties.disks.1.deviceName", func(p *properties) { p.Disks[0].DeviceName, p.Disks[1].DeviceName = "a", "a" }},
			{"properties.tags.items.0", func(p *properties) { p.Tags[0] = "Web" }},
			{"properties.networkInterfaces.0.network", func(p *properties) { p.NetworkInterfaces[0].Network = "https://example.com/x/y" }},
			{"properties.networkInterfaces.0.subnetwork", func(p *properties) { p.NetworkInterfaces[0].Subnetwork = "../x" }},
			{"ExtraJSON", func(p *properties) { p.ExtraJSON = `[1]` }},
			{"ExtraJSON", func(p *properties) { p.ExtraJSON = `{"machineType": "e2-small"}` }},
			{"ExtraJSON", func(p *properties) { p.Disks[0].ExtraJSON = `{` }},
		} {
			bad := fullTemplate("web")
			c.spoil(&bad.Properties)
			_, err := w.Templates.Create(t.Context(), project, bad)
			var invalid *resilient.ValidationError
			require.ErrorAs(t, err, &invalid, c.field)
			assert.Equal(t, c.field, invalid.Field)
		}
		assert.Empty(t, w.sim.Writes())
	})
}

func TestCapturedTemplateSurvivesDecoding(t *testing.T) {
	captured, err := os.ReadFile("../../shared/real/gce/global_instanceTemplates_my_instance_template1.json")
	if err != nil {
		t.Skip("The captured payloads are not part of the repository:", err)
	}
	captured = []byte(strings.ReplaceAll(string(captured), "project_name", project))
	var decoded gce.InstanceTemplate
	require.NoError(t, json.Unmarshal(captured, &decoded))
	assert.JSONEq(t, `{"canIpForward": false}`, decoded.Properties.ExtraJSON)
	assert.Equal(t, gce.ExternalAddress{Enabled: drift.Some(true), Name: "External NAT"}, decoded.Properties.NetworkInterfaces[0].ExternalAddress)

	decoded.Properties.NetworkInterfaces[0].Network = "default"
	rules := connect(t, sim.New(sim.Options{})).Templates.Rules(project)
	assert.Equal(t, drift.None, verdict(t, rules, decoded, json.RawMessage(captured)))
}
