package provider

import (
	"github.com/steady-sdk/steady/f5xc"
	"github.com/steady-sdk/steady/provider/steadytf"
)

func originPool() steadytf.Resource[*clients] {
	arguments := f5xcArguments{
		"port":                   {doc: "The servers' port.", managed: true},
		"health_check_port":      {doc: "The port for health checks. Default: the servers' port."},
		"healthcheck":            {doc: "References to health checks.", managed: true},
		"loadbalancer_algorithm": {doc: "Default `ROUND_ROBIN`.", managed: true, fallback: "ROUND_ROBIN"},
		"endpoint_selection":     {doc: "Default `DISTRIBUTED`.", managed: true, fallback: "DISTRIBUTED"},
		"advanced_options":       {doc: "Timeouts, circuit breaking, outlier detection and subsets."},

		"upstream_conn_pool_reuse_type": {doc: "Whether connections to the servers are reused."},

		"use_tls":                          {doc: "Speak TLS to the servers.", managed: true},
		"use_tls.tls_config":               {doc: "The TLS versions and ciphers. A new pool gets `default_security`."},
		"use_tls.sni":                      {doc: "The server name to ask for.", managed: true},
		"use_tls.skip_server_verification": {doc: "Accept any certificate.", managed: true},
		"use_tls.use_mtls_obj":             {doc: "A reference to the client certificate.", managed: true},

		"origin_servers": {doc: "The servers. Give each one kind of server. It is required, here or in `spec_json`.", managed: true},
	}
	arguments.add("origin_servers", f5xcArguments{
		"labels":                    {doc: "The server's labels.", managed: true},
		"public_ip":                 {doc: "A server on the internet.", managed: true},
		"public_ip.ip":              {doc: "An IP address.", managed: true},
		"public_name":               {doc: "A server on the internet.", managed: true},
		"public_name.dns_name":      {doc: "A DNS name.", managed: true},
		"private_ip":                {doc: "A server at a site.", managed: true},
		"private_ip.ip":             {doc: "An IP address.", managed: true},
		"private_name":              {doc: "A server at a site.", managed: true},
		"private_name.dns_name":     {doc: "A DNS name.", managed: true},
		"k8s_service":               {doc: "A Kubernetes service at a site.", managed: true},
		"k8s_service.service_name":  {doc: "`SERVICE.NAMESPACE`.", managed: true},
		"k8s_service.vk8s_networks": {doc: "Reach it on the virtual Kubernetes network.", managed: true},
	})
	for _, server := range []string{"private_ip", "private_name", "k8s_service"} {
		arguments.add("origin_servers."+server, f5xcArguments{
			"site_locator":              {doc: "Where it is: set one of these.", managed: true},
			"site_locator.site":         {doc: "A reference to a site.", managed: true},
			"site_locator.virtual_site": {doc: "A reference to a virtual site.", managed: true},
			"inside_network":            {doc: "Reach it on the site's inside network. This is the default.", managed: true},
			"outside_network":           {doc: "Reach it on the site's outside network.", managed: true},
		})
	}
	return f5xcObject{
		schema:    f5xc.OriginPoolSchema(),
		arguments: arguments,
		rules:     f5xc.OriginPoolRules,
		service:   func(c *clients) *f5xc.Service { return c.f5xc.OriginPools },
	}.resource("origin_pool", "An origin pool of F5 Distributed Cloud.", "volterra_origin_pool")
}
