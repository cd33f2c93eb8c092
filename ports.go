package steady

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/steady-sdk/steady/internal/metal"
	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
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
	return p.Type == "NetworkBondPort" || (p.Type != "NetworkPort" && strings.HasPrefix(p.Name, "bond"))
}

// HasVLAN reports whether a VLAN, given by id or by number, is on the port.
func (p *Port) HasVLAN(vlan string) bool {
	return slices.ContainsFunc(p.VLANs, func(v VLAN) bool { return v.is(vlan) })
}

// lacksVLAN is false if in doubt: a VLAN that arrived as a link has no number, so it could be the one meant.
func (p *Port) lacksVLAN(vlan string) bool {
	_, isNumber := parseVLANNumber(vlan)
	inDoubt := isNumber && slices.ContainsFunc(p.VLANs, func(v VLAN) bool { return v.VXLAN == 0 })
	return !inDoubt && !p.HasVLAN(vlan)
}

// IsNative reports whether a VLAN, given by id or by number, is the port's native one.
func (p *Port) IsNative(vlan string) bool { return p.NativeVLAN != nil && p.NativeVLAN.is(vlan) }

// String gives the port's name, bonding and VLANs.
func (p *Port) String() string {
	if p == nil {
		return "no port"
	}
	return rest.Printable(strings.TrimSpace(p.forPlanner().String() + " " + string(p.NetworkType)))
}

// acceptPort returns the check of a reply about one port.
func acceptPort(id string) func(*Port) error {
	return func(p *Port) error { return rest.CheckSubject(id, p.ID) }
}

// PortService makes single changes to a device's ports. To reach a network type
// or attach a VLAN and see it confirmed, use [DeviceService].
//
// A write waits for the process's other writers of the device. After a lost reply
// or a refusal it reads the port, and succeeds if the wanted state holds. Otherwise
// a lost reply gives [ErrOutcomeUnknown]: the write is sent again only if both of
// the polling policy's bounds prove that it had no effect.
// A VLAN is given by its id or its number.
type PortService struct{ api *metal.Client }

// Get reads a port once, so the answer may come from a cache.
//
// Route: GET /ports/{id}
func (s *PortService) Get(ctx context.Context, id string, opts *GetOptions) (*Port, *Response, error) {
	if err := s.api.Ready("port id", id); err != nil {
		return nil, nil, err
	}
	p, resp, err := s.get(ctx, id, opts, false)
	return p, newResponse(resp), err
}

// GetConsistent reads a port until reads agree, past any cache, and believes a 404 only when it lasts.
//
// Route: GET /ports/{id}
func (s *PortService) GetConsistent(ctx context.Context, id string, opts *GetOptions) (*Port, error) {
	if err := s.api.Ready("port id", id); err != nil {
		return nil, err
	}
	read := func(ctx context.Context) (*Port, error) {
		p, _, err := s.get(ctx, id, opts, true)
		return p, err
	}
	return s.history(id).ReadConsistent(ctx, s.api.Poll, read, func(a, b *Port) bool {
		return a.NetworkType == b.NetworkType && a.forPlanner().Equal(b.forPlanner()) && !s.api.ReportsOutdatedLayer(b.forPlanner())
	})
}

func (s *PortService) get(ctx context.Context, id string, opts *GetOptions, fresh bool) (*Port, *rest.Response, error) {
	return metal.Get(ctx, s.api, metal.Read{Path: []string{"ports", id}, Options: opts.internal(), Include: metal.PortIncludes, Fresh: fresh}, acceptPort(id))
}

// fetch reads a port once, past caches.
func (s *PortService) fetch(ctx context.Context, id string) (*Port, error) {
	p, _, err := s.get(ctx, id, nil, true)
	return p, err
}

func (s *PortService) history(id string) resilient.History[*Port] {
	return metal.PortHistory(s.api, id, (*Port).forPlanner)
}
