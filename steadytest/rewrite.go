package steadytest

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// field says where a piece of text is. The zero value is for text that is in no field, such as a URL.
type field struct {
	// path holds the names that lead to the text, outermost first.
	path []string
	// label is the name that a neighbour gives it, as in {"name": "password", "value": "x"}.
	label string
	// isName is set for the name of a field, as against its value.
	isName bool
}

// child returns a field inside f. It shares memory with its siblings, so it must not be kept.
func (f field) child(name string) field {
	return field{path: append(f.path, name), label: f.label}
}

func (f field) name() string {
	if len(f.path) == 0 {
		return ""
	}
	return f.path[len(f.path)-1]
}

// isLabelName and isValueName know the two halves of a pair such as {"key": "a", "value": "b"}, or a step of a JSON Patch.
func isLabelName(name string) bool {
	name = strings.ToLower(name)
	return name == "name" || name == "path" || strings.HasSuffix(name, "key")
}

func isValueName(name string) bool {
	name = strings.ToLower(name)
	return strings.HasSuffix(name, "value") || name == "values"
}

// rewriter makes changed copies of requests and replies. It visits their values in a fixed order.
type rewriter struct {
	text func(at field, text string) string
	// number and binary may be nil, which changes nothing.
	number func(at field, number json.Number) json.Number
	binary func(at field, raw []byte) payload
}

func (w rewriter) exchange(x exchange) exchange {
	return exchange{w.request(x.Request), w.response(x.Response)}
}

func (w rewriter) request(r request) request {
	return request{Method: r.Method, URL: w.text(field{}, r.URL), Query: w.values(field{}, r.Query), payload: w.payload(field{}, r.payload)}
}

func (w rewriter) response(r response) response {
	return response{Status: r.Status, Header: w.values(field{}, r.Header), Error: w.text(field{}, r.Error), payload: w.payload(field{}, r.payload)}
}

func (w rewriter) payload(at field, p payload) payload {
	if p.Binary != nil && w.binary != nil {
		return w.binary(at, p.Binary)
	}
	out := payload{JSON: w.json(at, p.JSON), Form: w.values(at, p.Form), Text: w.text(at, p.Text), Binary: p.Binary}
	for _, p := range p.Parts {
		inside := at
		if p.Name != "" {
			inside = at.child(p.Name)
		}
		name := w.text(field{isName: true}, p.Name)
		out.Parts = append(out.Parts, part{Name: name, Header: w.values(field{}, p.Header), payload: w.payload(inside, p.payload)})
	}
	return out
}

func (w rewriter) values(at field, values map[string][]string) map[string][]string {
	if len(values) == 0 {
		return nil
	}
	out := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		newName := w.text(field{isName: true}, name)
		for _, value := range values[name] {
			out[newName] = append(out[newName], w.text(at.child(name), value))
		}
	}
	return out
}

func (w rewriter) json(at field, value any) any {
	switch value := value.(type) {
	case string:
		return w.text(at, value)
	case json.Number:
		if w.number != nil {
			return w.number(at, value)
		}
	case []any:
		out := make([]any, len(value))
		for i, item := range value {
			out[i] = w.json(at, item)
		}
		return out
	case map[string]any:
		return w.object(at, value)
	}
	return value
}

func (w rewriter) object(at field, object map[string]any) map[string]any {
	names := slices.Sorted(maps.Keys(object))
	var label string
	for _, name := range names {
		text, isText := object[name].(string)
		if isText && isLabelName(name) && (label == "" || secretName.MatchString(plainName(text))) {
			label = text
		}
	}
	out := make(map[string]any, len(object))
	for _, name := range names {
		inside := at.child(name)
		switch {
		case isValueName(name):
			inside.label = cmp.Or(label, at.label)
		case object["kind"] == "Secret" && (name == "data" || name == "stringData"):
			inside.label = "secret" // This is how Kubernetes sends one.
		}
		newName := w.text(field{isName: true}, name)
		out[newName] = w.json(inside, object[name])
	}
	return out
}
