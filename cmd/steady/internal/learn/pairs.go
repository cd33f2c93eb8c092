// Package learn finds in fixtures the samples that [drift.Suggest] needs, and writes its suggestions as a Go file.
package learn

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"strings"

	"github.com/steady-sdk/steady/cmd/steady/internal/input"
)

// write is an accepted request with a body, and what was read of its object around it.
type write struct {
	input.Exchange
	// url is the object's own. For a create in a collection it is empty until a read finds the object.
	url string
	// before is the last read before the write, and after has the reads until the object's next write.
	before   any
	after    []any
	isCreate bool
}

// object is what a fixture has shown of one URL so far.
type object struct {
	read any
	last *write // It is nil once a later request may have changed the object.
}

// timeline follows one fixture's exchanges in order.
type timeline struct {
	writes  []*write
	objects map[string]*object
	// creates has each write by the addresses that the object which it made may have.
	creates map[address]*write
}

// address is the last two segments of an object's URL. The rest may differ from the create's,
// as /devices/ID does from /projects/ID/devices.
type address struct{ collection, id string }

func addressOf(rawURL string) address {
	id, _ := url.PathUnescape(path.Base(rawURL)) // A malformed id matches nothing.
	return address{collection: path.Base(path.Dir(rawURL)), id: id}
}

// writesIn returns the writes that were accepted and had a JSON body, each with the reads that followed.
func writesIn(exchanges []input.Exchange) []*write {
	t := timeline{objects: map[string]*object{}, creates: map[address]*write{}}
	for _, x := range exchanges {
		x.Request.URL = strings.TrimSuffix(x.Request.URL, "/")
		switch x.Request.Method {
		case http.MethodHead, http.MethodOptions:
		case http.MethodGet:
			t.addRead(x)
		default:
			t.addWrite(x)
		}
	}
	return t.writes
}

func succeeded(x input.Exchange) bool { return x.Response.Status >= 200 && x.Response.Status < 300 }

func (t *timeline) object(rawURL string) *object {
	if t.objects[rawURL] == nil {
		t.objects[rawURL] = &object{}
	}
	o := t.objects[rawURL]
	create := t.creates[addressOf(rawURL)]
	if create != nil && !create.isCreate {
		collection := t.objects[create.Request.URL]
		if collection.last == create {
			collection.last = nil
		}
		create.url, create.isCreate, create.before, create.after = rawURL, true, nil, nil
		*o = object{last: create}
	}
	return o
}

func (t *timeline) addRead(x input.Exchange) {
	// A read of some fields only would make the others look dropped.
	if !succeeded(x) || x.Response.JSON == nil || x.Request.Query.Has("fields") {
		return
	}
	o := t.object(x.Request.URL)
	o.read = x.Response.JSON
	if o.last != nil && o.last.url != "" {
		o.last.after = append(o.last.after, o.read)
	}
}

func (t *timeline) addWrite(x input.Exchange) {
	wasRefused := x.Response.Status >= 400 && x.Response.Status < 500
	if wasRefused {
		return
	}
	// An action such as POST /routers/ID/add_interface changes the object above it.
	parent := t.objects[x.Request.URL[:max(strings.LastIndexByte(x.Request.URL, '/'), 0)]]
	if parent != nil {
		parent.last = nil
	}
	o := t.object(x.Request.URL)
	o.last = nil
	if x.Request.Method == http.MethodDelete {
		o.read = nil
	}
	if !succeeded(x) || x.Request.JSON == nil || x.Request.Method == http.MethodDelete {
		return
	}
	w := &write{Exchange: x, before: o.read}
	t.writes = append(t.writes, w)
	o.last = w
	if x.Request.Method != http.MethodPost || !looksLikeCollection(o.read) {
		w.url = x.Request.URL
	}
	if x.Request.Method != http.MethodPatch {
		for _, id := range idsOf(x) {
			t.creates[address{collection: path.Base(x.Request.URL), id: id}] = w
		}
	}
}

// looksLikeCollection reports whether a POST to a URL that read like this adds an object, and does not
// update one. That is the usual meaning, so it holds unless the URL has read as an object with an id.
func looksLikeCollection(read any) bool { return len(idsIn(read, 1)) == 0 || hasItems(read) }

func hasItems(read any) bool {
	fields, _ := read.(map[string]any)
	return fields["items"] != nil
}

var idField = regexp.MustCompile(`(?i:^(id|uuid|name|key|slug)$|_(id|uuid)$)|[a-z](ID|Id)$`)

// idsOf returns the values that may name the object which a write has made.
func idsOf(x input.Exchange) []string {
	ids := append(idsIn(x.Response.JSON, 1), idsIn(x.Request.JSON, 1)...)
	location := x.Response.Header.Get("Location")
	if location != "" {
		ids = append(ids, addressOf(location).id)
	}
	return ids
}

// idsIn returns the values of a document's fields that are named like ids, down to so many levels below it.
func idsIn(document any, levels int) []string {
	var ids []string
	fields, _ := document.(map[string]any)
	for name, value := range fields {
		text, _ := value.(string)
		number, _ := value.(json.Number)
		id := cmp.Or(text, string(number))
		if id != "" && idField.MatchString(name) {
			ids = append(ids, id)
		}
		if levels > 0 {
			ids = append(ids, idsIn(value, levels-1)...)
		}
	}
	return ids
}
