package provider

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/provider/steadytf"
)

// This file handles extra_json, which holds the fields that have no argument.

var jsonObject = stringCheck{"Not a JSON object", func(text string) string {
	doc, err := drift.Document([]byte(text))
	if err != nil {
		return "It cannot be read: " + err.Error()
	}
	if asObject(doc) == nil {
		return "Want an object, such as jsonencode({ ... }) gives."
	}
	return ""
}}

// parseJSON decodes a string that jsonObject has passed, and leaves other values as they are.
func parseJSON(v any) any {
	text, ok := v.(string)
	if !ok {
		return v
	}
	doc, _ := drift.Document([]byte(text))
	return doc
}

// extraJSON is the reverse of parseJSON. It returns nil for nothing, and for a document with unknown values.
func extraJSON(doc any) any {
	text, err := json.Marshal(doc)
	if doc == nil || err != nil {
		return nil
	}
	return string(text)
}

// merge adds extra to doc, at any depth, and changes neither. Where both have a value, doc wins.
func merge(doc, extra any) any {
	if doc == nil || extra == drift.Unknown {
		return extra
	}
	switch doc := doc.(type) {
	case map[string]any:
		merged := maps.Clone(doc)
		for key, v := range asObject(extra) {
			merged[key] = merge(doc[key], v)
		}
		return merged
	case []any:
		merged := slices.Clone(doc)
		extraList, _ := extra.([]any)
		for i, v := range extraList {
			if i < len(doc) {
				merged[i] = merge(doc[i], v)
			} else {
				merged = append(merged, v)
			}
		}
		return merged
	}
	return doc
}

// unclaimed returns the part of an API object, or of each in a list, that no field has a place for, or nil.
func unclaimed(doc any, fields steadytf.Fields) any {
	if list, ok := doc.([]any); ok {
		rest := make([]any, len(list))
		anyLeft := false
		for i, item := range list {
			left := unclaimed(item, fields)
			anyLeft = anyLeft || left != nil
			rest[i] = merge(left, map[string]any{})
		}
		if !anyLeft {
			return nil
		}
		return rest
	}
	for _, field := range fields {
		doc = replaceAt(doc, strings.Split(field.API, "."), func(v any) any {
			if field.Fields == nil || field.FromAPI != nil {
				return nil // The argument takes it whole.
			}
			return unclaimed(v, field.Fields)
		})
	}
	// Neither tells anything: an access configuration has one possible type.
	doc = replaceAt(doc, []string{"kind"}, func(any) any { return nil })
	return replaceAt(doc, []string{"type"}, func(v any) any {
		if v == "ONE_TO_ONE_NAT" || v == "DIRECT_IPV6" {
			return nil
		}
		return v
	})
}

// replaceAt returns a copy of doc with another value at a path. A nil value is deleted, and so is an object that ends up empty.
func replaceAt(doc any, path []string, with func(any) any) any {
	if len(path) == 0 {
		return with(doc)
	}
	object := maps.Clone(asObject(doc))
	if object == nil {
		return doc
	}
	name := path[0]
	if object[name] != nil {
		object[name] = replaceAt(object[name], path[1:], with)
	}
	if object[name] == nil {
		delete(object, name)
	}
	if len(object) == 0 {
		return nil
	}
	return map[string]any(object)
}

// checkExtraJSON refuses each field in an extra_json that has an argument of its own, which would override it.
func checkExtraJSON(config steadytf.Attributes) error {
	properties := map[string]any{"properties": parseJSON(config["extra_json"])}
	fields := templateFields(nil)
	faults := claimedFields(properties, fields, drift.Path{"extra_json"})
	for _, name := range []string{"disk", "network_interface"} {
		for i, block := range objects(config[name]) {
			at := append(strings.Split(fields[name].API, "."), strconv.Itoa(i))
			faults = append(faults, claimedFields(parseJSON(block["extra_json"]), fields[name].Fields, at)...)
		}
	}
	return errors.Join(faults...)
}

func claimedFields(extra any, fields steadytf.Fields, at drift.Path) []error {
	var faults []error
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		field := fields[name]
		v := extra
		for step := range strings.SplitSeq(field.API, ".") {
			v = asObject(v)[step]
		}
		switch {
		case v == nil || field.ReadOnly:
		case field.Fields == nil || field.ToAPI != nil:
			faults = append(faults, &drift.PathError{Path: at, Err: fmt.Errorf("extra_json sets what belongs in the argument %s", name)})
		case field.Single:
			faults = append(faults, claimedFields(v, field.Fields, at)...)
		default:
			for _, item := range objects(v) {
				faults = append(faults, claimedFields(map[string]any(item), field.Fields, at)...)
			}
		}
	}
	return faults
}
