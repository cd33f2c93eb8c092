package sim

import (
	"cmp"
	"net/http"
	"slices"
)

const (
	ionosRuleType      = "firewall-rule"
	ionosMaxGroupRules = 100
)

type ionosStoredRule = ionosObject[IONOSRule]

// ionosBody is what a POST or PUT sends.
type ionosBody struct {
	Properties ionosFields
	Entities   map[string]struct{ Items []ionosBody }
}

func ionosRefusal(message string) reply { return ionosError(http.StatusUnprocessableEntity, message) }

// ionosProperties reads a write's properties, which only a PATCH sends bare.
func ionosProperties(c *ionosCall) (body ionosBody, problem string) {
	var into any = &body
	if c.Method == http.MethodPatch {
		into = &body.Properties
	}
	if c.decode(into) != nil || body.Properties == nil {
		return body, "[(root).properties] Attribute 'properties' is required, and must be an object."
	}
	return body, ""
}

func ionosNewRule(fields ionosFields) (IONOSRule, string) {
	rule, problem := IONOSRule{}.with(fields)
	return rule, cmp.Or(problem, rule.problem())
}

func (a *IONOS) addRule(o *ionosOwner, rule IONOSRule) *ionosStoredRule {
	if rule.ID == "" {
		rule.ID = a.s.uuid()
	}
	r := &ionosStoredRule{id: rule.ID, kind: ionosRuleType, path: o.rulesPath() + "/" + rule.ID, created: a.s.now, properties: rule}
	o.rules = append(o.rules, r)
	return r
}

// provisioned is the rule that a finished request leaves.
func (a *IONOS) provisioned(rule IONOSRule) IONOSRule {
	if a.settings.Normalize {
		return rule.filled().respelt()
	}
	return rule.filled()
}

func (o *ionosOwner) rule(id string) *ionosStoredRule {
	if i := slices.IndexFunc(o.rules, func(r *ionosStoredRule) bool { return r.id == id }); i >= 0 {
		return o.rules[i]
	}
	return nil
}

func (a *IONOS) inRule(h func(*ionosCall, *ionosOwner, *ionosStoredRule, ionosVersion[IONOSRule]) reply) ionosHandler {
	return a.inOwner(func(c *ionosCall, o *ionosOwner, _ ionosVersion[ionosDoc]) reply {
		if r := o.rule(c.PathValue("id")); r != nil {
			if v, ok := r.shown.seen(c.call); ok {
				return h(c, o, r, v)
			}
		}
		return ionosError(http.StatusNotFound, "")
	})
}

// ruleItems returns the rules that the call sees.
func (o *ionosOwner) ruleItems(c *ionosCall) []ionosItem {
	view := c.view(o)
	if view.rules != nil {
		return view.rules
	}
	view.rules = []ionosItem{}
	for _, r := range o.rules {
		v, ok := r.shown.seen(c.call)
		if !ok {
			continue
		}
		listed := c.path == o.rulesPath()
		if listed && (!c.filter("name", v.properties.Name) || !c.filter("protocol", v.properties.Protocol)) {
			continue
		}
		render := func(int) ionosDoc { return r.render(c, v, v.properties.wire()) }
		view.rules = append(view.rules, ionosItem{r.kind, r.path, render})
	}
	return view.rules
}

func (a *IONOS) listRules(c *ionosCall, o *ionosOwner, _ ionosVersion[ionosDoc]) reply {
	return a.page(c, o.ruleItems(c))
}

func (a *IONOS) getRule(c *ionosCall, _ *ionosOwner, r *ionosStoredRule, v ionosVersion[IONOSRule]) reply {
	return ionosFound(c, r.render(c, v, v.properties.wire()), v.modified)
}

func (a *IONOS) createRule(c *ionosCall, o *ionosOwner, _ ionosVersion[ionosDoc]) reply {
	body, unreadable := ionosProperties(c)
	rule, invalid := ionosNewRule(body.Properties)
	if problem := cmp.Or(unreadable, invalid); problem != "" {
		return ionosRefusal(problem)
	}
	if o.of == &ionosGroupKind && len(o.liveRules()) >= ionosMaxGroupRules {
		return ionosRefusal(ionosGroupFull)
	}
	r := a.addRule(o, rule)
	out := r.create(a, c, o, func() { r.properties = a.provisioned(r.properties) })
	out.status, out.body = o.of.ruleCreated, r.render(c, r.version(a.s), rule.wire())
	return out
}

// updated returns what a PUT or PATCH makes of a rule, or why it is refused.
func (a *IONOS) updated(old IONOSRule, method string, fields ionosFields) (IONOSRule, string) {
	base := old
	if method == http.MethodPut && !a.settings.PutKeeps {
		base = IONOSRule{ID: old.ID, Protocol: old.Protocol}
	}
	rule, problem := base.with(fields)
	switch was, is := old.filled(), rule.filled(); {
	case fields["protocol"] != nil:
		return old, ionosFieldError("protocol", "Attribute is not allowed in update requests.")
	case a.settings.FixedDirection && (was.Type != is.Type || was.IPVersion != is.IPVersion):
		return old, ionosFieldError("type", "The type and ipVersion of a rule cannot be changed.")
	}
	return rule, cmp.Or(problem, rule.problem())
}

func (a *IONOS) updateRule(c *ionosCall, o *ionosOwner, r *ionosStoredRule, _ ionosVersion[IONOSRule]) reply {
	body, unreadable := ionosProperties(c)
	echo, invalid := a.updated(r.properties, c.Method, body.Properties)
	if problem := cmp.Or(unreadable, invalid); problem != "" {
		return ionosRefusal(problem)
	}
	out := r.change(a, c, o, func() string {
		// Requests ahead in the queue may have changed the rule since this one was accepted.
		rule, problem := a.updated(r.properties, c.Method, body.Properties)
		if problem == "" {
			r.properties = a.provisioned(rule)
		}
		return problem
	})
	if c.fault == NoEffect {
		echo = r.properties
	}
	out.body = r.render(c, r.version(a.s), echo.wire())
	return out
}

func (a *IONOS) deleteRule(c *ionosCall, o *ionosOwner, r *ionosStoredRule, _ ionosVersion[IONOSRule]) reply {
	return r.change(a, c, o, r.remove)
}
