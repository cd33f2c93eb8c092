package netplan

// Property is one thing about a port that a step can make true or false.
type Property struct {
	kind propertyKind
	port string
	vlan string
}

type propertyKind int

const (
	onLayer3 propertyKind = iota
	isBonded
	hasVLAN
	hasNativeVLAN
)

// String words the property for people.
func (p Property) String() string {
	switch p.kind {
	case onLayer3:
		return p.port + " is on layer 3"
	case isBonded:
		return p.port + " is bonded"
	case hasVLAN:
		return p.port + " has VLAN " + p.vlan
	}
	return p.port + " has native VLAN " + p.vlan
}

// Properties returns the properties that are true of the layout.
func (l *Layout) Properties() map[Property]bool {
	properties := map[Property]bool{}
	if l.Layer == L3 {
		properties[Property{kind: onLayer3, port: l.Primary().Name}] = true
	}
	for _, p := range l.Ports {
		if !p.IsBond && p.Bonded {
			properties[Property{kind: isBonded, port: p.Name}] = true
		}
		for _, id := range p.VLANs {
			properties[Property{kind: hasVLAN, port: p.Name, vlan: id}] = true
		}
		if p.Native != "" {
			properties[Property{kind: hasNativeVLAN, port: p.Name, vlan: p.Native}] = true
		}
	}
	return properties
}

// Changes returns the properties in which after differs from before, with their new values.
func Changes(before, after *Layout) map[Property]bool {
	changes := after.Properties()
	for property := range before.Properties() {
		if changes[property] {
			delete(changes, property)
		} else {
			changes[property] = false
		}
	}
	return changes
}

// Shows reports whether all the changes hold in the layout. A nil layout shows nothing.
func (l *Layout) Shows(changes map[Property]bool) bool {
	if l == nil {
		return false
	}
	properties := l.Properties()
	for property, value := range changes {
		if properties[property] != value {
			return false
		}
	}
	return true
}
