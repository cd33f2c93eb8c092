package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/f5xc"
	"github.com/steady-sdk/steady/sim"
)

const (
	balancerAddress = "steady_http_load_balancer.x"
	poolAddress     = "steady_origin_pool.x"
	balancersPath   = "/api/config/namespaces/shop/http_loadbalancers"
	// optionsRoute is apiRoute with advanced options, as the API has it.
	optionsRoute = `{"simple_route":{"path":{"prefix":"/api"},"origin_pools":[{"pool":{"name":"api"}}],
		"advanced_options":{"timeout":5000,"prefix_rewrite":"/"}}}`
)

func (w *workspace) balancerSpec(name, path string) any {
	return dig(w.F5XC.Object(sim.F5XCLoadBalancers, "shop", name), "spec."+path)
}

func (w *workspace) editBalancer(change func(spec map[string]any)) {
	require.True(w.t, w.F5XC.Edit(sim.F5XCLoadBalancers, "shop", "front", change))
}

// importBalancer makes the object of balancerConfig through the API, with further fields, and imports it.
func (w *workspace) importBalancer(fields string) {
	w.call(http.MethodPost, balancersPath, `{"metadata":{"name":"front","namespace":"shop"},"spec":{"domains":["shop.example"],
		"https":{"port":443,"tls_cert_params":{"certificates":[{"name":"shop"}]}},"default_route_pools":[{"pool":{"name":"web"}}],`+fields+`}}`)
	w.run("import", balancerAddress, "shop/front")
}

// requireApplied fails if the object differs from spec by the SDK's rules.
func (w *workspace) requireApplied(name string, spec any) {
	w.t.Helper()
	plan, err := f5xc.LoadBalancerRules("shop").Diff(w.t.Context(), spec, w.F5XC.Object(sim.F5XCLoadBalancers, "shop", name)["spec"])
	require.NoError(w.t, err)
	require.Equal(w.t, "none", plan.String())
}

func encode(t *testing.T, v any) string {
	text, err := json.Marshal(v)
	require.NoError(t, err)
	return string(text)
}

// The two ways to configure a spec. JSON is an expression of Terraform's too.
var specStyles = map[string]func(*testing.T, map[string]any) []string{
	"arguments": func(t *testing.T, spec map[string]any) (lines []string) {
		for _, name := range slices.Sorted(maps.Keys(spec)) {
			lines = append(lines, name+" = "+strings.ReplaceAll(encode(t, spec[name]), "{}", "true"))
		}
		return lines
	},
	"spec_json": func(t *testing.T, spec map[string]any) []string {
		return []string{"spec_json = jsonencode(" + encode(t, spec) + ")"}
	},
}

// kindChange matches a line of a plan that changes a kind, or leaves one unknown.
var kindChange = regexp.MustCompile(`(?m)^\s*([~-] kind\b|. kind\s.*known after apply)`)

func TestWholeLoadBalancer(t *testing.T) {
	for style, lines := range specStyles {
		t.Run(style, func(t *testing.T) {
			w := newWorkspace(t)
			sample := readFile(t, "testdata/f5xc/load_balancer.json")
			var object struct{ Spec map[string]any }
			require.NoError(t, json.Unmarshal([]byte(sample), &object))
			spec := object.Spec
			configure := func() {
				w.configure(block("http_load_balancer", append(lines(t, spec), `name = "shop"`, `namespace = "shop"`)...))
			}

			// An object that was made through the API imports with an empty plan.
			configure()
			w.call(http.MethodPost, balancersPath, sample)
			w.run("import", balancerAddress, "shop/shop")
			w.requireEmptyPlan()
			w.destroy()

			require.NotRegexp(t, kindChange, w.run("apply", "-auto-approve"))
			if style == "arguments" {
				dig(spec, "default_route_pools.0").(map[string]any)["priority"] = 1 // It is the argument's default.
			}
			w.requireApplied("shop", spec)
			w.requireEmptyPlan()
			require.Contains(t, w.run("plan", "-refresh-only"), "No changes.")

			spec["routes"] = []any{map[string]any{"simple_route": map[string]any{
				"path":         map[string]any{"prefix": "/api"},
				"origin_pools": []any{map[string]any{"pool": map[string]any{"name": "api"}, "weight": 1, "priority": 1}},
			}}, dig(spec, "routes.0")}
			configure()
			text := w.run("apply", "-auto-approve")
			require.Contains(t, text, "0 added, 1 changed")
			require.NotRegexp(t, kindChange, text)
			w.requireApplied("shop", spec)
			w.requireEmptyPlan()

			w.run("state", "rm", balancerAddress)
			w.run("import", balancerAddress, "shop/shop")
			w.requireEmptyPlan()
		})
	}
}

