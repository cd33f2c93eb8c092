package f5xc

// This file holds the facts that F5's schema does not state.

// defaultMembers are the members of choices that mean the same as choosing none. If a
// choice has two of them, the earlier one is its default. So disable_waf is the default
// of a load balancer, while on a route it turns the load balancer's firewall off.
var defaultMembers = []string{
	"inherited_waf",

	// Published notes from a live tenant show the server selecting these.
	"any_domain", "any_path", "auto_http_config", "default_circuit_breaker", "default_security",
	"default_sensitive_data_policy", "default_session_key_caching", "disable_api_definition",
	"disable_api_discovery", "disable_api_testing", "disable_malicious_user_detection",
	"disable_malware_protection", "disable_outlier_detection", "disable_rate_limit", "disable_subsets",
	"disable_threat_mesh", "disable_trust_client_ip_headers", "disable_waf", "enable_path_normalize",
	"inside_network", "no_challenge", "no_ip_allowed_list", "no_mtls", "no_panic_threshold", "no_policies",
	"no_request_limit_per_connection", "no_tls", "round_robin", "route_state_enabled",
	"same_as_endpoint_port", "service_policies_from_namespace", "use_default_port",
	"use_host_header_as_sni", "user_id_client_ip", "volterra_trusted_ca",

	// These are inferred from their names and from the schema's descriptions.
	"advertise_on_public_default_vip", "any_asn", "any_client", "any_ip", "auto_host_rewrite",
	"caching_inherit", "clientside_action_none", "common_buffering", "common_hash_policy", "ddos_policy_none",
	"default_api_auth_discovery", "default_captcha_challenge_parameters", "default_coalescing",
	"default_header", "default_header_transformation", "default_js_challenge_parameters",
	"default_mitigation_settings", "default_retry_policy", "default_rps_threshold",
	"default_temporary_blocking_parameters", "default_v6_vip", "default_vip", "disable_api_crawler",
	"disable_bot_defense", "disable_caching", "disable_client_side_defense", "disable_discovery",
	"disable_ip_reputation", "disable_learn_from_redirect_traffic",
	"disable_mirroring", "disable_mobile_sdk", "disable_prefix_rewrite", "disable_proxy_protocol",
	"disable_spdy", "disable_web_socket_config", "http_protocol_enable_v1_v2", "ignore_domain",
	"ignore_expiry", "ignore_httponly", "ignore_max_age", "ignore_partitioned", "ignore_path",
	"ignore_samesite", "ignore_secure", "inherited_bot_defense_javascript_injection",
	"inherited_waf_exclusion", "l7_ddos_action_default", "mitigation_block", "no_crl", "no_port_match",
	"no_snat_pool", "non_default_loadbalancer", "property_validation_settings_default", "retain_all_params",
	"retract_cluster", "system_default_timeouts", "undefined_flow_label", "use_system_defaults",
	"validation_disabled", "xfcc_disabled",
	"disable_lb_source_ip_persistance", //nolint:misspell // The API spells it so.
}

// optInFields are the top-level features that stay as they are while a spec does not
// mention them, so that they can be run from the console. Every other field of the
// schema belongs to the spec.
var optInFields = []string{
	"api_testing", "bot_defense_advanced", "caching_policy", "enable_threat_mesh", "graphql_rules",
	"l7_ddos_action_block", "l7_ddos_action_js_challenge", "l7_ddos_protection",
	"malware_protection_settings", "multi_lb_app", "origin_server_subset_rule_list",
	"sensitive_data_disclosure_rules", "sensitive_data_policy", "single_lb_app", "slow_ddos_mitigation",
	"upstream_conn_pool_reuse_type",
}

// The API refuses an origin pool's use_tls without a tls_config. If the spec has
// none, the object keeps its own, and a new one gets default_security.
const (
	upstreamTLS = "views.origin_pool.UpstreamTlsParameters"
	useTLS      = "use_tls"
	tlsConfig   = "tls_config"
)

// platformLabelPrefix begins the labels that the platform adds to objects.
const platformLabelPrefix = "ves.io/"

// secretFields hold a secret, or the place where one is kept.
var secretFields = []string{"clear_secret_info", "blindfold_secret_info", "private_key"}
