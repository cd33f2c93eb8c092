package google

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/api/compute/v1"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/option"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/gce"
	"github.com/steady-sdk/steady/resilient"
	"github.com/steady-sdk/steady/sim"
)

const project, region = sim.GCEProject, sim.GCERegion

var edge = gce.RouterRef{Project: project, Region: region, Name: sim.GCERouter}

// connect serves a simulator on loopback. The server adds the simulator's token
// itself, so that Google's client can run with authentication off.
func connect(t *testing.T) (*gce.Client, *compute.Service) {
	t.Helper()
	s := sim.New(sim.Options{})
	s.GCE.SeedExamples()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Header.Set("Authorization", "Bearer "+s.Token())
		s.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	endpoint := server.URL + "/compute/v1/"

	ours, err := gce.NewClientWithOptions(endpoint, nil, gce.WithPolling(resilient.PollPolicy{Interval: 5 * time.Millisecond}))
	require.NoError(t, err)
	t.Cleanup(ours.Close)
	theirs, err := compute.NewService(t.Context(),
		option.WithEndpoint(endpoint), option.WithoutAuthentication(), option.WithHTTPClient(server.Client()))
	require.NoError(t, err)
	return ours, theirs
}

// finish waits for an operation as Google's tools do: in its region, if it names one.
func finish(t *testing.T, theirs *compute.Service, op *compute.Operation) *compute.Operation {
	t.Helper()
	assert.NotZero(t, op.Id)
	assert.NotEmpty(t, op.InsertTime)
	for op.Status != "DONE" {
		time.Sleep(5 * time.Millisecond)
		var err error
		if op.Region != "" {
			op, err = theirs.RegionOperations.Wait(project, region, op.Name).Do()
		} else {
			op, err = theirs.GlobalOperations.Wait(project, op.Name).Do()
		}
		require.NoError(t, err)
	}
	require.Nil(t, op.Error)
	assert.EqualValues(t, 100, op.Progress)
	return op
}

func webTemplate() gce.InstanceTemplate {
	return gce.InstanceTemplate{Name: "web", Properties: gce.InstanceProperties{
		MachineType: "n2-standard-2",
		Disks: []gce.AttachedDisk{
			{Boot: true, InitializeParams: gce.InitializeParams{SourceImage: "debian-12", DiskSizeGB: 20}},
			{Type: "SCRATCH", Interface: "NVME", AutoDelete: true},
		},
		NetworkInterfaces: []gce.NetworkInterface{{Subnetwork: "default", ExternalAddress: gce.ExternalAddress{IP: "203.0.113.7"}}},
		Labels:            map[string]string{"team": "web"},
		Metadata:          gce.Metadata{"startup-script": "start-app"},
		Tags:              gce.Tags{"allow-http"},
		ServiceAccounts:   []gce.ServiceAccount{{Email: "app@demo.example", Scopes: []string{"cloud-platform"}}},
		Scheduling:        gce.Scheduling{AutomaticRestart: drift.Some(false)},
		ExtraJSON:         `{"canIpForward": true}`,
	}}
}

func TestGoogleReadsOurTemplate(t *testing.T) {
	ours, theirs := connect(t)
	_, err := ours.Templates.Create(t.Context(), project, webTemplate())
	require.NoError(t, err)

	got, err := theirs.InstanceTemplates.Get(project, "web").Do()
	require.NoError(t, err)
	p := got.Properties
	scratch, boot := p.Disks[0], p.Disks[1]
	assert.Equal(t, "projects/debian-cloud/global/images/family/debian-12", boot.InitializeParams.SourceImage)
	assert.EqualValues(t, 20, boot.InitializeParams.DiskSizeGb)
	assert.Equal(t, "NVME", scratch.Interface)
	assert.Equal(t, "203.0.113.7", p.NetworkInterfaces[0].AccessConfigs[0].NatIP)
	assert.Equal(t, map[string]string{"team": "web"}, p.Labels)
	assert.Equal(t, []*compute.MetadataItems{{Key: "startup-script", Value: new("start-app")}}, p.Metadata.Items)
	assert.Equal(t, []string{"allow-http"}, p.Tags.Items)
	assert.Equal(t, []string{compute.CloudPlatformScope}, p.ServiceAccounts[0].Scopes)
	assert.Equal(t, new(false), p.Scheduling.AutomaticRestart)
	assert.True(t, p.CanIpForward)

	require.NoError(t, ours.Templates.Delete(t.Context(), project, "web"))
	_, err = theirs.InstanceTemplates.Get(project, "web").Do()
	var gone *googleapi.Error
	require.ErrorAs(t, err, &gone)
	assert.Equal(t, "notFound", gone.Errors[0].Reason)
}

