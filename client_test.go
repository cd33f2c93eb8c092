package steady_test

import (
	"context"
	"fmt"
	"iter"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/f5xc"
	"github.com/steady-sdk/steady/gce"
	"github.com/steady-sdk/steady/internal/scenarios"
	"github.com/steady-sdk/steady/resilient"
	"github.com/steady-sdk/steady/sim"
)

const (
	twoPorts  = "c3.small.x86"
	fourPorts = "n3.xlarge.x86"

	layer3           = steady.NetworkTypeLayer3
	hybrid           = steady.NetworkTypeHybrid
	hybridBonded     = steady.NetworkTypeHybridBonded
	layer2Bonded     = steady.NetworkTypeLayer2Bonded
	layer2Individual = steady.NetworkTypeLayer2Individual
)

func TestNewClientRefusesBadOptions(t *testing.T) {
	for says, option := range map[string]steady.Option{
		"absolute http":  steady.WithMetal("api.invalid", "secret"),
		"user name":      steady.WithMetal("https://me:secret@api.invalid", "secret"),
		"query":          steady.WithMetal("https://api.invalid?token=secret", "secret"),
		"it is empty":    steady.WithMetal("https://api.invalid", " "),
		"line break":     steady.WithMetal("https://api.invalid", "secret\nX: y"),
		"one field name": steady.WithGetExcludes("a,b"),
		"RetryPolicy":    steady.WithRetry(resilient.RetryPolicy{MaxAttempts: -1}),
		"PollPolicy":     steady.WithPolling(resilient.PollPolicy{Interval: -time.Second}),
		"above zero":     steady.WithRateLimit(0),
	} {
		_, err := steady.NewClient(option)
		require.ErrorIs(t, err, steady.ErrInvalid, says)
		assert.ErrorContains(t, err, says)
		assert.NotContains(t, err.Error(), "secret")
	}
}

func TestUserAgentAndRateLimit(t *testing.T) {
	scenarios.Run(t, "", sim.Options{}, func(t *testing.T, r *scenarios.Rig) {
		hc := r.Server.Client()
		given := *hc
		c := r.NewClient(steady.WithHTTPClient(hc), steady.WithUserAgent("provider/1"), steady.WithUserAgent("terraform/2"), steady.WithRateLimit(10))
		ctx, start := steady.ContextWithUserAgent(steady.ContextWithUserAgent(r.Ctx, "module/3"), "module/3"), time.Now()
		for range 11 {
			_, _, err := c.VLANs.Get(ctx, r.A, nil)
			require.NoError(t, err)
		}
		assert.InDelta(t, time.Second, time.Since(start), float64(time.Millisecond))
		assert.Equal(t, "steady/"+steady.Version+" provider/1 terraform/2 module/3", r.Requests()[0].UserAgent)
		assert.Equal(t, given, *hc)
	})
}

func TestExcludesAreMerged(t *testing.T) {
	const own = "facility,metro,virtual_networks,native_virtual_network"
	for name, c := range map[string]struct {
		client           []steady.Option
		call             *steady.GetOptions
		include, exclude string
	}{
		"default":         {include: own, exclude: "project_lite"},
		"none":            {client: []steady.Option{steady.WithGetExcludes()}, include: own},
		"per client":      {client: []steady.Option{steady.WithGetExcludes("a", "b.c")}, include: own, exclude: "a,b.c"},
		"per call":        {call: &steady.GetOptions{GetExcludes: []string{"x"}}, include: own, exclude: "x"},
		"none per call":   {call: &steady.GetOptions{GetExcludes: []string{}}, include: own},
		"caller's own":    {call: &steady.GetOptions{Include: []string{"ssh_keys"}, Exclude: []string{"volumes", "project_lite"}}, include: "ssh_keys," + own, exclude: "volumes,project_lite"},
		"include wins":    {call: &steady.GetOptions{Include: []string{"project_lite"}}, include: "project_lite," + own},
		"planner's stays": {client: []steady.Option{steady.WithGetExcludes("network_ports", "ip_addresses", "network_ports.virtual_networks", "plan", "x")}, include: own, exclude: "x"},
	} {
		scenarios.Run(t, name, sim.Options{}, func(t *testing.T, r *scenarios.Rig) {
			d, client := r.Device(twoPorts, layer3), r.NewClient(c.client...)
			_, _, err := client.Devices.Get(r.Ctx, d.ID, c.call)
			require.NoError(t, err)
			assert.Equal(t, c.include, r.Requests()[0].Query.Get("include"))
			assert.Equal(t, c.exclude, r.Requests()[0].Query.Get("exclude"))
			r.MustConvert(client, d, hybrid)
		})
	}
	scenarios.Run(t, "a device read without its addresses is not planned from", sim.Options{}, func(t *testing.T, r *scenarios.Rig) {
		id, blind := r.Device(twoPorts, layer3).ID, &steady.GetOptions{Exclude: []string{"ip_addresses"}}
		d, _, err := r.Devices.Get(r.Ctx, id, blind)
		require.NoError(t, err)
		assert.Equal(t, steady.NetworkTypeUnknown, d.NetworkType())
		_, err = steady.PlanConversion(d, layer2Bonded, nil)
		assert.ErrorContains(t, err, "excluded")

		d, err = r.Devices.GetConsistent(r.Ctx, id, blind)
		require.NoError(t, err)
		assert.Equal(t, layer3, d.NetworkType())

		_, _, err = r.Devices.Get(r.Ctx, id, &steady.GetOptions{Include: []string{"a,b"}})
		assert.ErrorIs(t, err, steady.ErrInvalid)
	})
}

