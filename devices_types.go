package steady

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/internal/metal"
	"github.com/steady-sdk/steady/internal/netplan"
	"github.com/steady-sdk/steady/internal/rest"
)

// DeviceState is a stage in a device's life. The API may send others than these.
type DeviceState string

// The documented device states.
const (
	DeviceQueued         DeviceState = "queued"
	DeviceProvisioning   DeviceState = "provisioning"
	DeviceActive         DeviceState = "active"
	DevicePoweringOff    DeviceState = "powering_off"
	DeviceInactive       DeviceState = "inactive"
	DevicePoweringOn     DeviceState = "powering_on"
	DeviceReinstalling   DeviceState = "reinstalling"
	DeviceDeprovisioning DeviceState = "deprovisioning"
	DeviceDeleted        DeviceState = "deleted"
	DeviceFailed         DeviceState = "failed"
)

// Device is a bare-metal server.
type Device struct {
	ID          string      `json:"id"`
	Hostname    string      `json:"hostname"`
	Description string      `json:"description,omitempty"`
	State       DeviceState `json:"state"`
	Tags        []string    `json:"tags"`
	// CreateKey is kept in a tag, which Tags never shows. It is empty for a device made by other means.
	CreateKey string `json:"-"`

	Plan     Plan            `json:"plan"`
	OS       OperatingSystem `json:"operating_system"`
	Metro    Metro           `json:"metro"`
	Facility Facility        `json:"facility"`
	Project  Ref             `json:"project"`

	NetworkPorts  []Port      `json:"network_ports"`
	IPAddresses   []IPAddress `json:"ip_addresses"`
	NetworkFrozen bool        `json:"network_frozen"`
	Locked        bool        `json:"locked"`

	BillingCycle           string         `json:"billing_cycle,omitempty"`
	User                   string         `json:"user,omitempty"`
	RootPassword           Secret         `json:"root_password,omitempty"` // for the first 24 hours
	UserData               Secret         `json:"userdata,omitempty"`
	CustomData             map[string]any `json:"customdata,omitempty"`
	IPXEScriptURL          string         `json:"ipxe_script_url,omitempty"`
	AlwaysPXE              bool           `json:"always_pxe,omitempty"`
	SpotInstance           bool           `json:"spot_instance,omitempty"`
	HardwareReservation    Ref            `json:"hardware_reservation,omitzero"`
	ProvisioningPercentage float64        `json:"provisioning_percentage,omitempty"`
	CreatedAt              time.Time      `json:"created_at,omitzero"`
	UpdatedAt              time.Time      `json:"updated_at,omitzero"`
	TerminationTime        time.Time      `json:"termination_time,omitzero"`
}

// Port returns the port of that name, such as "bond0" or "eth1", or nil.
func (d *Device) Port(name string) *Port {
	if i := slices.IndexFunc(d.NetworkPorts, func(p Port) bool { return p.Name == name }); i >= 0 {
		return &d.NetworkPorts[i]
	}
	return nil
}

// String gives the device's id, name, state and network type.
func (d *Device) String() string {
	if d == nil {
		return "no device"
	}
	s := fmt.Sprintf("device %s (%s), %s", d.ID, d.Hostname, d.State)
	if t := d.NetworkType(); t != NetworkTypeUnknown {
		s += ", " + string(t)
	}
	return rest.Printable(s)
}

// isBeingDeleted also holds for a device that is already deleted.
func (d *Device) isBeingDeleted() bool {
	return d.State == DeviceDeprovisioning || d.State == DeviceDeleted
}

func (d *Device) portIDs() []string {
	ids := make([]string, len(d.NetworkPorts))
	for i := range d.NetworkPorts {
		ids[i] = d.NetworkPorts[i].ID
	}
	return ids
}

// acceptDevice checks a decoded device and takes the create key out of its tags.
func acceptDevice(d *Device) error {
	if d == nil || d.ID == "" {
		return errors.New("a device has no id")
	}
	d.Tags, d.CreateKey = metal.SplitKey(d.Tags)
	return nil
}

