package f5xc

import (
	"slices"
	"strings"

	"github.com/steady-sdk/steady/drift"
)

// referenceKinds gives the kind of a reference by the last one or two names in
// its path. It covers every reference in the schema. Newer ones are known by shape.
var referenceKinds = map[string]string{
	"default_route_pools.pool":    "origin_pool",
	"pools.pool":                  "origin_pool",
	"origin_pools.pool":           "origin_pool",
	"mirror_policy.origin_pool":   "origin_pool",
	"default_route_pools.cluster": "cluster",
	"pools.cluster":               "cluster",
	"origin_pools.cluster":        "cluster",

	"custom_route_object.route_ref":         "route",
	"app_firewall":                          "app_firewall",
	"active_service_policies.policies":      "service_policy",
	"l7_ddos_protection.ddos_policy_custom": "service_policy",
	"user_identification":                   "user_identification",
	"api_specification.api_definition":      "api_definition",
	"waf_exclusion.waf_exclusion_policy":    "waf_exclusion_policy",
	"advertise_on_public.public_ip":         "public_ip",
	"malicious_user_mitigation":             "malicious_user_mitigation",
	"asn_matcher.asn_sets":                  "bgp_asn_set",
	"ip_matcher.prefix_sets":                "ip_prefix_set",
	"tls_cert_params.certificates":          "certificate",
	"use_tls.use_mtls_obj":                  "certificate",
	"use_mtls.trusted_ca":                   "trusted_ca_list",
	"use_server_verification.trusted_ca":    "trusted_ca_list",
	"use_mtls.crl":                          "crl",

	"site.site":                       "site",
	"site_locator.site":               "site",
	"virtual_site.virtual_site":       "virtual_site",
	"site_locator.virtual_site":       "virtual_site",
	"virtual_network.virtual_network": "virtual_network",
	"vn_private_ip.virtual_network":   "virtual_network",
	"vn_private_name.private_network": "virtual_network",
	"private_ip.segment":              "segment",
	"private_name.segment":            "segment",
	"custom_endpoint_object.endpoint": "endpoint",
	"healthcheck":                     "healthcheck",

	// The schema does not state kinds. These are inferred from the fields' names and descriptions.
	"api_discovery_ref":                     "api_discovery",
	"authorization_servers":                 "authorization_server",
	"bot_defense_advanced.mobile":           "bot_infrastructure",
	"bot_defense_advanced.web":              "bot_infrastructure",
	"cdn_cache_rules":                       "cdn_cache_rule",
	"cloud_edge_segment.cloud_edge":         "site",
	"cloud_edge_segment.segment":            "segment",
	"code_base_integration":                 "code_base_integration",
	"policies.policies":                     "rate_limiter_policy",
	"rate_limiter_allowed_prefixes":         "ip_prefix_set",
	"ref_rate_limiter":                      "rate_limiter",
	"ref_user_id":                           "user_identification",
	"segment.segment":                       "segment",
	"sensitive_data_policy_ref":             "sensitive_data_policy",
	"site_segment.segment":                  "segment",
	"site_segment.site":                     "site",
	"view_internal":                         "view_internal",
	"virtual_site_segment.segment":          "segment",
	"virtual_site_segment.virtual_site":     "virtual_site",
	"virtual_site_with_vip.virtual_site":    "virtual_site",
	"vk8s_service.site":                     "site",
	"vk8s_service.virtual_site":             "virtual_site",
	"advanced_options.waf_exclusion_policy": "waf_exclusion_policy",
}

// userMaps are the fields whose keys are the user's own, so that a label
// called kind is just a label.
var userMaps = []string{"labels", "annotations", "endpoint_subsets", "default_subset", "custom_errors", "origin_server_subsets_action"}

// ReferenceKind returns the kind of the reference at a path in a spec or in
// Terraform state, such as "origin_pool" for default_route_pools.0.pool, and
// whether it is known. List indexes may be left out.
func ReferenceKind(path ...string) (string, bool) {
	names := slices.DeleteFunc(slices.Clone(path), isIndex)
	if len(names) == 0 || inUserMap(names) {
		return "", false
	}
	kind, ok := referenceKinds[strings.Join(names[max(len(names)-2, 0):], ".")]
	if !ok {
		kind, ok = referenceKinds[names[len(names)-1]]
	}
	return kind, ok
}

// FillKinds is a [drift.Step]. It gives each reference whose kind is missing or
// "" the kind that [ReferenceKind] knows for its place, and needs no request. It
// takes a spec, or the Terraform state of a load balancer or origin pool.
func FillKinds(state map[string]any) error { return fillKinds(state) }

var fillKinds = drift.Convert("**.kind", func(at drift.At, v any) (any, error) {
	if kind, ok := ReferenceKind(parentPath(at)...); ok && text(at.Parent, "name") != "" {
		return drift.FillEmpty(kind)(at, v)
	}
	return v, nil
})

// inReference reports whether a field belongs to an object reference.
func inReference(at drift.At) bool {
	path := parentPath(at)
	if _, known := ReferenceKind(path...); known {
		return true
	}
	if inUserMap(path) || slices.Contains(path, "metadata") {
		return false
	}
	return shapedAsReference(at.Parent) || shapedAsReference(at.Other)
}

// shapedAsReference asks for more than a name and a namespace, which other
// objects have too.
func shapedAsReference(v any) bool {
	object, _ := v.(map[string]any)
	for key := range object {
		if !slices.Contains([]string{"name", "namespace", "tenant", "kind", "uid"}, key) {
			return false
		}
	}
	return has(v, "name") && (has(v, "tenant") || (has(v, "namespace") && len(object) > 2))
}

func inUserMap(path []string) bool {
	return slices.ContainsFunc(path, func(name string) bool { return slices.Contains(userMaps, name) })
}

func isIndex(segment string) bool { return strings.Trim(segment, "0123456789") == "" }

func parentPath(at drift.At) []string { return at.Path[:len(at.Path)-1] }

func has(object any, key string) bool {
	fields, _ := object.(map[string]any)
	_, ok := fields[key]
	return ok
}

func lastKey(at drift.At) string { return at.Path[len(at.Path)-1] }

// member returns nil if object is no object, or lacks the key.
func member(object any, key string) any {
	fields, _ := object.(map[string]any)
	return fields[key]
}

func text(object any, key string) string {
	s, _ := member(object, key).(string)
	return s
}
