package sim

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
)

func (m *Metal) routeVLANs(a *api) {
	a.route("GET /projects/{id}/virtual-networks", m.listVLANs)
	a.route("POST /projects/{id}/virtual-networks", m.createVLAN)
	a.route("GET /virtual-networks/{id}", m.onVLAN(func(c *call, v *MetalVLAN) reply {
		return reply{status: http.StatusOK, body: m.view(c).vlan(v)}
	}))
	a.route("PUT /virtual-networks/{id}", m.onVLAN(m.updateVLAN), NoEffect)
	a.route("DELETE /virtual-networks/{id}", m.onVLAN(m.deleteVLAN), NoEffect)
}

func (m *Metal) onVLAN(h func(*call, *MetalVLAN) reply) handler {
	return func(c *call) reply {
		if v, ok := m.vlans[c.PathValue("id")].seen(c); ok {
			return h(c, v)
		}
		return metalNotFound()
	}
}

func (m *Metal) listVLANs(c *call) reply {
	view, metro, vlans := m.view(c), c.query.Get("metro"), []metalVLANJSON{}
	for _, id := range m.project(c.PathValue("id")).vlans {
		if v, ok := m.vlans[id].seen(c); ok && (metro == "" || strings.EqualFold(metro, v.Metro)) {
			vlans = append(vlans, view.vlan(v))
		}
	}
	return reply{status: http.StatusOK, body: map[string]any{"virtual_networks": vlans}}
}

func (m *Metal) createVLAN(c *call) reply {
	var in struct {
		Metro       string   `json:"metro"`
		Facility    string   `json:"facility"`
		Description string   `json:"description"`
		VXLAN       int      `json:"vxlan"`
		Tags        []string `json:"tags"`
	}
	err := c.decode(&in)
	project, metro := c.PathValue("id"), strings.ToLower(cmp.Or(in.Metro, metroOfFacility(in.Facility)))
	switch {
	case err != nil:
		return metalRefusal(err.Error())
	case (in.Metro == "") == (in.Facility == ""):
		return metalRefusal("Exactly one of metro and facility is required")
	case in.VXLAN != 0 && (in.Metro == "" || in.VXLAN < 2 || in.VXLAN > 3999):
		return metalRefusal("vxlan needs a metro, and must be between 2 and 3999")
	case m.vlanByNumber(project, metro, in.VXLAN) != nil:
		return metalRefusal(fmt.Sprintf("vxlan %d is taken in this metro", in.VXLAN))
	case in.VXLAN == 0 && m.freeVXLAN(project, metro) > 1999:
		return metalRefusal("No vxlan is free between 1000 and 1999")
	}
	v := m.newVLAN(MetalVLAN{ProjectID: project, Metro: metro, Description: in.Description, VXLAN: in.VXLAN, Tags: in.Tags})
	m.vlans[v.ID].set(m.s, v)
	return reply{status: http.StatusCreated, body: m.view(c).vlan(v)}
}

func (m *Metal) vlanByNumber(project, metro string, vxlan int) *MetalVLAN {
	for _, id := range m.project(project).vlans {
		if v, ok := m.vlans[id].latest(); ok && v.Metro == metro && v.VXLAN == vxlan {
			return v
		}
	}
	return nil
}

func (m *Metal) freeVXLAN(project, metro string) int {
	taken := map[int]bool{}
	for _, id := range m.project(project).vlans {
		if v, ok := m.vlans[id].latest(); ok && v.Metro == metro {
			taken[v.VXLAN] = true
		}
	}
	n := 1000
	for taken[n] {
		n++
	}
	return n
}

func (m *Metal) updateVLAN(c *call, v *MetalVLAN) reply {
	var in struct {
		Description *string   `json:"description"`
		Tags        *[]string `json:"tags"`
	}
	if err := c.decode(&in); err != nil {
		return metalRefusal(err.Error())
	}
	if c.fault != NoEffect {
		v = v.clone()
		assignIfSent(&v.Description, in.Description)
		assignIfSent(&v.Tags, in.Tags)
		m.vlans[v.ID].set(m.s, v)
	}
	return reply{status: http.StatusOK, body: m.view(c).vlan(v)}
}

func (m *Metal) deleteVLAN(c *call, v *MetalVLAN) reply {
	if len(m.attached[v.ID]) > 0 {
		return metalRefusal("Cannot delete Virtual Network when port is assigned")
	}
	if c.fault != NoEffect {
		m.vlans[v.ID].remove(m.s)
	}
	return reply{status: http.StatusNoContent}
}
