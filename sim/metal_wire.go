package sim

import (
	"encoding/json"
	"fmt"
	"hash/fnv"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"
)

type metalHref struct {
	Href string `json:"href"`
}

func metalLink(kind, id string) metalHref { return metalHref{metalPrefix + "/" + kind + "/" + id} }

type metalDeviceJSON struct {
	ID              string          `json:"id"`
	ShortID         string          `json:"short_id"`
	Hostname        string          `json:"hostname"`
	Description     *string         `json:"description"`
	State           string          `json:"state"`
	Tags            []string        `json:"tags"`
	BillingCycle    string          `json:"billing_cycle"`
	User            string          `json:"user"`
	RootPassword    string          `json:"root_password"`
	UserData        string          `json:"userdata"`
	CustomData      json.RawMessage `json:"customdata"`
	Locked          bool            `json:"locked"`
	NetworkFrozen   bool            `json:"network_frozen"`
	AlwaysPXE       bool            `json:"always_pxe"`
	IPXEScriptURL   *string         `json:"ipxe_script_url"`
	CreatedAt       string          `json:"created_at"`
	UpdatedAt       string          `json:"updated_at"`
	Percentage      *float64        `json:"provisioning_percentage,omitempty"`
	Events          []metalEvent    `json:"provisioning_events,omitempty"`
	OperatingSystem any             `json:"operating_system"`
	Plan            any             `json:"plan"`
	Metro           any             `json:"metro"`
	Facility        any             `json:"facility"`
	Project         any             `json:"project"`
	ProjectLite     metalHref       `json:"project_lite"`
	IPAddresses     []any           `json:"ip_addresses"`
	NetworkPorts    []any           `json:"network_ports"`
	Href            string          `json:"href"`
}

type metalEvent struct {
	ID            *string  `json:"id"`
	CreatedAt     *string  `json:"created_at"`
	Type          string   `json:"type"`
	Body          string   `json:"body"`
	Interpolated  string   `json:"interpolated"`
	Relationships []string `json:"relationships"`
}

// metalNamed is a plan, operating system, metro or facility.
type metalNamed struct {
	ID       string   `json:"id"`
	Name     string   `json:"name"`
	Slug     string   `json:"slug,omitempty"`
	Code     string   `json:"code,omitempty"`
	Features []string `json:"features,omitempty"`
}

type metalAddressJSON struct {
	ID         string    `json:"id"`
	Family     int       `json:"address_family"`
	Address    string    `json:"address"`
	Network    string    `json:"network"`
	Gateway    string    `json:"gateway"`
	Netmask    string    `json:"netmask"`
	CIDR       int       `json:"cidr"`
	Public     bool      `json:"public"`
	Management bool      `json:"management"`
	AssignedTo metalHref `json:"assigned_to"`
	Interface  metalHref `json:"interface"`
	Href       string    `json:"href"`
}

type metalPortJSON struct {
	ID          string `json:"id"`
	Type        string `json:"type"`
	Name        string `json:"name"`
	NetworkType string `json:"network_type,omitempty"`
	Data        struct {
		Bonded any    `json:"bonded"`
		MAC    string `json:"mac,omitempty"`
	} `json:"data"`
	Bond             *metalNamed `json:"bond,omitempty"`
	DisbondSupported bool        `json:"disbond_operation_supported"`
	VLANs            []any       `json:"virtual_networks"`
	Native           any         `json:"native_virtual_network"`
	Href             string      `json:"href"`
}

type metalVLANJSON struct {
	ID          string     `json:"id"`
	VXLAN       int        `json:"vxlan"`
	Description *string    `json:"description"`
	Tags        []string   `json:"tags"`
	MetroCode   string     `json:"metro_code"`
	Metro       any        `json:"metro"`
	Facility    *metalHref `json:"facility"`
	AssignedTo  any        `json:"assigned_to"`
	Instances   []any      `json:"instances,omitzero"`
	CreatedAt   string     `json:"created_at"`
	Href        string     `json:"href"`
}