func TestNestedSettingsArriveAndCanBeRemoved(t *testing.T) {
	w := newWorkspace(t)
	config := w.slip("dropped-settings")
	w.configure(config).apply()
	sent := w.Writes()[0].Body
	for _, setting := range []string{
		`"enable_path_normalize":{}`, `"connection_idle_timeout":60000`, `"no_mtls":{}`, `"tls_config":{"default_security":{}}`,
		`"auto_host_rewrite":{}`, `"timeout":30000`, `{"append":true,"name":"x","value":"true"}`, `"incoming_port":{"no_port_match":{}}`,
	} {
		require.Contains(t, sent, setting)
	}
	w.requireEmptyPlan()

	w.configure(strings.NewReplacer("timeout = 30000, ", "", "default_security", "medium_security").Replace(config)).apply()
	require.Equal(t, json.Number("0"), w.balancerSpec("lb", "routes.0.simple_route.advanced_options.timeout"))
	require.Equal(t, map[string]any{"medium_security": map[string]any{}}, w.balancerSpec("lb", "https.tls_cert_params.tls_config"))
	w.requireEmptyPlan()
}

func TestSpecJSONFollowsTheDriftRules(t *testing.T) {
	w := newWorkspace(t)
	const limit = `rate_limit = { rate_limiter = { total_number = 10 } }`
	config := func(fields ...string) string {
		return balancerConfig("spec_json = jsonencode({" + strings.Join(fields, ", ") + "})")
	}
	w.configure(config(limit, `slow_ddos_mitigation = { request_timeout = 5000 }`, `future = { a = 1, b = 2 }`))
	require.Contains(t, w.run("apply", "-auto-approve"), "At future: the schema has no such field")
	w.requireEmptyPlan()

	w.editBalancer(func(spec map[string]any) { dig(spec, "rate_limit.rate_limiter").(map[string]any)["total_number"] = 99 })
	w.plan(balancerAddress, "update")
	w.configure(config(limit, `future = { a = 1 }`)).apply()
	require.Equal(t, json.Number("10"), w.balancerSpec("front", "rate_limit.rate_limiter.total_number"))
	require.Nil(t, w.balancerSpec("front", "slow_ddos_mitigation"))
	require.Equal(t, map[string]any{"a": json.Number("1")}, w.balancerSpec("front", "future"))
	w.requireEmptyPlan()

	w.configure(balancerConfig()).apply()
	require.NotNil(t, w.balancerSpec("front", "disable_rate_limit"))
	require.Nil(t, w.balancerSpec("front", "future"))
	w.requireEmptyPlan()
}

func TestImportedRouteKeepsItsOptions(t *testing.T) {
	w := newWorkspace(t)
	w.configure(balancerConfig(routes(apiRoute)))
	w.importBalancer(`"routes":[` + optionsRoute + `],"cors_policy":{"allow_origin":["*"]},"api_testing":{"domains":[{"domain":"a",
		"credentials":[{"credential_name":"c","bearer_token":{"token":{"clear_secret_info":{"url":"string:///c2VjcmV0"}}}}]}]}`)
	w.requireEmptyPlan()
	require.NotContains(t, w.run("show"), "c2VjcmV0")

	config := strings.Replace(balancerConfig(routes(customRoute, apiRoute)), "shop.example", "new.example", 1)
	w.configure(config).apply()
	require.Equal(t, "new.example", w.balancerSpec("front", "domains.0"))
	require.Equal(t, json.Number("5000"), w.balancerSpec("front", "routes.1.simple_route.advanced_options.timeout"))
	require.Equal(t, "*", w.balancerSpec("front", "cors_policy.allow_origin.0"))
	require.Contains(t, fmt.Sprint(w.balancerSpec("front", "api_testing")), "c2VjcmV0")
	w.requireEmptyPlan()

	const refusal = "does not set: api_testing, cors_policy, routes.1.simple_route.advanced_options "
	require.Contains(t, w.fails("plan", "-replace="+balancerAddress), refusal)
	renamed := strings.Replace(config, `"front"`, `"back"`, 1)
	require.Contains(t, w.configure(renamed).fails("plan"), refusal)

	w.configure(strings.NewReplacer(
		`path = { prefix`, `advanced_options = { timeout = 5000, prefix_rewrite = "/" }, path = { prefix`,
		`name = "back"`, `name = "back"`+"\n"+`spec_json = jsonencode({ cors_policy = { allow_origin = ["*"] }, api_testing = null })`,
	).Replace(renamed)).apply()
	require.Equal(t, "/", w.balancerSpec("back", "routes.1.simple_route.advanced_options.prefix_rewrite"))
	require.Nil(t, w.F5XC.Object(sim.F5XCLoadBalancers, "shop", "front"))
}

