package sim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// f5Kinds gives a reference's kind by the field that holds it, where the two names differ.
var f5Kinds = map[string]string{
	"pool": "origin_pool", "route_ref": "route", "certificates": "certificate", "use_mtls_obj": "certificate",
	"trusted_ca": "trusted_ca_list", "policies": "service_policy", "ddos_policy_custom": "service_policy",
	"private_network": "virtual_network", "asn_sets": "bgp_asn_set", "prefix_sets": "ip_prefix_set",

	// These are guesses.
	"api_discovery_ref": "api_discovery", "authorization_servers": "authorization_server",
	"cdn_cache_rules": "cdn_cache_rule", "cloud_edge": "site", "mobile": "bot_infrastructure",
	"rate_limiter_allowed_prefixes": "ip_prefix_set", "ref_rate_limiter": "rate_limiter",
	"ref_user_id": "user_identification", "sensitive_data_policy_ref": "sensitive_data_policy", "web": "bot_infrastructure",
}

func (n f5Node) kind() string {
	if n.parent == "views.rate_limiter_policy.PolicyList" {
		return "rate_limiter_policy"
	}
	return cmp.Or(f5Kinds[n.field], n.field)
}

// f5Selected are the members that the server selects in choices that a write leaves
// open, by the type of object. They come from published notes on a live tenant.
var f5Selected = map[string]string{
	"views.http_loadbalancer.CreateSpecType": `default_sensitive_data_policy disable_api_definition disable_api_discovery
		disable_api_testing disable_malicious_user_detection disable_malware_protection disable_rate_limit
		disable_threat_mesh disable_trust_client_ip_headers disable_waf no_challenge round_robin
		service_policies_from_namespace user_id_client_ip`,
	"views.http_loadbalancer.ProxyTypeHttpsAutoCerts": "enable_path_normalize no_mtls",
	"views.http_loadbalancer.RouteType":               "route_state_enabled",
	"views.common_waf.RateLimitConfigType":            "no_ip_allowed_list no_policies",
	"views.WhereType":                                 "use_default_port",
	"views.TlsConfig":                                 "default_security",

	"views.origin_pool.CreateSpecType": "no_tls same_as_endpoint_port",
	"views.origin_pool.GlobalSpecType": "no_tls same_as_endpoint_port",
	"views.origin_pool.OriginPoolAdvancedOptions": `auto_http_config default_circuit_breaker disable_outlier_detection
		disable_subsets no_panic_threshold no_request_limit_per_connection`,
	"views.origin_pool.OriginServerConsulService": "inside_network",
	"views.origin_pool.OriginServerK8SService":    "inside_network",
	"views.origin_pool.OriginServerPrivateIP":     "inside_network",
	"views.origin_pool.OriginServerPrivateName":   "inside_network",
	"views.origin_pool.UpstreamTlsParameters":     "default_session_key_caching no_mtls use_host_header_as_sni volterra_trusted_ca",
}

// f5Complete checks a write, and fills in what the server would.
func f5Complete(collection string, metadata, spec jsonObject) error {
	for _, field := range f5Schema().Specs[collection].Status {
		if spec[field] != nil {
			return fmt.Errorf("a write must not set spec.%s", field)
		}
	}
	root := f5Root(collection, spec)
	if err := root.walk(f5Check); err != nil {
		return err
	}
	name, namespace := jsonField[string](metadata, "name"), jsonField[string](metadata, "namespace")
	fillJSON(metadata, jsonObject{"labels": jsonObject{}, "annotations": jsonObject{}, "description": "", "disable": false})
	labels := jsonField[jsonObject](metadata, "labels")
	if labels == nil {
		return fmt.Errorf("metadata.labels of %s is not a map", name)
	}
	err := root.walk(func(n f5Node) error {
		if n.isReference() {
			return f5FillReference(n, namespace)
		}
		f5FillChoices(n)
		f5FillUnset(n)
		return nil
	})
	if collection == F5XCLoadBalancers {
		fillJSON(labels, jsonObject{"ves.io/app_type": "ves-io-" + namespace + "-" + name})
		fillJSON(spec, jsonObject{
			"l7_ddos_protection": jsonObject{},
			"host_name":          "ves-io-" + name + ".vh.example", "dns_info": []any{}, "state": "VIRTUAL_HOST_READY",
		})
	}
	return err
}

func f5FillReference(n f5Node, namespace string) error {
	if given := jsonField[string](n.object, "kind"); given != "" && given != n.kind() {
		return fmt.Errorf("%s must have kind %s, not %s", n.path, n.kind(), given)
	}
	fillJSON(n.object, jsonObject{"kind": n.kind(), "namespace": namespace, "tenant": F5XCTenant})
	if n.message == "ObjectRefType" {
		n.object["uid"] = "00000000-0000-4000-8000-00000000f5f5"
	}
	return nil
}

func f5FillChoices(n f5Node) {
	selected := strings.Fields(f5Selected[n.message])
	for _, members := range f5Schema().Messages[n.message].Choices {
		if slices.ContainsFunc(members, func(member string) bool { return n.object[member] != nil }) {
			continue
		}
		for _, member := range members {
			switch {
			case slices.Contains(selected, member):
				n.object[member] = jsonObject{}
			case member == "port" && n.field == "https_auto_cert":
				n.object[member] = json.Number("0")
			}
		}
	}
}

// f5FillUnset spells out each unset field that is in no choice, as a live reply does.
func f5FillUnset(n f5Node) {
	message := f5Schema().Messages[n.message]
	for name, field := range message.Fields {
		// The schema leaves ipv6 out of the choice that ip is in, but a live reply omits it as it does a member.
		if message.inChoice(name) || (name == "ipv6" && message.inChoice("ip")) {
			continue
		}
		var unset any // An unset object is null.
		switch {
		case field.List:
			unset = []any{}
		case field.Type == "string":
			unset = ""
		case field.Type == "integer":
			unset = json.Number("0")
		case field.Type == "boolean":
			unset = false
		case field.Type == "map":
			unset = jsonObject{}
		case f5Schema().Enums[field.Type].Values != nil:
			unset = f5Schema().Enums[field.Type].Default
		}
		fillJSON(n.object, jsonObject{name: unset})
	}
}

// referrers lists the objects that refer to the one at path.
func (f *F5XC) referrers(path string) []string {
	var users []string
	for user, versions := range f.objects {
		object, _ := versions.latest()
		collection, _, _ := strings.Cut(user, "/")
		_ = f5Root(collection, jsonField[jsonObject](object, "spec")).walk(func(n f5Node) error {
			target := f5Path(n.kind()+"s", jsonField[string](n.object, "namespace"), jsonField[string](n.object, "name"))
			if n.isReference() && target == path {
				users = append(users, user)
			}
			return nil
		})
	}
	slices.Sort(users)
	return slices.Compact(users)
}
