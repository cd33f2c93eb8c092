package learn

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/steady-sdk/steady/cmd/steady/internal/input"
	"github.com/steady-sdk/steady/drift"
)

// Kind is the samples of the objects that share a route.
type Kind struct {
	// Route is the path of the objects, with * for what differs between them.
	Route string
	// Envelope is the one field that holds the object in requests and replies, if there is one.
	// The samples are what is inside it.
	Envelope string
	// Writes counts the writes that the samples come from.
	Writes  int
	Samples []drift.Sample
}

// Findings is what fixtures have to learn from.
type Findings struct {
	Kinds []*Kind
	// Skipped has a line for each route whose writes gave no sample, with the reason.
	Skipped []string

	byRoute      map[string]*Kind
	skipped      map[string]bool
	placeholders int
}

// Add takes the samples from one fixture.
func (f *Findings) Add(exchanges []input.Exchange) {
	if f.byRoute == nil {
		f.byRoute, f.skipped = map[string]*Kind{}, map[string]bool{}
	}
	for _, w := range writesIn(exchanges) {
		problem := f.addWrite(w)
		if problem == "" {
			continue
		}
		line := fmt.Sprintf("%s %s: %s", w.Request.Method, routeOf(w.Request.URL, w.Request.JSON), problem)
		if !f.skipped[line] {
			f.skipped[line] = true
			f.Skipped = append(f.Skipped, line)
		}
	}
}

// addWrite returns why the write gives no sample, or "" if it gave some.
func (f *Findings) addWrite(w *write) string {
	body, isObject := w.Request.JSON.(map[string]any)
	if !isObject {
		return "its body is not a JSON object"
	}
	if len(w.after) == 0 {
		return "no read of its object follows it"
	}
	last := objectIn(w.after[len(w.after)-1])
	if last == nil {
		return "the read that follows it is not a JSON object"
	}
	sent := shapedLike(body, last)
	envelope := envelopeOf(sent, last)
	kind := f.kind(routeOf(w.url, last), envelope)
	kind.Writes++
	// Several reads show which values change by themselves. One that differs from the last in what was sent may be stale.
	settled := sentFieldsOf(sent, last)
	for _, reply := range w.after {
		read := objectIn(reply)
		if read == nil || !reflect.DeepEqual(sentFieldsOf(sent, read), settled) {
			continue
		}
		sample := drift.Sample{Sent: f.tellApart(sent), Read: f.tellApart(w.effectIn(sent, read)), URL: w.url}
		if envelope != "" {
			sample.Sent, sample.Read = sample.Sent.(map[string]any)[envelope], sample.Read.(map[string]any)[envelope]
		}
		kind.Samples = append(kind.Samples, sample)
	}
	return ""
}

func (f *Findings) kind(route, envelope string) *Kind {
	if f.byRoute[route] == nil {
		f.byRoute[route] = &Kind{Route: route, Envelope: envelope}
		f.Kinds = append(f.Kinds, f.byRoute[route])
	}
	return f.byRoute[route]
}

// effectIn returns the part of a read that the write can account for.
func (w *write) effectIn(sent, read map[string]any) map[string]any {
	switch {
	case w.isCreate:
		return read
	case w.before != nil:
		return withoutCarried(sent, read, objectIn(w.before))
	case w.Request.Method == http.MethodPut:
		return read
	}
	return sentFieldsOf(sent, read) // Nothing says which values were there already.
}

// objectIn returns the object that a reply is, or that it lists alone.
func objectIn(reply any) map[string]any {
	list, _ := reply.([]any)
	if len(list) == 1 {
		reply = list[0]
	}
	fields, _ := reply.(map[string]any)
	return fields
}

func sharedFields(a map[string]any, b any) int {
	fields, _ := b.(map[string]any)
	shared := 0
	for name := range fields {
		_, isShared := a[name]
		if isShared {
			shared++
		}
	}
	return shared
}