// metalView renders objects under one request's include and exclude. A name
// counts at any depth, so only the last part of a dotted one matters.
type metalView struct {
	*Metal
	call             *call
	include, exclude []string
}

func (m *Metal) view(c *call) metalView {
	names := func(key string) (out []string) {
		for name := range strings.SplitSeq(strings.Join(c.query[key], ","), ",") {
			out = append(out, strings.Split(name, ".")...)
		}
		return out
	}
	v := metalView{Metal: m, call: c, include: names("include")}
	for name := range strings.SplitSeq(strings.Join(c.query["exclude"], ","), ",") {
		v.exclude = append(v.exclude, name[strings.LastIndexByte(name, '.')+1:])
	}
	return v
}

func (v metalView) includes(name string) bool {
	return slices.Contains(v.include, name) && !v.excludes(name)
}
func (v metalView) excludes(name string) bool { return slices.Contains(v.exclude, name) }

// named renders an object that has no state of its own, whole or as a stub.
func (v metalView) named(kind string, whole bool, n metalNamed) any {
	n.ID = derivedID(kind + n.Name)
	if whole {
		return n
	}
	return metalLink(kind, n.ID)
}

func (v metalView) metro(code string, whole bool) any {
	return v.named("locations/metros", whole, metalNamed{Name: strings.ToUpper(code), Code: code})
}

// project renders the project that a field refers to, whole if the field is included.
func (v metalView) project(field, id string) any {
	link := metalLink("projects", id)
	if !v.includes(field) {
		return link
	}
	return map[string]string{"id": id, "name": "project-" + shortID(id), "href": link.Href}
}

func (v metalView) device(d *MetalDevice) metalDeviceJSON {
	features := []string{"baremetal", "layer_2", "ibx"}
	if d.NoIBX {
		features = features[:2]
	}
	out := metalDeviceJSON{
		ID: d.ID, ShortID: shortID(d.ID), Hostname: d.Hostname, Description: nullIfEmpty(d.Description), State: d.State,
		Tags: append([]string{}, d.Tags...), BillingCycle: d.BillingCycle, User: "root", RootPassword: "root-" + shortID(derivedID(d.ID)),
		UserData: d.UserData, CustomData: d.customData, Locked: d.Locked, NetworkFrozen: d.Frozen,
		AlwaysPXE: d.alwaysPXE, IPXEScriptURL: nullIfEmpty(d.ipxeURL),
		CreatedAt: metalTime(d.CreatedAt), UpdatedAt: metalTime(d.UpdatedAt),
		OperatingSystem: v.named("operating-systems", !v.excludes("operating_system"), metalNamed{Name: d.OS, Slug: d.OS}),
		Plan:            v.named("plans", !v.excludes("plan"), metalNamed{Name: d.Plan, Slug: d.Plan}),
		Metro:           v.metro(d.Metro, !v.excludes("metro")), // Equinix's provider reads its code without including it.
		Facility:        v.named("facilities", v.includes("facility"), metalNamed{Name: d.Metro + "11", Code: d.Metro + "11", Features: features}),
		Project:         v.project("project", d.ProjectID), ProjectLite: metalLink("projects", d.ProjectID),
		IPAddresses: v.addresses(d), NetworkPorts: make([]any, len(d.Ports)), Href: metalLink("devices", d.ID).Href,
	}
	if out.CustomData == nil {
		out.CustomData = []byte("{}")
	}
	if percent, ok := map[string]float64{"queued": 0, "provisioning": 50}[d.State]; ok {
		out.Percentage = &percent
	}
	for i := range d.Events {
		text := "Provisioning step " + strconv.Itoa(i+1)
		out.Events = append(out.Events, metalEvent{Type: "provisioning." + strconv.Itoa(101+i), Body: text, Interpolated: text, Relationships: []string{}})
	}
	for i := range d.Ports {
		if v.excludes("network_ports") {
			out.NetworkPorts[i] = metalLink("ports", d.Ports[i].ID)
		} else {
			out.NetworkPorts[i] = v.port(d, &d.Ports[i])
		}
	}
	return out
}

