package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Kind is the API call that a [Step] makes.
type Kind string

// The kinds of step.
const (
	CreateBond       Kind = "create-bond"
	DeleteBond       Kind = "delete-bond"
	SetBondMode      Kind = "set-bond-mode"
	ForgetBond       Kind = "forget-bond"
	RememberBond     Kind = "remember-bond"
	Join             Kind = "bond"
	Leave            Kind = "disbond"
	StartMaintenance Kind = "start-maintenance"
	EndMaintenance   Kind = "end-maintenance"
	CreatePort       Kind = "create-port"
	DeletePort       Kind = "delete-port"
	SetAddresses     Kind = "set-addresses"
	Mark             Kind = "mark-port"
	Unmark           Kind = "unmark-port"
	ResetStatus      Kind = "reset-status"
	Unbind           Kind = "unbind"
	Attach           Kind = "attach"
	Detach           Kind = "detach"
	CreateTrunk      Kind = "create-trunk"
	DeleteTrunk      Kind = "delete-trunk"
	AddSubports      Kind = "add-subports"
	RemoveSubports   Kind = "remove-subports"
	// EndLease is in no plan of this package's. It stands for what taking a lease does to one that has ended.
	EndLease Kind = "end-lease"
)

// IsInNeutron reports whether a step of this kind sends nothing to Ironic, and unbinds nothing. A tenant may take such a step.
func (k Kind) IsInNeutron() bool { return k.isInPlace() || k == CreateTrunk || k == DeleteTrunk }

// AreInPlace reports whether the steps leave the node with the links and the trunks that it has.
func AreInPlace(steps []Step) bool {
	return !slices.ContainsFunc(steps, func(s Step) bool { return !s.Kind.isInPlace() })
}

func (k Kind) isInPlace() bool {
	switch k {
	case CreatePort, DeletePort, SetAddresses, Mark, Unmark, ResetStatus, AddSubports, RemoveSubports:
		return true
	}
	return false
}

// Phase is the part of a plan that a step is in.
type Phase int

// The phases, in order.
const (
	// Prepare takes nothing away from the switch, so a conversion can stop after any of its steps.
	Prepare Phase = iota
	// Change may leave a link down until its last step is done.
	Change
	// CleanUp tells the switch nothing. It deletes what a rollback would need.
	CleanUp
)

// Ref names a link in a step.
type Ref struct {
	ID, Name string
	IsBond   bool
}

func (l Link) ref() Ref { return Ref{ID: l.ID, Name: l.Name, IsBond: l.IsBond} }

