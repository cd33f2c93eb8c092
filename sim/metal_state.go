package sim

import (
	"cmp"
	"fmt"
	"net/netip"
	"strings"
)

// AddDevice seeds a device that every read sees at once, and returns it. Empty
// fields get defaults: active, layer3, plan c3.small.x86, metro da, [MetalProject].
// The ports and addresses are made for it; the edits can then change them.
func (m *Metal) AddDevice(d MetalDevice, edits ...func(*MetalDevice)) *MetalDevice {
	defer m.s.lock()()
	added := m.newDevice(d)
	added.State = cmp.Or(d.State, "active")
	added.SetNetworkType(cmp.Or(added.fixedType(), "layer3"))
	for _, edit := range edits {
		edit(added)
	}
	m.prepare(added)
	m.devices[added.ID].seed(added.clone())
	return added
}

// Device returns a copy of the device's true state, or nil if there is none.
func (m *Metal) Device(id string) *MetalDevice {
	defer m.s.lock()()
	if d, ok := m.devices[id].latest(); ok {
		return d.clone()
	}
	return nil
}

// Devices returns the true state of a project's devices, oldest first.
func (m *Metal) Devices(projectID string) []*MetalDevice {
	defer m.s.lock()()
	var out []*MetalDevice
	for _, id := range m.project(projectID).devices {
		if d, ok := m.devices[id].latest(); ok && d.vanished == 0 {
			out = append(out, d.clone())
		}
	}
	return out
}

// EditDevice changes a device as another writer would, but under no rules.
// Caches and lag hide the change like any other. The edit must not call the
// simulator. It reports whether the device exists.
func (m *Metal) EditDevice(id string, edit func(*MetalDevice)) bool {
	defer m.s.lock()()
	return m.edit(id, edit)
}

// RemoveDevice deletes a device behind the client's back.
func (m *Metal) RemoveDevice(id string) {
	defer m.s.lock()()
	m.removeDevice(id)
}

// AddVLAN seeds a VLAN that every read sees at once, and returns it. Empty
// fields get defaults: metro da, the next free number, [MetalProject].
func (m *Metal) AddVLAN(v MetalVLAN) *MetalVLAN {
	defer m.s.lock()()
	added := m.newVLAN(v)
	m.vlans[added.ID].seed(added)
	return added.clone()
}

// VLANs returns the true state of a project's VLANs, oldest first.
func (m *Metal) VLANs(projectID string) []*MetalVLAN {
	defer m.s.lock()()
	var out []*MetalVLAN
	for _, id := range m.project(projectID).vlans {
		if v, ok := m.vlans[id].latest(); ok {
			out = append(out, v.clone())
		}
	}
	return out
}

// RemoveVLAN deletes a VLAN behind the client's back, and takes it off every port.
func (m *Metal) RemoveVLAN(id string) {
	defer m.s.lock()()
	for device := range m.attached[id] {
		m.edit(device, func(d *MetalDevice) {
			for i := range d.Ports {
				d.Ports[i].drop(id)
			}
		})
	}
	if h := m.vlans[id]; h != nil {
		h.remove(m.s)
	}
}

