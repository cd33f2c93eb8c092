package sim

import (
	"net/http"
	"slices"
	"time"
)

type metalBatch struct {
	id, state        string
	entries          []metalBatchEntry
	failure          string
	created, updated time.Time
}

type metalBatchEntry struct {
	ID     string `json:"id"`
	VLAN   int    `json:"vlan"`
	State  string `json:"state"`
	Native bool   `json:"native"`

	setsNative bool
}

func (m *Metal) routeBatches(a *api) {
	const assignments = "/ports/{id}/vlan-assignments"
	a.route("POST "+assignments+"/batches", m.onPort(m.createBatch), NoEffect, Busy, FailAsync)
	a.route("GET "+assignments+"/batches", m.onPort(func(c *call, d *MetalDevice, p *MetalPort) reply {
		return reply{status: http.StatusOK, body: map[string]any{"batches": m.batches(c, d, p, "")}}
	}))
	a.route("GET "+assignments+"/batches/{batch}", m.onPort(func(c *call, d *MetalDevice, p *MetalPort) reply {
		return firstOrNotFound(m.batches(c, d, p, c.PathValue("batch")))
	}))
	a.route("GET "+assignments, m.onPort(func(_ *call, _ *MetalDevice, p *MetalPort) reply {
		return reply{status: http.StatusOK, body: map[string]any{"vlan_assignments": m.assignments(p, "")}}
	}))
	a.route("GET "+assignments+"/{assignment}", m.onPort(func(c *call, _ *MetalDevice, p *MetalPort) reply {
		return firstOrNotFound(m.assignments(p, c.PathValue("assignment")))
	}))
}

func firstOrNotFound(items []any) reply {
	if len(items) == 0 {
		return metalNotFound()
	}
	return reply{status: http.StatusOK, body: items[0]}
}

// assignments renders the port's assignments, or just the one with that id.
func (m *Metal) assignments(p *MetalPort, only string) []any {
	out := []any{}
	for _, vlanID := range p.VLANs {
		id := derivedID(p.ID + vlanID)
		if v, ok := m.vlans[vlanID].latest(); ok && (only == "" || only == id) {
			out = append(out, map[string]any{
				"id": id, "vlan": v.VXLAN, "native": p.Native == vlanID, "state": "assigned",
				"port": metalLink("ports", p.ID), "virtual_network": metalLink("virtual-networks", vlanID),
			})
		}
	}
	return out
}

// batches renders the port's batches, or just the one with that id.
func (m *Metal) batches(c *call, d *MetalDevice, p *MetalPort, only string) []any {
	out := []any{}
	ids := m.ports[p.ID].batches
	if only != "" {
		ids = []string{only}
	}
	for _, id := range ids {
		if b, ok := m.batchByID[p.ID+id].seen(c); ok {
			out = append(out, m.view(c).batch(d, p, b))
		}
	}
	return out
}

func (v metalView) batch(d *MetalDevice, p *MetalPort, b metalBatch) any {
	failures := []string{}
	if b.failure != "" {
		failures = append(failures, b.failure)
	}
	return map[string]any{
		"id": b.id, "state": b.state, "quantity": len(b.entries), "error_messages": failures, "vlan_assignments": b.entries,
		"port": v.port(d, p), "project": metalLink("projects", d.ProjectID),
		"created_at": metalTime(b.created), "updated_at": metalTime(b.updated),
	}
}

func (m *Metal) createBatch(c *call, d *MetalDevice, p *MetalPort) reply {
	var in struct {
		Entries []struct {
			VLAN   string `json:"vlan"`
			State  string `json:"state"`
			Native *bool  `json:"native"`
		} `json:"vlan_assignments"`
	}
	switch err := c.decode(&in); {
	case err != nil:
		return metalRefusal(err.Error())
	case len(in.Entries) == 0:
		return metalRefusal("vlan_assignments can't be blank")
	case c.fault == Busy:
		return metalRefusal(p.Name + " is busy")
	case d.State != "active":
		return metalRefusal("The device is " + d.State)
	}
	b := metalBatch{state: "queued", created: m.s.now, updated: m.s.now}
	for _, e := range in.Entries {
		v := m.findVLAN(d, e.VLAN)
		if v == nil || (e.State != "assigned" && e.State != "unassigned") {
			return metalRefusal("Each assignment needs an existing vlan, and a state of assigned or unassigned")
		}
		b.entries = append(b.entries, metalBatchEntry{v.ID, v.VXLAN, e.State, e.Native != nil && *e.Native, e.Native != nil})
	}
	b.id = m.s.uuid()

	record, h := m.ports[p.ID], &history[metalBatch]{}
	m.batchByID[p.ID+b.id], record.batches, record.pending = h, append(record.batches, b.id), record.pending+1
	move := func(state, failure string) {
		next := b
		next.state, next.failure, next.updated = state, failure, m.s.now
		h.set(m.s, next)
	}
	move("queued", "")
	m.s.after(m.opts().BatchTime/2, func() { move("in_progress", "") })
	m.s.after(m.opts().BatchTime, func() {
		record.pending--
		if err := m.runBatch(c.fault, d.ID, p.ID, b.entries); err != nil {
			move("failed", err.Error())
		} else {
			move("completed", "")
		}
	})
	return reply{status: http.StatusCreated, body: m.view(c).batch(d, p, b)}
}

// runBatch applies the entries in order, all or none.
func (m *Metal) runBatch(fault FaultKind, deviceID, portID string, entries []metalBatchEntry) error {
	d, ok := m.devices[deviceID].latest()
	if !ok || fault == FailAsync {
		return refuse("The switch did not accept the configuration")
	}
	d = d.clone()
	p := d.portByID(portID)
	for _, e := range entries {
		if err := m.applyBatchEntry(d, p, e); err != nil {
			return err
		}
	}
	if fault != NoEffect {
		m.store(d)
	}
	return nil
}

func (m *Metal) applyBatchEntry(d *MetalDevice, p *MetalPort, e metalBatchEntry) error {
	if e.State == "unassigned" {
		p.drop(e.ID)
		return nil
	}
	v, ok := m.vlans[e.ID].latest()
	if !ok {
		return refuse("Virtual network %d no longer exists", e.VLAN)
	}
	attached := slices.Contains(p.VLANs, v.ID)
	if !attached {
		if err := m.assignVLAN(d, p, v); err != nil {
			return err
		}
	}
	if e.Native {
		return setNativeVLAN(d, p, v)
	}
	if attached && e.setsNative && p.Native == v.ID {
		p.Native = ""
	}
	return nil
}
