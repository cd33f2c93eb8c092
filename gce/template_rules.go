package gce

import (
	"context"
	"slices"
	"strings"

	"github.com/steady-sdk/steady/drift"
)

// AttributionLabel is the label that Google's Terraform provider adds to what it creates.
const AttributionLabel = "goog-terraform-provisioned"

const (
	anyDisk      = "properties.disks.*."
	anyInterface = "properties.networkInterfaces.*."
)

// Rules compares templates of the project, as [InstanceTemplate] values or API
// JSON. Disks are paired whatever their order, and their images are judged as
// by [ImageService.Equivalent]. A network's or subnetwork's name equals its link.
// Apart from the description, the labels and a disk's own settings, a field that
// the desired document leaves unset stands for whatever the server has, and so
// does an unset [AttributionLabel]. A field that the server leaves out equals its
// default. An input-only field, such as an image's key, is no change if replies lack it:
// [TemplateService.Diff] compares those too.
func (s *TemplateService) Rules(project string) *drift.Rules {
	return s.rules(project, drift.WriteOnly)
}

// Diff compares want with a template that was read, as [TemplateService.Rules] do. But an input-only
// field of want is a change unless have shows that value, or its InputOnly has the digest of it.
func (s *TemplateService) Diff(ctx context.Context, project string, want, have InstanceTemplate) (drift.Plan, error) {
	held, err := drift.Document(have)
	if err != nil {
		return drift.Plan{}, err
	}
	values := inputOnlyValues(want.Properties)
	digests, err := digestsOf(have.Name, values)
	if err != nil {
		return drift.Plan{}, err
	}
	// A disk may have another place in have, so each value goes wherever its digest is.
	for path, sum := range digests {
		for heldPath, heldSum := range have.InputOnly {
			if heldSum == sum {
				setValueAt(held, "properties."+heldPath, values[path])
			}
		}
	}
	return s.rules(project, drift.Assigned).Diff(ctx, want, held)
}

func (s *TemplateService) rules(project string, inputOnly drift.Mode) *drift.Rules {
	const account = "properties.serviceAccounts.*."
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
	return drift.MustCompile(append(slices.Concat(serverFields(), templateDefaults(), inputOnlyRules(inputOnly)),
		drift.Rule{Path: ".", Replace: drift.Always},
		drift.Rule{Path: "**", Mode: drift.Assigned, OmitEmpty: true, Canon: plainScalar},
		drift.Rule{Path: "description", Default: drift.Value(""), Canon: drift.Strings(withoutMark)},
		drift.Rule{Path: "properties"},
		drift.Rule{Path: "properties.labels", OmitEmpty: true},
		drift.Rule{Path: "properties.labels.*"},
		drift.Rule{Path: "properties.labels." + AttributionLabel, Mode: drift.Assigned},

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

		drift.Rule{Path: "properties.disks", OmitEmpty: true, Unordered: true},
		drift.Rule{Path: "properties.disks.*"},
		drift.Rule{Path: anyDisk + "index", Mode: drift.ReadOnly},
		drift.Rule{Path: anyDisk + "boot", Unset: []any{false}},
		drift.Rule{Path: anyDisk + "autoDelete", Unset: []any{false}},
		drift.Rule{Path: anyDisk + "mode", OmitEmpty: true, Default: drift.Value("READ_WRITE")},
		drift.Rule{Path: anyDisk + "type", OmitEmpty: true, Default: drift.Value(persistentDisk)},
		drift.Rule{Path: anyDisk + "source", OmitEmpty: true, Canon: inProject},
		drift.Rule{Path: anyDisk + "initializeParams", Default: drift.Value(map[string]any{})},
		drift.Rule{Path: anyDisk + "initializeParams.sourceImage", OmitEmpty: true, Canon: s.images.canon(project)},

		drift.Rule{Path: anyInterface + "network", Mode: drift.Assigned, OmitEmpty: true, Canon: network},
		drift.Rule{Path: anyInterface + "subnetwork", Mode: drift.Assigned, OmitEmpty: true, Equal: sameSubnetwork},
		drift.Rule{Path: anyInterface + "accessConfigs", Mode: drift.Assigned, Default: emptyList},
		drift.Rule{Path: anyInterface + "accessConfigs.*"},
		drift.Rule{Path: anyInterface + "accessConfigs.*.type", OmitEmpty: true, Default: drift.Value("ONE_TO_ONE_NAT")},
		drift.Rule{Path: anyInterface + "accessConfigs.*.natIP", OmitEmpty: true},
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
	"useraccounts-ro":       "cloud.useraccounts.readonly",
	"useraccounts-rw":       "cloud.useraccounts",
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