func (v metalView) addresses(d *MetalDevice) []any {
	out := make([]any, len(d.Addresses))
	for i, a := range d.Addresses {
		if v.excludes("ip_addresses") {
			out[i] = metalLink("ips", a.ID)
			continue
		}
		j := metalAddressJSON{
			ID: a.ID, Family: a.Family, Address: a.Address, CIDR: 31, Netmask: "255.255.255.254", Public: a.Public, Management: a.Management,
			AssignedTo: metalLink("devices", d.ID), Interface: metalLink("ports", d.Ports[0].ID), Href: metalLink("ips", a.ID).Href,
		}
		if a.Family == 6 {
			j.CIDR, j.Netmask = 127, "ffff:ffff:ffff:ffff:ffff:ffff:ffff:fffe"
		}
		if addr, err := netip.ParseAddr(a.Address); err == nil {
			j.Network = netip.PrefixFrom(addr, j.CIDR).Masked().Addr().String()
			j.Gateway = j.Network
		}
		out[i] = j
	}
	return out
}

func (v metalView) port(d *MetalDevice, p *MetalPort) metalPortJSON {
	out := metalPortJSON{
		ID: p.ID, Type: "NetworkPort", Name: p.Name, DisbondSupported: d.fixedType() == "",
		VLANs: make([]any, len(p.VLANs)), Href: metalLink("ports", p.ID).Href,
	}
	out.Data.Bonded, out.Data.MAC = p.Bonded, p.mac
	if bond := d.Port(p.Bond); bond != nil {
		out.Bond = &metalNamed{ID: bond.ID, Name: bond.Name}
	} else {
		out.Type, out.NetworkType = "NetworkBondPort", d.bondType(p)
	}
	if p.Name == "bond1" {
		if v.opts().Bond1Layer3 && out.NetworkType == "layer2-bonded" {
			out.NetworkType = "layer3"
		}
		if v.opts().BondedAsString {
			out.Data.Bonded = strconv.FormatBool(p.Bonded)
		}
	}
	for i, id := range p.VLANs {
		out.VLANs[i] = v.nestedVLAN("virtual_networks", id)
	}
	if p.Native != "" {
		out.Native = v.nestedVLAN("native_virtual_network", p.Native)
	}
	return out
}

func (v metalView) nestedVLAN(field, id string) any {
	if vlan, ok := v.vlans[id].latest(); ok && v.includes(field) && !v.opts().StubsOnly {
		return v.bareVLAN(vlan)
	}
	return metalLink("virtual-networks", id)
}

func (v metalView) bareVLAN(vlan *MetalVLAN) metalVLANJSON {
	return metalVLANJSON{
		ID: vlan.ID, VXLAN: vlan.VXLAN, Description: nullIfEmpty(vlan.Description), Tags: append([]string{}, vlan.Tags...),
		MetroCode: vlan.Metro, Metro: v.metro(vlan.Metro, v.includes("metro")), AssignedTo: v.project("assigned_to", vlan.ProjectID),
		CreatedAt: metalTime(vlan.CreatedAt), Href: metalLink("virtual-networks", vlan.ID).Href,
	}
}

func (v metalView) vlan(vlan *MetalVLAN) metalVLANJSON {
	out := v.bareVLAN(vlan)
	out.Instances = []any{}
	for _, id := range slices.Sorted(maps.Keys(v.attached[vlan.ID])) {
		var instance any = metalLink("devices", id)
		if v.includes("instances") {
			if d, ok := v.devices[id].seen(v.call); ok {
				instance = v.device(d)
			}
		}
		out.Instances = append(out.Instances, instance)
	}
	return out
}

func metalTime(t time.Time) string { return t.UTC().Format(time.RFC3339) }

func nullIfEmpty(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}

// derivedID is a UUID that depends only on the name.
func derivedID(name string) string {
	h := fnv.New64a()
	_, _ = h.Write([]byte(name))
	n := h.Sum64()
	return fmt.Sprintf("%08x-0000-4000-8000-%012x", n>>32, n&(1<<48-1))
}