// newDevice registers a device and gives it ports. The caller stores its first version.
func (m *Metal) newDevice(spec MetalDevice) *MetalDevice {
	d := spec.clone()
	d.ID = cmp.Or(d.ID, m.s.uuid())
	d.ProjectID, d.Metro = cmp.Or(d.ProjectID, MetalProject), strings.ToLower(cmp.Or(d.Metro, "da"))
	d.Plan, d.OS = cmp.Or(d.Plan, "c3.small.x86"), cmp.Or(d.OS, "ubuntu_24_04")
	d.Hostname, d.BillingCycle = cmp.Or(d.Hostname, "host-"+shortID(d.ID)), cmp.Or(d.BillingCycle, "hourly")
	d.CreatedAt = m.s.now

	bonds := 1
	if strings.HasPrefix(d.Plan, "n2.") || strings.HasPrefix(d.Plan, "n3.") {
		bonds = 2
	}
	d.Ports = nil
	for i := range bonds {
		d.Ports = append(d.Ports, MetalPort{ID: m.s.uuid(), Name: fmt.Sprint("bond", i), Bonded: true})
	}
	for i := range 2 * bonds {
		m.serial++
		d.Ports = append(d.Ports, MetalPort{
			ID: m.s.uuid(), Name: fmt.Sprint("eth", i), Bond: fmt.Sprint("bond", i%bonds), Bonded: true,
			mac: fmt.Sprintf("02:00:00:%02x:%02x:%02x", byte(m.serial>>16), byte(m.serial>>8), byte(m.serial)),
		})
	}
	for _, p := range d.Ports {
		m.ports[p.ID] = &metalPortRecord{device: d.ID}
	}
	if m.devices[d.ID] == nil {
		m.devices[d.ID] = &history[*MetalDevice]{}
		m.project(d.ProjectID).devices = append(m.project(d.ProjectID).devices, d.ID)
	}
	return d
}

func (m *Metal) newVLAN(spec MetalVLAN) *MetalVLAN {
	v := spec.clone()
	v.ID = cmp.Or(v.ID, m.s.uuid())
	v.ProjectID, v.Metro = cmp.Or(v.ProjectID, MetalProject), strings.ToLower(cmp.Or(v.Metro, "da"))
	v.VXLAN = cmp.Or(v.VXLAN, m.freeVXLAN(v.ProjectID, v.Metro))
	v.CreatedAt = m.s.now
	if m.vlans[v.ID] == nil {
		m.vlans[v.ID] = &history[*MetalVLAN]{}
		m.project(v.ProjectID).vlans = append(m.project(v.ProjectID).vlans, v.ID)
	}
	return v
}

func (m *Metal) edit(id string, change func(*MetalDevice)) bool {
	d, ok := m.devices[id].latest()
	if ok {
		d = d.clone()
		change(d)
		m.store(d)
	}
	return ok
}

// store makes d, which must not change afterwards, the device's next version.
func (m *Metal) store(d *MetalDevice) {
	m.prepare(d)
	m.devices[d.ID].set(m.s, d)
}

// prepare gives new addresses their values and indexes the VLANs.
func (m *Metal) prepare(d *MetalDevice) {
	d.UpdatedAt = m.s.now
	m.fillAddresses(d)
	m.unindex(d.ID)
	for _, p := range d.Ports {
		for _, id := range p.VLANs {
			if m.attached[id] == nil {
				m.attached[id] = map[string]bool{}
			}
			m.attached[id][d.ID] = true
		}
	}
}

// fillAddresses draws from ranges that are reserved for benchmarks, documentation and private use.
func (m *Metal) fillAddresses(d *MetalDevice) {
	for i := range d.Addresses {
		a := &d.Addresses[i]
		if a.ID != "" {
			continue
		}
		m.serial++
		n := 2*m.serial + 1
		a.ID, a.Family = m.s.uuid(), cmp.Or(a.Family, 4)
		switch {
		case a.Address != "":
		case a.Family == 6:
			a.Address = fmt.Sprintf("2001:db8::%x:%x", n>>16, n&0xffff)
		case a.Public:
			a.Address = netip.AddrFrom4([4]byte{198, 18 + byte(n>>16)&1, byte(n >> 8), byte(n)}).String()
		default:
			a.Address = netip.AddrFrom4([4]byte{10, byte(n >> 16), byte(n >> 8), byte(n)}).String()
		}
	}
}

func (m *Metal) unindex(deviceID string) {
	if d, ok := m.devices[deviceID].latest(); ok {
		for _, p := range d.Ports {
			for _, id := range p.VLANs {
				delete(m.attached[id], deviceID)
			}
		}
	}
}

func (m *Metal) removeDevice(id string) {
	if _, ok := m.devices[id].latest(); ok {
		m.unindex(id)
		m.devices[id].remove(m.s)
	}
}

func shortID(id string) string { return id[:min(len(id), 8)] }
