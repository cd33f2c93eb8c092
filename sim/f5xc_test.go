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
