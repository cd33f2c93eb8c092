package steady

import (
	"cmp"
	"strings"

	"github.com/steady-sdk/steady/drift"
)

// planSlugs gives today's slug for the plans that also have an older one.
var planSlugs = map[string]string{"baremetal_0": "t1.small.x86", "baremetal_1": "c1.small.x86", "baremetal_1e": "x1.small.x86"}

var (
	metroRule = drift.Rule{Path: "metro", Canon: drift.Strings(strings.ToLower), Replace: drift.Always}
	tagsRule  = drift.Rule{Path: "tags", OmitEmpty: true, Unordered: true}

	deviceDrift = drift.MustCompile(metroRule, tagsRule,
		drift.Rule{Path: "*", Unset: []any{"", false}},
		drift.Rule{Path: "hostname", Mode: drift.Assigned, OmitEmpty: true},
		drift.Rule{Path: "billing_cycle", Mode: drift.Assigned, OmitEmpty: true},
		drift.Rule{Path: "userdata", OmitEmpty: true, Sensitive: true},
		drift.Rule{Path: "operating_system", Replace: drift.Always},
		drift.Rule{Path: "plan", Canon: drift.Strings(func(slug string) string { return cmp.Or(planSlugs[slug], slug) }), Replace: drift.Always},
	)
)

// DeviceDrift returns the rules by which a [DeviceCreateRequest], or its JSON
// form, is compared with [Device.Request]. Another plan, metro or operating
// system is a replacement. The metro's case, the order of tags, and a hostname
// or billing cycle left to the server are no change.
func DeviceDrift() *drift.Rules { return deviceDrift }

// Request describes the device as the order for one like it, with plan, metro
// and operating system as slugs. It leaves out what the API does not report,
// such as SSH keys, and the create key. Its UserData is not hidden.
func (d *Device) Request() DeviceCreateRequest {
	return DeviceCreateRequest{
		Hostname: d.Hostname, Plan: d.Plan.Slug, Metro: d.Metro.Code, OS: d.OS.Slug, Tags: d.Tags,
		Description: d.Description, BillingCycle: d.BillingCycle, UserData: string(d.UserData), CustomData: d.CustomData,
		IPXEScriptURL: d.IPXEScriptURL, AlwaysPXE: d.AlwaysPXE, Locked: d.Locked, NetworkFrozen: d.NetworkFrozen,
	}
}

var vlanDrift = drift.MustCompile(metroRule, tagsRule,

	drift.Rule{Path: "description", OmitEmpty: true},
	drift.Rule{Path: "vxlan", Mode: drift.Assigned, Replace: drift.Always},
)

// VLANDrift is [DeviceDrift] for a [VLANCreateRequest] and [VLAN.Request].
// Another metro or number is a replacement.
func VLANDrift() *drift.Rules { return vlanDrift }

// Request is [Device.Request] for a VLAN in a metro.
func (v *VLAN) Request() VLANCreateRequest {
	return VLANCreateRequest{Metro: v.Metro, VXLAN: v.VXLAN, Description: v.Description, Tags: v.Tags}
}
