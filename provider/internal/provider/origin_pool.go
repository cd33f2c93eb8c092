package provider

import (
	"maps"

	"github.com/steady-sdk/steady/f5xc"
)

// atSite adds the attributes of an origin server that is reached through a site.
func atSite(s schemas) schemas {
	maps.Copy(s, schemas{
		"site_locator": object(required, "Where it is: set one of these.", schemas{
			"site":         object(optional, "A reference to a site.", reference()),
			"virtual_site": object(optional, "A reference to a virtual site.", reference()),
		}),
		"inside_network":  flag(optional, "Reach it on the site's inside network."),
		"outside_network": flag(optional, "Reach it on the site's outside network."),
	})
	return s
}

func originPool() definition {
	ip, dnsName := text(required, "An IP address."), text(required, "A DNS name.")
	return f5xcObject{
		service: func(c *clients) *f5xc.Service { return c.f5xc.OriginPools },
		spec: schemas{
			"origin_servers": objectList(required, "The servers. Set one attribute of each.", schemas{
				"public_ip":    object(optional, "A server on the internet.", schemas{"ip": ip}),
				"public_name":  object(optional, "A server on the internet.", schemas{"dns_name": dnsName}),
				"private_ip":   object(optional, "A server at a site.", atSite(schemas{"ip": ip})),
				"private_name": object(optional, "A server at a site.", atSite(schemas{"dns_name": dnsName})),
				"k8s_service": object(optional, "A Kubernetes service at a site.", atSite(schemas{
					"service_name":  text(required, "`SERVICE.NAMESPACE`."),
					"vk8s_networks": flag(optional, "Reach it on the virtual Kubernetes network."),
				})),
				"labels": textMap("The server's labels."),
			}),
			"port":                   number(optional, "The servers' port."),
			"loadbalancer_algorithm": text(defaulted, "Default `ROUND_ROBIN`."),
			"endpoint_selection":     text(defaulted, "Default `DISTRIBUTED`."),
			"healthcheck":            objectList(optional, "References to health checks.", reference()),
			"use_tls": object(optional, "Speak TLS to the servers.", schemas{
				"sni":                      text(optional, "The server name to ask for."),
				"skip_server_verification": flag(optional, "Accept any certificate."),
				"use_mtls_obj":             object(optional, "A reference to the client certificate.", reference()),
			}),
		},
	}.definition("origin_pool", "An origin pool of F5 Distributed Cloud.", "volterra_origin_pool")
}
