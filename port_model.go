package steady

import (
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/steady-sdk/steady/internal/rest"
)

// Port is a bond or a physical port of a device.
type Port struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	Type string `json:"type"` // NetworkBondPort or NetworkPort
	// NetworkType is what the API says of a bond. It can be stale, and "hybrid"
	// hides the layer: [Device.NetworkType] derives the device's type instead.
	NetworkType NetworkType `json:"network_type,omitempty"`
	Data        PortData    `json:"data"`
	Bond        PortBond    `json:"bond,omitzero"` // of a physical port, even while it is unbonded
	// VLANs and NativeVLAN always have their ID, but the API may leave out the rest.
	VLANs      []VLAN `json:"virtual_networks"`
	NativeVLAN *VLAN  `json:"native_virtual_network"`
	// DisbondSupported is absent from older replies, which does not mean false.
	DisbondSupported Optional[bool] `json:"disbond_operation_supported,omitzero"`
}

// PortBond names a physical port's bond.
type PortBond struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

// PortData is a port's link state.
type PortData struct {
	Bonded bool   `json:"bonded"`
	MAC    string `json:"mac,omitempty"`
}

// UnmarshalJSON also accepts "bonded" as a quoted boolean, as some servers send it.
func (d *PortData) UnmarshalJSON(data []byte) error {
	var raw struct {
		Bonded json.RawMessage `json:"bonded"`
		MAC    string          `json:"mac"`
	}
	if err := json.Unmarshal(data, &raw); err != nil {
		return err
	}
	switch string(raw.Bonded) {
	case `true`, `"true"`:
		*d = PortData{true, raw.MAC}
	case `false`, `"false"`, `null`, ``:
		*d = PortData{false, raw.MAC}
	default:
		return errors.New("a port's data.bonded is not a boolean")
	}
	return nil
}

// IsBond reports whether the port is a bond rather than a physical port.
func (p *Port) IsBond() bool {
	return p.Type == "NetworkBondPort" || p.Type != "NetworkPort" && strings.HasPrefix(p.Name, "bond")
}

// HasVLAN reports whether a VLAN, given by id or by number, is on the port.
func (p *Port) HasVLAN(vlan string) bool {
	return slices.ContainsFunc(p.VLANs, func(v VLAN) bool { return v.is(vlan) })
}

// lacksVLAN is certain: a stub has no number, so it could be the VLAN meant by one.
func (p *Port) lacksVLAN(vlan string) bool {
	_, notNumber := strconv.Atoi(vlan)
	return !p.HasVLAN(vlan) && (notNumber != nil || !slices.ContainsFunc(p.VLANs, func(v VLAN) bool { return v.VXLAN == 0 }))
}

// IsNative reports whether a VLAN, given by id or by number, is the port's native one.
func (p *Port) IsNative(vlan string) bool { return p.NativeVLAN != nil && p.NativeVLAN.is(vlan) }

func (v *VLAN) is(idOrNumber string) bool {
	return strings.EqualFold(v.ID, idOrNumber) || v.VXLAN != 0 && strconv.Itoa(v.VXLAN) == idOrNumber
}

// String gives the port's name, bonding and VLANs.
func (p *Port) String() string {
	if p == nil {
		return "no port"
	}
	return rest.Printable(strings.TrimSpace(p.state().String() + " " + string(p.NetworkType)))
}

// layer3 tells the layer from a bond's network_type, where that shows it.
func (p *Port) layer3() (layer3, known bool) {
	switch p.NetworkType {
	case NetworkTypeLayer3, NetworkTypeHybridBonded:
		return true, true
	case NetworkTypeLayer2Bonded:
		return false, true
	}
	return false, false
}

func acceptPort(p *Port) error {
	if p.ID == "" {
		return errors.New("a port has no id")
	}
	return nil
}