func TestEachConsistentReadHasItsOwnKey(t *testing.T) {
	distinct := func(r *scenarios.Rig, opts ...steady.Option) (urls map[string]bool) {
		r.ClearRequests()
		for range 2 {
			_, err := r.NewClient(opts...).VLANs.GetConsistent(r.Ctx, r.A, nil)
			require.NoError(r.T, err)
		}
		urls = map[string]bool{}
		for _, req := range r.Requests() {
			urls[req.Query.Encode()] = true
			assert.True(r.T, strings.HasPrefix(req.Query.Get("exclude"), "project_lite"))
		}
		return urls
	}
	scenarios.Run(t, "", sim.Options{}, func(t *testing.T, r *scenarios.Rig) {
		assert.Len(t, distinct(r), 4)
		assert.Equal(t, map[string]bool{"exclude=project_lite": true}, distinct(r, steady.WithCacheBuster(nil)))
		n := 0
		assert.Contains(t, distinct(r, steady.WithCacheBuster(func(q url.Values) { n++; q.Set("n", fmt.Sprint(n)) })), "exclude=project_lite&n=4")
	})
}

// Programs are written against these signatures. The compiler fails this file if one changes.
var _ = func(c *steady.Client, g *gce.Client, rules *drift.Rules) any {
	type (
		ctx   = context.Context
		resp  = *steady.Response
		owner = steady.RuleOwner
		rule  = *steady.FirewallRule
		spec  = steady.FirewallRuleSpec
	)
	return struct {
		newClient    func(...steady.Option) (*steady.Client, error)
		metal, ionos func(string, string) steady.Option
		httpClient   func(*http.Client) steady.Option
		excludes     func(...string) steady.Option
		retry        func(resilient.RetryPolicy) steady.Option
		polling      func(resilient.PollPolicy) steady.Option
		logger       func(*slog.Logger) steady.Option

		get     func(ctx, string, *steady.GetOptions) (*steady.Device, resp, error)
		all     func(ctx, string, *steady.DeviceListOptions) iter.Seq2[*steady.Device, error]
		create  func(ctx, string, steady.DeviceCreateRequest) (*steady.Device, resp, error)
		convert func(ctx, string, steady.NetworkType, *steady.ConvertOptions) (*steady.Conversion, error)
		plan    func(*steady.Device, steady.NetworkType, *steady.ConvertOptions) ([]steady.Step, error)

		createRule func(ctx, owner, spec) (rule, resp, error)
		getRule    func(ctx, owner, string) (rule, resp, error)
		updateRule func(ctx, owner, string, spec) (rule, resp, error)
		patchRule  func(ctx, owner, string, steady.FirewallRulePatch) (rule, resp, error)
		sync       func(ctx, owner, []spec, *steady.SyncOptions) (*steady.SyncResult, error)

		readUntil func(ctx, resilient.PollPolicy, func(ctx) (int, error), func(int) bool) (int, error)

		diff            func(ctx, any, any) (drift.Plan, error)
		newGCE          func(string, *http.Client) (*gce.Client, error)
		canonical       func(ctx, string, string) (string, error)
		peers           func() *drift.Rules
		balancer, pools func(string) *drift.Rules
	}{
		steady.NewClient, steady.WithMetal, steady.WithIONOS, steady.WithHTTPClient, steady.WithGetExcludes,
		steady.WithRetry, steady.WithPolling, steady.WithLogger,
		c.Devices.Get, c.Devices.All, c.Devices.Create, c.Devices.ConvertNetworkType, steady.PlanConversion,
		c.Firewall.Create, c.Firewall.Get, c.Firewall.Update, c.Firewall.Patch, c.Firewall.Sync,
		resilient.ReadUntil[int],
		rules.Diff, gce.NewClient, g.Images.Canonical, gce.PeerRules, f5xc.LoadBalancerRules, f5xc.OriginPoolRules,
	}
}

