package sim

import (
	_ "embed" // It lets f5SchemaJSON be embedded.
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"
)

// f5SchemaJSON holds facts from F5's OpenAPI documents. go generate ./f5xc writes it.
//
//go:embed f5xc_schema.json
var f5SchemaJSON []byte

type f5Table struct {
	Specs map[string]struct {
		Message string
		Status  []string
	}
	Enums map[string]struct {
		Default string
		Values  []string
	}
	Messages map[string]f5Message
}

type f5Message struct {
	Fields  map[string]f5Field
	Choices [][]string
}

type f5Field struct {
	Type           string
	List, Required bool
	Min, Max       int64
	MaxItems       int64 `json:"max_items"`
}

var f5Schema = sync.OnceValue(func() *f5Table {
	var table f5Table
	if err := json.Unmarshal(f5SchemaJSON, &table); err != nil {
		panic("sim: the embedded F5 schema is broken: " + err.Error())
	}
	return &table
})

func (m f5Message) inChoice(name string) bool {
	return slices.ContainsFunc(m.Choices, func(members []string) bool { return slices.Contains(members, name) })
}

// f5Node is one object in a spec.
type f5Node struct {
	object  jsonObject
	message string // It names the object's type in the schema.
	parent  string // It names the type of the object that holds it.
	field   string
	path    string
}

func (n f5Node) isReference() bool {
	return n.message == "views.ObjectRefType" || n.message == "ObjectRefType"
}

// f5Root returns the node of a whole spec.
func f5Root(collection string, spec jsonObject) f5Node {
	return f5Node{object: spec, message: f5Schema().Specs[collection].Message, path: "spec"}
}

// walk visits n, and then each object below it that the schema knows. It stops at the first error.
func (n f5Node) walk(visit func(f5Node) error) error {
	if err := visit(n); err != nil {
		return err
	}
	fields := f5Schema().Messages[n.message].Fields
	for _, name := range slices.Sorted(maps.Keys(n.object)) {
		child := f5Node{message: fields[name].Type, parent: n.message, field: name}
		if _, isMessage := f5Schema().Messages[child.message]; !isMessage {
			continue
		}
		elements, isList := n.object[name].([]any)
		if !isList {
			elements = []any{n.object[name]}
		}
		for i, element := range elements {
			child.object, _ = element.(jsonObject)
			if child.object == nil {
				continue
			}
			child.path = n.path + "." + name
			if isList {
				child.path += fmt.Sprintf("[%d]", i)
			}
			if err := child.walk(visit); err != nil {
				return err
			}
		}
	}
	return nil
}

// f5Check enforces the schema on one object. It lets unknown fields pass.
func f5Check(n f5Node) error {
	message := f5Schema().Messages[n.message]
	for _, members := range message.Choices {
		chosen := slices.DeleteFunc(slices.Clone(members), func(member string) bool { return n.object[member] == nil })
		if len(chosen) > 1 {
			return fmt.Errorf("%s: only one of %v may be set", n.path, chosen)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(message.Fields)) {
		field := message.Fields[name]
		field.Required = field.Required && !message.inChoice(name)
		if fault := field.fault(n.object[name]); fault != "" {
			return fmt.Errorf("%s.%s %s", n.path, name, fault)
		}
	}
	if n.message == "views.SiteLocator" && n.object["site"] == nil && n.object["virtual_site"] == nil {
		return fmt.Errorf("%s needs a site or a virtual_site", n.path)
	}
	return nil
}

// fault says what is wrong with the field's value, or returns "".
func (f f5Field) fault(v any) string {
	if !f.List {
		_, hasDefault := f5Schema().Enums[f.Type]
		switch {
		case f.Required && !hasDefault && (v == nil || v == ""):
			return "is required"
		case v == nil:
			return ""
		}
		return f.elementFault(v)
	}
	list, isList := v.([]any)
	switch {
	case v != nil && !isList:
		return "must be a list"
	case f.Required && len(list) == 0:
		return "needs at least one item"
	case f.MaxItems > 0 && int64(len(list)) > f.MaxItems:
		return fmt.Sprintf("may have at most %d items", f.MaxItems)
	}
	for _, element := range list {
		if fault := f.elementFault(element); fault != "" {
			return "has an item that " + fault
		}
	}
	return ""
}

func (f f5Field) elementFault(v any) string {
	enum, isEnum := f5Schema().Enums[f.Type]
	_, isMessage := f5Schema().Messages[f.Type]
	ok := false
	switch v := v.(type) {
	case string:
		ok = f.Type == "string" || (isEnum && (v == "" || slices.Contains(enum.Values, v)))
	case bool:
		ok = f.Type == "boolean"
	case jsonObject:
		ok = f.Type == "map" || isMessage
	case json.Number:
		n, err := v.Int64()
		ok = f.Type == "integer" && err == nil
		if ok && n != 0 && (n < f.Min || (f.Max > 0 && n > f.Max)) {
			return "is out of range"
		}
	}
	if !ok {
		return "is not a valid " + f.Type
	}
	return ""
}