// shapedLike puts a body into the envelope that the read has, or takes it out of one that the
// read has not.
func shapedLike(body, read map[string]any) map[string]any {
	if len(body) == 0 || sharedFields(body, read) > 0 {
		return body
	}
	best, most := body, 0
	for _, name := range slices.Sorted(maps.Keys(read)) {
		shared := sharedFields(body, read[name])
		_, isObject := read[name].(map[string]any)
		if shared > most || (isObject && len(read) == 1) {
			best, most = map[string]any{name: body}, shared
		}
	}
	for _, inner := range body {
		if len(body) == 1 && sharedFields(read, inner) > most {
			best = inner.(map[string]any)
		}
	}
	return best
}

// envelopeOf returns the name of the only field of both documents, if it holds an object.
func envelopeOf(sent, read map[string]any) string {
	if len(sent) != 1 || len(read) != 1 {
		return ""
	}
	for name := range read {
		_, sentObject := sent[name].(map[string]any)
		_, readObject := read[name].(map[string]any)
		if sentObject && readObject {
			return name
		}
	}
	return ""
}

// withoutCarried returns the read without the values that an update left alone. An earlier
// write may have set them, so they are no defaults.
func withoutCarried(sent, read, before map[string]any) map[string]any {
	kept := map[string]any{}
	for name, value := range read {
		sentFields, _ := sent[name].(map[string]any)
		readFields, _ := value.(map[string]any)
		beforeFields, _ := before[name].(map[string]any)
		switch {
		case sentFields != nil && readFields != nil:
			kept[name] = withoutCarried(sentFields, readFields, beforeFields)
		case sent[name] != nil || !reflect.DeepEqual(value, before[name]):
			kept[name] = value
		}
	}
	return kept
}

// sentFieldsOf returns the read with only the fields that were sent.
func sentFieldsOf(sent, read map[string]any) map[string]any {
	return withoutCarried(sent, read, read)
}

// lonePlaceholder stands for a value that a fixture has only once.
var lonePlaceholder = regexp.MustCompile(`__(SECRET|RANDOM)__`)

// tellApart returns a copy in which each lone placeholder has a number, since no two of them stand for one value.
func (f *Findings) tellApart(document any) any {
	switch document := document.(type) {
	case string:
		return lonePlaceholder.ReplaceAllStringFunc(document, func(placeholder string) string {
			f.placeholders++
			return fmt.Sprintf("%s0%d__", strings.TrimSuffix(placeholder, "_"), f.placeholders)
		})
	case []any:
		list := make([]any, len(document))
		for i, element := range document {
			list[i] = f.tellApart(element)
		}
		return list
	case map[string]any:
		fields := make(map[string]any, len(document))
		for _, name := range slices.Sorted(maps.Keys(document)) {
			fields[name] = f.tellApart(document[name])
		}
		return fields
	}
	return document
}

var (
	origin    = regexp.MustCompile(`^(__ORIGIN(_\d+)?__|[a-z]+://[^/]*)`)
	idSegment = regexp.MustCompile(`(?i)^\d+$|[0-9a-f]{8}-[0-9a-f]{4}-|[0-9a-f]{16}|__(RANDOM|SECRET)`)
	// scopeField is a field whose value may be a segment of the path, as a name or a parent's name is.
	scopeField = regexp.MustCompile(`(?i)(id|name|key|slug|namespace|vhost|project|owner|login)$`)
	// scopeSegment is a segment that the name of a parent follows.
	scopeSegment = regexp.MustCompile(`^(projects|regions|zones|locations|namespaces|orgs)$`)
)

// routeOf returns a URL's path with * for each segment that names this object or a parent of it.
func routeOf(rawURL string, document any) string {
	names := map[string]bool{}
	collectNames(names, document, 1)
	segments := strings.Split(origin.ReplaceAllString(rawURL, ""), "/")
	route := slices.Clone(segments)
	for i, segment := range segments {
		text, _ := url.PathUnescape(segment) // A malformed segment is no name.
		followsScope := i > 0 && scopeSegment.MatchString(route[i-1])
		if segment != "" && (names[text] || followsScope || idSegment.MatchString(segment)) {
			route[i] = "*"
		}
	}
	return strings.Join(route, "/")
}

func collectNames(names map[string]bool, document any, levels int) {
	fields, _ := document.(map[string]any)
	for name, value := range fields {
		text, _ := value.(string)
		if text != "" && scopeField.MatchString(name) {
			names[text] = true
		}
		if levels > 0 {
			collectNames(names, value, levels-1)
		}
	}
}
