package sim

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"
)

const (
	ionosGone       = "[VDC-0-2] The resource no longer exists."
	ionosFilterTime = "2006-01-02 15:04:05"
	// ionosMaxRequests is how many writes the API remembers. The vendor states no number.
	ionosMaxRequests = 100_000
)

// ionosRequest is an accepted write, as /requests shows it.
type ionosRequest struct {
	id, method, url, body  string
	headers                map[string]string
	created                time.Time
	targetKind, targetPath string
	progress               history[ionosProgress]
}

type ionosProgress struct{ status, message string }

var ionosDone = ionosProgress{"DONE", "Request has been successfully executed"}

// enqueue logs a write and schedules it behind the owner's pending ones. finish
// is told why the request is bound to fail, if it is, and returns why it did.
func (a *IONOS) enqueue(c *ionosCall, owner *ionosOwner, kind, path string, finish func(failure string) string) reply {
	s := a.s
	r := &ionosRequest{
		id: s.uuid(), method: c.Method, url: c.origin() + c.URL.RequestURI(), body: string(c.body),
		headers: map[string]string{"host": c.Host}, created: s.now, targetKind: kind, targetPath: path,
	}
	for _, name := range []string{"user-agent", "content-type"} {
		if v := c.Header.Get(name); v != "" {
			r.headers[name] = v
		}
	}
	a.record(r)

	r.progress.set(s, ionosProgress{"QUEUED", "Request has been queued"})
	wait, run := max(owner.busyUntil.Sub(s.now), 0), max(a.settings.RequestTime, 0)
	owner.busyUntil = s.now.Add(wait + run)
	s.after(wait+run/4, func() { r.progress.set(s, ionosProgress{"RUNNING", "Request is being executed"}) })
	s.after(wait+run, func() {
		var failure string
		if c.fault == FailAsync {
			failure = "[VDC-0-1] The change could not be provisioned."
		} else if kind == ionosRuleType && !owner.live {
			failure = ionosGone
		}
		failure = finish(failure)
		if failure != "" {
			r.progress.set(s, ionosProgress{"FAILED", failure})
			return
		}
		r.progress.set(s, ionosDone)
		a.changed(owner)
	})
	return reply{status: http.StatusAccepted, header: http.Header{"Location": {c.href("/requests/" + r.id + "/status")}}}
}

func (a *IONOS) record(r *ionosRequest) {
	if len(a.log) >= ionosMaxRequests {
		delete(a.requests, a.log[0].id)
		a.log = a.log[1:]
	}
	a.requests[r.id], a.log = r, append(a.log, r)
}

// recordWrite logs the request by which another writer has just changed the object at path.
func (a *IONOS) recordWrite(method, kind, path, route string, body ionosDoc) {
	r := &ionosRequest{
		id: a.s.uuid(), method: method, url: a.URL() + path + route,
		headers: map[string]string{}, created: a.s.now, targetKind: kind, targetPath: path,
	}
	if body != nil {
		text, _ := json.Marshal(body) // It is plain data, which always encodes.
		r.body = string(text)
	}
	r.progress.set(a.s, ionosDone)
	a.record(r)
}

func (r *ionosRequest) renderStatus(c *ionosCall, p ionosProgress) ionosDoc {
	return ionosDoc{
		"id": r.id + "/status", "type": "request-status", "href": c.href("/requests/" + r.id + "/status"),
		"metadata": ionosDoc{
			"status": p.status, "message": p.message, "etag": ionosETag(r.created),
			"targets": []ionosDoc{{"target": c.reference(r.targetKind, r.targetPath), "status": p.status}},
		},
	}
}

func (r *ionosRequest) render(c *ionosCall, p ionosProgress, depth int) ionosDoc {
	status := r.renderStatus(c, p)
	if depth < 1 {
		delete(status, "metadata")
	}
	properties := ionosDoc{"method": r.method, "url": r.url, "headers": r.headers}
	if r.body != "" {
		properties["body"] = r.body
	}
	doc := c.reference("request", "/requests/"+r.id)
	doc["properties"] = properties
	doc["metadata"] = ionosDoc{
		"createdDate": r.created.UTC().Format("2006-01-02T15:04:05.000Z"), "createdBy": IONOSUser,
		"etag": ionosETag(r.created), "requestStatus": status,
	}
	return doc
}

func (a *IONOS) getRequest(c *ionosCall) reply {
	r := a.requests[c.PathValue("id")]
	if r == nil {
		return ionosError(http.StatusNotFound, "")
	}
	p, ok := r.progress.seen(c.call)
	switch {
	case !ok:
		return ionosError(http.StatusNotFound, "")
	case strings.HasSuffix(c.path, "/status"):
		return ionosFound(c, r.renderStatus(c, p), r.created)
	}
	return ionosFound(c, r.render(c, p, c.depth), r.created)
}

func (a *IONOS) listRequests(c *ionosCall) reply {
	bounds := map[string]time.Time{}
	for _, name := range []string{"createdAfter", "createdBefore"} {
		if text := c.query.Get("filter." + name); text != "" {
			var err error
			bounds[name], err = time.Parse(ionosFilterTime, text)
			if err != nil {
				return ionosError(http.StatusBadRequest, "Parameter 'filter."+name+"' must be given as yyyy-MM-dd HH:mm:ss.")
			}
		}
	}
	var items []ionosItem
	for _, r := range slices.Backward(a.log) {
		before, bounded := bounds["createdBefore"]
		if r.created.Before(bounds["createdAfter"]) || bounded && r.created.After(before) || c.depth > 0 && !r.passes(c) {
			continue
		}
		p, ok := r.progress.seen(c.call)
		if ok && c.filter("status", p.status) && (c.depth == 0 || c.filter("requestStatus", p.status)) {
			items = append(items, ionosItem{"request", "/requests/" + r.id, func(depth int) ionosDoc { return r.render(c, p, depth) }})
		}
	}
	return a.page(c, items)
}

// passes applies the filters that need a depth of at least 1.
func (r *ionosRequest) passes(c *ionosCall) bool {
	if !c.filter("method", r.method) || !c.filter("url", r.url) || !c.filter("body", r.body) || !c.filter("createdBy", IONOSUser) {
		return false
	}
	var headers strings.Builder
	for name, value := range r.headers {
		headers.WriteString(name + ": " + value + "\n")
	}
	return c.filter("headers", headers.String()) && c.filter("etag", ionosETag(r.created)) &&
		c.filter("createdDate", r.created.UTC().Format(ionosFilterTime))
}

// filter reports whether value contains any text given for the property, in either case.
func (c *ionosCall) filter(property, value string) bool {
	wanted := c.query["filter."+property]
	return len(wanted) == 0 || slices.ContainsFunc(wanted, func(text string) bool {
		return strings.Contains(strings.ToLower(value), strings.ToLower(text))
	})
}