func TestRawCalls(t *testing.T) {
	scenarios.Run(t, "a read is retried and goes past caches", sim.Options{Cache: &sim.Cache{}}, func(t *testing.T, r *scenarios.Rig) {
		path := "/virtual-networks/" + r.A
		r.Inject(sim.Fault{Kind: sim.HTMLBefore, Times: 2})
		var vlan struct{ Description string }
		for _, text := range []string{"one", "two"} {
			_, err := r.DoMetal(r.Ctx, "put", path, map[string]string{"description": text}, nil)
			require.NoError(t, err)
			resp, err := r.DoMetal(r.Ctx, http.MethodGet, path+"?include=assigned_to&q=a%26b", nil, &vlan)
			require.NoError(t, err)
			assert.Equal(t, http.StatusOK, resp.StatusCode)
			assert.Equal(t, text, vlan.Description)
		}
		assert.Equal(t, "a&b", r.Requests("GET")[0].Query.Get("q"))

		_, err := r.DoMetal(r.Ctx, http.MethodDelete, path, nil, &vlan)
		require.NoError(t, err, "a write's reply may be empty")
		_, err = r.DoMetal(r.Ctx, http.MethodGet, path, nil, &vlan)
		assert.ErrorIs(t, err, steady.ErrNotFound)
	})
	scenarios.Run(t, "a POST is not resent", sim.Options{}, func(t *testing.T, r *scenarios.Rig) {
		create := func(out any) error {
			_, err := r.DoMetal(r.Ctx, http.MethodPost, "projects/p/virtual-networks", map[string]string{"metro": "da"}, out)
			return err
		}
		assert.ErrorIs(t, create(new(int)), steady.ErrOutcomeUnknown, "the reply does not fit")
		r.Inject(sim.Fault{Kind: sim.DropAfter})
		assert.ErrorIs(t, create(nil), steady.ErrOutcomeUnknown)
		assert.Len(t, r.Writes(), 2)
	})
	scenarios.Run(t, "IONOS", sim.Options{}, func(t *testing.T, r *scenarios.Rig) {
		_, err := r.DoIONOS(r.Ctx, http.MethodGet, "/datacenters", nil, nil)
		assert.ErrorContains(t, err, "WithIONOS")

		nic := r.IONOS.AddNIC(sim.IONOSNIC{})
		var datacenter struct{ ID string }
		_, err = r.NewClient(steady.WithIONOS(r.IONOS.URL(), r.Token())).DoIONOS(r.Ctx, http.MethodGet, "/datacenters/"+nic.DatacenterID, nil, &datacenter)
		require.NoError(t, err)
		assert.Equal(t, nic.DatacenterID, datacenter.ID)
	})
	scenarios.Run(t, "bad input makes no request", sim.Options{}, func(t *testing.T, r *scenarios.Rig) {
		for _, path := range []string{"", "/", "/a//b", "/a/../b", "/a/%2e%2e", "/a%2Fb", "/a%zz", "/a?b=%zz", "/a#b", r.Metal.URL() + "/a"} {
			_, err := r.DoMetal(r.Ctx, http.MethodGet, path, nil, nil)
			assert.ErrorIs(t, err, steady.ErrInvalid, path)
		}
		_, err := r.DoMetal(r.Ctx, "FETCH", "/a", nil, nil)
		assert.ErrorIs(t, err, steady.ErrInvalid)
		_, err = r.DoMetal(r.Ctx, http.MethodPost, "/a", nil, struct{}{})
		assert.ErrorContains(t, err, "pointer")
		assert.Empty(t, r.Requests())
	})
}
