package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/f5xc"
	"github.com/steady-sdk/steady/sim"
)

const (
	balancerAddress = "steady_http_load_balancer.x"
	poolAddress     = "steady_origin_pool.x"
	balancersPath   = "/api/config/namespaces/shop/http_loadbalancers"
	poolsPath       = "/api/config/namespaces/shop/origin_pools"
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

// asF5Blocks writes an object of the API as F5's provider takes it.
func asF5Blocks(t *testing.T, object map[string]any) (lines []string) {
	for _, name := range slices.Sorted(maps.Keys(object)) {
		elements, isList := object[name].([]any)
		if !isList {
			elements = []any{object[name]}
		}
		if _, isObject := elements[0].(map[string]any); !isObject {
			lines = append(lines, name+" = "+encode(t, object[name]))
			continue
		}
		for _, element := range elements {
			if nested := asF5Blocks(t, element.(map[string]any)); len(nested) > 0 {
				lines = append(lines, name+" {\n"+strings.Join(nested, "\n")+"\n}")
			} else {
				lines = append(lines, name+" = true")
			}
		}
	}
	return lines
}

// withOptions is apiRoute with advanced options.
func withOptions(options string) string {
	return strings.Replace(apiRoute, "path {", "advanced_options { "+options+" }; path {", 1)
}

// unknownKind matches a line of a plan that leaves a kind unknown.
var unknownKind = regexp.MustCompile(`\bkind\s.*known after apply`)

func TestWholeLoadBalancer(t *testing.T) {
	w := newWorkspace(t)
	sample := readFile(t, "testdata/f5xc/load_balancer.json")
	var object struct{ Spec map[string]any }
	require.NoError(t, json.Unmarshal([]byte(sample), &object))
	spec := object.Spec
	configure := func() {
		w.configure(block("http_load_balancer", append(asF5Blocks(t, spec), `name = "shop"`, `namespace = "shop"`)...))
	}

	// An object that was made through the API imports with an empty plan.
	configure()
	w.call(http.MethodPost, balancersPath, sample)
	w.run("import", balancerAddress, "shop/shop")
	w.requireEmptyPlan()

	spec["routes"] = []any{map[string]any{"simple_route": map[string]any{
		"path":         map[string]any{"prefix": "/api"},
		"origin_pools": []any{map[string]any{"pool": map[string]any{"name": "api"}, "weight": 1, "priority": 1}},
	}}, dig(spec, "routes.0")}
	configure()
	text := w.run("apply", "-auto-approve")
	require.Contains(t, text, "0 added, 1 changed")
	require.NotRegexp(t, unknownKind, text)
	w.requireApplied("shop", spec)
	w.requireEmptyPlan()
	require.Contains(t, w.run("plan", "-refresh-only"), "No changes.")
}

func TestModuleForF5sProviderAppliesAndPlansNothing(t *testing.T) {
	w := newWorkspace(t)
	w.configure(readFile(t, "testdata/f5xc/module.tf"))
	require.NotRegexp(t, unknownKind, w.run("apply", "-auto-approve"))
	require.Equal(t, map[string]any{"no_port_match": map[string]any{}}, w.balancerSpec("lb-https", "routes.0.simple_route.incoming_port"))
	require.Equal(t, "default-allow-all", w.balancerSpec("lb-https", "active_service_policies.policies.1.name"))
	require.Equal(t, json.Number("0"), w.balancerSpec("lb-https", "default_route_pools.0.priority"), "F5's provider has no default for it")
	w.requireEmptyPlan()

	w.run("apply", "-auto-approve", "-var=policies=[]")
	require.Nil(t, w.balancerSpec("lb-https", "active_service_policies"))
	require.NotNil(t, w.balancerSpec("lb-https", "service_policies_from_namespace"))
	w.requireEmptyPlan("-var=policies=[]")
}

func TestMistypedKeysOfALoadBalancerAreRefused(t *testing.T) {
	w := newWorkspace(t)
	text := w.configure(readFile(t, "testdata/f5xc/mistyped_keys.tf")).applyFails()
	for _, key := range []string{"use_mlts", "method", "header", "wieght"} {
		require.Contains(t, text, fmt.Sprintf("%q", key))
	}
	require.Empty(t, w.Requests())
}

func TestSettingThatIsDeletedAfterAnImportIsRemoved(t *testing.T) {
	w := newWorkspace(t)
	w.call(http.MethodPost, balancersPath, `{"metadata":{"name":"front","namespace":"shop"},"spec":{"domains":["o.example"],"http":{"port":80},
		"trusted_clients":[{"ip_prefix":"203.0.113.0/24","actions":["SKIP_PROCESSING_WAF"],"metadata":{"name":"old-office"}}],
		"slow_ddos_mitigation":{"request_timeout":5000}, "routes":[`+optionsRoute+`],
		"more_option":{"request_headers_to_add":[{"name":"x-key","secret_value":{"clear_secret_info":{"url":"string:///c2VjcmV0"}}}]}}}`)
	w.call(http.MethodPost, poolsPath, `{"metadata":{"name":"web","namespace":"shop"},"spec":{"port":443,
		"origin_servers":[{"public_ip":{"ip":"192.0.2.10"}}], "use_tls":{"tls_config":{"medium_security":{}}}}}`)
	w.configure(multiline(`import { to = ` + balancerAddress + `; id = "shop/front" }; import { to = ` + poolAddress + `; id = "shop/web" }`))
	w.run("plan", "-generate-config-out=generated.tf")
	text := w.run("apply", "-auto-approve")
	require.Contains(t, text, "2 imported, 0 added, 0 changed")
	generated := readFile(t, filepath.Join(w.dir, "generated.tf"))
	require.NotContains(t, text+generated, "c2VjcmV0")

	generated = regexp.MustCompile(`(?s)\n  (trusted_clients|slow_ddos_mitigation) \{.*?\n  \}`).ReplaceAllString(generated, "")
	generated = regexp.MustCompile(`\btimeout += 5000`).ReplaceAllString(generated, "")
	w.write("generated.tf", generated)
	w.apply()
	require.Equal(t, []any{}, w.balancerSpec("front", "trusted_clients"))
	require.Nil(t, w.balancerSpec("front", "slow_ddos_mitigation"))
	require.Equal(t, json.Number("0"), w.balancerSpec("front", "routes.0.simple_route.advanced_options.timeout"))
	require.Contains(t, fmt.Sprint(w.balancerSpec("front", "more_option")), "c2VjcmV0", "Terraform has written null for the secret")
	w.requireEmptyPlan()

	w.write("generated.tf", strings.Replace(generated, "x-key", "x-other", 1))
	require.Contains(t, w.fails("plan"), "clear_secret_info.url is required")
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

	w.configure(strings.NewReplacer("30000", "null", "default_security", "medium_security").Replace(config)).apply()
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

func TestConsoleSettingsAreDrift(t *testing.T) {
	w := newWorkspace(t)
	w.configure(balancerConfig(routes(apiRoute))).apply()
	w.editBalancer(func(spec map[string]any) {
		spec["slow_ddos_mitigation"] = map[string]any{"request_timeout": 5000}
		dig(spec, "routes.0.simple_route").(map[string]any)["advanced_options"] = map[string]any{"disable_waf": map[string]any{}}
	})

	// With no refresh, the plan does not show that they would go.
	w.ClearRequests()
	w.configure(balancerConfig(routes(apiRoute), "add_location = true"))
	require.Contains(t, w.fails("apply", "-auto-approve", "-refresh=false"), "has changed since it was last read, in routes, slow_ddos_mitigation")
	require.Empty(t, w.Writes())

	require.Regexp(t, `(?s)- advanced_options .*- slow_ddos_mitigation `, w.configure(balancerConfig(routes(apiRoute))).run("apply", "-auto-approve"))
	require.Nil(t, w.balancerSpec("front", "slow_ddos_mitigation"))
	require.Nil(t, w.balancerSpec("front", "routes.0.simple_route.advanced_options"))
	w.requireEmptyPlan()
}

func TestIgnoredBlockSurvivesAnUpdate(t *testing.T) {
	w := newWorkspace(t)
	w.configure(balancerConfig("lifecycle { ignore_changes = [app_firewall] }", "add_location = true"))
	w.importBalancer(`"app_firewall":{"name":"waf"}`)
	w.apply()
	require.Equal(t, true, w.balancerSpec("front", "add_location"))
	require.Equal(t, "waf", w.balancerSpec("front", "app_firewall.name"))
}

func TestFieldsThatTheSchemaLacksAreKept(t *testing.T) {
	w := newWorkspace(t)
	w.configure(balancerConfig(routes(apiRoute)))
	w.importBalancer(`"future":{"a":1}, "routes":[{"simple_route":{"path":{"prefix":"/api"},"origin_pools":[{"pool":{"name":"api"}}],"future":"x"}}]`)
	w.requireEmptyPlan()

	w.configure(balancerConfig(routes(customRoute, apiRoute))).apply()
	require.Equal(t, "x", w.balancerSpec("front", "routes.1.simple_route.future"))
	require.NotNil(t, w.balancerSpec("front", "future"))
	const lacks = "would lack what the existing object has: future, routes.1.simple_route.future."
	require.Contains(t, w.fails("plan", "-replace="+balancerAddress), lacks)
	w.run("taint", balancerAddress)
	require.Contains(t, w.fails("plan"), lacks)
	w.run("untaint", balancerAddress)

	w.configure(balancerConfig(routes(customRoute, apiRoute), "spec_json = jsonencode({ future = null })")).apply()
	require.Nil(t, w.balancerSpec("front", "future"))
}

func TestBlocksThatAreUnknownUntilApply(t *testing.T) {
	w := newWorkspace(t)
	w.configure(balancerConfig())
	w.importBalancer(`"add_location":false`) // The state now has the defaults that the server selects.
	const dynamic = `
		dynamic "app_firewall" { for_each = terraform_data.x.output.firewalls; content { name = app_firewall.value } }
		routes { simple_route { path { prefix = "/" }; dynamic "origin_pools" { for_each = terraform_data.x.output.pools; content { pool { name = origin_pools.value } } } } }
		spec_json = terraform_data.x.output.spec`
	for round, c := range []struct {
		input string
		want  map[string]any
	}{
		{`{ firewalls = ["waf"], pools = ["a"], spec = null }`, map[string]any{"app_firewall.name": "waf", "disable_waf": nil}},
		{`{ firewalls = [], pools = ["b", "a"], spec = jsonencode({ least_active = {} }) }`,
			map[string]any{"app_firewall": nil, "least_active": map[string]any{}, "routes.0.simple_route.origin_pools.1.pool.name": "a"}},
	} {
		w.configure(balancerConfig(dynamic) + fmt.Sprintf("resource \"terraform_data\" \"x\" {\ninput = %s\ntriggers_replace = %d\n}", c.input, round)).apply()
		for path, want := range c.want {
			require.Equal(t, want, w.balancerSpec("front", path), path)
		}
		w.requireEmptyPlan()
	}
}

func TestPoolIsNotSwitchedOffByLeavingItsWeightOut(t *testing.T) {
	w := newWorkspace(t)
	const spare = `default_route_pools { pool { name = "spare" }; %s }`
	w.configure(balancerConfig(fmt.Sprintf(spare, "weight = 1"))).apply()
	require.Contains(t, w.configure(balancerConfig(fmt.Sprintf(spare, "priority = 1"))).fails("plan"), "spare would get no more traffic")
	w.configure(balancerConfig(fmt.Sprintf(spare, "weight = 0"))).apply()
	require.Equal(t, json.Number("0"), w.balancerSpec("front", "default_route_pools.0.weight"))
}

func TestPoolThatIsBeingDeletedIsMadeAgain(t *testing.T) {
	w := newWorkspace(t)
	w.configure(poolConfig()).apply()
	uid := func() any { return dig(w.F5XC.Object(sim.F5XCOriginPools, "shop", "web"), "system_metadata.uid") }
	old := uid()

	// This proxy marks the pool, and removes it after more reads than a refresh and a check of the name take.
	var reads atomic.Int32
	proxy := w.f5xcProxy()
	proxy.ModifyResponse = func(resp *http.Response) error {
		body, err := io.ReadAll(resp.Body)
		field := fmt.Appendf(nil, `"uid":%q`, old)
		if bytes.Contains(body, field) && reads.Add(1) == 12 {
			w.F5XC.Remove(sim.F5XCOriginPools, "shop", "web")
		}
		body = bytes.Replace(body, field, append([]byte(`"deletion_timestamp":"2000-01-01T00:00:00Z",`), field...), 1)
		resp.Body = io.NopCloser(bytes.NewReader(body))
		resp.Header.Del("Content-Length")
		return err
	}
	server := httptest.NewServer(proxy)
	defer server.Close()
	w.settings += fmt.Sprintf("\nf5xc_url = %q", server.URL)

	require.Contains(t, w.configure(poolConfig()).run("apply", "-auto-approve"), "1 added, 0 changed")
	require.NotContains(t, []any{nil, old}, uid())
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
		balancerConfig(`http { port = 80 }`, `spec_json = jsonencode({ domains = ["a"], rate_limit = { rate_limiter = {} } })`,
			`app_firewall { name = "a" }; app_firewall { name = "b" }`, "active_service_policies {}", routes(
				`{ simple_route { http_method = "FETCH"; path { prefix = "/"; regex = ".*" }; origin_pools { pool { name = terraform_data.x.id }; priority = 33 } } }`)) +
		poolConfig(`spec_json = "{"`, "use_tls {}") +
		block("origin_pool.y", `name = "a"`, `namespace = "b"`, `spec_json = jsonencode({ metadata = {}, spec = {} })`),
	).fails("plan")
	for _, want := range []string{
		"domains is set in spec_json too", "At http: only one of http and https can be set",
		"At rate_limit.rate_limiter.total_number: it is required", "At routes.0.simple_route.http_method: it must be one of ANY, GET",
		"At routes.0.simple_route.origin_pools.0.priority: it must be at most 32", "only one of prefix and regex",
		"spec_json is not valid JSON", "takes the spec alone", "needs a tls_config block",
		"app_firewall list must contain at most 1", "At active_service_policies.policies: it is required",
	} {
		require.Contains(t, text, want)
	}
	require.Empty(t, w.Requests())
}
