package sim

import (
	"errors"
	"fmt"
	"slices"
)

// f5Kinds gives a reference's kind by the field that holds it.
var f5Kinds = map[string]string{
	"pool": "origin_pool", "origin_pool": "origin_pool", "cluster": "cluster", "route_ref": "route",
	"app_firewall": "app_firewall", "certificates": "certificate", "use_mtls_obj": "certificate",
	"trusted_ca": "trusted_ca_list", "crl": "crl", "policies": "service_policy", "healthcheck": "healthcheck",
	"site": "site", "virtual_site": "virtual_site", "virtual_network": "virtual_network", "segment": "segment",
	"user_identification": "user_identification", "asn_sets": "bgp_asn_set", "prefix_sets": "ip_prefix_set",
	"rate_limiter": "rate_limiter",
}

// f5Choices are one-of groups, each led by the member that the server selects.
var f5Choices = map[string][][]string{
	F5XCLoadBalancers: {
		{"disable_waf", "app_firewall"},
		{"no_challenge", "js_challenge", "captcha_challenge", "enable_challenge", "policy_based_challenge"},
		{"round_robin", "least_active", "random", "source_ip_stickiness", "cookie_stickiness", "ring_hash"},
		{"disable_rate_limit", "rate_limit", "api_rate_limit"},
		{"service_policies_from_namespace", "no_service_policies", "active_service_policies"},
		{"user_id_client_ip", "user_identification"},
		{"disable_bot_defense", "bot_defense"},
	},
	F5XCOriginPools: {{"no_tls", "use_tls"}},
}

// f5Complete checks a spec, and fills in what the server would.
func f5Complete(collection, namespace, name string, spec jsonObject) error {
	for _, group := range f5Choices[collection] {
		chosen := slices.DeleteFunc(slices.Clone(group), func(member string) bool { return spec[member] == nil })
		if len(chosen) > 1 {
			return fmt.Errorf("only one of %v may be set", chosen)
		}
		if len(chosen) == 0 {
			spec[group[0]] = jsonObject{}
		}
	}
	var err error
	f5References(spec, "", func(kind string, ref jsonObject) {
		if given := jsonField[string](ref, "kind"); given != "" && given != kind {
			err = fmt.Errorf("the reference to %v must have kind %s, not %s", ref["name"], kind, given)
		}
		fillJSON(ref, jsonObject{"kind": kind, "namespace": namespace, "tenant": F5XCTenant})
		if kind == "bgp_asn_set" || kind == "ip_prefix_set" {
			ref["uid"] = "00000000-0000-4000-8000-00000000f5f5"
		}
	})
	if err != nil {
		return err
	}
	if collection == F5XCOriginPools {
		return f5CompletePool(spec)
	}
	return f5CompleteLoadBalancer(name, spec)
}

func f5CompletePool(spec jsonObject) error {
	servers := jsonField[[]any](spec, "origin_servers")
	if len(servers) == 0 {
		return errors.New("spec.origin_servers needs at least one item")
	}
	for _, server := range servers {
		if server, ok := server.(jsonObject); ok {
			fillJSON(server, jsonObject{"labels": jsonObject{}})
		}
	}
	fillJSON(spec, jsonObject{
		"loadbalancer_algorithm": "ROUND_ROBIN", "endpoint_selection": "DISTRIBUTED", "healthcheck": []any{}, "advanced_options": nil,
	})
	return nil
}

func f5CompleteLoadBalancer(name string, spec jsonObject) error {
	if len(jsonField[[]any](spec, "domains")) == 0 {
		return errors.New("spec.domains needs at least one item")
	}
	status := jsonObject{"host_name": "ves-io-" + name + ".vh.example", "dns_info": []any{}, "state": "VIRTUAL_HOST_READY"}
	for field := range status {
		if spec[field] != nil {
			return errors.New("a write must not set host_name, dns_info or state")
		}
	}
	fillJSON(spec, status)
	fillJSON(spec, jsonObject{"routes": []any{}, "default_route_pools": []any{}, "add_location": false, "cors_policy": nil})
	return nil
}

// f5References visits every reference at or below v, which is held by field.
func f5References(v any, field string, visit func(kind string, ref jsonObject)) {
	switch v := v.(type) {
	case []any:
		for _, item := range v {
			f5References(item, field, visit)
		}
	case jsonObject:
		if kind := f5Kinds[field]; kind != "" && jsonField[string](v, "name") != "" {
			visit(kind, v)
			return
		}
		for key, child := range v {
			f5References(child, key, visit)
		}
	}
}

// referrers lists the objects that refer to the one at path.
func (f *F5XC) referrers(path string) []string {
	var users []string
	for user, versions := range f.objects {
		object, _ := versions.latest()
		f5References(object["spec"], "", func(kind string, ref jsonObject) {
			if f5Path(kind+"s", jsonField[string](ref, "namespace"), jsonField[string](ref, "name")) == path {
				users = append(users, user)
			}
		})
	}
	slices.Sort(users)
	return slices.Compact(users)
}
