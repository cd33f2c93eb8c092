package api

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/steady-sdk/steady/ironic/internal/plan"
	"github.com/steady-sdk/steady/resilient"
)

func badReply(format string, args ...any) error {
	return fmt.Errorf("%w: %s", resilient.ErrBadReply, fmt.Sprintf(format, args...))
}

// state turns the replies into the planner's terms.
func (s *Snapshot) state() *plan.State {
	state := &plan.State{
		NodeID: s.Node.ID, Maintenance: s.Node.Maintenance, MaintenanceReason: s.Node.MaintenanceReason,
		Owner: s.Node.Owner, Lessee: s.Node.Lessee, Undeployed: s.Node.IsUndeployed(), DeployedAt: s.Node.ProvisionUpdatedAt.UTC(),
		Limited: s.lack != nil, Ports: namePorts(s.ports), NeutronPorts: map[string]plan.NeutronPort{}, Networks: map[string][]plan.Network{},
	}
	for _, g := range s.groups {
		state.Groups = append(state.Groups, plan.Group{
			ID: g.ID, MAC: g.MAC, Mode: g.Mode, Aliases: g.names(), VIF: g.InternalInfo.VIF, Dynamic: g.Dynamic, NoStandalone: !g.Standalone,
			Properties: textsOf(g.Properties),
		})
	}
	slices.SortFunc(state.Groups, func(a, b plan.Group) int { return cmp.Compare(a.ID, b.ID) })
	for _, n := range s.networks {
		state.Networks[n.ID] = n.segments()
	}

	for _, p := range s.neutronPorts {
		state.NeutronPorts[p.ID] = s.neutronPort(p)
	}
	for _, p := range s.neutronPorts {
		for _, sub := range p.trunk().Subports {
			port, isVisible := state.NeutronPorts[sub.Port]
			if !isVisible {
				port = plan.NeutronPort{ID: sub.Port, Active: true} // It is another project's, and so for that one to check.
			}
			port.IsSubport = true
			state.NeutronPorts[sub.Port] = port
		}
	}
	if state.Limited {
		state.AssumeBindings()
	}
	state.FindLeftovers()
	return state
}

func textsOf(properties map[string]any) map[string]string {
	if len(properties) == 0 {
		return nil
	}
	texts := map[string]string{}
	for key, value := range properties {
		texts[key] = fmt.Sprint(value)
	}
	return texts
}

// trunkOf takes the subports from the parent, which was read after the trunk.
func (s *Snapshot) trunkOf(parent neutronPort) *plan.Trunk {
	if parent.Trunk == nil {
		return nil
	}
	t, isListed := s.trunks[parent.Trunk.ID]
	return &plan.Trunk{
		ID: parent.Trunk.ID, Subports: parent.trunk().subports(),
		Ours: t.Name == nameFor(s.Node.ID), Hidden: s.scope.Trunks && !isListed, Active: t.isActive(), Failed: t.hasFailed(),
	}
}

func (s *Snapshot) neutronPort(p neutronPort) plan.NeutronPort {
	port := plan.NeutronPort{
		ID: p.ID, Network: p.Network, Project: p.Project, CreatedAt: p.CreatedAt.UTC(), UpdatedAt: p.UpdatedAt.UTC(),
		Device: p.Device, IsNovas: p.Device != "" && strings.HasPrefix(p.DeviceOwner, "compute:"),
		Active: p.isActive(), Binding: p.binding(), Driver: p.driver(), MAC: p.MAC, Addresses: p.addresses(),
		IsSubport: p.DeviceOwner == "trunk:subport", Trunk: s.trunkOf(p),
	}
	if p.Name == nameFor(s.Node.ID) {
		port.MadeFor, port.MadeIn, port.MadeUnder = plan.ParseDescription(p.Description)
	}
	for _, tag := range slices.Sorted(slices.Values(p.Tags)) {
		mark, isMark := plan.ParseMark(tag)
		if isMark && s.owns(mark) {
			port.Marks = append(port.Marks, mark)
		}
	}
	return port
}

// owns reports whether a mark is about this node. A port that has served another node may have that one's too.
func (s *Snapshot) owns(mark plan.Claim) bool {
	switch mark.Role {
	case plan.Deployment:
		return strings.HasPrefix(mark.Owner, s.Node.ID)
	case plan.Trunked, plan.InTransit:
		return true
	}
	hasID := func(l link) bool { return l.ID == mark.Owner }
	return mark.Owner == s.Node.ID || slices.ContainsFunc(s.ports, hasID) || slices.ContainsFunc(s.groups, hasID)
}

// namePorts calls the ports that have no name eth0, eth1 and so on in MAC order, and sorts them all by name.
func namePorts(links []link) []plan.Port {
	taken := map[string]bool{}
	for _, l := range links {
		for _, name := range l.names() {
			taken[strings.ToLower(name)] = true
		}
	}
	var ports []plan.Port
	next := 0
	for _, l := range slices.SortedFunc(slices.Values(links), func(a, b link) int { return cmp.Compare(a.MAC, b.MAC) }) {
		port := plan.Port{
			ID: l.ID, Name: cmp.Or(l.names()...), Aliases: l.names(), MAC: l.MAC, PhysicalNetwork: l.PhysicalNetwork,
			SwitchPort: l.SwitchPort.String(), SwitchName: l.SwitchPort.SwitchName,
			PXE: l.PXE, Group: l.Group, LastGroup: l.extra(lastGroupKey), VIF: l.InternalInfo.VIF,
		}
		for ; port.Name == ""; next++ {
			if name := fmt.Sprintf("eth%d", next); !taken[name] {
				port.Name = name
			}
		}
		ports = append(ports, port)
	}
	slices.SortStableFunc(ports, func(a, b plan.Port) int { return cmp.Compare(sortKey(a), sortKey(b)) })
	return ports
}

// sortKey puts eth0, eth1... first, and a shorter name before a longer one, so that eno2 comes before eno10.
func sortKey(p plan.Port) string {
	for _, name := range append([]string{p.Name}, p.Aliases...) {
		var number int
		if _, err := fmt.Sscanf(name, "eth%d", &number); err == nil {
			return fmt.Sprintf("0 %09d", number)
		}
	}
	return fmt.Sprintf("1 %09d %s", len(p.Name), p.Name)
}
