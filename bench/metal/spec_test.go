package metal

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/gorillamux"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/resilient"
	"github.com/steady-sdk/steady/sim"
)

const specPath = "../../../shared/apis/metal-openapi.json"

// validator checks each request and reply against the spec, unchanged. Its one
// concession is to drop nulls from replies: the real API sends them, although
// the spec marks nothing nullable.
type validator struct {
	router routers.Router
	next   http.RoundTripper

	mu       sync.Mutex
	unused   map[string]bool // operations that have not succeeded yet
	problems []error
}

func newValidator(t *testing.T, api *sim.Server) *validator {
	if _, err := os.Stat(specPath); err != nil {
		t.Skip("the vendor's OpenAPI document is not part of the repository, and is absent:", err)
	}
	doc, err := openapi3.NewLoader().LoadFromFile(specPath)
	require.NoError(t, err)
	doc.Servers = openapi3.Servers{{URL: api.Metal.URL()}}
	v := &validator{next: api.Client().Transport, unused: map[string]bool{}}
	v.router, err = gorillamux.NewRouter(doc)
	require.NoError(t, err)
	for path, item := range doc.Paths.Map() {
		for method := range item.Operations() {
			v.unused[method+" "+path] = true
		}
	}
	return v
}

func dropNulls(v any) {
	switch v := v.(type) {
	case map[string]any:
		maps.DeleteFunc(v, func(_ string, field any) bool { return field == nil })
		for _, field := range v {
			dropNulls(field)
		}
	case []any:
		for _, item := range v {
			dropNulls(item)
		}
	}
}

func (v *validator) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	route, params, err := v.router.FindRoute(req)
	if err != nil {
		return nil, resilient.Permanent(err)
	}
	input := &openapi3filter.RequestValidationInput{Request: req, Route: route, PathParams: params, Options: &openapi3filter.Options{
		AuthenticationFunc: openapi3filter.NoopAuthenticationFunc, IncludeResponseStatus: true, SkipSettingDefaults: true,
	}}
	problem := openapi3filter.ValidateRequest(req.Context(), input) // it puts the body back

	resp, err := v.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		return nil, err
	}
	resp.Body = io.NopCloser(bytes.NewReader(body))
	var doc any
	if json.Unmarshal(body, &doc) == nil {
		dropNulls(doc)
		body, _ = json.Marshal(doc) // it came from JSON
	}
	problem = errors.Join(problem, openapi3filter.ValidateResponse(req.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: input, Options: input.Options, Status: resp.StatusCode, Header: resp.Header, Body: io.NopCloser(bytes.NewReader(body)),
	}))

	v.mu.Lock()
	defer v.mu.Unlock()
	if resp.StatusCode/100 == 2 {
		delete(v.unused, req.Method+" "+route.Path)
	}
	if problem != nil {
		v.problems = append(v.problems, fmt.Errorf("%s %s: %w", req.Method, route.Path, problem))
	}
	return resp, nil
}

// bare reaches the routes that the simulator has and the client does not use.
func bare(t *testing.T, v *validator, api *sim.Server, method, path, body string) (reply map[string]any) {
	req, err := http.NewRequest(method, api.Metal.URL()+path, strings.NewReader(body))
	require.NoError(t, err)
	req.Header = http.Header{"X-Auth-Token": {api.Token()}, "Content-Type": {"application/json"}}
	resp, err := v.RoundTrip(req)
	require.NoError(t, err)
	defer func() { _ = resp.Body.Close() }()
	require.NoError(t, json.NewDecoder(resp.Body).Decode(&reply))
	return reply
}

