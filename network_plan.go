package steady

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/steady-sdk/steady/internal/rest"
)

// goal is a wanted state of a device's ports.
type goal interface {
	// plan is pure. It is empty if d meets the goal.
	plan(d *Device) ([]Step, error)
	fmt.Stringer
}

type convertGoal struct {
	to         NetworkType
	vlans      map[string][]string
	natives    map[string]string
	detach     bool
	releaseIPs bool

	lookups vlanLookups // shared by the runs toward this goal; planning does not use it
}

// newConvertGoal checks what it can without the device, and copies the options.
func newConvertGoal(to NetworkType, o *ConvertOptions) (*convertGoal, error) {
	if err := to.Validate(); err != nil {
		return nil, err
	}
	o = cmp.Or(o, &ConvertOptions{})
	g := &convertGoal{to: to, vlans: map[string][]string{}, natives: map[string]string{}, detach: o.DetachVLANs, releaseIPs: o.ReleaseIPs}
	for port, ids := range o.VLANs {
		g.vlans[port] = nil
		for _, id := range ids {
			if err := rest.CheckID("VLANs", id); err != nil {
				return nil, err
			}
			g.vlans[port] = append(g.vlans[port], canonicalID(id))
		}
		g.vlans[port] = sortedSet(g.vlans[port])
	}
	for port, id := range o.NativeVLANs {
		g.natives[port] = canonicalID(id)
	}
	return g, nil
}

// canonicalID spells a UUID as the API does.
func canonicalID(id string) string {
	if len(id) == 36 && strings.Count(id, "-") == 4 {
		return strings.ToLower(id)
	}
	return id
}

func (g *convertGoal) String() string {
	parts := []string{string(g.to)}
	for _, port := range slices.Sorted(maps.Keys(g.vlans)) {
		parts = append(parts, fmt.Sprintf("VLANs %v on %s", g.vlans[port], port))
	}
	for _, port := range slices.Sorted(maps.Keys(g.natives)) {
		parts = append(parts, fmt.Sprintf("native VLAN %q on %s", g.natives[port], port))
	}
	return rest.Escape(strings.Join(parts, ", "))
}

func (g *convertGoal) plan(d *Device) ([]Step, error) {
	fixed := d.Plan.fixedType()
	if fixed != NetworkTypeUnknown && fixed != g.to {
		return nil, rest.Invalid("network type", "plan %s is fixed to %s", d.Plan.Slug, fixed)
	}
	if fixed != NetworkTypeUnknown && len(g.vlans)+len(g.natives) == 0 {
		return nil, nil
	}
	from, err := plannable(d)
	if err != nil {
		return nil, err
	}
	p := &planner{now: from}
	if fixed == NetworkTypeUnknown {
		p.restructure(g.to, d.IPAddresses)
	}
	structure := p.steps
	end, cleared, err := g.endState(from, p.now, structure)
	if err != nil {
		return nil, err
	}

	// Removals come first, so that a VLAN leaves one port before it joins another.
	p = &planner{now: from}
	for _, port := range from.ports {
		if want := end.port(port.name); cleared[port.name] {
			p.setVLANs(port.name, nil, "")
		} else if len(without(want.vlans, port.vlans)) == 0 && want.native == "" {
			p.setVLANs(port.name, want.vlans, "")
		}
	}
	for i, s := range structure {
		if want := end.primary(); s.Kind == StepToLayer2 && i == len(structure)-1 && len(want.vlans) == 1 && want.native == "" {
			s.Assign = want.vlans // this call can attach one VLAN, which saves a write
		}
		p.add(s)
	}
	for _, removes := range []bool{true, false} {
		for _, want := range end.ports {
			if removes == (len(without(p.now.port(want.name).vlans, want.vlans)) > 0) {
				p.setVLANs(want.name, want.vlans, want.native)
			}
		}
	}
	if err := checkSteps(d, from, p.steps, g.releaseIPs); err != nil {
		return nil, err
	}
	return p.steps, nil
}

// endState adds the VLANs to end, the layout after the structural steps. It
// also returns the ports that those steps need empty.
func (g *convertGoal) endState(from, end *layout, structure []Step) (*layout, map[string]bool, error) {
	if err := cmp.Or(checkPortNames("VLANs", from, maps.Keys(g.vlans)), checkPortNames("NativeVLANs", from, maps.Keys(g.natives))); err != nil {
		return nil, nil, err
	}
	end = end.clone()
	cleared := blockedPorts(from, structure)
	for i := range end.ports {
		p := &end.ports[i]
		primary := i == 0
		barred := !end.holdsVLANs(*p) || primary && g.to == NetworkTypeLayer3
		vlans, named := g.vlans[p.name]
		switch {
		case named && barred && len(vlans) > 0:
			return nil, nil, rest.Invalid("VLANs", "%s cannot hold VLANs in %s%s", rest.Escape(p.name), g.to, g.hint(end, *p))
		case named:
			p.vlans = vlans
		case len(p.vlans) == 0 || !cleared[p.name] && (!barred || !from.holdsVLANs(from.ports[i])):
		case g.detach:
			p.vlans = nil
		default:
			return nil, nil, inTheWay(*p, barred, g.to)
		}
		if err := g.endNative(end, p, cleared[p.name]); err != nil {
			return nil, nil, err
		}
	}
	if bond := end.primary(); g.to == NetworkTypeHybridBonded && len(bond.vlans) == 0 {
		return nil, nil, rest.Invalid("VLANs", "%s needs a VLAN on %s: name one in ConvertOptions.VLANs", g.to, rest.Escape(bond.name))
	}
	return end, cleared, nil
}

