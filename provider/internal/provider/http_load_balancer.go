package provider

import (
	"github.com/steady-sdk/steady/f5xc"
	"github.com/steady-sdk/steady/provider/steadytf"
)

func httpLoadBalancer() steadytf.Resource[*clients] {
	return f5xcObject{
		schema:  f5xc.LoadBalancerSchema(),
		rules:   f5xc.LoadBalancerRules,
		service: func(c *clients) *f5xc.Service { return c.f5xc.LoadBalancers },
	}.resource("http_load_balancer", "An HTTP load balancer of F5 Distributed Cloud.", "volterra_http_loadbalancer")
}