func TestTrafficFitsTheVendorsSpec(t *testing.T) {
	api := sim.New(sim.Options{Metal: sim.MetalOptions{MaxPageSize: 1, ProvisionTime: 20 * time.Millisecond, BatchTime: 2 * time.Millisecond}})
	v, ctx := newValidator(t, api), t.Context()
	connect := func(token string) *steady.Client {
		c, err := steady.NewClient(steady.WithMetal(api.Metal.URL(), token), steady.WithHTTPClient(&http.Client{Transport: v}),
			steady.WithPolling(resilient.PollPolicy{Interval: time.Millisecond}))
		require.NoError(t, err)
		return c
	}
	c := connect(api.Token())
	ok := func(_ any, err error) { t.Helper(); require.NoError(t, err) }
	plain := func(_ any, _ *steady.Response, err error) { t.Helper(); require.NoError(t, err) }

	a, _, err := c.VLANs.Create(ctx, sim.MetalProject, steady.VLANCreateRequest{Metro: "da", VXLAN: 7, Description: "a", CreateKey: "a"})
	require.NoError(t, err)
	b, _, err := c.VLANs.Create(ctx, sim.MetalProject, steady.VLANCreateRequest{Facility: "da11"})
	require.NoError(t, err)
	ok(c.VLANs.UpdateAndWait(ctx, b.ID, steady.VLANUpdateRequest{Tags: []string{}, Description: new("b")}))

	var d *steady.Device
	for _, order := range []steady.DeviceCreateRequest{
		{Plan: "n3.xlarge.x86", OS: "debian_12", Facility: []string{"da11"}},
		{
			Plan: "c3.small.x86", OS: "debian_12", Metro: "da", Hostname: "h", Tags: []string{"t"}, CreateKey: "k", Description: "d",
			BillingCycle: "daily", UserData: "u", CustomData: map[string]any{"k": 1}, IPAddresses: []steady.IPRequest{{AddressFamily: 4}},
			IPXEScriptURL: "http://boot.invalid", AlwaysPXE: true, HardwareReservationID: "next-available", NoSSHKeys: true,
			ProjectSSHKeys: []string{a.ID}, UserSSHKeys: []string{a.ID}, SpotInstance: true, SpotPriceMax: 0.5, TerminationTime: time.Now(),
		},
	} {
		d, _, err = c.Devices.Create(ctx, sim.MetalProject, order)
		require.NoError(t, err)
		d, err = c.Devices.WaitUntilActive(ctx, d.ID, nil)
		require.NoError(t, err)
		for i, to := range append(steady.NetworkTypes(), steady.NetworkTypeHybrid) {
			vlans := map[string][]string{"bond0": nil, "eth1": nil}
			if port := []string{"", "eth1", "bond0", "bond0", "eth1", "eth1"}[i]; port != "" {
				vlans[port] = []string{a.ID, b.ID}[:1+(i+1)%2]
			}
			ok(c.Devices.ConvertNetworkType(ctx, d.ID, to, &steady.ConvertOptions{VLANs: vlans}))
		}
	}
	eth1 := d.Port("eth1").ID
	plain(c.Ports.Assign(ctx, eth1, "7"))
	plain(c.Ports.SetNativeVLAN(ctx, eth1, a.ID))
	plain(c.Ports.ClearNativeVLAN(ctx, eth1))
	ok(c.Ports.ApplyBatch(ctx, eth1, []steady.VLANAssignment{{VLAN: b.ID, Native: steady.Some(true)}}))
	plain(c.VLANs.Get(ctx, a.ID, &steady.GetOptions{Include: []string{"instances", "metro"}}))
	plain(c.Devices.Get(ctx, d.ID, &steady.GetOptions{Exclude: []string{"network_ports", "ip_addresses", "plan"}}))
	api.Metal.EditDevice(d.ID, func(d *sim.MetalDevice) { d.Events = 2 })
	for _, err := range c.Devices.All(ctx, sim.MetalProject, &steady.DeviceListOptions{Metro: "da", Search: "debian"}) {
		require.NoError(t, err)
	}
	ok(c.Devices.UpdateAndWait(ctx, d.ID, steady.DeviceUpdateRequest{Tags: []string{}, Hostname: new("h2"), AlwaysPXE: new(false)}))
	ok(c.Devices.Reinstall(ctx, d.ID, &steady.ReinstallOptions{OS: "rocky_9", PreserveData: true}))
	ok(c.Devices.WaitUntilActive(ctx, d.ID, nil))

	bare(t, v, api, "POST", "/devices/"+d.ID+"/ips", `{"address":"192.0.2.1/32"}`)
	bare(t, v, api, "GET", "/ports/"+eth1+"/vlan-assignments/batches", "")
	assignment := bare(t, v, api, "GET", "/ports/"+eth1+"/vlan-assignments", "")["vlan_assignments"].([]any)[0].(map[string]any)
	bare(t, v, api, "GET", "/ports/"+eth1+"/vlan-assignments/"+assignment["id"].(string), "")

	_, err = c.VLANs.Delete(ctx, a.ID)
	require.ErrorContains(t, err, "422")
	_, _, err = connect("wrong").Devices.Get(ctx, d.ID, nil)
	require.ErrorContains(t, err, "401")
	require.NoError(t, c.VLANs.DeleteAndWait(ctx, a.ID, &steady.VLANDeleteOptions{Detach: true}))
	require.NoError(t, c.Devices.DeleteAndWait(ctx, d.ID, &steady.DeviceDeleteOptions{Force: true}, nil))

	assert.Empty(t, v.problems)
	assert.Empty(t, v.unused, "operations that the test does not cover")

	bare(t, v, api, "POST", "/ports/"+eth1+"/assign", `{"vnid":7}`)
	assert.Len(t, v.problems, 1, "the validator lets a numeric vnid pass")
}
