package provider

import (
	"github.com/steady-sdk/steady/f5xc"
	"github.com/steady-sdk/steady/provider/steadytf"
)

func httpLoadBalancer() steadytf.Resource[*clients] {
	arguments := f5xcArguments{
		"domains":                 {doc: "The host names that it serves. It is required, here or in `spec_json`.", managed: true},
		"app_firewall":            {doc: "A reference to a web application firewall. Default: none.", managed: true},
		"active_service_policies": {doc: "The service policies to apply, in order."},
		"add_location":            {doc: "Name the site that answered in a response header."},
		"more_option":             {doc: "Headers, cookies, buffering and other options for all routes."},

		"http":                      {doc: "Serve plain HTTP.", managed: true},
		"http.port":                 {doc: "The port to listen on.", managed: true},
		"http.dns_volterra_managed": {doc: "Let F5 manage the DNS records.", managed: true},

		"https_auto_cert":                    {doc: "Serve HTTPS with a certificate that F5 obtains.", managed: true},
		"https":                              {doc: "Serve HTTPS with your own certificates.", managed: true},
		"https.tls_cert_params":              {doc: "The certificates, and how to speak TLS.", managed: true},
		"https.tls_cert_params.certificates": {doc: "References to certificates.", managed: true},

		"default_route_pools": {doc: "Where requests go that match no route.", managed: true},

		"routes":                               {doc: "The routes, in order. Give each one kind of route.", managed: true},
		"routes.route_state_disabled":          {doc: "Switch the route off.", managed: true},
		"routes.custom_route_object":           {doc: "A route that is an object of its own.", managed: true},
		"routes.custom_route_object.route_ref": {doc: "A reference to the route.", managed: true},
		"routes.simple_route":                  {doc: "Sends matching requests to pools.", managed: true},
		"routes.simple_route.path":             {doc: "Set one of these.", managed: true},
		"routes.simple_route.path.prefix":      {doc: "The start of the path.", managed: true},
		"routes.simple_route.path.path":        {doc: "The whole path.", managed: true},
		"routes.simple_route.path.regex":       {doc: "A regular expression for the whole path.", managed: true},
		"routes.simple_route.http_method":      {doc: "Default `ANY`.", managed: true, fallback: "ANY"},
		"routes.simple_route.origin_pools":     {doc: "Where they go.", managed: true},
		"routes.simple_route.advanced_options": {doc: "Rewrites, headers, retries and other options for this route."},

		"routes.simple_route.advanced_options.disable_waf": {doc: "Switch the firewall off for this route.", managed: true},
	}
	for _, https := range []string{"https", "https_auto_cert"} {
		arguments.add(https, f5xcArguments{
			"port":          {doc: "The port to listen on.", managed: true},
			"http_redirect": {doc: "Redirect HTTP to HTTPS.", managed: true},
			"add_hsts":      {doc: "Send Strict-Transport-Security.", managed: true},
		})
	}
	for _, pools := range []string{"default_route_pools", "routes.simple_route.origin_pools"} {
		arguments.add(pools, f5xcArguments{
			"pool":     {doc: "A reference to an origin pool.", managed: true},
			"weight":   {doc: "Its share of the traffic. 0 switches it off. Default 1.", managed: true, fallback: one},
			"priority": {doc: "Pools of a lower priority are backups. Default 1.", managed: true, fallback: one},
		})
	}
	return f5xcObject{
		schema:    f5xc.LoadBalancerSchema(),
		arguments: arguments,
		rules:     f5xc.LoadBalancerRules,
		service:   func(c *clients) *f5xc.Service { return c.f5xc.LoadBalancers },
	}.resource("http_load_balancer", "An HTTP load balancer of F5 Distributed Cloud.", "volterra_http_loadbalancer")
}
