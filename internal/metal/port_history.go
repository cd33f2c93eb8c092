package metal

import (
	"fmt"
	"slices"

	"github.com/steady-sdk/steady/internal/netplan"
	"github.com/steady-sdk/steady/resilient"
)

// The client remembers a device's network port by port, so that conversions and
// the writes to a single port keep one history. The layer is kept with bond0.

func portState(p netplan.Port) string {
	return fmt.Sprintf("%t %q %q", p.Bonded && !p.IsBond, p.VLANs, p.Native)
}

// PortHistory returns a port's history, for replies of type P.
func PortHistory[P any](c *Client, id string, convert func(P) netplan.Port) resilient.History[P] {
	return resilient.History[P]{Memory: c.Memory, Key: "port " + CanonicalID(id), State: func(p P) string { return portState(convert(p)) }}
}

func (c *Client) portHistory(id string) resilient.History[netplan.Port] {
	return PortHistory(c, id, func(p netplan.Port) netplan.Port { return p })
}

func (c *Client) layerHistory(bondID string) resilient.History[netplan.Layer] {
	return resilient.History[netplan.Layer]{Memory: c.Memory, Key: "layer " + CanonicalID(bondID), State: func(l netplan.Layer) string { return fmt.Sprint(l) }}
}

// IsOutdated reports whether some part of a layout is older than this client's writes. The layout may be nil.
func (c *Client) IsOutdated(l *netplan.Layout) bool {
	if l == nil {
		return false
	}
	portIsStale := func(p netplan.Port) bool { return c.portHistory(p.ID).IsStale(p) }
	return c.layerHistory(l.Primary().ID).IsStale(l.Layer) || slices.ContainsFunc(l.Ports, portIsStale)
}

// ReportsOutdatedLayer reports whether a bond shows a layer that this client has taken it out of.
func (c *Client) ReportsOutdatedLayer(p netplan.Port) bool {
	return p.ReportedLayer() != 0 && c.layerHistory(p.ID).IsStale(p.ReportedLayer())
}

// NotePortInDoubt records that a write to a port in this state has failed, and may still land.
func (c *Client) NotePortInDoubt(p netplan.Port) { c.portHistory(p.ID).NoteDoubtFrom(p) }

// RememberPath records that a device has been through these layouts. If next is not nil, it may go on to that one.
func (c *Client) RememberPath(path []*netplan.Layout, next *netplan.Layout) {
	for i, after := range path[1:] {
		c.noteChange(path[i], after, true)
	}
	if next != nil {
		c.noteChange(path[len(path)-1], next, false)
	}
}

func (c *Client) noteChange(before, after *netplan.Layout, certain bool) {
	if before.Layer != after.Layer {
		noteChange(c.layerHistory(before.Primary().ID), before.Layer, after.Layer, certain)
	}
	for _, old := range before.Ports {
		if now := after.Port(old.Name); now != nil && !now.Equal(old) {
			noteChange(c.portHistory(old.ID), old, *now, certain)
		}
	}
}

func noteChange[T any](h resilient.History[T], before, after T, certain bool) {
	h.NoteRead(before)
	if certain {
		h.NoteWrite(after)
	} else {
		h.NoteUnconfirmedWrite()
	}
}

// forgetOtherPorts follows a write that may have changed all of a bond's members, in ways that its reply does not tell.
func (c *Client) forgetOtherPorts(portID string) {
	portID = CanonicalID(portID)
	owner, ok := c.owners.Get(portID)
	if !ok {
		return
	}
	for _, id := range owner.portIDs {
		if id != portID {
			c.portHistory(id).Forget()
		}
	}
}
