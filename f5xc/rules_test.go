package f5xc_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/f5xc"
	"github.com/steady-sdk/steady/internal/driftcases"
)

func paths(plan drift.Plan) []string {
	changed := []string{}
	for _, c := range plan.Changes {
		changed = append(changed, c.Path.String())
	}
	return changed
}

func TestReferenceCases(t *testing.T) {
	type input struct {
		Resource, Namespace string
		Desired, Observed   any
	}
	type verdict struct {
		Action string
		Paths  []string
	}
	driftcases.Run(t, "object_ref", "diff", func(t *testing.T, c driftcases.Case[input]) {
		rules := f5xc.LoadBalancerRules(c.Input.Namespace)
		if c.Input.Resource == "origin_pool" {
			rules = f5xc.OriginPoolRules(c.Input.Namespace)
		}
		plan, err := rules.Diff(t.Context(), c.Input.Desired, c.Input.Observed)
		require.NoError(t, err)
		assert.Equal(t, driftcases.Decode[verdict](t, c.Expect), verdict{plan.Action.String(), paths(plan)})
	})
}

func TestSpecVerdicts(t *testing.T) {
	const filled = `{"name":"a","namespace":"shop","tenant":"t","kind":"k","uid":"u"}`
	route := func(options string) string {
		return `{"routes":[{"simple_route":{"advanced_options":` + options + `}}]}`
	}
	for name, c := range map[string]struct{ desired, observed, changed string }{
		"reference at an unlisted path": {`{"x":[{"y":{"name":"a"}}]}`, `{"x":[{"y":` + filled + `}]}`, ""},
		"and its namespace":             {`{"x":{"name":"a","namespace":"shared"}}`, `{"x":` + filled + `}`, "x.namespace"},
		"embedded pool":                 {`{"default_pool":{"healthcheck":[{"name":"a"}]}}`, `{"default_pool":{"healthcheck":[` + filled + `],"loadbalancer_algorithm":"ROUND_ROBIN"}}`, ""},
		"a kind that is no reference":   {`{"x":{"name":"a","kind":"1"}}`, `{"x":{"name":"a","kind":"2"}}`, "x.kind"},
		"labels shaped as a reference":  {`{"labels":{"name":"a"}}`, `{"labels":` + filled + `}`, "labels.kind labels.namespace labels.tenant labels.uid"},
		"an empty label is a label":     {`{"labels":{"a":"1"}}`, `{"labels":{"a":"1","b":""}}`, "labels.b"},
		"blank echoes":                  {`{"add_location":false}`, `{"routes":[],"cors_policy":null,"sni":"","labels":{}}`, ""},
		"status":                        {`{}`, `{"host_name":"h","state":"READY"}`, ""},
		"weight 0":                      {`{"default_route_pools":[{"weight":0}]}`, `{"default_route_pools":[{}]}`, "default_route_pools.0.weight"},
		"switched off":                  {`{"add_location":false}`, `{"add_location":true}`, "add_location"},
		"another choice":                {`{"no_tls":{}}`, `{"use_tls":{}}`, "no_tls use_tls"},
		"choice given up":               {`{}`, `{"least_active":{}}`, "least_active"},
		"enum given up":                 {`{}`, `{"loadbalancer_algorithm":"RANDOM"}`, "loadbalancer_algorithm"},
		"origin address":                {`{"origin_servers":[{"public_ip":{"ip":"192.0.2.10"}}]}`, `{"origin_servers":[{"public_ip":{"ip":"192.0.2.11"}}]}`, "origin_servers.0.public_ip.ip"},
		"unset number":                  {`{"default_route_pools":[{}],"https_auto_cert":{}}`, `{"default_route_pools":[{"weight":0,"priority":0}],"https_auto_cert":{"port":0}}`, ""},
		"number removed":                {`{"https":{}}`, `{"https":{"connection_idle_timeout":5}}`, "https.connection_idle_timeout"},
		"route's firewall off":          {route(`{"timeout":1}`), route(`{"timeout":1,"disable_waf":{}}`), "routes.0.simple_route.advanced_options.disable_waf"},
		"and its only option":           {route(`null`), route(`{"disable_waf":{}}`), "routes.0.simple_route.advanced_options"},
		"route's defaults spelt out":    {route(`null`), route(`{"inherited_waf":{},"priority":"DEFAULT","timeout":0}`), ""},
		"route switched off":            {`{"routes":[{}]}`, `{"routes":[{"route_state_disabled":{}}]}`, "routes.0.route_state_disabled"},
		"header must be absent":         {`{"routes":[{"simple_route":{"headers":[{}]}}]}`, `{"routes":[{"simple_route":{"headers":[{"presence":false}]}}]}`, "routes.0.simple_route.headers.0.presence"},
		"console feature":               {`{}`, `{"slow_ddos_mitigation":{"request_timeout":5}}`, ""},
		"console feature, cleared":      {`{"slow_ddos_mitigation":null}`, `{"slow_ddos_mitigation":{}}`, "slow_ddos_mitigation"},
		"console feature's sibling":     {`{"disable_threat_mesh":{}}`, `{"enable_threat_mesh":{}}`, "disable_threat_mesh enable_threat_mesh"},
		"pool's own TLS settings":       {`{"use_tls":{}}`, `{"use_tls":{"tls_config":{"medium_security":{}}}}`, ""},
		"unmodelled field":              {`{}`, `{"future":{"a":1}}`, ""},
		"unmodelled field, cleared":     {`{"future":null}`, `{"future":{"a":1}}`, "future"},
		"unmodelled switch":             {`{"enable_future":{}}`, `{"disable_future":{}}`, "disable_future enable_future"},
	} {
		plan, err := f5xc.LoadBalancerRules("shop").Diff(t.Context(), []byte(c.desired), []byte(c.observed))
		require.NoError(t, err, name)
		assert.Equal(t, c.changed, strings.Join(paths(plan), " "), name)
	}
}

