package steady

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/steady-sdk/steady/internal/rest"
)

// StepKind is the API call that a [Step] makes.
type StepKind string

// The kinds of step.
const (
	StepBond        StepKind = "bond"
	StepDisbond     StepKind = "disbond"
	StepToLayer2    StepKind = "to-layer-2"
	StepToLayer3    StepKind = "to-layer-3"
	StepAssign      StepKind = "assign"
	StepUnassign    StepKind = "unassign"
	StepSetNative   StepKind = "set-native"
	StepClearNative StepKind = "clear-native"
	StepBatch       StepKind = "batch" // several VLAN changes to one port
)

// Step is one write of a conversion. It prints as a line for people.
type Step struct {
	Kind   StepKind `json:"kind"`
	Port   string   `json:"port"` // the name of the port that the call goes to
	PortID string   `json:"port_id"`
	// Members are the physical ports that a bond or disbond changes. Bulk is set if that takes the bulk flag.
	Members []string `json:"members,omitempty"`
	Bulk    bool     `json:"bulk,omitempty"`
	// Assign and Unassign are VLAN ids. A StepToLayer2 can assign one too.
	Assign   []string `json:"assign,omitempty"`
	Unassign []string `json:"unassign,omitempty"`
	// SetNative becomes the port's native VLAN. ClearNative stops being it, and stays attached.
	SetNative   string `json:"set_native,omitempty"`
	ClearNative string `json:"clear_native,omitempty"`
	// ReleasesIPs is set if the device loses its addresses for good. Addresses lists those known.
	ReleasesIPs bool     `json:"releases_ips,omitempty"`
	Addresses   []string `json:"addresses,omitempty"`
}

func (s Step) String() string {
	var parts []string
	switch s.Kind {
	case StepBond, StepDisbond:
		text := string(s.Kind) + " " + strings.Join(s.Members, " and ")
		if !slices.Contains(s.Members, s.Port) {
			text = string(s.Kind) + " " + s.Port + " (" + strings.Join(s.Members, ", ") + ")"
		}
		parts = append(parts, text)
	case StepToLayer2:
		parts = append(parts, "convert "+s.Port+" to layer 2")
	case StepToLayer3:
		parts = append(parts, "convert "+s.Port+" to layer 3, with new management addresses")
	}
	if len(s.Unassign) > 0 {
		parts = append(parts, "unassign "+vlanList(s.Unassign)+" from "+s.Port)
	}
	if len(s.Assign) > 0 {
		parts = append(parts, "assign "+vlanList(s.Assign)+" to "+s.Port)
	}
	if s.SetNative != "" {
		parts = append(parts, "make VLAN "+s.SetNative+" native on "+s.Port)
	}
	if s.ClearNative != "" {
		parts = append(parts, "clear the native VLAN of "+s.Port)
	}
	text := strings.Join(parts, "; ")
	if s.ReleasesIPs {
		text += " (" + strings.TrimSpace("releases IP addresses "+strings.Join(s.Addresses, ", ")) + ")"
	}
	return rest.Escape(text)
}

func vlanList(ids []string) string {
	if len(ids) == 1 {
		return "VLAN " + ids[0]
	}
	return "VLANs " + strings.Join(ids, ", ")
}

// applyTo returns the layout that the step should lead to.
func (s Step) applyTo(before *layout) *layout {
	l := before.clone()
	p := l.port(s.Port)
	switch s.Kind {
	case StepBond, StepDisbond:
		for _, name := range s.Members {
			l.port(name).bonded = s.Kind == StepBond
		}
		if bond := l.port(cmp.Or(p.bond, p.name)); s.Bulk || s.Kind == StepBond {
			bond.bonded = s.Kind == StepBond
		}
	case StepToLayer2, StepToLayer3:
		l.layer3 = s.Kind == StepToLayer3
	}
	p.vlans = sortedSet(append(without(p.vlans, s.Unassign), s.Assign...))
	if s.ClearNative != "" || slices.Contains(s.Unassign, p.native) {
		p.native = ""
	}
	p.native = cmp.Or(s.SetNative, p.native)
	return l
}

