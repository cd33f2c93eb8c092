package sim

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const (
	ionosPrefix = "/cloudapi/v6"
	// IONOSUser is the user name for basic authentication. Its password is the token.
	IONOSUser = "sim@example.com"
)

// IONOS simulates the firewall rules, NICs, security groups and requests of
// IONOS Cloud API v6, and reads of its data centers, servers and LANs. Its
// routes act out [FailAsync], and on updates and deletes [NoEffect] and
// [FalseSuccess]. None acts out [Busy], since this API queues a write behind
// the pending ones.
type IONOS struct {
	s           *Server
	settings    IONOSSettings
	datacenters []*ionosDatacenter     // oldest first
	servers     map[string]*ionosOwner // by path
	owners      map[string]*ionosOwner // by the id of the NIC or group
	ordered     []*ionosOwner          // the NICs and groups, oldest first
	requests    map[string]*ionosRequest
	log         []*ionosRequest // oldest first
	watch       func(ownerID string, rules []IONOSRule)
}

// IONOSSettings tune the API. The second group switches behaviour that the
// vendor does not document, so that a client can be tested against both answers.
type IONOSSettings struct {
	// RequestTime is how long each write spends queued and running, after those before it.
	RequestTime time.Duration
	// PageSize caps the limit of every listing. Default: no cap below the API's 10,000.
	PageSize int
	// Token replaces [Options.Token] for this API, as when a token expires.
	Token string
	// Contract, if set, must be sent as X-Contract-Number.
	Contract int

	// HideUntilDone hides a new object until its request is DONE. By default it shows as BUSY.
	HideUntilDone bool
	// Normalize respells MACs and addresses. By default they are stored as sent.
	Normalize bool
	// FixedDirection refuses a change of a rule's type or ipVersion.
	FixedDirection bool
	// PutKeeps makes PUT keep the fields that it leaves out. By default it resets them.
	PutKeeps bool
	// KeepFailed leaves a rule whose create FAILED in listings, without effect. By default it vanishes.
	KeepFailed bool
}

func newIONOS(s *Server) *IONOS {
	a := &IONOS{s: s, owners: map[string]*ionosOwner{}, servers: map[string]*ionosOwner{}, requests: map[string]*ionosRequest{}}
	routes := s.mount(&api{prefix: ionosPrefix, fail: ionosError, authorize: a.authorize, limitHeaders: burstHeaders})
	route := func(pattern string, h ionosHandler, actsOut ...FaultKind) {
		routes.route(pattern, h.serve, actsOut...)
	}
	change := []FaultKind{FailAsync, NoEffect, FalseSuccess}
	for _, kind := range []*ionosKind{&ionosNICKind, &ionosGroupKind} {
		owners := kind.parent + "/" + kind.collection
		owner := owners + "/{owner}"
		rules := owner + "/" + kind.rules
		route("GET "+owners, a.inParent(kind, a.listOwners))
		route("POST "+owners, a.inParent(kind, a.createOwner), FailAsync)
		route("GET "+owner, a.inOwner(a.getOwner))
		route("PATCH "+owner, a.inOwner(a.patchOwner), change...)
		route("DELETE "+owner, a.inOwner(a.deleteOwner), change...)
		route("GET "+rules, a.inOwner(a.listRules))
		route("POST "+rules, a.inOwner(a.createRule), FailAsync)
		route("GET "+rules+"/{id}", a.inRule(a.getRule))
		route("PUT "+rules+"/{id}", a.inRule(a.updateRule), change...)
		route("PATCH "+rules+"/{id}", a.inRule(a.updateRule), change...)
		route("DELETE "+rules+"/{id}", a.inRule(a.deleteRule), change...)
		for _, collection := range []string{rules, rules + "/{$}"} {
			route("DELETE "+collection, func(*ionosCall) reply { return ionosError(http.StatusMethodNotAllowed, "") })
		}
	}
	route("GET /datacenters", a.listDatacenters)
	route("GET /datacenters/{dc}", a.inDatacenter(a.getDatacenter))
	route("GET /datacenters/{dc}/lans", a.inDatacenter(a.listLANs))
	route("GET /datacenters/{dc}/lans/{lan}", a.inDatacenter(a.getLAN))
	route("GET /datacenters/{dc}/servers", a.inDatacenter(a.listServers))
	route("GET /datacenters/{dc}/servers/{server}", a.inServer(a.getOwner))
	route("PUT /datacenters/{dc}/servers/{server}/securitygroups", a.inServer(a.putGroups), change...)
	route("PUT /datacenters/{dc}/servers/{server}/nics/{owner}/securitygroups", a.inOwner(a.putGroups), change...)
	route("GET /requests", a.listRequests)
	route("GET /requests/{id}", a.getRequest)
	route("GET /requests/{id}/status", a.getRequest)
	return a
}

// URL is the API's base URL.
func (a *IONOS) URL() string { return a.s.url + ionosPrefix }

