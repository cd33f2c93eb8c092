package scenarios

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/sim"
)

// The payloads come from the real service and belong to others, so they are not in this repository.
func TestRealMetalPayloadsDecode(t *testing.T) {
	dir := filepath.Join("..", "..", "..", "shared", "real", "metal")
	files, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		t.Skipf("third-party payloads are not distributed with steady, and %s is absent", dir)
	}
	require.NoError(t, err)

	firstDevice := func(r *Rig, project, body string) *steady.Device {
		page, _, err := r.Answering(200, body).Devices.List(r.Ctx, project, nil)
		require.NoError(r.T, err)
		require.Zero(r.T, page.NextPage)
		return page.Devices[0]
	}
	device := func(r *Rig, body string) *steady.Device {
		d, _, err := r.Answering(200, body).Devices.Get(r.Ctx, "d", nil)
		require.NoError(r.T, err)
		return d
	}
	apiError := func(status int, message string) func(*testing.T, *Rig, string) {
		return func(t *testing.T, r *Rig, body string) {
			_, _, err := r.Answering(status, body).Devices.Get(r.Ctx, "d", nil)
			api, ok := errors.AsType[*steady.APIError](err)
			require.True(t, ok)
			assert.Equal(t, status, api.StatusCode)
			assert.Equal(t, []string{message}, api.Messages)
		}
	}
	checks := map[string]func(t *testing.T, r *Rig, body string){
		"error-401.json":               apiError(401, "Invalid authentication token"),
		"error-403-device.json":        apiError(403, "You are not authorized to view this device"),
		"error-422-assign-layer3.json": apiError(422, "Can't assign vlan, the port is configured for Layer 3"),
		"error-503-proxy.html":         apiError(503, "an HTML page: 503 Service Temporarily Unavailable"),
		"device-create-2015-queued.json": func(t *testing.T, r *Rig, body string) {
			d, _, err := r.Answering(201, body).Devices.Create(r.Ctx, "p", Order)
			require.NoError(t, err)
			assert.Equal(t, steady.DeviceQueued, d.State)
			assert.Equal(t, "coreos_stable", d.OS.Slug)
			assert.Equal(t, "746ea6dd-CCCC-DDDD-EEEE-728784671fbf", d.Project.ID)
			assert.Equal(t, time.Date(2015, 5, 22, 17, 59, 43, 972e6, time.UTC), d.UpdatedAt)
		},
		"device-fragment-2019-bonded-as-string.json": func(t *testing.T, r *Rig, body string) {
			d := device(r, body)
			assert.True(t, d.Port("bond0").Data.Bonded && d.Port("bond1").Data.Bonded)
			assert.Equal(t, layer2Bonded, d.NetworkType())
		},
		"device-ips-2019.json": func(t *testing.T, r *Rig, body string) {
			addresses := device(r, `{"id":"d",`+body[1:]).IPAddresses
			assert.Equal(t, steady.IPAddress{
				ID: "ccf66471-c139-4204-927c-e005aac20308", Address: "147.75.204.218", AddressFamily: 4, CIDR: 29,
				Gateway: "147.75.204.217", Network: "147.75.204.216", Public: true, Management: true,
			}, addresses[0])
			assert.False(t, addresses[1].Management)
		},
		"device-list-2015.json": func(t *testing.T, r *Rig, body string) {
			d := firstDevice(r, "project-id", body)
			assert.Equal(t, "test-node", d.Hostname)
			assert.Len(t, d.IPAddresses, 3)
			assert.Equal(t, layer3, d.NetworkType())
		},
		"device-list-2019-layer3.json": func(t *testing.T, r *Rig, body string) {
			d := firstDevice(r, "4b653fce-6405-4300-9f7d-c587b7888fe5", body)
			assert.Equal(t, "ams1", d.Facility.Code)
			assert.Equal(t, steady.PortData{Bonded: true, MAC: "0c:c4:7a:b2:11:79"}, d.Port("eth1").Data)
			assert.Equal(t, d.Port("bond0").ID, d.Port("eth1").Bond.ID)
			d.Plan.Slug = twoPorts // derive the type from the ports, not from the fixed plan
			assert.Equal(t, layer3, d.NetworkType())
		},
		"port-bond0-2019-layer2-individual.json": func(t *testing.T, r *Rig, body string) {
			p, _, err := r.Answering(200, body).Ports.Get(r.Ctx, "ab735c7f-a942-44a5-9ca9-81cbf8bbb467", nil)
			require.NoError(t, err)
			assert.Equal(t, &steady.Port{ID: "ab735c7f-a942-44a5-9ca9-81cbf8bbb467", Name: "bond0", Type: "NetworkBondPort", NetworkType: layer2Individual}, p)
		},
		"vlan-list-2018.json": func(t *testing.T, r *Rig, body string) {
			vlans, _, err := r.Answering(200, body).VLANs.List(r.Ctx, "93125c2a-8b78-4d4f-a3c4-7367d6b7cca8", nil)
			require.NoError(t, err)
			assert.Equal(t, [2]int{1022, 1026}, [2]int{vlans[0].VXLAN, vlans[1].VXLAN})
			assert.Equal(t, "ewr1", vlans[0].Facility)
			assert.Equal(t, "93125c2a-8b78-4d4f-a3c4-7367d6b7cca8", vlans[0].Project.ID)
		},
	}
	for _, file := range files {
		if file.Name() == "SOURCES.md" {
			continue
		}
		Run(t, file.Name(), sim.Options{}, func(t *testing.T, r *Rig) {
			body, err := os.ReadFile(filepath.Join(dir, file.Name()))
			require.NoError(t, err)
			require.Contains(t, checks, file.Name(), "a payload with no check")
			checks[file.Name()](t, r, string(body))
		})
	}
}
