package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// Deployment names the node's present deployment.
func (s *State) Deployment() string { return fmt.Sprintf("%s@%d", s.NodeID, s.DeployedAt.UnixMicro()) }

// Tenant returns the project that the node works for: its lessee, or else the
// project of a VIF, or else its owner. It is empty if the node has none of these.
func (s *State) Tenant() string {
	tenant := s.knownTenant()
	for _, vif := range s.attachedPorts() {
		tenant = cmp.Or(tenant, vif.Project)
	}
	return cmp.Or(tenant, s.Owner)
}

// knownTenant is the tenant as far as other tools show it.
func (s *State) knownTenant() string {
	tenant := s.Lessee
	for _, vif := range s.attachedPorts() {
		if !vif.isOurs() {
			tenant = cmp.Or(tenant, vif.Project)
		}
	}
	return tenant
}

// attachedPorts returns the VIFs that Ironic lists, with bond0's first.
func (s *State) attachedPorts() []NeutronPort {
	var ports []NeutronPort
	for _, link := range s.Links() {
		if vif, exists := s.NeutronPorts[link.VIF]; exists {
			ports = append(ports, vif)
		}
	}
	return ports
}

// FindLeftovers notes which ports are left over from an earlier deployment. Their
// marks count for nothing, and no plan uses them. Call it once the state is filled in.
func (s *State) FindLeftovers() {
	evidence := s.deploymentEvidence()
	current := map[string]bool{}
	for _, p := range s.NeutronPorts {
		if !evidence.includes(p) {
			continue
		}
		current[p.ID] = true
		for _, sub := range p.subports() {
			current[sub.Port] = true
		}
	}
	for id, p := range s.NeutronPorts {
		p.leftover = !current[id]
		s.NeutronPorts[id] = p
	}
}

// deploymentEvidence is what shows that a port belongs to the present deployment.
//
// A rebuild or a rescue gives the deployment a new name, and keeps the VIFs. An undeploy
// detaches them all. So the names and the age of the ports that are attached count too.
type deploymentEvidence struct {
	node, name string
	attached   map[string]bool
	otherNames []string
	since      time.Time
	tenant     string
	// mayBeVersion2 is false if the node has VIFs, and none of them is known by marks of version 2 alone.
	mayBeVersion2 bool
}

func (s *State) deploymentEvidence() deploymentEvidence {
	e := deploymentEvidence{node: s.NodeID, name: s.Deployment(), attached: map[string]bool{}, since: s.DeployedAt, tenant: s.knownTenant()}
	vifs := s.attachedPorts()
	isVersion2 := func(p NeutronPort) bool { return p.isClaimed() && len(p.deployments()) == 0 }
	e.mayBeVersion2 = len(vifs) == 0 || slices.ContainsFunc(vifs, isVersion2)
	for _, vif := range vifs {
		e.attached[vif.ID] = true
		e.otherNames = append(e.otherNames, vif.deployments()...)
		if vif.isOurs() && vif.CreatedAt.Before(e.since) {
			e.since = vif.CreatedAt
		}
	}
	e.since = e.since.Truncate(time.Second) // Neutron's times have no fractions.
	return e
}

func (e deploymentEvidence) includes(p NeutronPort) bool {
	names := p.deployments()
	isTenants := e.tenant == "" || p.Project == e.tenant
	switch {
	case e.attached[p.ID], slices.Contains(names, e.name):
		return true
	case !p.isClaimed():
		return !p.IsSubport && p.Binding.Host == e.node // A subport goes with its parent.
	case len(names) > 0:
		return isTenants && slices.ContainsFunc(names, func(name string) bool { return slices.Contains(e.otherNames, name) })
	}
	// Version 2 named no deployment, and made its ports in the caller's project. Detaching a port updates it.
	mayBeCallers := p.isOurs() && e.mayBeVersion2
	return (isTenants || mayBeCallers) && !p.UpdatedAt.Before(e.since)
}