// Configure replaces the settings.
func (a *IONOS) Configure(settings IONOSSettings) {
	defer a.s.lock()()
	a.settings = settings
}

func (a *IONOS) authorize(c *call) *reply {
	token := cmp.Or(a.settings.Token, a.s.opts.Token)
	user, password, _ := c.BasicAuth()
	if c.Header.Get("Authorization") != "Bearer "+token && (user != IONOSUser || password != token) {
		return new(ionosError(http.StatusUnauthorized, ""))
	}
	if n := a.settings.Contract; n != 0 && c.Header.Get("X-Contract-Number") != strconv.Itoa(n) {
		return new(ionosError(http.StatusForbidden, "Access Denied: X-Contract-Number names no contract of this user."))
	}
	return nil
}

func ionosError(status int, message string) reply {
	code, usual := strconv.Itoa(status), http.StatusText(status)
	switch status {
	case http.StatusUnauthorized:
		code = "315"
	case http.StatusNotFound:
		code, usual = "309", "Resource does not exist"
	case http.StatusUnprocessableEntity:
		code = "100"
	}
	return reply{status: status, body: ionosDoc{
		"httpStatus": status,
		"messages":   []ionosDoc{{"errorCode": code, "message": cmp.Or(message, usual)}},
	}}
}

// ionosDoc is a JSON object on the wire.
type ionosDoc = map[string]any

// ionosCall is a call with the parameters that all routes share.
type ionosCall struct {
	*call
	path                 string // below the prefix
	depth, offset, limit int
	views                map[*ionosOwner]*ionosView
}

func (c *ionosCall) href(path string) string { return c.origin() + ionosPrefix + path }

type ionosHandler func(*ionosCall) reply

func (h ionosHandler) serve(raw *call) reply {
	c := &ionosCall{call: raw, path: strings.TrimPrefix(raw.URL.Path, ionosPrefix), limit: 1000}
	for _, p := range []struct {
		name      string
		into      *int
		low, high int
	}{{"depth", &c.depth, 0, 10}, {"offset", &c.offset, 0, 1<<31 - 1}, {"limit", &c.limit, 1, 10_000}} {
		if !c.query.Has(p.name) {
			continue
		}
		n, err := strconv.Atoi(c.query.Get(p.name))
		if err != nil || n < p.low || n > p.high {
			return ionosError(http.StatusBadRequest, "Parameter '"+p.name+"' is out of range.")
		}
		*p.into = n
	}
	if c.Method != http.MethodGet && c.Method != http.MethodDelete {
		if !strings.HasPrefix(c.Header.Get("Content-Type"), "application/json") {
			return ionosError(http.StatusUnsupportedMediaType, "")
		}
		if !json.Valid(c.body) {
			return ionosError(http.StatusBadRequest, "The body is not valid JSON.")
		}
	}
	out := h(c)
	if out.body != nil && c.query.Get("pretty") != "false" {
		if text, err := json.MarshalIndent(out.body, "", "  "); err == nil {
			out.body = text
		}
	}
	return out
}

// ionosItem is a member of a collection, which is rendered only if its page is asked for.
type ionosItem struct {
	kind, path string
	render     func(depth int) ionosDoc
}

// reference is what a collection shows of a member at depth 0.
func (c *ionosCall) reference(kind, path string) ionosDoc {
	return ionosDoc{"id": path[strings.LastIndexByte(path, '/')+1:], "type": kind, "href": c.href(path)}
}

// collection renders items, or leaves them out if depth is negative.
func (c *ionosCall) collection(path string, items []ionosItem, depth int) ionosDoc {
	segments := strings.Split(path[1:], "/")
	doc := ionosDoc{"id": strings.Join(segments[max(len(segments)-2, 0):], "/"), "type": "collection", "href": c.href(path)}
	if depth < 0 {
		return doc
	}
	rendered := make([]ionosDoc, len(items))
	for i, item := range items {
		if depth == 0 {
			rendered[i] = c.reference(item.kind, item.path)
		} else {
			rendered[i] = item.render(depth - 1)
		}
	}
	doc["items"] = rendered
	return doc
}

func (a *IONOS) page(c *ionosCall, items []ionosItem) reply {
	limit := min(c.limit, cmp.Or(max(a.settings.PageSize, 0), c.limit))
	start := min(c.offset, len(items))
	end := min(start+limit, len(items))
	link := func(offset int) string {
		return c.href(c.path) + "?depth=" + strconv.Itoa(c.depth) + "&offset=" + strconv.Itoa(offset) + "&limit=" + strconv.Itoa(limit)
	}
	links := ionosDoc{"self": link(c.offset)}
	if c.offset > 0 {
		links["prev"] = link(max(c.offset-limit, 0))
	}
	if end < len(items) {
		links["next"] = link(end)
	}
	doc := c.collection(c.path, items[start:end], c.depth)
	doc["offset"], doc["limit"], doc["_links"] = c.offset, limit, links
	return reply{status: http.StatusOK, body: doc}
}
