package gce

import (
	"context"
	"strings"

	"github.com/steady-sdk/steady/drift"
)

// Rules compares templates of the project, as [InstanceTemplate] values or API
// JSON. Disks are paired whatever their order, and their images are judged as
// by [ImageService.Equivalent]. A network's or subnetwork's name equals its link.
// Apart from the description, the labels and a disk's own settings, a field that
// the desired document leaves unset stands for whatever the server has.
func (s *TemplateService) Rules(project string) *drift.Rules {
	const (
		disk    = "properties.disks.*."
		nic     = "properties.networkInterfaces.*."
		account = "properties.serviceAccounts.*."
	)
	inProject := drift.Strings(func(link string) string {
		return strings.TrimPrefix(relativeLink(link), "projects/"+project+"/")
	})
	network := drift.Strings(func(ref string) string { return s.api.spellNetwork(project, ref) })
	sameSubnetwork := func(_ context.Context, _ drift.At, desired, observed any) (bool, error) {
		a, _ := desired.(string)
		b, _ := observed.(string)
		return s.api.sameSubnetwork(project, a, b), nil
	}
	noItems := drift.Value(map[string]any{})
	emptyList := drift.Value([]any{})
	return drift.MustCompile(append(serverFields(),
		drift.Rule{Path: ".", Replace: drift.Always},
		drift.Rule{Path: "**", Mode: drift.Assigned, OmitEmpty: true, Canon: plainScalar},
		drift.Rule{Path: "description", OmitEmpty: true},
		drift.Rule{Path: "properties"},
		drift.Rule{Path: "properties.labels", OmitEmpty: true},
		drift.Rule{Path: "properties.labels.*"},

		drift.Rule{Path: "properties.metadata", Mode: drift.Assigned, Default: noItems},
		drift.Rule{Path: "properties.metadata.fingerprint", Mode: drift.ReadOnly},
		drift.Rule{Path: "properties.metadata.items", OmitEmpty: true, Key: []string{"key"}},
		drift.Rule{Path: "properties.metadata.items.*"},
		drift.Rule{Path: "properties.metadata.items.*.value", OmitEmpty: true, Sensitive: true},
		drift.Rule{Path: "properties.tags", Mode: drift.Assigned, Default: noItems},
		drift.Rule{Path: "properties.tags.fingerprint", Mode: drift.ReadOnly},
		drift.Rule{Path: "properties.tags.items", OmitEmpty: true, Unordered: true},
		drift.Rule{Path: "properties.tags.items.*"},
		drift.Rule{Path: "properties.serviceAccounts", Mode: drift.Assigned, Default: emptyList},
		drift.Rule{Path: "properties.serviceAccounts.*"},
		drift.Rule{Path: account + "scopes", OmitEmpty: true, Unordered: true},
		drift.Rule{Path: account + "scopes.*", Canon: drift.Strings(scopeLink)},
		drift.Rule{Path: "properties.scheduling.preemptible", Mode: drift.Assigned, Default: drift.Value(false)},

		drift.Rule{Path: "properties.disks", OmitEmpty: true, Unordered: true},
		drift.Rule{Path: "properties.disks.*"},
		drift.Rule{Path: disk + "index", Mode: drift.ReadOnly},
		drift.Rule{Path: disk + "boot", Unset: []any{false}},
		drift.Rule{Path: disk + "autoDelete", Unset: []any{false}},
		drift.Rule{Path: disk + "mode", OmitEmpty: true, Default: drift.Value("READ_WRITE")},
		drift.Rule{Path: disk + "type", OmitEmpty: true, Default: drift.Value(persistentDisk)},
		drift.Rule{Path: disk + "source", OmitEmpty: true, Canon: inProject},
		drift.Rule{Path: disk + "initializeParams", Default: drift.Value(map[string]any{})},
		drift.Rule{Path: disk + "initializeParams.sourceImage", OmitEmpty: true, Canon: s.images.canon(project)},

		drift.Rule{Path: nic + "network", Mode: drift.Assigned, OmitEmpty: true, Canon: network},
		drift.Rule{Path: nic + "subnetwork", Mode: drift.Assigned, OmitEmpty: true, Equal: sameSubnetwork},
		drift.Rule{Path: nic + "accessConfigs", Mode: drift.Assigned, Default: emptyList},
		drift.Rule{Path: nic + "accessConfigs.*"},
		drift.Rule{Path: nic + "accessConfigs.*.type", OmitEmpty: true, Default: drift.Value("ONE_TO_ONE_NAT")},
		drift.Rule{Path: nic + "accessConfigs.*.natIP", OmitEmpty: true},
	)...)
}

// plainScalar spells any number or link as the server may: an int64 as text, and a link without its host.
func plainScalar(ctx context.Context, at drift.At, v any) (any, error) {
	if link, ok := v.(string); ok {
		return relativeLink(link), nil
	}
	return int64Text(ctx, at, v)
}

// scopeAliases holds those of gcloud's short names that are not the end of their scope's link.
var scopeAliases = map[string]string{
	"cloud-source-repos":    "source.full_control",
	"cloud-source-repos-ro": "source.read_only",
	"compute-ro":            "compute.readonly",
	"compute-rw":            "compute",
	"logging-write":         "logging.write",
	"monitoring-read":       "monitoring.read",
	"monitoring-write":      "monitoring.write",
	"service-control":       "servicecontrol",
	"service-management":    "service.management.readonly",
	"sql":                   "sqlservice",
	"sql-admin":             "sqlservice.admin",
	"storage-full":          "devstorage.full_control",
	"storage-ro":            "devstorage.read_only",
	"storage-rw":            "devstorage.read_write",
	"trace":                 "trace.append",
	"userinfo-email":        "userinfo.email",
}

// scopeLink returns the link that a scope's short name stands for.
func scopeLink(scope string) string {
	if strings.Contains(scope, "://") || scope == "openid" {
		return scope
	}
	if name, ok := scopeAliases[scope]; ok {
		scope = name
	}
	return "https://www.googleapis.com/auth/" + scope
}