func (g *convertGoal) hint(end *layout, p portState) string {
	if end.holdsVLANs(p) {
		return ": that is " + string(NetworkTypeHybridBonded)
	}
	return ""
}

func inTheWay(p portState, barred bool, to NetworkType) error {
	problem, keep := "must come off for a moment", "name them in ConvertOptions.VLANs to have them put back"
	if barred {
		problem, keep = "cannot stay there in "+string(to), "name the port in ConvertOptions.VLANs with no VLANs"
	}
	return rest.Invalid("VLANs", "%s on %s %s: %s, or set DetachVLANs to drop them", rest.Escape(vlanList(p.vlans)), rest.Escape(p.name), problem, keep)
}

// endNative settles p.native, once p.vlans is final.
func (g *convertGoal) endNative(end *layout, p *portState, cleared bool) error {
	native, named := g.natives[p.name]
	switch {
	case named && native == "", !named && !slices.Contains(p.vlans, p.native):
		p.native = ""
	case named && !slices.Contains(p.vlans, native):
		return rest.Invalid("NativeVLANs", "VLAN %q will not be on %s: add it to ConvertOptions.VLANs", native, rest.Escape(p.name))
	case named && (native != p.native || cleared):
		p.native = native
		return checkNative("NativeVLANs", end, *p)
	case named, !cleared:
	case g.detach:
		p.native = ""
	default:
		return rest.Invalid("NativeVLANs", "native VLAN %s must come off %s for a moment: name the port in ConvertOptions.NativeVLANs, or set DetachVLANs to leave it with none",
			rest.Escape(p.native), rest.Escape(p.name))
	}
	return nil
}

// blockedPorts are those on which the API is not known to tolerate VLANs during the steps.
func blockedPorts(l *layout, structure []Step) map[string]bool {
	blocked := map[string]bool{}
	for _, s := range structure {
		bond := cmp.Or(l.port(s.Port).bond, s.Port)
		if s.Kind != StepBond {
			blocked[bond] = true
			continue
		}
		in, out := l.members(bond)
		for _, member := range append(in, out...) {
			blocked[member] = true
		}
	}
	return blocked
}

// planner collects steps, and follows the layout that they lead to.
type planner struct {
	now   *layout
	steps []Step
}

func (p *planner) add(s Step) { p.steps, p.now = append(p.steps, s), s.applyTo(p.now) }

func (p *planner) setVLANs(port string, vlans []string, native string) {
	if s, needed := vlanStep(*p.now.port(port), vlans, native); needed {
		p.add(s)
	}
}

// restructure bonds first, then changes the layer, then disbonds. So addresses
// are released as late as can be, while the bond still shows its layer, and a
// device that keeps its addresses always keeps a link.
func (p *planner) restructure(to NetworkType, addresses []IPAddress) {
	primary := *p.now.primary()
	gainsLayer3 := to.layer3() && !p.now.layer3
	for _, bond := range p.now.bonds() {
		in, out := p.now.members(bond.name)
		join := slices.DeleteFunc(out, func(name string) bool {
			// Only a whole bond is known to convert to layer 3.
			return !p.now.bondedIn(to, *p.now.port(name)) && (!gainsLayer3 || bond.name != primary.name)
		})
		if _, out = p.now.members(bond.name); len(in) == 0 && len(join) == len(out) {
			p.bulk(StepBond, bond, join)
		} else {
			p.each(StepBond, join)
		}
	}
	if gainsLayer3 {
		p.add(Step{Kind: StepToLayer3, Port: primary.name, PortID: primary.id})
	} else if p.now.layer3 && !to.layer3() {
		s := Step{Kind: StepToLayer2, Port: primary.name, PortID: primary.id, ReleasesIPs: true}
		for _, a := range addresses {
			s.Addresses = append(s.Addresses, a.Address)
		}
		p.add(s)
	}
	for _, bond := range p.now.bonds() {
		in, _ := p.now.members(bond.name)
		leave := slices.DeleteFunc(slices.Clone(in), func(name string) bool { return p.now.bondedIn(to, *p.now.port(name)) })
		if len(leave) == len(in) {
			p.bulk(StepDisbond, bond, leave)
		} else {
			p.each(StepDisbond, leave)
		}
	}
}

// bulk changes all the members in one write. That goes to the bond, unless its
// own flag says that it is there already, which the API may refuse or ignore.
func (p *planner) bulk(kind StepKind, bond portState, members []string) {
	if len(members) == 0 {
		return
	}
	target := bond
	if bond.bonded == (kind == StepBond) {
		target = *p.now.port(members[0])
	}
	p.add(Step{Kind: kind, Port: target.name, PortID: target.id, Members: members, Bulk: true})
}

func (p *planner) each(kind StepKind, members []string) {
	for _, name := range members {
		p.add(Step{Kind: kind, Port: name, PortID: p.now.port(name).id, Members: []string{name}})
	}
}
