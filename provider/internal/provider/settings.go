package provider

import (
	"context"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-validators/float64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/steady-sdk/steady/resilient"
)

// settings is the provider block.
type settings struct {
	MetalURL       types.String `tfsdk:"metal_url"`
	MetalToken     types.String `tfsdk:"metal_token"`
	IONOSURL       types.String `tfsdk:"ionos_url"`
	IONOSToken     types.String `tfsdk:"ionos_token"`
	IONOSUsername  types.String `tfsdk:"ionos_username"`
	IONOSPassword  types.String `tfsdk:"ionos_password"`
	IONOSContract  types.Int64  `tfsdk:"ionos_contract_number"`
	GCEURL         types.String `tfsdk:"gce_url"`
	GCEToken       types.String `tfsdk:"gce_token"`
	GCECredentials types.String `tfsdk:"gce_credentials"`
	GCEProject     types.String `tfsdk:"gce_project"`
	GCERegion      types.String `tfsdk:"gce_region"`
	F5XCURL        types.String `tfsdk:"f5xc_url"`
	F5XCToken      types.String `tfsdk:"f5xc_token"`
	OpenStackCloud types.String `tfsdk:"openstack_cloud"`

	IONOSConfigFile types.String `tfsdk:"ionos_config_file"`
	IONOSProfile    types.String `tfsdk:"ionos_profile"`
	IONOSPinnedCert types.String `tfsdk:"ionos_pinned_cert"`

	F5XCP12File     types.String `tfsdk:"f5xc_p12_file"`
	F5XCP12Password types.String `tfsdk:"f5xc_p12_password"`
	F5XCCert        types.String `tfsdk:"f5xc_cert"`
	F5XCKey         types.String `tfsdk:"f5xc_key"`
	F5XCCACert      types.String `tfsdk:"f5xc_ca_cert"`

	GetExcludes []string         `tfsdk:"http_get_excludes"`
	Retry       *retrySettings   `tfsdk:"retry"`
	Polling     *pollingSettings `tfsdk:"polling"`
}

type retrySettings struct {
	MaxAttempts       types.Int64   `tfsdk:"max_attempts"`
	MinWait           types.String  `tfsdk:"min_wait"`
	MaxWait           types.String  `tfsdk:"max_wait"`
	AttemptTimeout    types.String  `tfsdk:"attempt_timeout"`
	RequestsPerSecond types.Float64 `tfsdk:"requests_per_second"`
}

type pollingSettings struct {
	Interval      types.String `tfsdk:"interval"`
	MaxInterval   types.String `tfsdk:"max_interval"`
	Timeout       types.String `tfsdk:"timeout"`
	Confirmations types.Int64  `tfsdk:"confirmations"`
	MaxStaleness  types.String `tfsdk:"max_staleness"`
	MaxWriteDelay types.String `tfsdk:"max_write_delay"`
}

