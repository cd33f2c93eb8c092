package sim_test

import (
	"testing"

	"github.com/steady-sdk/steady/sim"
)

func TestF5XCEnforcesTheAPIsRules(t *testing.T) {
	s := sim.New(sim.Options{})
	const (
		web      = `{"metadata":{"name":"web","namespace":"shop"},`
		pool     = `"spec":{"origin_servers":[{}]}}`
		balancer = web + `"spec":{"domains":["a"],`
	)
	base := s.F5XC.URL() + "/namespaces/shop"
	playWire(t, s, base, "Bearer "+s.Token(), wireStep{"GET /origin_pools/web", "", 401, `"code":16`})
	playWire(t, s, base, "APIToken "+s.Token(),
		wireStep{"POST /origin_pools", web + pool, 200, `"no_tls":{}`},
		wireStep{"POST /origin_pools", web + pool, 409, "already exists"},
		wireStep{"PUT /origin_pools/web", web + `"resource_version":"1",` + pool, 409, "has changed"},
		wireStep{"POST /http_loadbalancers", balancer + `"disable_waf":{},"app_firewall":{"name":"w"}}}`, 400, "only one of"},
		wireStep{"POST /http_loadbalancers", balancer + `"state":"READY"}}`, 400, "must not set"},
		wireStep{"POST /http_loadbalancers", balancer + `"app_firewall":{"name":"w","kind":"site"}}}`, 400, "must have kind"},
		wireStep{"POST /http_loadbalancers", balancer + `"default_route_pools":[{"pool":{"name":"web"}}]}}`, 200, `"kind":"origin_pool"`},
		wireStep{"DELETE /origin_pools/web", `{"fail_if_referred":true}`, 409, "still being referred by 1 objects"},
		wireStep{"DELETE /origin_pools/web", "", 200, "{}"},
		wireStep{"GET /origin_pools/web", "", 404, `"code":5`},
	)
}

func TestF5XCEnforcesTheSchema(t *testing.T) {
	s := sim.New(sim.Options{})
	post := func(collection, spec, want string) wireStep {
		return wireStep{"POST /" + collection, `{"metadata":{"name":"web","namespace":"shop"},"spec":{` + spec + `}}`, 400, want}
	}
	pool := func(spec, want string) wireStep { return post("origin_pools", `"origin_servers":[{}],`+spec, want) }
	playWire(t, s, s.F5XC.URL()+"/namespaces/shop", "APIToken "+s.Token(),
		pool(`"use_tls":{}`, "spec.use_tls.tls_config is required"),
		pool(`"use_tls":{"tls_config":{},"sni":"a","disable_sni":{}}`, "spec.use_tls: only one of [disable_sni sni]"),
		pool(`"port":"80"`, "spec.port is not a valid integer"),
		pool(`"port":65536`, "spec.port is out of range"),
		pool(`"endpoint_selection":"NEAREST"`, "spec.endpoint_selection is not a valid"),
		pool(`"healthcheck":{"name":"a"}`, "spec.healthcheck must be a list"),
		pool(`"healthcheck":[null]`, "spec.healthcheck has an item that is not"),
		post("origin_pools", `"origin_servers":[{"private_ip":{"site_locator":{}}}]`, "needs a site or a virtual_site"),
		post("http_loadbalancers", `"domains":["a"],"routes":[{"simple_route":{"origin_pools":[{}]}}]`, "spec.routes[0].simple_route.path is required"),
	)
}

func TestF5XCFillsInWhatTheServiceDoes(t *testing.T) {
	s := sim.New(sim.Options{})
	const web = `{"metadata":{"name":"web","namespace":"shop"},"spec":`
	steps := []wireStep{
		{"POST /origin_pools", web + `{"origin_servers":[{"private_ip":{"site_locator":{"site":{"name":"s"}}}}],
			"use_tls":{"tls_config":{}},"advanced_options":{"circuit_breaker":{}}}}`, 200, ""},
		{"POST /http_loadbalancers", web + `{"domains":["a"],"https_auto_cert":{},"default_route_pools":[{"pool":{"name":"web"}}]}}`, 200, ""},
	}
	for _, want := range []string{`"inside_network":{}`, `"priority":"DEFAULT"`, `"default_security":{}`, `"volterra_trusted_ca":{}`, `"snat_pool":null`} {
		steps = append(steps, wireStep{"GET /origin_pools/web", "", 200, want})
	}
	for _, want := range []string{`"weight":0`, `"priority":0`, `"port":0`, `"ves.io/app_type":`, `"l7_ddos_protection":{}`} {
		steps = append(steps, wireStep{"GET /http_loadbalancers/web", "", 200, want})
	}
	playWire(t, s, s.F5XC.URL()+"/namespaces/shop", "APIToken "+s.Token(), steps...)
}
