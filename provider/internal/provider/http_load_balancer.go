package provider

import (
	"maps"

	"github.com/steady-sdk/steady/f5xc"
)

// withTLS adds the attributes that both kinds of HTTPS have.
func withTLS(s schemas) schemas {
	maps.Copy(s, schemas{
		"port":          number(optional, "The port to listen on."),
		"http_redirect": flag(optional, "Redirect HTTP to HTTPS."),
		"add_hsts":      flag(optional, "Send Strict-Transport-Security."),
	})
	return s
}

func httpLoadBalancer() definition {
	pools := schemas{
		"pool":     object(required, "A reference to an origin pool.", reference()),
		"weight":   number(defaulted, "Its share of the traffic. 0 switches it off. Default 1."),
		"priority": number(defaulted, "Pools of a lower priority are backups. Default 1."),
	}
	return f5xcObject{
		service: func(c *clients) *f5xc.Service { return c.f5xc.LoadBalancers },
		spec: schemas{
			"domains": textList(required, "The host names that it serves."),
			"http": object(optional, "Serve plain HTTP.", schemas{
				"port":                 number(optional, "The port to listen on."),
				"dns_volterra_managed": flag(optional, "Let F5 manage the DNS records."),
			}),
			"https_auto_cert": object(optional, "Serve HTTPS with a certificate that F5 obtains.", withTLS(schemas{})),
			"https": object(optional, "Serve HTTPS with your own certificates.", withTLS(schemas{
				"tls_cert_params": object(required, "The certificates.", schemas{
					"certificates": objectList(required, "References to certificates.", reference()),
				}),
			})),
			"default_route_pools": objectList(optional, "Where requests go that match no route.", pools),
			"routes": objectList(optional, "The routes, in order. Set one attribute of each.", schemas{
				"simple_route": object(optional, "Sends matching requests to pools.", schemas{
					"path": object(required, "Set one of these.", schemas{
						"prefix": text(optional, "The start of the path."),
						"path":   text(optional, "The whole path."),
						"regex":  text(optional, "A regular expression for the whole path."),
					}),
					"http_method":  text(defaulted, "Default `ANY`."),
					"origin_pools": objectList(required, "Where they go.", pools),
				}),
				"custom_route_object": object(optional, "A route that is an object of its own.", schemas{
					"route_ref": object(required, "A reference to the route.", reference()),
				}),
			}),
			"app_firewall": object(optional, "A reference to a web application firewall. Default: none.", reference()),
		},
	}.definition("http_load_balancer", "An HTTP load balancer of F5 Distributed Cloud.", "volterra_http_loadbalancer")
}
