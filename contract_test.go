package steady_test

import (
	"context"
	"iter"
	"log/slog"
	"net/http"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/f5xc"
	"github.com/steady-sdk/steady/gce"
	"github.com/steady-sdk/steady/resilient"
)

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

		transport func(http.RoundTripper, resilient.RetryPolicy) http.RoundTripper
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
		resilient.NewTransport, resilient.ReadUntil[int],
		rules.Diff, gce.NewClient, g.Images.Canonical, gce.PeerRules, f5xc.LoadBalancerRules, f5xc.OriginPoolRules,
	}
}