func TestConsoleSettingsAreKeptButAFirewallThatIsOffIsDrift(t *testing.T) {
	w := newWorkspace(t)
	w.configure(balancerConfig(routes(apiRoute))).apply()
	w.editBalancer(func(spec map[string]any) {
		spec["cors_policy"] = map[string]any{"allow_origin": []any{"*"}}
		dig(spec, "routes.0.simple_route").(map[string]any)["advanced_options"] = map[string]any{"prefix_rewrite": "/", "future": "x"}
	})
	w.requireEmptyPlan()
	require.Contains(t, w.fails("plan", "-replace="+balancerAddress), "cors_policy, routes.0.simple_route.advanced_options, routes.0.simple_route.advanced_options.future")

	// With no refresh, the plan knows nothing of these settings.
	w.configure(balancerConfig(routes(customRoute, apiRoute))).run("apply", "-auto-approve", "-refresh=false")
	const options = "routes.1.simple_route.advanced_options"
	want := w.balancerSpec("front", options)
	require.Subset(t, want, map[string]any{"prefix_rewrite": "/", "future": "x"})

	w.editBalancer(func(spec map[string]any) { dig(spec, options).(map[string]any)["disable_waf"] = map[string]any{} })
	w.plan(balancerAddress, "update")
	w.applyPlan()
	require.Equal(t, want, w.balancerSpec("front", options))
	require.Equal(t, "*", w.balancerSpec("front", "cors_policy.allow_origin.0"))
	w.requireEmptyPlan()
}

func TestUnknownValuesBesideKeptSettings(t *testing.T) {
	w := newWorkspace(t)
	w.configure(balancerConfig(routes(apiRoute)))
	w.importBalancer(`"routes":[` + optionsRoute + `],"cors_policy":{"allow_origin":["*"]}`)
	for round, c := range []struct{ input, lines string }{
		{`"/api"`, routes(customRoute, strings.Replace(apiRoute, `"/api"`, "terraform_data.x.output", 1))},
		{`{ name = "waf" }`, routes(apiRoute) + "\napp_firewall = terraform_data.x.output"},
		{`jsonencode({ least_active = {} })`, routes(apiRoute) + "\nspec_json = terraform_data.x.output"},
	} {
		w.configure(balancerConfig(c.lines) + fmt.Sprintf("resource \"terraform_data\" \"x\" {\ninput = %s\ntriggers_replace = %d\n}", c.input, round)).apply()
		require.Contains(t, fmt.Sprint(w.balancerSpec("front", "routes")), "timeout:5000", round)
		require.Equal(t, "*", w.balancerSpec("front", "cors_policy.allow_origin.0"), round)
		w.requireEmptyPlan()
	}
	require.NotNil(t, w.balancerSpec("front", "least_active"))
}

func TestPoolWithTLS(t *testing.T) {
	w := newWorkspace(t)
	useTLS := func(path string) any {
		return dig(w.F5XC.Object(sim.F5XCOriginPools, "shop", "web"), "spec.use_tls."+path)
	}
	w.configure(poolConfig("port = 443", "use_tls = {}")).apply()
	require.NotNil(t, useTLS("tls_config.default_security"))
	w.requireEmptyPlan()

	w.F5XC.Edit(sim.F5XCOriginPools, "shop", "web", func(spec map[string]any) {
		dig(spec, "use_tls").(map[string]any)["tls_config"] = map[string]any{"medium_security": map[string]any{}}
	})
	w.configure(poolConfig("port = 443", `use_tls = { sni = "a.example", use_server_verification = { trusted_ca = { name = "corp" } } }`)).apply()
	require.Equal(t, "a.example", useTLS("sni"))
	require.Equal(t, "corp", useTLS("use_server_verification.trusted_ca.name"))
	require.NotNil(t, useTLS("tls_config.medium_security"))
	w.requireEmptyPlan()
}

func TestPlatformLabelCanBeSetAndGivenUp(t *testing.T) {
	w := newWorkspace(t)
	w.configure(balancerConfig(`labels = { "ves.io/team" = "web", tier = "1" }`)).apply()
	w.requireEmptyPlan()
	w.configure(balancerConfig(`labels = { tier = "1" }`)).apply()
	labels := dig(w.F5XC.Object(sim.F5XCLoadBalancers, "shop", "front"), "metadata.labels")
	require.Equal(t, map[string]any{"tier": "1", "ves.io/app_type": "ves-io-shop-front"}, labels)
}

