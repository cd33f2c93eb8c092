package steady

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/steady-sdk/steady/internal/converge"
	"github.com/steady-sdk/steady/internal/metal"
	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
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

// DeviceService manages bare-metal servers and their network type.
//
// Calls that return a [*Response] are plain: they report what the API said.
// The others are workflows, which return nil only after reading the result back.
type DeviceService struct{ api *metal.Client }

// Get reads a device once, so the answer may come from a cache. See [DeviceService.GetConsistent].
//
// Route: GET /devices/{id}
func (s *DeviceService) Get(ctx context.Context, id string, opts *GetOptions) (*Device, *Response, error) {
	if err := s.api.Ready("device id", id); err != nil {
		return nil, nil, err
	}
	d, resp, err := s.get(ctx, id, opts, false)
	return d, newResponse(resp), err
}

// GetConsistent reads a device until its own route and those of its ports
// agree, past any cache, and believes a 404 only when it lasts. If the device
// route stays stale, the result holds the ports as their own routes show them.
//
// Routes: GET /devices/{id}, GET /ports/{id}
func (s *DeviceService) GetConsistent(ctx context.Context, id string, opts *GetOptions) (*Device, error) {
	if err := s.api.Ready("device id", id); err != nil {
		return nil, err
	}
	network := s.network(id, opts.withWholeNetwork())
	if err := network.readFirst(ctx); err != nil {
		return nil, err
	}
	if err := converge.ReadConsistent(ctx, network, s.api.Poll, &s.api.Trust); err != nil {
		return nil, err
	}
	return network.device, nil
}

func (s *DeviceService) get(ctx context.Context, id string, opts *GetOptions, fresh bool) (*Device, *rest.Response, error) {
	read := metal.Read{Path: []string{"devices", id}, Options: opts.internal(), Include: metal.DeviceIncludes, Fresh: fresh}
	return metal.Get(ctx, s.api, read, func(d *Device) error {
		if d.ID == "" && len(d.NetworkPorts) > 0 {
			d.ID = id
		}
		if err := acceptDeviceWithID(id)(d); err != nil {
			return err
		}
		s.api.NotePorts(d.ID, d.portIDs())
		return nil
	})
}

// acceptDevice checks a decoded device and takes the create key out of its tags.
func acceptDevice(d *Device) error {
	if d == nil || d.ID == "" {
		return errors.New("a device has no id")
	}
	d.Tags, d.CreateKey = metal.SplitKey(d.Tags)
	return nil
}

func acceptDeviceWithID(id string) func(*Device) error {
	return rest.About(id, func(d *Device) string { return d.ID }, acceptDevice)
}

// object returns a device with what the client remembers of it.
func (s *DeviceService) object(id string, opts *GetOptions) metal.Object[Device] {
	history := resilient.History[*Device]{Memory: s.api.Memory, Key: metal.CanonicalID(id), State: (*Device).updatableState}
	return metal.Object[Device]{Client: s.api, History: history, Fetch: func(ctx context.Context) (*Device, error) {
		d, _, err := s.get(ctx, id, opts, true)
		if err == nil && d.isBeingDeleted() {
			history.NoteRead(d) // A device never comes back from this state, so the read cannot be stale.
		}
		return d, err
	}}
}