func TestWeReadGooglesTemplate(t *testing.T) {
	ours, theirs := connect(t)
	op, err := theirs.InstanceTemplates.Insert(project, &compute.InstanceTemplate{Name: "web", Properties: &compute.InstanceProperties{
		MachineType: "n2-standard-2",
		Disks: []*compute.AttachedDisk{
			{Boot: true, InitializeParams: &compute.AttachedDiskInitializeParams{SourceImage: "projects/debian-cloud/global/images/family/debian-12", DiskSizeGb: 20}},
			{Type: "SCRATCH", Interface: "NVME", AutoDelete: true, InitializeParams: &compute.AttachedDiskInitializeParams{DiskType: "local-ssd"}},
		},
		NetworkInterfaces: []*compute.NetworkInterface{{
			Subnetwork: "regions/us-east1/subnetworks/default", AccessConfigs: []*compute.AccessConfig{{NatIP: "203.0.113.7"}},
		}},
		Labels:          map[string]string{"team": "web"},
		Metadata:        &compute.Metadata{Items: []*compute.MetadataItems{{Key: "startup-script", Value: new("start-app")}}},
		Tags:            &compute.Tags{Items: []string{"allow-http"}},
		ServiceAccounts: []*compute.ServiceAccount{{Email: "app@demo.example", Scopes: []string{compute.CloudPlatformScope}}},
		Scheduling:      &compute.Scheduling{AutomaticRestart: new(false)},
		CanIpForward:    true,
	}}).Do()
	require.NoError(t, err)
	op = finish(t, theirs, op)

	got, err := ours.Templates.Apply(t.Context(), project, webTemplate())
	require.NoError(t, err, "the two are the same template")
	assert.Equal(t, fmt.Sprint(op.TargetId), got.ID)
	assert.Equal(t, gce.Metadata{"startup-script": "start-app"}, got.Properties.Metadata)
	assert.JSONEq(t, `{"canIpForward": true}`, got.Properties.ExtraJSON)
}

func TestPeersOfBothClientsLiveSideBySide(t *testing.T) {
	ours, theirs := connect(t)
	op, err := theirs.Routers.Patch(project, region, edge.Name, &compute.Router{
		BgpPeers: []*compute.RouterBgpPeer{{
			Name: "theirs", InterfaceName: "if-1", PeerAsn: 4200000001, PeerIpAddress: "169.254.7.6",
			Md5AuthenticationKeyName: "their-key", ForceSendFields: []string{"AdvertisedRoutePriority"},
		}},
		Md5AuthenticationKeys: []*compute.RouterMd5AuthenticationKey{{Name: "their-key", Key: "first"}},
	}).Do()
	require.NoError(t, err)
	finish(t, theirs, op)

	read, err := ours.Peers.Get(t.Context(), edge, "theirs")
	require.NoError(t, err)
	assert.EqualValues(t, 4200000001, read.PeerASN)
	assert.Equal(t, drift.Some(0), read.AdvertisedRoutePriority)
	assert.True(t, netip.MustParsePrefix("169.254.7.4/30").Contains(netip.MustParseAddr(read.IPAddress)))

	_, err = ours.Peers.Create(t.Context(), edge, gce.Peer{
		Name: "ours", InterfaceName: "if-2", PeerASN: 65001, MD5AuthenticationKeyName: "our-key", MD5AuthenticationKey: "second",
		AdvertiseMode: gce.AdvertiseCustom, AdvertisedIPRanges: []gce.IPRange{{Range: "10.1.0.0/16"}},
	})
	require.NoError(t, err)
	router, err := theirs.Routers.Get(project, region, edge.Name).Do()
	require.NoError(t, err)
	require.Len(t, router.BgpPeers, 2)
	assert.Equal(t, "10.1.0.0/16", router.BgpPeers[1].AdvertisedIpRanges[0].Range)
	assert.Equal(t, []*compute.RouterMd5AuthenticationKey{{Name: "their-key"}, {Name: "our-key"}}, router.Md5AuthenticationKeys)
}

func TestGooglePagesThroughLists(t *testing.T) {
	_, theirs := connect(t)
	var images []string
	err := theirs.Images.List("debian-cloud").MaxResults(2).Pages(t.Context(), func(page *compute.ImageList) error {
		for _, image := range page.Items {
			images = append(images, image.Family)
		}
		return nil
	})
	require.NoError(t, err)
	assert.Equal(t, []string{"debian-11", "debian-12", "debian-12"}, images)

	routers, err := theirs.Routers.List(project, region).Filter(`name = "edge"`).Do()
	require.NoError(t, err)
	assert.Len(t, routers.Items, 1)
	subnetworks, err := theirs.Subnetworks.AggregatedList(project).Do()
	require.NoError(t, err)
	assert.Equal(t, "default", subnetworks.Items["regions/us-east1"].Subnetworks[0].Name)
}
