package sim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

func (m *Metal) routeDevices(a *api) {
	a.route("GET /projects/{id}/devices", m.listDevices)
	a.route("POST /projects/{id}/devices", m.createDevice, FailProvision)
	a.route("GET /devices/{id}", m.onDevice(func(c *call, d *MetalDevice) reply {
		return reply{status: http.StatusOK, body: m.view(c).device(d)}
	}))
	a.route("PUT /devices/{id}", m.onDevice(m.updateDevice), NoEffect, FalseSuccess)
	a.route("PATCH /devices/{id}", m.onDevice(m.updateDevice), NoEffect, FalseSuccess) // not in the spec, but packngo locks with it
	a.route("DELETE /devices/{id}", m.onDevice(m.deleteDevice), NoEffect)
	a.route("POST /devices/{id}/actions", m.onDevice(m.deviceAction))
	a.route("GET /devices/{id}/ips", m.onDevice(func(c *call, d *MetalDevice) reply {
		return reply{status: http.StatusOK, body: map[string]any{"ip_addresses": m.view(c).addresses(d)}}
	}))
	a.route("POST /devices/{id}/ips", m.onDevice(m.assignAddress))
}

func (m *Metal) onDevice(h func(*call, *MetalDevice) reply) handler {
	return func(c *call) reply {
		d, ok := m.devices[c.PathValue("id")].seen(c)
		switch {
		case !ok:
			return metalNotFound()
		case d.vanished != 0:
			return metalError(d.vanished, "")
		}
		return h(c, d)
	}
}

func (m *Metal) listDevices(c *call) reply {
	number := func(key string, fallback, most int) int {
		n, err := strconv.Atoi(cmp.Or(c.query.Get(key), strconv.Itoa(fallback)))
		if err != nil || n < 1 || n > most {
			return 0
		}
		return n
	}
	page, size := number("page", 1, 100_000), min(number("per_page", 10, 1000), m.opts().MaxPageSize)
	if page == 0 || size == 0 {
		return metalRefusal("page or per_page is out of range")
	}
	tag, hostname, metro, search := c.query.Get("tag"), c.query.Get("hostname"), c.query.Get("metro"), c.query.Get("search")
	view, total, devices := m.view(c), 0, []metalDeviceJSON{}
	for _, id := range m.project(c.PathValue("id")).devices {
		d, ok := m.devices[id].seen(c)
		if !ok || d.vanished != 0 || (tag != "" && !slices.Contains(d.Tags, tag)) || !strings.Contains(d.Hostname, hostname) ||
			metro != "" && !strings.EqualFold(metro, d.Metro) || search != "" && !strings.Contains(d.searchText(), search) {
			continue
		}
		if total/size == page-1 {
			devices = append(devices, view.device(d))
		}
		total++
	}

	// The links have no path prefix, as in every captured reply: packngo appends
	// them to its base URL. They drop the filters, which the real ones may do too.
	last := max((total+size-1)/size, 1)
	link := func(n int) *metalHref {
		if n < 1 || (n > last && n != page) {
			return nil
		}
		return &metalHref{fmt.Sprintf("%s?page=%d", strings.TrimPrefix(c.URL.EscapedPath(), metalPrefix), n)}
	}
	return reply{status: http.StatusOK, body: map[string]any{"devices": devices, "meta": map[string]any{
		"first": link(1), "previous": link(page - 1), "self": link(page), "next": link(page + 1), "last": link(last),
		"current_page": page, "last_page": last, "total": total,
	}}}
}

func (d *MetalDevice) searchText() string {
	words := append([]string{d.Hostname, d.Description, shortID(d.ID), d.Plan, d.OS}, d.Tags...)
	for _, a := range d.Addresses {
		words = append(words, a.Address)
	}
	return strings.Join(words, "\n")
}

// metalDeviceFields are what both create and update accept.
type metalDeviceFields struct {
	Hostname      *string         `json:"hostname"`
	Description   *string         `json:"description"`
	UserData      *string         `json:"userdata"`
	BillingCycle  *string         `json:"billing_cycle"`
	IPXEScriptURL *string         `json:"ipxe_script_url"`
	Tags          *[]string       `json:"tags"`
	Locked        *bool           `json:"locked"`
	Frozen        *bool           `json:"network_frozen"`
	AlwaysPXE     *bool           `json:"always_pxe"`
	CustomData    json.RawMessage `json:"customdata"`
}

func (f metalDeviceFields) applyTo(d *MetalDevice) {
	assignIfSent(&d.Hostname, f.Hostname)
	assignIfSent(&d.Description, f.Description)
	assignIfSent(&d.UserData, f.UserData)
	assignIfSent(&d.BillingCycle, f.BillingCycle)
	assignIfSent(&d.ipxeURL, f.IPXEScriptURL)
	assignIfSent(&d.Tags, f.Tags)
	assignIfSent(&d.Locked, f.Locked)
	assignIfSent(&d.Frozen, f.Frozen)
	assignIfSent(&d.alwaysPXE, f.AlwaysPXE)
	if len(f.CustomData) > 0 && f.CustomData[0] == '{' {
		d.customData = f.CustomData
	}
}

func assignIfSent[T any](field, sent *T) {
	if sent != nil {
		*field = *sent
	}
}

var metalPlanSlug = regexp.MustCompile(`^([a-z]\d[a-z]?\.[a-z0-9.]+|baremetal_\w+)$`)