func TestServerValuesStayWithTheirReference(t *testing.T) {
	const observed = `{"app_firewall":{"name":"old","tenant":"ves-io","kind":"app_firewall"},"routes":[
		{"future":1,"simple_route":{"origin_pools":[{"pool":{"name":"a","tenant":"other","kind":"origin_pool","uid":"u"}}]}}]}`
	plan, err := f5xc.LoadBalancerRules("shop").Diff(t.Context(), []byte(`{"app_firewall":{"name":"new"},"routes":[
		{"simple_route":{"origin_pools":[{"pool":{"name":"inserted"}}]}},
		{"simple_route":{"origin_pools":[{"pool":{"name":"a"}}]}}]}`), []byte(observed))
	require.NoError(t, err)
	merged, err := json.Marshal(plan.Merged)
	require.NoError(t, err)
	assert.JSONEq(t, `{"app_firewall":{"name":"new","kind":"app_firewall"},"routes":[
		{"simple_route":{"origin_pools":[{"pool":{"name":"inserted"}}]}},
		{"future":1,"simple_route":{"origin_pools":[{"pool":{"name":"a","tenant":"other","kind":"origin_pool"}}]}}]}`, string(merged))
}

func TestSecretsAreMasked(t *testing.T) {
	plan, err := f5xc.LoadBalancerRules("shop").Diff(t.Context(),
		[]byte(`{"https":{"tls_certificates":[{"private_key":{"clear_secret_info":{"url":"string:///c2VjcmV0"}}}]}}`), []byte(`{}`))
	require.NoError(t, err)
	assert.Equal(t, "update\n  "+`+ https: {"tls_certificates": [{"private_key": (sensitive)}]}`, plan.String())
}

func TestFillKindsRepairsOldState(t *testing.T) {
	state := func(pool, certificate, site string) string {
		return `{"name":"lb","future":1,"labels":{"name":"x","kind":""},"app_firewall":[],
			"routes":[{"simple_route":[{"origin_pools":[{"cluster":[],"pool":[{"name":"web","kind":"` + pool + `"},{"name":"b","kind":"kept"}]}]}]}],
			"https":[{"tls_cert_params":[{"certificates":[{"name":"c","kind":"` + certificate + `"}]}]}],
			"origin_servers":[{"private_ip":[{"site_locator":[{"virtual_site":[{"name":"s"` + site + `}]}]}]}]}`
	}
	upgraded, err := drift.Upgrade([]byte(state("", "", "")), 0, f5xc.FillKinds)
	require.NoError(t, err)
	assert.JSONEq(t, state("origin_pool", "certificate", `,"kind":"virtual_site"`), string(upgraded))
}

func TestServiceRulesTakeUnknownMetadata(t *testing.T) {
	c, err := f5xc.NewClient("https://tenant.example/api/config", nil)
	require.NoError(t, err)
	plan, err := c.LoadBalancers.Rules("shop").Diff(t.Context(),
		map[string]any{"metadata": map[string]any{"description": drift.Unknown}, "spec": map[string]any{}},
		[]byte(`{"metadata":{}, "spec":{"host_name":"assigned"}}`))
	require.NoError(t, err)
	require.Equal(t, "update\n  ~ metadata.description: (unset) -> (known after apply)", plan.String())
}
