package f5xc

import (
	"strings"
	"sync"
)

// loadBalancerStatus are the fields of a load balancer's spec that only a GET has.
var loadBalancerStatus = []string{"host_name", "dns_info", "state", "auto_cert_info", "cert_state", "internet_vip_info"}

// secretFields hold a secret, or the place where one is kept.
var secretFields = []string{"clear_secret_info", "blindfold_secret_info", "private_key"}

// enumDefaults are the values that the server reports for an enum left unset.
var enumDefaults = map[string]string{
	"loadbalancer_algorithm": "ROUND_ROBIN",
	"endpoint_selection":     "DISTRIBUTED",
	"http_method":            "ANY",
}

// choices are one-of groups. The server selects the first member, as an empty
// object, if the spec selects none.
var choices = [][]string{
	{"disable_waf", "app_firewall"},
	{"no_challenge", "js_challenge", "captcha_challenge", "enable_challenge", "policy_based_challenge"},
	{"round_robin", "least_active", "random", "source_ip_stickiness", "cookie_stickiness", "ring_hash"},
	{"disable_rate_limit", "rate_limit", "api_rate_limit"},
	{"service_policies_from_namespace", "no_service_policies", "active_service_policies"},
	{"user_id_client_ip", "user_identification"},
	{"disable_api_definition", "api_specification"},
	{"advertise_on_public_default_vip", "advertise_on_public", "advertise_custom", "do_not_advertise"},
	{"no_tls", "use_tls"},
	{"no_mtls", "use_mtls", "use_mtls_obj"},
	{"same_as_endpoint_port", "health_check_port"},
	{"auto_host_rewrite", "host_rewrite", "disable_host_rewrite"},
}

// plainFields, with the names in choices and referenceKinds, are the fields
// that this package models: the server never sets them on its own, so one that
// only the server has was removed from the desired spec, or added behind its back.
const plainFields = `
	name domains http https https_auto_cert port port_ranges automatic_port lb_port
	http_redirect add_hsts add_location dns_volterra_managed tls_parameters tls_certificates
	default_pool default_pool_list weight priority
	routes simple_route redirect_route direct_response_route route_redirect route_direct_response
	path prefix regex exact headers query_params prefix_rewrite host_redirect path_redirect response_body
	request_headers_to_add request_headers_to_remove response_headers_to_add response_headers_to_remove
	advanced_options more_option cors_policy csrf_policy blocked_clients trusted_clients
	waf_exclusion_rules data_guard_rules ddos_mitigation_rules protected_cookies jwt_validation
	api_protection_rules api_endpoint_rules api_groups_rules client_matcher advertise_where
	bot_defense client_side_defense enable_api_discovery enable_ip_reputation
	enable_malicious_user_detection enable_trust_client_ip_headers
	origin_servers public_name k8s_service consul_service ip ipv6 dns_name service_name
	inside_network outside_network vk8s_networks sni skip_server_verification`

var modelled = sync.OnceValue(func() map[string]bool {
	names := strings.Fields(plainFields)
	for _, group := range choices {
		names = append(names, group...)
	}
	for path := range referenceKinds {
		names = append(names, strings.Split(path, ".")...)
	}
	set := map[string]bool{}
	for _, name := range names {
		set[name] = true
	}
	// The server fills this block in, though a reference may lie within it.
	delete(set, "l7_ddos_protection")
	return set
})
