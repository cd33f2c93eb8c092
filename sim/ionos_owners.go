package sim

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"path"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

const ionosGroupFull = "[VDC-0-3] A security group holds at most 100 rules."

// ionosKind is what differs between NICs, security groups and servers.
type ionosKind struct {
	name, parent, collection, rules string
	ruleCreated                     int // the status of a rule's POST
	defaults                        func(serial int) ionosDoc
	problem                         func(ionosDoc) string
}

var ionosNICKind = ionosKind{
	name: "nic", parent: "/datacenters/{dc}/servers/{server}", collection: "nics", rules: "firewallrules", ruleCreated: http.StatusAccepted,
	defaults: func(serial int) ionosDoc {
		return ionosDoc{
			"dhcp": true, "firewallActive": false, "firewallType": "INGRESS", "deviceNumber": nil, "pciSlot": 6,
			"mac": fmt.Sprintf("02:00:00:00:%02x:%02x", serial>>8&0xff, serial&0xff), "ips": []any{fmt.Sprint("192.0.2.", 1+serial%254)},
		}
	},
	problem: ionosNICProblem,
}

func ionosNICProblem(p ionosDoc) string {
	if lan, _ := p["lan"].(float64); lan < 1 {
		return ionosFieldError("lan", "Attribute 'lan' is required")
	}
	if t, _ := p["firewallType"].(string); !slices.Contains([]string{"INGRESS", "EGRESS", "BIDIRECTIONAL"}, t) {
		return ionosFieldError("firewallType", "Attribute value '%s' not allowed. Expected one of [INGRESS, EGRESS, BIDIRECTIONAL]", t)
	}
	for _, name := range []string{"dhcp", "firewallActive"} {
		if _, ok := p[name].(bool); !ok {
			return ionosFieldError(name, "Attribute must be true or false.")
		}
	}
	return cmp.Or(ionosAddressProblem(p, "ips", "IPv4"), ionosAddressProblem(p, "ipv6Ips", "IPv6"))
}

func ionosAddressProblem(p ionosDoc, field, family string) string {
	ips, isList := p[field].([]any)
	if !isList && p[field] != nil {
		return ionosFieldError(field, "Attribute must be a list.")
	}
	for _, ip := range ips {
		if address, err := netip.ParseAddr(fmt.Sprint(ip)); err != nil || address.Is4() != (family == "IPv4") {
			return ionosFieldError(field, "Attribute value '%v' is not an %s address.", ip, family)
		}
	}
	return ""
}

var ionosServerKind = ionosKind{name: "server", collection: "servers"}

var ionosGroupKind = ionosKind{
	name: "security-group", parent: "/datacenters/{dc}", collection: "securitygroups", rules: "rules", ruleCreated: http.StatusOK,
	defaults: func(int) ionosDoc { return ionosDoc{} },
	problem: func(p ionosDoc) string {
		if name, _ := p["name"].(string); name == "" || utf8.RuneCountInString(name) > 60 {
			return ionosFieldError("name", "Attribute 'name' is required, and has at most 60 characters.")
		}
		if text, _ := p["description"].(string); utf8.RuneCountInString(text) > 300 {
			return ionosFieldError("description", "Attribute has at most 300 characters.")
		}
		return ""
	},
}

// ionosOwner is a NIC, a security group or a server. A server has no rules.
type ionosOwner struct {
	ionosObject[ionosDoc]
	of         *ionosKind
	datacenter *ionosDatacenter
	serial     int                    // decides the addresses that a NIC is assigned
	rules      []*ionosStoredRule     // oldest first, deleted ones included
	nics       []*ionosOwner          // of a server
	groups     history[[]*ionosOwner] // attached to a NIC or server, deleted ones included
	busyUntil  time.Time
}

func (o *ionosOwner) rulesPath() string { return o.path + "/" + o.of.rules }

// liveRules are the rules in effect.
func (o *ionosOwner) liveRules() []IONOSRule {
	var rules []IONOSRule
	for _, r := range o.rules {
		if o.live && r.live {
			rules = append(rules, r.properties.clone())
		}
	}
	return rules
}

// addOwner makes a NIC on the server, or a group in the data center, whose path is parent.
func (a *IONOS) addOwner(kind *ionosKind, parent, id string, properties ionosDoc) *ionosOwner {
	o := a.newOwner(kind, parent, id, properties)
	o.serial = len(a.ordered)
	siblings := &o.datacenter.groups
	if kind == &ionosNICKind {
		siblings = &a.servers[parent].nics
	}
	*siblings = slices.DeleteFunc(*siblings, func(other *ionosOwner) bool { return other.id == id })
	*siblings = append(*siblings, o)
	a.owners[id] = o
	a.ordered = append(a.ordered, o)
	o.fillNIC()
	return o
}