func (m *Metal) createDevice(c *call) reply {
	var in struct {
		metalDeviceFields
		Plan     string   `json:"plan"`
		OS       string   `json:"operating_system"`
		Metro    string   `json:"metro"`
		Facility []string `json:"facility"`
	}
	switch err := c.decode(&in); {
	case err != nil:
		return metalRefusal(err.Error())
	case !metalPlanSlug.MatchString(in.Plan):
		return metalRefusal(in.Plan + " is not a valid plan")
	case in.OS == "":
		return metalRefusal("Operating system can't be blank")
	case in.Metro == "" && len(in.Facility) == 0:
		return metalRefusal("Facility can't be blank")
	case in.Metro != "" && len(in.Facility) > 0:
		return metalRefusal("Metro and facility exclude each other")
	case in.Metro == "":
		in.Metro = metroOfFacility(in.Facility[0])
	}
	spec := MetalDevice{ProjectID: c.PathValue("id"), Plan: in.Plan, OS: in.OS, State: "queued"}
	if in.Metro != "any" {
		spec.Metro = in.Metro
	}
	in.applyTo(&spec)
	d := m.newDevice(spec)
	m.store(d)

	m.advanceState(d.ID, 4, func(d *MetalDevice) { d.State = "provisioning" })
	m.advanceState(d.ID, 1, func(d *MetalDevice) {
		if c.fault == FailProvision {
			d.State, d.vanished = "failed", c.faultStatus
			return
		}
		d.State = "active"
		d.SetNetworkType(cmp.Or(d.fixedType(), "layer3"))
	})
	return reply{status: http.StatusCreated, body: m.view(c).device(d)}
}

func metroOfFacility(code string) string { return strings.TrimRight(code, "0123456789") }

// advanceState changes a device after that fraction of ProvisionTime, unless it is being deleted by then.
func (m *Metal) advanceState(id string, fraction int, change func(*MetalDevice)) {
	m.s.after(m.opts().ProvisionTime/time.Duration(fraction), func() {
		if d, ok := m.devices[id].latest(); ok && d.State != "deprovisioning" {
			m.edit(id, change)
		}
	})
}

func (m *Metal) updateDevice(c *call, d *MetalDevice) reply {
	var in metalDeviceFields
	if err := c.decode(&in); err != nil {
		return metalRefusal(err.Error())
	}
	next := d.clone()
	in.applyTo(next)
	return reply{status: http.StatusOK, body: m.view(c).device(m.commit(c, d, next))}
}

// commit stores next unless a fault swallows it, and returns the state that the reply shows.
func (m *Metal) commit(c *call, before, next *MetalDevice) *MetalDevice {
	switch c.fault {
	case NoEffect:
		return before
	case FalseSuccess:
		m.fillAddresses(next)
		return next
	}
	m.store(next)
	if c.fault == StaleReply {
		return before
	}
	return next
}

func (m *Metal) deleteDevice(c *call, d *MetalDevice) reply {
	switch linger := m.opts().DeprovisionTime; {
	case d.Locked:
		return metalRefusal("Cannot delete a locked item")
	case d.State == "queued" || d.State == "provisioning":
		return metalRefusal("Cannot delete a device while it is provisioning")
	case d.State == "deprovisioning":
		return metalRefusal("The device is being deleted")
	case c.fault == NoEffect:
	case linger > 0:
		m.edit(d.ID, func(d *MetalDevice) { d.State = "deprovisioning" })
		m.s.after(linger, func() { m.removeDevice(d.ID) })
	default:
		m.removeDevice(d.ID)
	}
	return reply{status: http.StatusNoContent}
}

func (m *Metal) deviceAction(c *call, d *MetalDevice) reply {
	var in struct {
		Type string `json:"type"`
		OS   string `json:"operating_system"`
	}
	if err := c.decode(&in); err != nil {
		return metalRefusal(err.Error())
	}
	path, ok := map[string]struct{ from, during, to string }{
		"power_on":  {"inactive", "powering_on", "active"},
		"power_off": {"active", "powering_off", "inactive"},
		"reboot":    {"active", "powering_on", "active"},
		"rescue":    {"active", "powering_on", "active"},
		"reinstall": {"active", "reinstalling", "active"},
	}[in.Type]
	switch {
	case !ok:
		return metalRefusal("Type is not included in the list")
	case d.State != path.from:
		return metalRefusal(fmt.Sprintf("Cannot %s a device that is %s", in.Type, d.State))
	case d.Locked && in.Type == "reinstall":
		return metalRefusal("Cannot reinstall a locked item")
	}
	m.edit(d.ID, func(d *MetalDevice) { d.State, d.OS = path.during, cmp.Or(in.OS, d.OS) })
	m.advanceState(d.ID, 1, func(d *MetalDevice) { d.State = path.to })
	return reply{status: http.StatusAccepted}
}

func (m *Metal) assignAddress(c *call, d *MetalDevice) reply {
	var in struct {
		Address string `json:"address"`
	}
	if err := c.decode(&in); err != nil {
		return metalRefusal(err.Error())
	}
	text, _, _ := strings.Cut(in.Address, "/")
	addr, err := netip.ParseAddr(text)
	switch {
	case err != nil:
		return metalRefusal("Address is invalid")
	case !d.Layer3():
		return metalRefusal("bond0 is configured for Layer 2")
	}
	next, elastic := d.clone(), MetalAddress{Address: addr.String(), Family: 4, Public: !addr.IsPrivate()}
	if addr.Is6() {
		elastic.Family = 6
	}
	next.Addresses = append(next.Addresses, elastic)
	m.store(next)
	return reply{status: http.StatusCreated, body: m.view(c).addresses(next)[len(d.Addresses)]}
}
