package sim_test

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/sim"
)

// metalCall makes a bare request. Its status is 0 if the connection failed, and -1 if the body was cut.
func metalCall(s *sim.Server, hc *http.Client, method, path, body string) (status int, reply string, header http.Header) {
	req, _ := http.NewRequest(method, s.Metal.URL()+path, strings.NewReader(body))
	req.Header.Set("X-Auth-Token", s.Token())
	resp, err := hc.Do(req)
	if err != nil {
		return 0, "", nil
	}
	defer func() { _ = resp.Body.Close() }()
	data, err := io.ReadAll(resp.Body)
	if err != nil {
		return -1, string(data), resp.Header
	}
	return resp.StatusCode, string(data), resp.Header
}

func readHostname(t *testing.T, s *sim.Server, path string) string {
	_, body, _ := metalCall(s, s.Client(), "GET", path, "")
	var d struct{ Hostname string }
	require.NoError(t, json.Unmarshal([]byte(body), &d))
	return d.Hostname
}

func TestFaultsDoWhatTheySay(t *testing.T) {
	s, err := sim.Start(sim.Options{})
	require.NoError(t, err)
	defer s.Close()
	socket := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	for kind, want := range map[sim.FaultKind]struct {
		status       int
		now, finally bool
	}{
		sim.ErrorBefore: {500, false, false}, sim.ErrorAfter: {500, true, true},
		sim.DropBefore: {0, false, false}, sim.DropAfter: {0, true, true},
		sim.HTMLBefore: {503, false, false}, sim.HTMLAfter: {504, true, true},
		sim.Truncate: {-1, true, true}, sim.TooMany: {429, false, false}, sim.LateWrite: {504, false, true},
		sim.NoEffect: {200, false, false}, sim.FalseSuccess: {200, false, false},
		sim.StaleReply: {200, true, true}, sim.Busy: {422, false, false},
	} {
		for _, hc := range []*http.Client{socket, s.Client()} {
			d := s.Metal.AddDevice(sim.MetalDevice{})
			s.ClearRequests()
			s.Inject(sim.Fault{Kind: kind, Route: "POST /ports/*/disbond", Times: 1, Delay: time.Hour})
			status, body, _ := metalCall(s, hc, "POST", "/ports/"+d.Port("eth1").ID+"/disbond", "{}")
			assert.Equal(t, want.status, status, kind)
			assert.Equal(t, kind == sim.FalseSuccess, status == 200 && strings.Contains(body, `"bonded":false`), kind)
			assert.Equal(t, want.now, s.Metal.Device(d.ID).NetworkType() == "hybrid", kind)
			s.Advance(time.Hour)
			assert.Equal(t, want.finally, s.Metal.Device(d.ID).NetworkType() == "hybrid", kind)
			assert.Equal(t, want.finally, s.Requests()[0].Applied, kind)
			assert.Equal(t, kind, s.Requests()[0].Fault)
		}
	}
}

func TestFaultsAreScriptedAndSeeded(t *testing.T) {
	statuses := func(seed uint64, f sim.Fault) (got []int) {
		s := sim.New(sim.Options{Seed: seed})
		s.Inject(f)
		for range 200 {
			status, _, _ := metalCall(s, s.Client(), "GET", "/projects/p/devices", "")
			got = append(got, status)
		}
		return got
	}
	assert.Equal(t, []int{200, 502, 502, 200}, statuses(0, sim.Fault{Kind: sim.ErrorBefore, Status: 502, Skip: 1, Times: 2})[:4])
	assert.NotContains(t, statuses(0, sim.Fault{Kind: sim.ErrorBefore, Route: "/devices/*"}), 500)
	random := sim.Fault{Kind: sim.Random, Rate: 0.3}
	assert.Equal(t, statuses(7, random), statuses(7, random))
	assert.NotEqual(t, statuses(7, random), statuses(8, random))

	s := sim.New(sim.Options{Now: func() time.Time { return time.Unix(0, 0) }})
	s.Inject(sim.Fault{Kind: sim.TooMany, Delay: time.Minute, Times: 1}, sim.Fault{Kind: sim.TooMany, Delay: time.Minute, AsDate: true})
	for _, want := range []string{"60", "Thu, 01 Jan 1970 00:01:00 GMT"} {
		_, _, header := metalCall(s, s.Client(), "GET", "/devices/d", "")
		assert.Equal(t, want, header.Get("Retry-After"))
	}
}

