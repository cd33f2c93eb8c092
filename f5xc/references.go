package f5xc

import (
	"slices"
	"strings"

	"github.com/steady-sdk/steady/drift"
)

// referenceKinds gives the kind of a reference by the last one or two names in
// its path. The API has more references than these; the rest are known by shape.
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
}

// userMaps are the fields whose keys are the user's own, so that a label
// called kind is just a label.
var userMaps = []string{"labels", "annotations", "endpoint_subsets", "default_subset"}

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
	return !inUserMap(path) && !slices.Contains(path, "metadata") && (shapedAsReference(at.Parent) || shapedAsReference(at.Other))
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
	return has(v, "name") && (has(v, "tenant") || has(v, "namespace") && len(object) > 2)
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

func text(object any, key string) string {
	fields, _ := object.(map[string]any)
	s, _ := fields[key].(string)
	return s
}
