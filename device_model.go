package steady

import (
	"errors"
	"fmt"
	"slices"
	"time"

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

	partial bool           // the caller excluded its ports, addresses or plan
	layer3  Optional[bool] // known from the ports, where no read of the addresses could be trusted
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

func (d *Device) leaving() bool { return d.State == DeviceDeprovisioning || d.State == DeviceDeleted }

// acceptDevice checks a decoded device and takes the create key out of its tags.
func acceptDevice(d *Device) error {
	if d == nil || d.ID == "" {
		return errors.New("a device has no id")
	}
	d.Tags, d.CreateKey = splitKey(d.Tags)
	return nil
}