func TestStaleReads(t *testing.T) {
	for name, c := range map[string]struct {
		options sim.Options
		want    string // at the same URL three times, at another, then at the first a minute later
	}{
		"none":         {sim.Options{}, "new new new new new"},
		"cache":        {sim.Options{Cache: &sim.Cache{}}, "old old old new old"},
		"TTL":          {sim.Options{Cache: &sim.Cache{TTL: time.Minute}}, "old old old new new"},
		"two hits":     {sim.Options{Cache: &sim.Cache{Reads: 2}}, "old old new new new"},
		"by path":      {sim.Options{Cache: &sim.Cache{IgnoreQuery: true}}, "old old old old old"},
		"other routes": {sim.Options{Cache: &sim.Cache{Routes: []string{"/ports/*"}}}, "new new new new new"},
		"lag by reads": {sim.Options{Lag: sim.Lag{Reads: 2}}, "old old new new new"},
		"lag by time":  {sim.Options{Lag: sim.Lag{Time: time.Minute}}, "old old old old new"},
	} {
		s := sim.New(c.options)
		id := s.Metal.AddDevice(sim.MetalDevice{Hostname: "old"}).ID
		path := "/devices/" + id
		require.Equal(t, "old", readHostname(t, s, path))
		s.Metal.EditDevice(id, func(d *sim.MetalDevice) { d.Hostname = "new" })
		got := []string{readHostname(t, s, path), readHostname(t, s, path), readHostname(t, s, path), readHostname(t, s, path+"?exclude=x")}
		s.Advance(time.Minute)
		assert.Equal(t, c.want, strings.Join(append(got, readHostname(t, s, path)), " "), name)
	}

	s := sim.New(sim.Options{Lag: sim.Lag{Time: time.Hour, Jitter: true}})
	id := s.Metal.AddDevice(sim.MetalDevice{Hostname: "old"}).ID
	s.Metal.EditDevice(id, func(d *sim.MetalDevice) { d.Hostname = "new" })
	s.Advance(30 * time.Minute)
	var seen string
	for range 20 {
		seen += readHostname(t, s, "/devices/"+id)
	}
	assert.Contains(t, seen, "newold", "no read went back in time")
}

func TestMetalPreconditions(t *testing.T) {
	const vnid = `{"vnid":"1000"}`
	for _, c := range []struct{ from, holder, port, call, body, says string }{
		{"layer2-bonded", "", "bond0", "convert/layer-2", "", "bond0 is already configured for Layer 2"},
		{"layer3", "", "bond0", "convert/layer-3", "", "bond0 is already layer3"},
		{"layer3", "", "eth0", "convert/layer-2", "", "not a bond"},
		{"layer2-individual", "", "bond0", "convert/layer-3", "", "fully bonded"},
		{"layer2-bonded", "bond0", "bond0", "convert/layer-3", "", "has virtual networks"},
		{"layer3", "bond0", "bond0", "convert/layer-2", "", "has virtual networks"},
		{"layer3", "bond0", "eth1", "disbond", "", "has virtual networks"},
		{"layer2-individual", "eth1", "eth0", "bond", "", "has virtual networks"},
		{"hybrid", "", "bond0", "bond", "", "already bonded"},
		{"hybrid", "", "eth1", "disbond", "", "already disbonded"},
		{"layer3", "", "eth1", "assign", vnid, "still bonded"},
		{"hybrid", "eth1", "eth1", "assign", vnid, "Virtual network 1000 already assigned"},
		{"hybrid", "", "eth1", "unassign", vnid, "Virtual network 1000 not assigned"},
		{"hybrid", "", "eth1", "assign", `{"vnid":1000}`, "cannot unmarshal"},
		{"hybrid", "", "eth1", "assign", `{"vnid":"far"}`, "another metro"},
		{"hybrid", "", "eth1", "native-vlan", vnid, "not assigned"},
		{"layer3", "bond0", "bond0", "native-vlan", vnid, "does not support"},
	} {
		s := sim.New(sim.Options{})
		vlan := s.Metal.AddVLAN(sim.MetalVLAN{})
		s.Metal.AddVLAN(sim.MetalVLAN{ID: "far", Metro: "am"})
		d := s.Metal.AddDevice(sim.MetalDevice{}, func(d *sim.MetalDevice) {
			d.SetNetworkType(c.from)
			if c.holder != "" {
				d.Port(c.holder).VLANs = []string{vlan.ID}
			}
		})
		status, body, _ := metalCall(s, s.Client(), "POST", "/ports/"+d.Port(c.port).ID+"/"+c.call, c.body)
		assert.Equal(t, 422, status, c)
		assert.Regexp(t, `^\{"errors":\[".*`+c.says, body)
		assert.Equal(t, d, s.Metal.Device(d.ID))
	}
}

func TestMetalOverlappingPortWritesGive500(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := sim.New(sim.Options{Metal: sim.MetalOptions{PortWriteTime: time.Second}})
		bond := s.Metal.AddDevice(sim.MetalDevice{}).Port("bond0").ID
		var all sync.WaitGroup
		for range 2 {
			all.Go(func() {
				metalCall(s, s.Client(), "POST", "/ports/"+bond+"/assign", `{"vnid":"`+s.Metal.AddVLAN(sim.MetalVLAN{}).ID+`"}`)
			})
		}
		all.Wait()
		assert.ElementsMatch(t, []int{200, 500}, []int{s.Requests()[0].Status, s.Requests()[1].Status})
	})
}