func settingsSchema() schema.Schema {
	plain := func(doc string) schema.Attribute {
		return schema.StringAttribute{Optional: true, MarkdownDescription: doc}
	}
	secret := func(doc string) schema.Attribute {
		return schema.StringAttribute{Optional: true, Sensitive: true, MarkdownDescription: doc}
	}
	duration := func(doc string) schema.Attribute {
		return schema.StringAttribute{Optional: true, MarkdownDescription: doc, Validators: []validator.String{positiveDuration}}
	}
	count := func(doc string) schema.Attribute {
		return schema.Int64Attribute{Optional: true, MarkdownDescription: doc, Validators: []validator.Int64{int64validator.AtLeast(1)}}
	}
	return schema.Schema{
		MarkdownDescription: "Configure only the APIs whose resources you use. A setting wins over its environment variable.",
		Attributes: map[string]schema.Attribute{
			"metal_url":             plain("Base URL of a Packet / Equinix Metal v1 API, with its path. Environment: `METAL_API_URL`. There is no default."),
			"metal_token":           secret("Environment: `METAL_AUTH_TOKEN` or `PACKET_AUTH_TOKEN`."),
			"ionos_url":             plain("Base URL of IONOS Cloud API v6, or its host. Environment: `IONOS_API_URL`. Default: the public endpoint."),
			"ionos_token":           secret("It wins over a user name from the same source. Environment: `IONOS_TOKEN`."),
			"ionos_username":        plain("Environment: `IONOS_USERNAME`."),
			"ionos_password":        secret("Environment: `IONOS_PASSWORD`."),
			"ionos_contract_number": count("For users with several contracts. Environment: `IONOS_CONTRACT_NUMBER`."),
			"ionos_config_file":     plain("The configuration file of IONOS's own tools. Environment: `IONOS_CONFIG_FILE`. Default: `~/.ionos/config`, or the file of `ionosctl`."),
			"ionos_profile":         plain("A profile in that file. Environment: `IONOS_CURRENT_PROFILE`. Default: the file's `currentProfile`."),
			"ionos_pinned_cert":     plain("The SHA-256 fingerprint of the only server certificate to trust. Environment: `IONOS_PINNED_CERT`."),
			"gce_url":               plain("Base URL of Compute Engine v1. Environment: `GOOGLE_COMPUTE_CUSTOM_ENDPOINT`. Default: the public endpoint."),
			"gce_token":             secret("An OAuth access token, which is not renewed. It wins over credentials from the same source. Environment: `GOOGLE_OAUTH_ACCESS_TOKEN`."),
			"gce_credentials": secret("A service account's key or a user's refresh token, as JSON or the path of its file. The provider gets and renews its token with it, " +
				"and looks nowhere else. Environment: `GOOGLE_CREDENTIALS`, `GOOGLE_CLOUD_KEYFILE_JSON`, `GCLOUD_KEYFILE_JSON` or `GOOGLE_APPLICATION_CREDENTIALS`."),
			"gce_project": plain("The project of Google resources that name none. Environment: `GOOGLE_PROJECT`, `GOOGLE_CLOUD_PROJECT`, `GCLOUD_PROJECT` or `CLOUDSDK_CORE_PROJECT`."),
			"gce_region": plain("The region of Google resources that name none. Environment: `GOOGLE_REGION`, `GCLOUD_REGION` or `CLOUDSDK_COMPUTE_REGION`, or else the region of " +
				"`GOOGLE_ZONE`, `GCLOUD_ZONE` or `CLOUDSDK_COMPUTE_ZONE`."),
			"f5xc_url":          plain("The tenant's URL, with or without `/api` or `/api/config`. Environment: `F5XC_API_URL` or `VOLT_API_URL`."),
			"f5xc_token":        secret("An API token. Environment: `F5XC_API_TOKEN` or `VOLTERRA_TOKEN`."),
			"f5xc_p12_file":     plain("The path of a PKCS #12 bundle to log in with. Environment: `VOLT_API_P12_FILE`, or the bundle itself in `VES_P12_CONTENT`, as base64."),
			"f5xc_p12_password": secret("The bundle's password. Environment: `VES_P12_PASSWORD`."),
			"f5xc_cert":         plain("The path of a client certificate to log in with, in PEM. Environment: `VOLT_API_CERT`."),
			"f5xc_key":          plain("The path of its key, in PEM. Environment: `VOLT_API_KEY`."),
			"f5xc_ca_cert":      plain("The path of the only authorities to trust for F5, in PEM. Environment: `VOLT_API_CA_CERT`. Default: the system's."),
			"openstack_cloud":   plain("An entry in `clouds.yaml`. Environment: `OS_CLOUD`. Without one, the `OS_*` variables of an openrc file are used."),
			"http_get_excludes": schema.ListAttribute{
				Optional: true, ElementType: types.StringType,
				MarkdownDescription: "Fields excluded from every Metal GET, which gives those reads a cache key of their own. Default `[\"project_lite\"]`; `[]` sends none.",
			},
			"retry": schema.SingleNestedAttribute{
				Optional: true, MarkdownDescription: "How single requests are retried. Durations look like `500ms` or `2m`.",
				Attributes: map[string]schema.Attribute{
					"max_attempts":    count("It counts the first attempt, so 1 turns retries off. Default 5."),
					"min_wait":        duration("The shortest pause between attempts. Default `200ms`."),
					"max_wait":        duration("The longest pause, unless the server asks for more. Default `10s`."),
					"attempt_timeout": duration("Default `1m`."),
					"requests_per_second": schema.Float64Attribute{
						Optional: true, MarkdownDescription: "A limit for each API. Default: none.",
						Validators: []validator.Float64{float64validator.AtLeast(0)},
					},
				},
			},
			"polling": schema.SingleNestedAttribute{
				Optional: true, MarkdownDescription: "How stale reads are waited out.",
				Attributes: map[string]schema.Attribute{
					"interval":      duration("The first pause between reads. Default `200ms`."),
					"max_interval":  duration("The longest pause. Default `5s`."),
					"timeout":       duration("How long a write may take to show. Provisioning is bounded by the resource's `timeouts` instead. Default `2m`."),
					"confirmations": count("How many reads in a row must agree. Default 2."),
					"max_staleness": duration("States that every write is visible to all reads this long after it took effect. A read that decides something then waits that long, " +
						"and a port write that was acknowledged and still does not show is sent again. Default: a minute, which is waited for only after a stale read, and sends nothing again."),
					"max_write_delay": duration("States that a failed write which has not taken effect after this long never will. " +
						"Only with this and `max_staleness` is a create of unknown outcome sent again. Default: a minute, after which the apply fails instead."),
				},
			},
		},
	}
}