func (a *IONOS) newOwner(kind *ionosKind, parent, id string, properties ionosDoc) *ionosOwner {
	datacenterID := strings.Split(parent, "/")[2]
	return &ionosOwner{of: kind, datacenter: a.datacenter(datacenterID), ionosObject: ionosObject[ionosDoc]{
		id: id, kind: kind.name, path: parent + "/" + kind.collection + "/" + id, created: a.s.now, properties: properties,
	}}
}

// fillNIC assigns an address to a NIC that has none, and makes its LAN if that does not exist.
func (o *ionosOwner) fillNIC() {
	if o.of != &ionosNICKind {
		return
	}
	if ips, _ := o.properties["ips"].([]any); len(ips) == 0 {
		o.properties["ips"] = o.of.defaults(o.serial)["ips"]
	}
	lan := int(o.properties["lan"].(float64))
	if _, exists := o.datacenter.lans[lan]; !exists {
		o.datacenter.lans[lan] = IONOSLAN{ID: lan}
	}
}

// siblings returns the NICs of the call's server or the groups of its data center, and whether that exists.
func (a *IONOS) siblings(c *ionosCall, kind *ionosKind) ([]*ionosOwner, bool) {
	if server := a.servers[path.Dir(c.path)]; server != nil {
		return server.nics, true
	}
	if d := a.datacenter(c.PathValue("dc")); d != nil && kind == &ionosGroupKind {
		return d.groups, true
	}
	return nil, false
}

func (a *IONOS) inParent(kind *ionosKind, h func(*ionosCall, *ionosKind) reply) ionosHandler {
	return func(c *ionosCall) reply {
		if _, exists := a.siblings(c, kind); !exists {
			return ionosError(http.StatusNotFound, "")
		}
		return h(c, kind)
	}
}

func (a *IONOS) inOwner(h func(*ionosCall, *ionosOwner, ionosVersion[ionosDoc]) reply) ionosHandler {
	return func(c *ionosCall) reply {
		if o := a.owners[c.PathValue("owner")]; o != nil && strings.HasPrefix(c.path+"/", o.path+"/") {
			if view := c.view(o); view.exists {
				return h(c, o, view.version)
			}
		}
		return ionosError(http.StatusNotFound, "")
	}
}

func (a *IONOS) listOwners(c *ionosCall, kind *ionosKind) reply {
	owners, _ := a.siblings(c, kind)
	return a.page(c, c.items(c.filterByName(owners)))
}

func (a *IONOS) getOwner(c *ionosCall, o *ionosOwner, v ionosVersion[ionosDoc]) reply {
	return ionosFound(c, o.renderDeep(c, v, c.depth), v.modified)
}

// ionosMerged returns a copy of base with the given fields replaced.
func ionosMerged(base ionosDoc, fields ionosFields) ionosDoc {
	merged := maps.Clone(base)
	for name, raw := range fields {
		var v any
		_ = ionosSet(&v, raw) // cut from a valid document
		merged[name] = v
	}
	return merged
}

func (a *IONOS) createOwner(c *ionosCall, kind *ionosKind) reply {
	body, problem := ionosProperties(c)
	properties := ionosMerged(kind.defaults(len(a.ordered)), body.Properties)
	problem = cmp.Or(problem, kind.problem(properties))
	var rules []IONOSRule
	for i, item := range body.Entities[kind.rules].Items {
		rule, invalid := ionosNewRule(item.Properties)
		rules = append(rules, rule)
		problem = cmp.Or(problem, strings.Replace(invalid, "(root)", fmt.Sprintf("(root).entities.%s.items.[%d]", kind.rules, i), 1))
	}
	if kind == &ionosGroupKind && len(rules) > ionosMaxGroupRules {
		problem = ionosGroupFull
	}
	if problem != "" {
		return ionosRefusal(problem)
	}
	o := a.addOwner(kind, path.Dir(c.path), a.s.uuid(), properties)
	out := o.create(a, c, o, func() {
		for _, rule := range rules {
			r := a.addRule(o, a.provisioned(rule))
			r.live = true
			r.publish(a.s)
		}
	})
	out.body = o.renderDeep(c, o.version(a.s), 0)
	return out
}

func (a *IONOS) patchOwner(c *ionosCall, o *ionosOwner, _ ionosVersion[ionosDoc]) reply {
	body, problem := ionosProperties(c)
	echo := ionosMerged(o.properties, body.Properties)
	problem = cmp.Or(problem, o.of.problem(echo))
	if problem != "" {
		return ionosRefusal(problem)
	}
	out := o.change(a, c, o, func() string {
		o.properties = ionosMerged(o.properties, body.Properties)
		o.fillNIC()
		return ""
	})
	if c.fault == NoEffect {
		echo = o.properties
	}
	out.body = o.render(c, o.version(a.s), echo)
	return out
}

func (a *IONOS) deleteOwner(c *ionosCall, o *ionosOwner, _ ionosVersion[ionosDoc]) reply {
	return o.change(a, c, o, o.remove)
}
