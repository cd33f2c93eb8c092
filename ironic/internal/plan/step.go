package plan

import (
	"fmt"
	"strings"
)

// Kind is the API call that a [Step] makes.
type Kind string

// The kinds of step.
const (
	CreateBond       Kind = "create-bond"
	RememberBond     Kind = "remember-bond"
	Join             Kind = "bond"
	Leave            Kind = "disbond"
	StartMaintenance Kind = "start-maintenance"
	EndMaintenance   Kind = "end-maintenance"
	CreatePort       Kind = "create-port"
	DeletePort       Kind = "delete-port"
	Mark             Kind = "mark-port"
	Unmark           Kind = "unmark-port"
	Unbind           Kind = "unbind"
	Attach           Kind = "attach"
	Detach           Kind = "detach"
	CreateTrunk      Kind = "create-trunk"
	DeleteTrunk      Kind = "delete-trunk"
	AddSubports      Kind = "add-subports"
	RemoveSubports   Kind = "remove-subports"
)

// Ref names a link in a step.
type Ref struct {
	ID, Name string
	IsBond   bool
}

func (l Link) ref() Ref { return Ref{ID: l.ID, Name: l.Name, IsBond: l.IsBond} }

// Step is one write.
type Step struct {
	Kind Kind
	Link Ref // It is zero for a step that concerns no link.
	Bond Ref // It is the bond that a port joins, leaves or remembers.

	// Port is a Neutron port, or the parent of a trunk. Here and in Subports, a port
	// that an earlier step creates is named by its create key.
	Port      string
	Network   Network
	Addresses []string
	Claim     Claim
	Trunk     string // It is empty if an earlier step creates the trunk.
	Subports  []Subport

	MAC       string  // It is the address of a new bond.
	Binding   Binding // It is what an attach leads to. For a new bond it holds the mode.
	DropsLink bool
}

func (s Step) String() string {
	text := s.sentence()
	if s.DropsLink {
		text += " (drops the link)"
	}
	return text
}

func (s Step) sentence() string {
	switch s.Kind {
	case CreateBond:
		return "create " + s.Link.Name
	case RememberBond:
		return fmt.Sprintf("record that %s belongs to %s", s.Link.Name, s.Bond.Name)
	case Join:
		return fmt.Sprintf("add %s to %s", s.Link.Name, s.Bond.Name)
	case Leave:
		return fmt.Sprintf("take %s out of %s", s.Link.Name, s.Bond.Name)
	case StartMaintenance:
		return "turn maintenance on"
	case EndMaintenance:
		return "turn maintenance off"
	case CreatePort:
		return fmt.Sprintf("create a %s port on %s for %s", s.Claim.Role, s.Network, s.Link.Name)
	case DeletePort:
		if len(s.Addresses) > 0 {
			return fmt.Sprintf("delete the unused port on %s, which releases %s", s.Network, strings.Join(s.Addresses, ", "))
		}
		return fmt.Sprintf("delete the unused port on %s", s.Network)
	case Mark:
		return fmt.Sprintf("mark the %s port on %s, so that it can be found again", s.Claim.Role, s.Network)
	case Unmark:
		return fmt.Sprintf("remove the mark from the former %s port on %s", s.Claim.Role, s.Network)
	case Unbind:
		return fmt.Sprintf("unbind the port on %s, which Ironic no longer lists", s.Network)
	case Attach:
		return fmt.Sprintf("attach %s to %s", s.vif(), s.Link.Name)
	case Detach:
		return fmt.Sprintf("detach %s from %s", s.vif(), s.Link.Name)
	case CreateTrunk:
		return "create a trunk for " + s.Link.Name
	case DeleteTrunk:
		return fmt.Sprintf("delete the unused trunk of the port on %s", s.Network)
	case AddSubports:
		return fmt.Sprintf("add %s to %s", s.tags(), s.Link.Name)
	case RemoveSubports:
		if s.Link.ID == "" {
			return fmt.Sprintf("remove %s from the detached port on %s", s.tags(), s.Network)
		}
		return fmt.Sprintf("remove %s from %s", s.tags(), s.Link.Name)
	}
	return string(s.Kind)
}

func (s Step) vif() string {
	switch {
	case s.Network.ID == "":
		return "the deleted port " + s.Port
	case s.Claim.Role == Management:
		return "the management port on " + s.Network.String()
	}
	return "native " + s.Network.String()
}

func (s Step) tags() string {
	var tags []string
	for _, sub := range s.Subports {
		tags = append(tags, fmt.Sprint(sub.Tag))
	}
	if len(tags) == 1 {
		return "tagged VLAN " + tags[0]
	}
	return "tagged VLANs " + strings.Join(tags, ", ")
}