// Ref is a reference to another object. The API often sends only its Href, from
// which ID is then taken.
type Ref struct {
	ID   string `json:"id,omitempty"`
	Href string `json:"href,omitempty"`
}

// UnmarshalJSON fills a missing ID from Href.
func (r *Ref) UnmarshalJSON(data []byte) error {
	type plain Ref
	err := json.Unmarshal(data, (*plain)(r))
	r.ID = metal.IDOrHref(r.ID, r.Href)
	return err
}

// Plan is a device's hardware type.
type Plan struct {
	ID    string `json:"id,omitempty"`
	Slug  string `json:"slug,omitempty"`
	Name  string `json:"name,omitempty"`
	Class string `json:"class,omitempty"`
}

// OperatingSystem is what a device was installed with.
type OperatingSystem struct {
	Slug    string `json:"slug,omitempty"`
	Name    string `json:"name,omitempty"`
	Distro  string `json:"distro,omitempty"`
	Version string `json:"version,omitempty"`
}

// Metro is a group of facilities. Its Code is in lower case.
type Metro struct {
	ID   string `json:"id,omitempty"`
	Code string `json:"code,omitempty"`
	Name string `json:"name,omitempty"`
}

// Facility is a data center.
type Facility struct {
	ID       string   `json:"id,omitempty"`
	Code     string   `json:"code,omitempty"`
	Name     string   `json:"name,omitempty"`
	Features []string `json:"features,omitempty"`
}

// IPAddress is an address assigned to a device. One that is not Management is elastic.
type IPAddress struct {
	ID            string `json:"id,omitempty"`
	Address       string `json:"address"`
	AddressFamily int    `json:"address_family"`
	CIDR          int    `json:"cidr"`
	Gateway       string `json:"gateway,omitempty"`
	Network       string `json:"network,omitempty"`
	Public        bool   `json:"public"`
	Management    bool   `json:"management"`
}

// IPRequest asks for one management address.
type IPRequest struct {
	AddressFamily int  `json:"address_family"` // 4 or 6
	Public        bool `json:"public"`
}

// Secret is text that neither prints nor encodes. Convert it to a string to read it.
type Secret string

// Format hides the text from every fmt verb.
func (s Secret) Format(f fmt.State, _ rune) {
	text, _ := s.MarshalText()
	_, _ = f.Write(text)
}

// MarshalText hides the text from JSON and from slog.
func (s Secret) MarshalText() ([]byte, error) {
	if s == "" {
		return nil, nil
	}
	return []byte("[redacted]"), nil
}

// DeviceCreateRequest orders a server. Plan, OS and one of Metro and Facility
// are required. It has no network type: a server starts as layer3.
type DeviceCreateRequest struct {
	Hostname string   `json:"hostname,omitempty"`
	Plan     string   `json:"plan"`
	Metro    string   `json:"metro,omitempty"`
	OS       string   `json:"operating_system"`
	Tags     []string `json:"tags,omitempty"`
	// CreateKey, if set, makes the call adopt the project's device with that
	// key instead of ordering another. It is 1 to 200 characters, with no comma.
	CreateKey string `json:"-"`

	Facility              []string       `json:"facility,omitempty"` // in order of preference
	Description           string         `json:"description,omitempty"`
	BillingCycle          string         `json:"billing_cycle,omitempty"`
	UserData              string         `json:"userdata,omitempty"`
	CustomData            map[string]any `json:"customdata,omitempty"`
	IPAddresses           []IPRequest    `json:"ip_addresses,omitempty"` // must include private IPv4
	IPXEScriptURL         string         `json:"ipxe_script_url,omitempty"`
	AlwaysPXE             bool           `json:"always_pxe,omitempty"`
	Locked                bool           `json:"locked,omitempty"`
	NetworkFrozen         bool           `json:"network_frozen,omitempty"`
	HardwareReservationID string         `json:"hardware_reservation_id,omitempty"` // or "next-available"
	ProjectSSHKeys        []string       `json:"project_ssh_keys,omitempty"`
	UserSSHKeys           []string       `json:"user_ssh_keys,omitempty"`
	NoSSHKeys             bool           `json:"no_ssh_keys,omitempty"`
	SpotInstance          bool           `json:"spot_instance,omitempty"`
	SpotPriceMax          float64        `json:"spot_price_max,omitempty"`
	TerminationTime       time.Time      `json:"termination_time,omitzero"`
	Storage               map[string]any `json:"storage,omitempty"`
}