// Step is one write.
type Step struct {
	Kind  Kind
	Phase Phase
	Link  Ref // It is zero for a step that concerns no link.
	Bond  Ref // It is the bond that a port joins, leaves or remembers.

	// Port is a Neutron port, or the parent of a trunk. Here and in Subports, a port
	// that an earlier step creates is named by its [Claim.Key].
	Port      string
	Network   Network
	Addresses []string // They are the port's, or else those that the step gives it.
	Claim     Claim
	Trunk     string // It is empty if an earlier step creates the trunk.
	Subports  []Subport
	// Await are the subports that the switch driver gets in this step, and must report as ACTIVE.
	Await []Subport
	// Unnumbered are the networks of the subports whose tag is left to Neutron.
	Unnumbered []Network

	Project    string  // It owns a new port or trunk.
	Deployment string  // It goes into a new port's description.
	Parent     string  // So does the port whose subport it is to be.
	MAC        string  // It is the address of a new bond.
	Binding    Binding // It is what an attach leads to. For a step on a bond it holds the mode.

	// Live is set if a trunk is created, or gains subports, while its link stays up.
	Live      bool
	DropsLink bool
	// OnlyRecorded is set if neither API will show whether the switch took the step.
	OnlyRecorded bool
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
	case DeleteBond:
		return "delete " + s.Link.Name + ", which has no members"
	case SetBondMode:
		return fmt.Sprintf("set the mode of %s to %s", s.Link.Name, s.Binding.BondMode)
	case ForgetBond:
		return fmt.Sprintf("no longer record the former bond of %s", s.Link.Name)
	case RememberBond:
		return fmt.Sprintf("record that %s belongs to %s", s.Link.Name, s.Bond.Name)
	case Join:
		return fmt.Sprintf("add %s to %s", s.Link.Name, s.Bond.Name)
	case Leave:
		return fmt.Sprintf("take %s out of %s", s.Link.Name, s.Bond.Name)
	case EndLease:
		return "remove the lease of a call that has died"
	case StartMaintenance:
		return "turn maintenance on"
	case EndMaintenance:
		return "turn maintenance off"
	case CreatePort:
		text := fmt.Sprintf("create a %s port on %s for %s", s.Claim.Role, s.Network, s.Link.Name)
		if len(s.Addresses) > 0 {
			text += ", with " + describeAddresses(s.Addresses)
		}
		return text
	case SetAddresses:
		return fmt.Sprintf("give the port on %s %s", s.Network, describeAddresses(s.Addresses))
	case DeletePort:
		if len(s.Addresses) > 0 {
			return fmt.Sprintf("delete the unused port on %s, which releases %s", s.Network, strings.Join(s.Addresses, ", "))
		}
		return fmt.Sprintf("delete the unused port on %s", s.Network)
	case Mark:
		return fmt.Sprintf("mark the port on %s %s", s.Network, s.Claim.meaning())
	case Unmark:
		return fmt.Sprintf("no longer mark the port on %s %s", s.Network, s.Claim.meaning())
	case ResetStatus:
		return fmt.Sprintf("reset the status of the port on %s, so that the switch driver has to confirm it", s.Network)
	case Unbind:
		return fmt.Sprintf("unbind the port on %s, which Ironic no longer lists", s.Network)
	case Attach:
		return fmt.Sprintf("attach %s to %s", s.vif(), s.Link.Name)
	case Detach:
		return fmt.Sprintf("detach %s from %s", s.vif(), s.Link.Name)
	case CreateTrunk:
		if s.Live {
			return fmt.Sprintf("create a trunk for %s, if the switch driver can do that while the link is up", s.Link.Name)
		}
		return "create a trunk for " + s.Link.Name
	case DeleteTrunk:
		return fmt.Sprintf("delete the unused trunk of the port on %s", s.Network)
	case AddSubports:
		return fmt.Sprintf("add %s to %s", s.DescribeTags(s.Subports), s.Link.Name)
	case RemoveSubports:
		if s.Link.ID == "" {
			return fmt.Sprintf("remove %s from the detached port on %s", s.DescribeTags(s.Subports), s.Network)
		}
		return fmt.Sprintf("remove %s from %s", s.DescribeTags(s.Subports), s.Link.Name)
	}
	return string(s.Kind)
}

func (c Claim) meaning() string {
	switch c.Role {
	case Deployment:
		return "with its deployment"
	case Trunked:
		return "as bound in trunk mode"
	case Trusted:
		return "as accepted, even if it is DOWN"
	case Returning:
		return "as on its way back to its link"
	case InTransit:
		return "as on its way to the tag " + c.Owner
	}
	return fmt.Sprintf("as a %s port", c.Role)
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

func describeAddresses(addresses []string) string {
	switch {
	case len(addresses) == 0:
		return "no address"
	case addresses[0] == AnyAddress:
		return "an address"
	case len(addresses) == 1:
		return "the address " + addresses[0]
	}
	return "the addresses " + strings.Join(addresses, ", ")
}

// DescribeTags names some of the step's subports by their tags, or by their networks where the tags are not known.
func (s Step) DescribeTags(subports []Subport) string {
	var tags []string
	for _, sub := range subports {
		if sub.Tag != 0 {
			tags = append(tags, fmt.Sprint(sub.Tag))
		}
	}
	if len(tags) < len(subports) {
		for _, network := range s.Unnumbered {
			tags = append(tags, cmp.Or(network.Name, network.ID))
		}
	}
	if len(tags) == 1 {
		return "tagged VLAN " + tags[0]
	}
	return "tagged VLANs " + strings.Join(tags, ", ")
}
