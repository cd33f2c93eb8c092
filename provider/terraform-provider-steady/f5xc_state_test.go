package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/sim"
)

// In each folder, state.json is what the provider of that commit wrote, unedited, when Terraform
// applied before.tf to a simulator. after.tf is before.tf with the changelog's upgrade steps.
// objects.jsonl makes the objects again, as they were read back. The pool of 186d9e1 has
// gained the tls_config that the API requires, which that commit's simulator did not ask for.
func TestF5StateOfEarlierReleasesPlansNothing(t *testing.T) {
	for _, commit := range []string{"186d9e1", "de018d9"} {
		t.Run(commit, func(t *testing.T) {
			w, dir := newWorkspace(t), "testdata/f5xc/"+commit
			state := readFile(t, dir+"/state.json")
			if w.isOpenTofu() {
				state = strings.ReplaceAll(state, "registry.terraform.io/", "registry.opentofu.org/")
			}
			w.write("terraform.tfstate", state)
			w.configure(readFile(t, dir+"/after.tf"))

			// With no refresh, the API cannot cover for a value that was lost. It takes one to accept
			// the other spelling of the imported spec_json, and to mark the secret in its new place.
			text := w.run("plan", "-refresh=false", "-target=steady_origin_pool.api", "-target=steady_http_load_balancer.front")
			require.NotRegexp(t, `(?m)^ {6,}[~+-] `, text)

			w.replay(dir + "/objects.jsonl")
			w.ClearRequests()
			require.Contains(t, w.run("apply", "-auto-approve"), "0 added, 0 changed, 0 destroyed")
			require.Empty(t, w.Writes())
		})
	}
}

// The state has the shape that the schema of F5's provider gives. That provider did not write it.
func TestTakeoverKeepsEverySetting(t *testing.T) {
	w := newWorkspace(t)
	ref := func(name string) string {
		return fmt.Sprintf(`[{"kind":"", "name":%q, "namespace":"shop", "tenant":%q}]`, name, sim.F5XCTenant)
	}
	w.configure(balancerConfig(
		routes(withOptions(`timeout = 5000; inherited_waf = true; disable_waf = false`)), `description = ""`, "labels = {}",
		"no_challenge = true", "disable_waf = false", `cors_policy { allow_origin = ["*"] }`,
		"service_policies_from_namespace = true", "active_service_policies {}",
	) + moved("volterra_http_loadbalancer.x", balancerAddress))
	w.apply()
	w.writeOldState(map[string]string{"volterra_http_loadbalancer.x": `{"id":"a-uid", "name":"front", "namespace":"shop", "description":"",
		"labels":{}, "annotations":null, "disable":false, "domains":["shop.example"], "no_challenge":true, "disable_waf":false, "http":[],
		"service_policies_from_namespace":true, "active_service_policies":[null],
		"add_location":false, "rate_limit":[], "cors_policy":[{"allow_origin":["*"], "allow_methods":"", "maximum_age":0, "disabled":false}],
		"https":[{"port":443, "port_ranges":"", "tls_parameters":[], "tls_cert_params":[{"no_mtls":false, "certificates":` + ref("shop") + `}]}],
		"default_route_pools":[{"cluster":[], "weight":0, "priority":0, "endpoint_subsets":{}, "pool":` + ref("web") + `}],
		"routes":[{"redirect_route":[], "simple_route":[{"http_method":"", "path":[{"prefix":"/api", "path":"", "regex":""}],
			"advanced_options":[{"timeout":5000, "inherited_waf":true, "disable_waf":false, "priority":"", "app_firewall":[]}],
			"origin_pools":[{"weight":0, "priority":0, "pool":` + ref("api") + `}]}]}]}`})
	w.ClearRequests()
	w.plan(balancerAddress, "no-op", "-refresh=false")
	require.Contains(t, w.run("apply", "-auto-approve"), "0 added, 0 changed, 0 destroyed")
	require.Empty(t, w.Writes())
	w.requireEmptyPlan()
}
