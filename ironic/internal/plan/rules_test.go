package plan_test

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/steady-sdk/steady/ironic/internal/plan"
)

// world applies steps to a state, and refuses each one that the real servers refuse or accept to no
// good effect. Its switch is set as networking-generic-switch sets one, with each vendor's worst habit.
type world struct {
	plan.State
	wires map[string]wire // They are by switch port.
	// silent is set if the driver leaves DOWN a subport that is added to a live link, as version 7.5.0 does.
	silent  bool
	made    int
	created map[string]string // It gives the id of each port that the current plan has created, by key.
}

// wire is what a switch port carries. An unplug leaves its tags.
type wire struct {
	native    string
	trunkMode bool
	tags      []int
}

func (w *world) clone() *world {
	c := *w
	c.Ports, c.Groups, c.NeutronPorts, c.created = slices.Clone(w.Ports), slices.Clone(w.Groups), maps.Clone(w.NeutronPorts), map[string]string{}
	c.wires = maps.Clone(w.wires)
	return &c
}

// rewire changes the switch ports that a port is bound to.
func (w *world) rewire(port plan.NeutronPort, change func(*wire)) {
	for _, name := range port.Binding.SwitchPorts {
		if !port.Binding.Failed {
			wire := w.wires[name]
			wire.tags = slices.Clone(wire.tags)
			change(&wire)
			slices.Sort(wire.tags)
			wire.tags = slices.Compact(wire.tags)
			w.wires[name] = wire
		}
	}
}

func (w *world) plug(id, link string) {
	*w.vifOf(link) = id
	w.edit(id, func(p *plan.NeutronPort) { p.Binding, p.Active, p.Driver = w.bindingOf(link), true, "genericswitch" })
	port := w.NeutronPorts[id]
	w.rewire(port, func(wire *wire) { wire.native, wire.trunkMode = port.Network, port.Trunk != nil })
	for _, sub := range cmp.Or(port.Trunk, &plan.Trunk{}).Subports {
		w.rewire(port, func(wire *wire) { wire.tags = append(wire.tags, sub.Tag) })
		w.edit(sub.Port, func(p *plan.NeutronPort) { p.Active = true })
	}
}

func (w *world) unplug(id string) {
	w.rewire(w.NeutronPorts[id], func(wire *wire) { wire.native, wire.trunkMode = "", false })
	w.edit(id, func(p *plan.NeutronPort) { p.Binding, p.Active = plan.Binding{}, false })
}

func (w *world) newID(prefix string) string {
	w.made++
	return fmt.Sprintf("%s-%d", prefix, w.made*7919%1000) // Ids are not in order of age.
}

func (w *world) port(id string) *plan.Port {
	if i := slices.IndexFunc(w.Ports, func(p plan.Port) bool { return p.ID == id }); i >= 0 {
		return &w.Ports[i]
	}
	return nil
}

func (w *world) group(id string) *plan.Group {
	if i := slices.IndexFunc(w.Groups, func(g plan.Group) bool { return g.ID == id }); i >= 0 {
		return &w.Groups[i]
	}
	return nil
}

// vifOf returns where a link records its VIF, or nil if there is no such link.
func (w *world) vifOf(link string) *string {
	if p := w.port(link); p != nil {
		return &p.VIF
	}
	if g := w.group(link); g != nil {
		return &g.VIF
	}
	return nil
}

func (w *world) linkIDs() []string {
	var ids []string
	for _, g := range w.Groups {
		ids = append(ids, g.ID)
	}
	for _, p := range w.Ports {
		ids = append(ids, p.ID)
	}
	return ids
}

func (w *world) isAttached(port string) bool {
	return slices.ContainsFunc(w.linkIDs(), func(link string) bool { return *w.vifOf(link) == port })
}

