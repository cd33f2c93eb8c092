package sim

import (
	"cmp"
	"errors"
	"net/http"
)

// metalPortInput is every port write's input. The spec puts the flags and the
// native vnid in the query and packngo in the body, so both are accepted.
type metalPortInput struct {
	BulkEnable  bool   `json:"bulk_enable"`
	BulkDisable bool   `json:"bulk_disable"`
	VNID        string `json:"vnid"`
	RequestIPs  []struct {
		Family int  `json:"address_family"`
		Public bool `json:"public"`
	} `json:"request_ips"`
}

// portChange changes a copy of the device, or says why the API refuses to.
type portChange func(d *MetalDevice, p *MetalPort, in metalPortInput) error

func (m *Metal) routePorts(a *api) {
	a.route("GET /ports/{id}", m.onPort(func(c *call, d *MetalDevice, p *MetalPort) reply {
		return reply{status: http.StatusOK, body: m.view(c).port(d, p)}
	}))
	for pattern, change := range map[string]portChange{
		"POST /ports/{id}/bond":            bondPort,
		"POST /ports/{id}/disbond":         disbondPort,
		"POST /ports/{id}/convert/layer-2": m.toLayer2,
		"POST /ports/{id}/convert/layer-3": toLayer3,
		"POST /ports/{id}/assign":          m.withVLAN(m.assignVLAN),
		"POST /ports/{id}/unassign":        m.withVLAN(unassignVLAN),
		"POST /ports/{id}/native-vlan":     m.withVLAN(setNativeVLAN),
		"DELETE /ports/{id}/native-vlan":   clearNativeVLAN,
	} {
		a.route(pattern, m.onPort(m.writePort(change)), NoEffect, FalseSuccess, StaleReply, Busy)
	}
}

func (m *Metal) onPort(h func(*call, *MetalDevice, *MetalPort) reply) handler {
	return func(c *call) reply {
		record := m.ports[c.PathValue("id")]
		if record == nil {
			return metalNotFound()
		}
		d, ok := m.devices[record.device].seen(c)
		if !ok || d.vanished != 0 || d.portByID(c.PathValue("id")) == nil {
			return metalNotFound()
		}
		return h(c, d, d.portByID(c.PathValue("id")))
	}
}

func (m *Metal) writePort(change portChange) func(*call, *MetalDevice, *MetalPort) reply {
	return func(c *call, d *MetalDevice, p *MetalPort) reply {
		var in metalPortInput
		record := m.ports[p.ID]
		switch err := c.decode(&in); {
		case err != nil:
			return metalRefusal(err.Error())
		case m.s.now.Before(record.busyUntil):
			return metalError(http.StatusInternalServerError, "")
		case c.fault == Busy || record.pending > 0:
			return metalRefusal(p.Name + " is busy")
		case d.State != "active":
			return metalRefusal("The device is " + d.State)
		}
		in.BulkEnable = in.BulkEnable || c.query.Get("bulk_enable") == "true"
		in.BulkDisable = in.BulkDisable || c.query.Get("bulk_disable") == "true"
		in.VNID = cmp.Or(in.VNID, c.query.Get("vnid"))

		next := d.clone()
		if err := change(next, next.portByID(p.ID), in); errors.Is(err, errNoSuchVLAN) {
			return metalNotFound()
		} else if err != nil {
			return metalRefusal(err.Error())
		}
		shown, takes := m.commit(c, d, next), m.opts().PortWriteTime
		record.busyUntil = m.s.now.Add(takes)
		return reply{status: http.StatusOK, body: m.view(c).port(shown, shown.portByID(p.ID)), hold: takes}
	}
}