func (s *retrySettings) policy() resilient.RetryPolicy {
	if s == nil {
		return resilient.RetryPolicy{}
	}
	return resilient.RetryPolicy{
		MaxAttempts: int(s.MaxAttempts.ValueInt64()), MinWait: duration(s.MinWait), MaxWait: duration(s.MaxWait),
		AttemptTimeout: duration(s.AttemptTimeout), RequestsPerSecond: s.RequestsPerSecond.ValueFloat64(),
	}
}

func (s *pollingSettings) policy() resilient.PollPolicy {
	if s == nil {
		return resilient.PollPolicy{}
	}
	return resilient.PollPolicy{
		Interval: duration(s.Interval), MaxInterval: duration(s.MaxInterval), Timeout: duration(s.Timeout),
		Confirmations: int(s.Confirmations.ValueInt64()), MaxStaleness: duration(s.MaxStaleness), MaxWriteDelay: duration(s.MaxWriteDelay),
	}
}

// duration reads a value that positiveDuration has passed. Null gives 0, the SDK's default.
func duration(v types.String) time.Duration {
	d, _ := time.ParseDuration(v.ValueString())
	return d
}

var positiveDuration = stringCheck{"Invalid duration", func(text string) string {
	if d, err := time.ParseDuration(text); err != nil || d <= 0 {
		return `Want a duration above zero, such as "500ms" or "2m".`
	}
	return ""
}}

// stringCheck validates a known string. problem returns "" for a good one.
type stringCheck struct {
	summary string
	problem func(string) string
}

func (c stringCheck) Description(context.Context) string         { return c.summary }
func (c stringCheck) MarkdownDescription(context.Context) string { return c.summary }

func (c stringCheck) ValidateString(_ context.Context, req validator.StringRequest, resp *validator.StringResponse) {
	if req.ConfigValue.IsNull() || req.ConfigValue.IsUnknown() {
		return
	}
	if problem := c.problem(req.ConfigValue.ValueString()); problem != "" {
		resp.Diagnostics.AddAttributeError(req.Path, c.summary, problem)
	}
}