func TestCreateThatStoredAnObjectKeepsItInTheState(t *testing.T) {
	for name, faults := range map[string]func(w *workspace) []sim.Fault{
		"reads fail after it": func(w *workspace) []sim.Fault {
			failReads := func() { w.Inject(sim.Fault{Kind: sim.ErrorBefore, Route: "GET", Status: http.StatusForbidden}) }
			return []sim.Fault{{Kind: sim.Rival, Route: "POST", Times: 1, Do: failReads}}
		},
		"every reply is lost": func(w *workspace) []sim.Fault {
			failAll := func() {
				w.Inject(sim.Fault{Kind: sim.DropAfter, Route: "POST"}, sim.Fault{Kind: sim.ErrorBefore, Route: "GET", Status: http.StatusForbidden})
			}
			return []sim.Fault{{Kind: sim.Rival, Route: "GET", Skip: 3, Times: 1, Do: failAll}}
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorkspace(t)
			w.Inject(faults(w)...)
			w.configure(poolConfig()).applyFails()
			require.NotNil(t, w.F5XC.Object(sim.F5XCOriginPools, "shop", "web"))
			require.Equal(t, "tainted", w.state(poolAddress).Status)

			w.ClearFaults()
			w.apply()
			w.requireEmptyPlan()
		})
	}
}

func TestCreateNeverAdoptsAnotherObject(t *testing.T) {
	w := newWorkspace(t)
	w.call(http.MethodPost, balancersPath, `{"metadata":{"name":"front","namespace":"shop"},"spec":{"domains":["theirs.example"]}}`)
	w.Inject(sim.Fault{Kind: sim.DropBefore, Route: "POST"})
	require.Contains(t, w.configure(balancerConfig()).applyFails(), "import it with the id shop/front")
	require.Empty(t, w.id(balancerAddress))
}

func TestBadSpecsAreRefusedBesideUnknownValues(t *testing.T) {
	w := newWorkspace(t)
	text := w.configure(`resource "terraform_data" "x" {}` +
		balancerConfig(`http = { port = 80 }`, `spec_json = jsonencode({ domains = ["a"], rate_limit = { rate_limiter = {} } })`, routes(
			`{ simple_route = { http_method = "FETCH", path = { prefix = "/", regex = ".*" }, origin_pools = [{ pool = { name = terraform_data.x.id }, priority = 33 }] } }`)) +
		poolConfig(`spec_json = "{"`) +
		block("origin_pool.y", `name = "a"`, `namespace = "b"`, `spec_json = jsonencode({ metadata = {}, spec = {} })`),
	).fails("plan")
	for _, want := range []string{
		"domains is set in spec_json too", "At http: only one of http and https can be set",
		"At rate_limit.rate_limiter.total_number: it is required", "At routes.0.simple_route.http_method: it must be one of ANY, GET",
		"At routes.0.simple_route.origin_pools.0.priority: it must be at most 32", "only one of prefix and regex",
		"spec_json is not valid JSON", "takes the spec alone",
	} {
		require.Contains(t, text, want)
	}
	require.Empty(t, w.Requests())
}

// The state has the shape that the schema of F5's provider gives. That provider did not write it.
func TestTakeoverKeepsEverySetting(t *testing.T) {
	w := newWorkspace(t)
	ref := func(name string) string {
		return fmt.Sprintf(`[{"kind":"", "name":%q, "namespace":"shop", "tenant":%q}]`, name, sim.F5XCTenant)
	}
	w.configure(balancerConfig(
		routes(strings.Replace(apiRoute, "path = {", `advanced_options = { timeout = 5000, inherited_waf = true }, path = {`, 1)),
		"no_challenge = true", `spec_json = jsonencode({ cors_policy = { allow_origin = ["*"] } })`,
	) + moved("volterra_http_loadbalancer.x", balancerAddress))
	w.apply()
	w.writeOldState(map[string]string{"volterra_http_loadbalancer.x": `{"id":"a-uid", "name":"front", "namespace":"shop", "description":"",
		"labels":{}, "annotations":null, "disable":false, "domains":["shop.example"], "no_challenge":true, "disable_waf":false, "http":[],
		"add_location":false, "rate_limit":[], "cors_policy":[{"allow_origin":["*"], "allow_methods":"", "maximum_age":0, "disabled":false}],
		"https":[{"port":443, "port_ranges":"", "tls_parameters":[], "tls_cert_params":[{"no_mtls":false, "certificates":` + ref("shop") + `}]}],
		"default_route_pools":[{"cluster":[], "weight":1, "priority":1, "endpoint_subsets":{}, "pool":` + ref("web") + `}],
		"routes":[{"redirect_route":[], "simple_route":[{"http_method":"", "path":[{"prefix":"/api", "path":"", "regex":""}],
			"advanced_options":[{"timeout":5000, "inherited_waf":true, "disable_waf":false, "priority":"", "app_firewall":[]}],
			"origin_pools":[{"weight":1, "priority":1, "pool":` + ref("api") + `}]}]}]}`})
	w.ClearRequests()
	w.plan(balancerAddress, "no-op", "-refresh=false")
	require.Contains(t, w.run("apply", "-auto-approve"), "0 added, 0 changed, 0 destroyed")
	require.Empty(t, w.Writes())
	w.requireEmptyPlan()
}
