package sim

import (
	"bytes"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

// proxyReplica imitates a lagging replica from the replies that pass through a [Proxy].
//
// When a URL's reply has changed, the change is dated to the first write since that
// URL was last read. The true date cannot be earlier, so no read trails by more than the lag.
type proxyReplica struct {
	views map[string]*proxyView // The key is the variant, the path and the query without cache busters.
	// lastQuery holds the query with which each path was last read.
	lastQuery map[string]url.Values
	// createdBy holds, for the path of a new object, the index of the write that made it.
	createdBy map[string]int
	writes    []time.Time
	bytes     int
}

// proxyView is the replies to one URL.
type proxyView struct {
	replies history[reply]
	// nextWrite is the index of the first write that the latest reply may lack.
	nextWrite int
}

// makeRoom starts afresh when the replica is new or full.
func (r *proxyReplica) makeRoom() {
	if r.views == nil || len(r.views)+len(r.writes) >= maxCacheEntries || r.bytes >= maxStoredBytes {
		*r = proxyReplica{views: map[string]*proxyView{}, lastQuery: map[string]url.Values{}, createdBy: map[string]int{}}
	}
}

func (p *Proxy) readFromReplica(c *call) reply {
	fresh, view := p.refresh(c)
	if view == nil {
		return fresh
	}
	stale, _ := view.replies.seen(c)
	if sameReply(stale, fresh) {
		return fresh
	}
	return stale
}

// refresh forwards a read and adds its reply to the URL's view. The view is nil if
// the reply tells nothing of the state, as an error does not.
func (p *Proxy) refresh(c *call) (reply, *proxyView) {
	r := &p.replica
	nextWrite := len(r.writes)
	fresh := p.forward(c.Request, nil)
	if fresh.cut || (fresh.status != http.StatusOK && fresh.status != http.StatusNotFound) {
		return fresh, nil
	}
	r.makeRoom()
	path := c.variant + c.URL.EscapedPath()
	query := maps.Clone(c.query)
	maps.DeleteFunc(query, func(name string, _ []string) bool { return p.isCacheBuster(name) })
	r.lastQuery[path] = query

	key := path + "?" + query.Encode()
	view := r.views[key]
	if view == nil {
		view = &proxyView{}
		r.views[key] = view
		if write, isNew := r.createdBy[path]; isNew {
			view.replies.seed(p.errorReply(http.StatusNotFound, ""))
			view.nextWrite = write
		}
	}
	latest, known := view.replies.latest()
	if !known || !sameReply(latest, fresh) {
		raw, _ := fresh.body.([]byte)
		r.bytes += len(raw)
		if known && view.nextWrite < len(r.writes) {
			view.replies.add(&p.layer, version[reply]{value: fresh, exists: true, at: r.writes[view.nextWrite]})
		} else {
			view.replies.seed(fresh)
		}
	}
	view.nextWrite = nextWrite
	return fresh, view
}

// writePastReplica first reads what the write is likely to change, so that there is an old reply to serve.
func (p *Proxy) writePastReplica(c *call) reply {
	path := c.URL.EscapedPath()
	for above := path; above != ""; above = above[:max(strings.LastIndexByte(above, '/'), 0)] {
		query, wasRead := p.replica.lastQuery[c.variant+above]
		if wasRead || above == path {
			p.refresh(readLike(c, above, query))
		}
	}
	sent := p.now
	out := p.forward(c.Request, c.body)
	r := &p.replica
	r.makeRoom()
	if c.Method == http.MethodPost && out.status/100 == 2 {
		if id := createdID(out); id != "" {
			r.createdBy[c.variant+strings.TrimSuffix(path, "/")+"/"+url.PathEscape(id)] = len(r.writes)
		}
	}
	r.writes = append(r.writes, sent)
	return out
}

// readLike returns a GET with the credentials of the write.
func readLike(write *call, escapedPath string, query url.Values) *call {
	r := write.Clone(write.Context())
	r.Method = http.MethodGet
	r.URL.Path, _ = url.PathUnescape(escapedPath) // It came from EscapedPath, so it is valid.
	r.URL.RawPath, r.URL.RawQuery = escapedPath, query.Encode()
	r.RequestURI = r.URL.RequestURI()
	for _, name := range []string{"Content-Type", "Content-Length", "If-Match", "Idempotency-Key"} {
		r.Header.Del(name)
	}
	return &call{Request: r, query: query, variant: write.variant}
}

// createdID finds a new object's id in a reply such as {"id": 7} or {"server": {"id": 7}}.
// It returns "" if there is none, or more than one.
func createdID(out reply) string {
	raw, _ := out.body.([]byte)
	if id := idField(raw); id != "" {
		return id
	}
	var members map[string]json.RawMessage
	_ = json.Unmarshal(raw, &members) // A reply that is no JSON object has no id.
	var ids []string
	for name, member := range members {
		id := idField(member)
		if id != "" && name != "action" {
			ids = append(ids, id)
		}
	}
	if len(ids) != 1 {
		return ""
	}
	return ids[0]
}

func idField(object []byte) string {
	var fields struct{ ID json.RawMessage }
	_ = json.Unmarshal(object, &fields) // A value that is no JSON object has no id.
	return strings.Trim(string(fields.ID), `"`)
}

func (p *Proxy) isCacheBuster(param string) bool {
	if slices.Contains(p.opts.CacheBusters, param) {
		return true
	}
	name := strings.TrimLeft(strings.ToLower(param), "_")
	return name == "" || name == "cb" || name == "nonce" || strings.HasPrefix(name, "nocache") || strings.HasPrefix(name, "cachebust")
}

func sameReply(a, b reply) bool {
	rawA, _ := a.body.([]byte)
	rawB, _ := b.body.([]byte)
	return a.status == b.status && bytes.Equal(rawA, rawB)
}
