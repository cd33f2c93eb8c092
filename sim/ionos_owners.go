package sim

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

const ionosGroupFull = "[VDC-0-3] A security group holds at most 100 rules."

// ionosKind is what differs between NICs and security groups.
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
			"mac": fmt.Sprintf("02:00:00:00:%02x:%02x", serial>>8&0xff, serial&0xff), "ips": []string{fmt.Sprint("192.0.2.", 1+serial%254)},
		}
	},
	problem: func(p ionosDoc) string {
		if lan, _ := p["lan"].(float64); lan < 1 {
			return ionosFieldError("lan", "Attribute 'lan' is required")
		}
		if t, _ := p["firewallType"].(string); !slices.Contains([]string{"INGRESS", "EGRESS", "BIDIRECTIONAL"}, t) {
			return ionosFieldError("firewallType", "Attribute value '%s' not allowed. Expected one of [INGRESS, EGRESS, BIDIRECTIONAL]", t)
		}
		return ""
	},
}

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

// ionosOwner is a NIC or a security group.
type ionosOwner struct {
	ionosObject[ionosDoc]
	of        *ionosKind
	rules     []*ionosStoredRule // oldest first, deleted ones included
	busyUntil time.Time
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

func (a *IONOS) addOwner(kind *ionosKind, parent, id string, properties ionosDoc) *ionosOwner {
	o := &ionosOwner{of: kind, ionosObject: ionosObject[ionosDoc]{
		id: id, kind: kind.name, path: parent + "/" + kind.collection + "/" + id, created: a.s.now, properties: properties,
	}}
	a.owners[id], a.ordered = o, append(a.ordered, o)
	return o
}

func (a *IONOS) inParent(kind *ionosKind, h func(*ionosCall, *ionosKind) reply) ionosHandler {
	return func(c *ionosCall) reply {
		if !a.parents[path.Dir(c.path)] {
			return ionosError(http.StatusNotFound, "")
		}
		return h(c, kind)
	}
}

func (a *IONOS) inOwner(h func(*ionosCall, *ionosOwner, ionosVersion[ionosDoc]) reply) ionosHandler {
	return func(c *ionosCall) reply {
		if o := a.owners[c.PathValue("owner")]; o != nil && strings.HasPrefix(c.path+"/", o.path+"/") {
			if v, ok := o.shown.seen(c.call); ok {
				return h(c, o, v)
			}
		}
		return ionosError(http.StatusNotFound, "")
	}
}

func (o *ionosOwner) renderWithRules(c *ionosCall, v ionosVersion[ionosDoc], depth int) ionosDoc {
	var items []ionosItem
	if depth > 0 {
		items = o.ruleItems(c)
	}
	doc := o.render(c, v, v.properties)
	doc["entities"] = ionosDoc{o.of.rules: c.collection(o.rulesPath(), items, depth-1)}
	return doc
}

func (a *IONOS) listOwners(c *ionosCall, _ *ionosKind) reply {
	var items []ionosItem
	for _, o := range a.ordered {
		if path.Dir(o.path) != c.path || a.owners[o.id] != o {
			continue
		}
		if v, ok := o.shown.seen(c.call); ok {
			items = append(items, ionosItem{o.kind, o.path, func(depth int) ionosDoc { return o.renderWithRules(c, v, depth) }})
		}
	}
	return a.page(c, items)
}

func (a *IONOS) getOwner(c *ionosCall, o *ionosOwner, v ionosVersion[ionosDoc]) reply {
	return ionosFound(c, o.renderWithRules(c, v, c.depth), v.modified)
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
	out.body = o.renderWithRules(c, o.version(a.s), 0)
	return out
}

func (a *IONOS) patchOwner(c *ionosCall, o *ionosOwner, _ ionosVersion[ionosDoc]) reply {
	body, problem := ionosProperties(c)
	echo := ionosMerged(o.properties, body.Properties)
	if problem = cmp.Or(problem, o.of.problem(echo)); problem != "" {
		return ionosRefusal(problem)
	}
	out := o.change(a, c, o, func() string {
		o.properties = ionosMerged(o.properties, body.Properties)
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
