package provider

import (
	"github.com/steady-sdk/steady/f5xc"
	"github.com/steady-sdk/steady/provider/steadytf"
)

func originPool() steadytf.Resource[*clients] {
	return f5xcObject{
		schema:  f5xc.OriginPoolSchema(),
		rules:   f5xc.OriginPoolRules,
		service: func(c *clients) *f5xc.Service { return c.f5xc.OriginPools },
	}.resource("origin_pool", "An origin pool of F5 Distributed Cloud.", "volterra_origin_pool")
}