func (r DeviceCreateRequest) validate() error {
	switch {
	case r.Plan == "":
		return rest.Invalid("Plan", "it is empty")
	case r.OS == "":
		return rest.Invalid("OS", "it is empty")
	case (r.Metro == "") == (len(r.Facility) == 0):
		return rest.Invalid("Metro", "set exactly one of Metro and Facility")
	}
	return errors.Join(checkIPRequests("IPAddresses", r.IPAddresses), metal.CheckTags(r.Tags))
}

func checkIPRequests(field string, ips []IPRequest) error {
	switch {
	case slices.ContainsFunc(ips, func(ip IPRequest) bool { return ip.AddressFamily != 4 && ip.AddressFamily != 6 }):
		return rest.Invalid(field, "an address family is 4 or 6")
	case len(ips) > 0 && !slices.Contains(ips, IPRequest{AddressFamily: 4}):
		return rest.Invalid(field, "a private IPv4 address is required")
	}
	return nil
}

// DeviceUpdateRequest changes the fields that are not nil. An empty Tags that is not nil clears them.
type DeviceUpdateRequest struct {
	Hostname      *string        `json:"hostname,omitempty"`
	Description   *string        `json:"description,omitempty"`
	Tags          []string       `json:"tags,omitzero"`
	UserData      *string        `json:"userdata,omitempty"`
	CustomData    map[string]any `json:"customdata,omitzero"`
	BillingCycle  *string        `json:"billing_cycle,omitempty"`
	IPXEScriptURL *string        `json:"ipxe_script_url,omitempty"`
	AlwaysPXE     *bool          `json:"always_pxe,omitempty"`
	Locked        *bool          `json:"locked,omitempty"`
	NetworkFrozen *bool          `json:"network_frozen,omitempty"`
}

func (r DeviceUpdateRequest) shownBy(d *Device) bool {
	return unsetOrEqual(r.Hostname, d.Hostname) &&
		unsetOrEqual(r.Description, d.Description) &&
		unsetOrEqual(r.UserData, string(d.UserData)) &&
		unsetOrEqual(r.BillingCycle, d.BillingCycle) &&
		unsetOrEqual(r.IPXEScriptURL, d.IPXEScriptURL) &&
		unsetOrEqual(r.AlwaysPXE, d.AlwaysPXE) &&
		unsetOrEqual(r.Locked, d.Locked) &&
		unsetOrEqual(r.NetworkFrozen, d.NetworkFrozen) &&
		(r.Tags == nil || metal.SameTags(r.Tags, d.Tags)) &&
		(r.CustomData == nil || sameCustomData(r.CustomData, d.CustomData))
}

func unsetOrEqual[T comparable](want *T, got T) bool { return want == nil || *want == got }

// sameCustomData compares what was sent with what the API gave back, in which every number is a float64.
func sameCustomData(sent, got map[string]any) bool {
	var decoded map[string]any
	data, err := json.Marshal(sent)
	if err != nil || json.Unmarshal(data, &decoded) != nil {
		return false
	}
	return len(decoded)+len(got) == 0 || reflect.DeepEqual(decoded, got)
}

// updatableState sums up what an update can change, for the client's memory.
func (d *Device) updatableState() string {
	if d.isBeingDeleted() {
		return string(DeviceDeleted)
	}
	return fmt.Sprintf("%q %q %v %v", []string{d.Hostname, d.Description, string(d.UserData), d.BillingCycle, d.IPXEScriptURL},
		netplan.SortedSet(d.Tags), []bool{d.AlwaysPXE, d.Locked, d.NetworkFrozen}, d.CustomData)
}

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