// bindingOf is what an attach to the link tells the switch.
func (w *world) bindingOf(link string) plan.Binding {
	b := plan.Binding{Host: w.NodeID, Active: true}
	for _, p := range w.Ports {
		if cmp.Or(p.Group, p.ID) == link {
			b.SwitchPorts = append(b.SwitchPorts, p.SwitchPort)
		}
	}
	if g := w.group(link); g != nil {
		b.BondMode = g.Mode
	}
	return b
}

func (w *world) edit(id string, change func(*plan.NeutronPort)) {
	p := w.NeutronPorts[id]
	change(&p)
	w.NeutronPorts[id] = p
}

func (w *world) setSubports(parent string, subports []plan.Subport) {
	for _, sub := range w.NeutronPorts[parent].Trunk.Subports {
		w.edit(sub.Port, func(p *plan.NeutronPort) { p.IsSubport = false })
	}
	for _, sub := range subports {
		w.edit(sub.Port, func(p *plan.NeutronPort) { p.IsSubport = true })
	}
	slices.SortFunc(subports, func(a, b plan.Subport) int { return a.Tag - b.Tag })
	w.edit(parent, func(p *plan.NeutronPort) {
		p.Trunk = &plan.Trunk{ID: p.Trunk.ID, Ours: p.Trunk.Ours, Subports: subports}
	})
}

// visible returns what a new process can find, and the ports with the given ids: see [plan.State.NeutronPorts].
func (w *world) visible(ids ...string) *plan.State {
	state := w.clone().State
	state.NeutronPorts = map[string]plan.NeutronPort{}
	for id, p := range w.NeutronPorts {
		if p.MadeFor == (plan.Claim{}) && !slices.ContainsFunc(p.Marks, plan.Claim.IsJob) &&
			p.Binding.Host != w.NodeID && !w.isAttached(id) && !slices.Contains(ids, id) && !w.isNamedBySubport(p) {
			continue
		}
		state.NeutronPorts[id] = p
		for _, sub := range cmp.Or(p.Trunk, &plan.Trunk{}).Subports {
			state.NeutronPorts[sub.Port] = w.NeutronPorts[sub.Port]
		}
	}
	slices.SortFunc(state.Groups, func(a, b plan.Group) int { return cmp.Compare(a.ID, b.ID) })
	state.FindLeftovers()
	return &state
}

func (w *world) isNamedBySubport(parent plan.NeutronPort) bool {
	return parent.Trunk != nil && slices.ContainsFunc(parent.Trunk.Subports, func(sub plan.Subport) bool { return w.NeutronPorts[sub.Port].MadeUnder == parent.ID })
}

func must(holds bool, rule string) error {
	if holds {
		return nil
	}
	return errors.New(rule)
}

func (w *world) apply(s plan.Step) error {
	s.Port = cmp.Or(w.created[s.Port], s.Port)
	switch s.Kind {
	case plan.CreateBond, plan.DeleteBond, plan.SetBondMode, plan.RememberBond, plan.ForgetBond, plan.Join, plan.Leave, plan.StartMaintenance, plan.EndMaintenance:
		return w.applyToBonds(s)
	case plan.CreatePort:
		port := plan.NeutronPort{ID: w.newID("ours"), Network: s.Network.ID, MadeFor: s.Claim, MadeIn: s.Deployment, MadeUnder: s.Parent, Project: s.Project}
		port.Addresses = addressesFor(port.ID, s.Addresses)
		if s.Claim.Role == plan.Management && len(s.Addresses) == 0 {
			port.Addresses = []string{"address of " + port.ID}
		}
		w.NeutronPorts[port.ID], w.created[s.Port] = port, port.ID
		return nil
	}
	port, exists := w.NeutronPorts[s.Port]
	if !exists && s.Kind != plan.Detach {
		return errors.New("the Neutron port does not exist")
	}
	switch s.Kind {
	case plan.CreateTrunk, plan.DeleteTrunk, plan.AddSubports, plan.RemoveSubports:
		return w.applyToTrunk(s, port)
	case plan.Mark:
		w.edit(s.Port, func(p *plan.NeutronPort) { p.Marks = append(slices.Clone(p.Marks), s.Claim) })
		return must(!slices.Contains(port.Marks, s.Claim), "the mark is there already")
	case plan.Unmark:
		w.edit(s.Port, func(p *plan.NeutronPort) {
			p.Marks = slices.DeleteFunc(slices.Clone(p.Marks), func(c plan.Claim) bool { return c == s.Claim })
		})
		return must(slices.Contains(port.Marks, s.Claim), "the mark is not there")
	case plan.SetAddresses:
		w.edit(s.Port, func(p *plan.NeutronPort) { p.Addresses = addressesFor(p.ID, s.Addresses) })
		return nil
	case plan.ResetStatus:
		w.edit(s.Port, func(p *plan.NeutronPort) { p.Active = false })
		return must(port.Binding.Host == "" && !port.IsSubport, "the port is in use")
	case plan.DeletePort:
		delete(w.NeutronPorts, s.Port)
		return cmp.Or(
			must(port.MadeFor != plan.Claim{}, "another tool's port is never deleted"),
			must(!w.isAttached(s.Port) && port.Binding.Host == "", "an attached VIF is never deleted"),
			must(port.Trunk == nil && !port.IsSubport, "a trunk goes before its ports"))
	}
	return w.applyToVIF(s, port)
}

