package plan

import (
	"slices"
	"strconv"
	"strings"
)

// Role says what a [Claim] records.
type Role string

// These roles are the jobs that a Neutron port does for a node.
const (
	Management Role = "management" // The owner is the node.
	Native     Role = "native"     // The owner is a link.
	Tagged     Role = "tagged"     // The owner is a link.
)

// These roles record what neither API shows.
const (
	// Deployment says in which deployment the port got its job. The owner is [State.Deployment].
	Deployment Role = "deployment"
	// Trunked says that the switch port is in trunk mode, although the trunk is empty. The owner is the trunk.
	Trunked Role = "trunked"
	// Trusted says that a caller has accepted the subport although it is DOWN. The owner is its link.
	Trusted Role = "trusted"
	// InTransit says that the subport has left a trunk, and is on its way back into one. The owner is its tag.
	InTransit Role = "in-transit"
	// Returning says that the VIF comes off its link for a moment, under a request that does not name it. The owner is the link.
	Returning Role = "returning"
)

// Claim is a fact about a Neutron port that a later process must know. It is
// stored in the port's tags, where it is called a mark, or in its description.
type Claim struct {
	Owner string
	Role  Role
}

// Tag is the claim as a Neutron tag.
func (c Claim) Tag() string { return "steady:" + c.Owner + ":" + string(c.Role) }

// Key names the port that fills the claim on a network. It begins the description of a port that is made for that.
func (c Claim) Key(network string) string { return c.Tag() + ":" + network }

// IsJob reports whether the claim says what the port does for a node.
func (c Claim) IsJob() bool { return c.Role == Management || c.Role == Native || c.Role == Tagged }

// ParseMark reads a [Claim.Tag].
func ParseMark(tag string) (Claim, bool) {
	parts := strings.Split(tag, ":")
	roles := []Role{Management, Native, Tagged, Deployment, Trunked, Trusted, InTransit, Returning}
	if len(parts) != 3 || parts[0] != "steady" || !slices.Contains(roles, Role(parts[2])) {
		return Claim{}, false
	}
	return Claim{Owner: parts[1], Role: Role(parts[2])}, true
}

// Description is that of the port that a [CreatePort] step makes: its [Claim.Key], its deployment,
// a create key and, if it is made to be a subport of a port that exists, that port.
func Description(step Step, createKey string) string {
	return strings.TrimSuffix(strings.Join([]string{step.Claim.Key(step.Network.ID), step.Deployment, createKey, step.Parent}, ":"), ":")
}

// ParseDescription reads a [Description]. In the format of version 2, a description ends after the network.
func ParseDescription(description string) (madeFor Claim, deployment, parent string) {
	parts := strings.Split(description, ":")
	if len(parts) < 4 {
		return Claim{}, "", ""
	}
	madeFor, _ = ParseMark(strings.Join(parts[:3], ":"))
	if !madeFor.IsJob() {
		return Claim{}, "", ""
	}
	parts = append(parts, "", "", "")
	return madeFor, parts[4], parts[6]
}

func inTransit(tag int) Claim { return Claim{Owner: strconv.Itoa(tag), Role: InTransit} }

func (s *State) managementClaim() Claim { return Claim{Owner: s.NodeID, Role: Management} }

func (s *State) deploymentClaim() Claim { return Claim{Owner: s.Deployment(), Role: Deployment} }

func (p NeutronPort) isOurs() bool { return p.MadeFor != Claim{} }

// isClaimed reports whether a conversion has given the port a job, in any deployment.
func (p NeutronPort) isClaimed() bool { return p.isOurs() || slices.ContainsFunc(p.Marks, Claim.IsJob) }

// jobs returns the jobs that the port has in this deployment. A mark replaces the job that it was made for.
func (p NeutronPort) jobs() []Claim {
	jobs := slices.DeleteFunc(slices.Clone(p.Marks), func(c Claim) bool { return !c.IsJob() })
	switch {
	case p.leftover:
		return nil
	case len(jobs) == 0 && p.isOurs():
		return []Claim{p.MadeFor}
	}
	return jobs
}

func (p NeutronPort) has(job Claim) bool { return slices.Contains(p.jobs(), job) }

func (p NeutronPort) isMarked(mark Claim) bool { return slices.Contains(p.Marks, mark) }

// deployments returns those that the port was made or marked in. It is empty for the format of version 2.
func (p NeutronPort) deployments() []string {
	var deployments []string
	if p.MadeIn != "" {
		deployments = append(deployments, p.MadeIn)
	}
	for _, mark := range p.Marks {
		if mark.Role == Deployment {
			deployments = append(deployments, mark.Owner)
		}
	}
	return deployments
}

// transitTag returns the tag of an [InTransit] mark, or 0.
func (p NeutronPort) transitTag() int {
	i := slices.IndexFunc(p.Marks, func(c Claim) bool { return c.Role == InTransit })
	if i < 0 || p.leftover {
		return 0
	}
	tag, _ := strconv.Atoi(p.Marks[i].Owner) // A mark that someone has spoilt counts as none.
	return tag
}