// shownBy reports whether a reply is consistent with the step having led to after.
func (s Step) shownBy(reply *Port, after *layout) bool {
	got, want := reply.state(), after.port(s.Port)
	if layer3, known := reply.layer3(); known && want == after.primary() && layer3 != after.layer3 {
		return false
	}
	if s.Kind == StepBond || s.Kind == StepDisbond {
		return got.bonded == (s.Kind == StepBond) || got.isBond && reply.NetworkType == NetworkTypeLayer2Individual && s.Kind == StepDisbond
	}
	return slices.Equal(got.vlans, want.vlans) && (got.native == want.native || s.SetNative+s.ClearNative == "")
}

// send makes the step's write. The port is nil after a batch, which it waits for.
func (s Step) send(ctx context.Context, m *metalAPI) (*Port, error) {
	var req rest.Request
	switch s.Kind {
	case StepBond:
		req = bondRequest(s.PortID, "bond", "bulk_enable", s.Bulk)
	case StepDisbond:
		req = bondRequest(s.PortID, "disbond", "bulk_disable", s.Bulk)
	case StepToLayer2:
		req = layer2Request(s.PortID, cmp.Or(s.Assign...))
	case StepToLayer3:
		req = layer3Request(s.PortID, nil)
	case StepAssign:
		req = vlanRequest(s.PortID, "assign", s.Assign[0])
	case StepUnassign:
		req = vlanRequest(s.PortID, "unassign", s.Unassign[0])
	case StepSetNative:
		req = vlanRequest(s.PortID, "native-vlan", s.SetNative)
	case StepClearNative:
		req = portRequest(http.MethodDelete, s.PortID, nil, "native-vlan")
	case StepBatch:
		_, err := m.runBatch(ctx, s.PortID, s.batch())
		return nil, err
	}
	p, _, err := rest.DoChecked(ctx, m.api, req, acceptPort)
	return p, err
}

// batch puts removals first and the native VLAN last, in case the API works in order.
func (s Step) batch() (changes []VLANAssignment) {
	for _, id := range s.Unassign {
		changes = append(changes, VLANAssignment{VLAN: id, Unassign: true})
	}
	for _, id := range without(s.Assign, []string{s.SetNative}) {
		changes = append(changes, VLANAssignment{VLAN: id})
	}
	if id := cmp.Or(s.SetNative, s.ClearNative); id != "" {
		changes = append(changes, VLANAssignment{VLAN: id, Native: Some(s.SetNative != "")})
	}
	return changes
}

// vlanStep returns the one write that gives a port these VLANs, or false if it has them.
func vlanStep(p portState, vlans []string, native string) (Step, bool) {
	s := Step{Kind: StepBatch, Port: p.name, PortID: p.id, Assign: without(vlans, p.vlans), Unassign: without(p.vlans, vlans)}
	dropsNative := slices.Contains(s.Unassign, p.native)
	changes := len(s.Assign) + len(s.Unassign)
	if native != p.native && (native != "" || !dropsNative) {
		if changes++; native == "" {
			s.ClearNative = p.native
		}
		s.SetNative = native
	}
	switch {
	case changes != 1 || dropsNative: // only a batch is known to take the native VLAN off
	case len(s.Assign) == 1:
		s.Kind = StepAssign
	case len(s.Unassign) == 1:
		s.Kind = StepUnassign
	case native != "":
		s.Kind = StepSetNative
	default:
		s.Kind = StepClearNative
	}
	return s, changes > 0
}

// identity is equal for two sends of one step, although the addresses that it releases may differ.
func (s Step) identity() string {
	s.Addresses = nil
	return s.String()
}

func (s Step) same(other Step) bool { return s.identity() == other.identity() }