func addressesFor(port string, wanted []string) []string {
	if slices.Contains(wanted, plan.AnyAddress) {
		return []string{"address of " + port}
	}
	return wanted
}

func (w *world) applyToBonds(s plan.Step) error {
	switch s.Kind {
	case plan.CreateBond:
		err := must(w.group(s.Link.ID) == nil, "the group exists")
		err = cmp.Or(err, must(s.MAC == "" || !slices.ContainsFunc(w.Groups, func(g plan.Group) bool { return g.MAC == s.MAC }), "a group has the MAC"))
		w.Groups = append(w.Groups, plan.Group{ID: s.Link.ID, MAC: s.MAC, Mode: cmp.Or(s.Binding.BondMode, "active-backup")})
		return err
	case plan.DeleteBond:
		err := must(*w.vifOf(s.Link.ID) == "" && len(w.bindingOf(s.Link.ID).SwitchPorts) == 0, "only an idle group is deleted")
		w.Groups = slices.DeleteFunc(w.Groups, func(g plan.Group) bool { return g.ID == s.Link.ID })
		return err
	case plan.SetBondMode:
		w.group(s.Link.ID).Mode = s.Binding.BondMode
		return nil
	case plan.RememberBond, plan.ForgetBond:
		w.port(s.Link.ID).LastGroup = s.Bond.ID
		return nil
	case plan.StartMaintenance:
		err := must(!w.Maintenance, "a second PUT overwrites the reason for maintenance")
		w.Maintenance, w.MaintenanceReason = true, plan.MaintenanceReason
		return err
	case plan.EndMaintenance:
		err := must(w.MaintenanceReason == plan.MaintenanceReason, "the maintenance is someone else's")
		w.Maintenance, w.MaintenanceReason = false, ""
		return err
	}
	port, group := w.port(s.Link.ID), w.group(s.Bond.ID)
	if group == nil {
		return errors.New("the group does not exist")
	}
	err := cmp.Or(
		must(w.Maintenance, "members change only in maintenance"),
		must(s.Kind == plan.Leave || port.VIF == "" || !group.NoStandalone, "such a group takes no port that has a VIF"),
		must((s.Kind == plan.Join && port.Group == "") || (s.Kind == plan.Leave && port.Group == group.ID), "the port is not where the step expects it"))
	port.Group = ""
	if s.Kind == plan.Join {
		port.Group = group.ID
	}
	return err
}

