package f5xc

import (
	_ "embed" // It lets tableJSON be embedded.
	"encoding/json"
	"maps"
	"slices"
	"sync"
)

//go:generate go run ./internal/gentable ../../shared/apis schema_table.json ../sim/f5xc_schema.json

//go:embed schema_table.json
var tableJSON []byte

// The collections, as routes and the table name them.
const (
	loadBalancers = "http_loadbalancers"
	originPools   = "origin_pools"
)

// tableFile is the format of schema_table.json.
type tableFile struct {
	Specs map[string]struct {
		Message string
		Status  []string
	}
	Enums    map[string]enumFacts
	Messages map[string]struct {
		Fields  map[string]fieldFacts
		Choices [][]string
	}
}

type enumFacts struct {
	Default string
	Values  []string
}

type fieldFacts struct {
	Type           string
	List, Required bool
	Min, Max       int64
	MaxItems       int64 `json:"max_items"`
}

// schemaTable is the table with its names resolved.
type schemaTable struct {
	specs  map[string]*Schema  // It is keyed by collection.
	status map[string][]string // These are the fields that only a GET has, by collection.
	// eitherSpec has the fields of both specs, which share no name. One set of drift rules serves both.
	eitherSpec *Schema
	fields     []*Schema // These are the fields of every message.
}

var table = sync.OnceValue(func() *schemaTable {
	var file tableFile
	if err := json.Unmarshal(tableJSON, &file); err != nil {
		panic("f5xc: the embedded schema table is broken: " + err.Error())
	}
	t := &schemaTable{
		specs:      map[string]*Schema{},
		status:     map[string][]string{},
		eitherSpec: &Schema{typ: TypeObject, fields: map[string]*Schema{}},
	}
	messages := map[string]map[string]*Schema{}
	for name := range file.Messages {
		messages[name] = map[string]*Schema{}
	}
	for messageName, message := range file.Messages {
		for name, facts := range message.Fields {
			field := newField(name, facts, file.Enums[facts.Type], messages[facts.Type])
			if field.typ == TypeObject && len(file.Messages[facts.Type].Fields) == 0 {
				field.typ = TypeMarker
			}
			messages[messageName][name] = field
			t.fields = append(t.fields, field)
		}
		for _, members := range message.Choices {
			linkChoice(messages[messageName], members)
		}
	}
	messages[upstreamTLS][tlsConfig].required = false // This package fills it in.
	for collection, spec := range file.Specs {
		t.specs[collection] = &Schema{typ: TypeObject, fields: messages[spec.Message]}
		t.status[collection] = spec.Status
		maps.Copy(t.eitherSpec.fields, messages[spec.Message])
	}
	return t
})

func newField(name string, facts fieldFacts, enum enumFacts, fields map[string]*Schema) *Schema {
	s := &Schema{
		name: name, list: facts.List, required: facts.Required,
		min: facts.Min, max: facts.Max, maxItems: facts.MaxItems, enum: enum, fields: fields,
	}
	switch {
	case enum.Values != nil:
		s.typ = TypeString
		s.required = s.required && s.list // An unset enum has its default.
	case facts.Type == "string":
		s.typ = TypeString
	case facts.Type == "integer":
		s.typ = TypeInteger
	case facts.Type == "boolean":
		s.typ = TypeBoolean
	case facts.Type == "map":
		s.typ = TypeMap
	case facts.Type == "views.ObjectRefType" || facts.Type == "ObjectRefType":
		s.typ = TypeReference
		s.storesKind = facts.Type == "ObjectRefType"
	default:
		s.typ = TypeObject
	}
	return s
}

func linkChoice(fields map[string]*Schema, members []string) {
	for _, member := range members {
		fields[member].choice = members
		fields[member].required = false // The schema says "required" of some members, and means "if chosen".
	}
	isMember := func(name string) bool { return slices.Contains(members, name) }
	if i := slices.IndexFunc(defaultMembers, isMember); i >= 0 {
		fields[defaultMembers[i]].isDefaultMember = true
	}
}