func (w *world) applyToVIF(s plan.Step, port plan.NeutronPort) error {
	unbind := func() {
		if port.ID != "" {
			w.unplug(s.Port)
		}
	}
	warned := must(s.DropsLink == port.Binding.Active, "a step says if it drops a link")
	if s.Kind == plan.Unbind {
		unbind()
		return cmp.Or(warned, must(!w.isAttached(s.Port), "an attached VIF is unbound by detaching it"))
	}
	vif := w.vifOf(s.Link.ID)
	if vif == nil {
		return errors.New("the link does not exist")
	}
	if s.Kind == plan.Detach {
		err := cmp.Or(warned, must(*vif == s.Port, "the VIF is not attached there"))
		*vif = ""
		unbind()
		return err
	}

	binding := w.bindingOf(s.Link.ID)
	err := cmp.Or(
		must(*vif == "", "a link holds one VIF"),
		must(len(binding.SwitchPorts) > 0, "an empty group, or a member of one, takes no VIF"),
		must(!w.isAttached(s.Port) && port.Binding.Host == "" && !port.IsSubport, "the VIF is in use"),
		must(slices.Equal(binding.SwitchPorts, s.Binding.SwitchPorts), "the step waits for other switch ports than it gets"))
	for _, other := range w.NeutronPorts {
		shared := slices.ContainsFunc(other.Binding.SwitchPorts, func(p string) bool { return slices.Contains(binding.SwitchPorts, p) })
		err = cmp.Or(err, must(!shared, "a switch port would be in two bindings"))
	}
	w.plug(s.Port, s.Link.ID)
	return err
}

func (w *world) applyToTrunk(s plan.Step, parent plan.NeutronPort) error {
	if s.Kind == plan.CreateTrunk {
		w.edit(s.Port, func(p *plan.NeutronPort) { p.Trunk = &plan.Trunk{ID: w.newID("trunk"), Ours: true} })
		return must(parent.Trunk == nil && !parent.IsSubport, "a port is in one trunk at most")
	}
	if parent.Trunk == nil || (s.Trunk != "" && s.Trunk != parent.Trunk.ID) {
		return errors.New("the trunk does not exist")
	}
	subports := slices.Clone(parent.Trunk.Subports)
	if s.Kind == plan.DeleteTrunk {
		w.setSubports(s.Port, nil)
		w.edit(s.Port, func(p *plan.NeutronPort) { p.Trunk = nil })
		return must(len(subports) == 0 || parent.Binding.Host == "", "a driver may not untag the subports of a trunk that is deleted")
	}
	for _, sub := range s.Subports {
		sub.Port = cmp.Or(w.created[sub.Port], sub.Port)
		port, exists := w.NeutronPorts[sub.Port]
		i := slices.IndexFunc(subports, func(other plan.Subport) bool { return other.Tag == sub.Tag })
		switch {
		case s.Kind == plan.RemoveSubports && i >= 0 && subports[i] == sub:
			subports = slices.Delete(subports, i, i+1)
			w.rewire(parent, func(wire *wire) {
				wire.tags = slices.DeleteFunc(wire.tags, func(tag int) bool { return tag == sub.Tag })
			})
		case s.Kind == plan.AddSubports && i < 0 && exists && !port.IsSubport && port.Trunk == nil && !w.isAttached(sub.Port):
			subports = append(subports, sub)
			if err := w.tag(s, parent, port, sub.Tag); err != nil {
				return err
			}
		default:
			return fmt.Errorf("Neutron refuses the subport %v", sub)
		}
	}
	w.setSubports(s.Port, subports)
	return nil
}

func (w *world) tag(s plan.Step, parent, port plan.NeutronPort, tag int) error {
	if !parent.Binding.Active {
		return nil
	}
	inTrunkMode := true
	w.rewire(parent, func(wire *wire) {
		inTrunkMode = inTrunkMode && wire.trunkMode
		wire.tags = append(wire.tags, tag)
	})
	w.edit(port.ID, func(p *plan.NeutronPort) { p.Active = p.Active || !w.silent })
	return cmp.Or(
		must(inTrunkMode, "a tag on a switch port in access mode does nothing, or cuts the native VLAN"),
		must(s.OnlyRecorded || (len(s.Await) > 0 && !port.Active), "nothing could show that the switch missed the tag"))
}
