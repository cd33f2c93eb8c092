package gce

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/steady-sdk/steady/drift"
)

// inputOnlyFields are the properties that replies may leave out. The API's description says
// so of the tags, forceAttach and raw keys. For the rest, Google's Terraform provider does.
var inputOnlyFields = []string{
	"resourceManagerTags",
	"disks.*.forceAttach",
	"disks.*.diskEncryptionKey.rawKey",
	"disks.*.diskEncryptionKey.rsaEncryptedKey",
	"disks.*.initializeParams.resourceManagerTags",
	"disks.*.initializeParams.sourceImageEncryptionKey",
	"disks.*.initializeParams.sourceSnapshot",
	"disks.*.initializeParams.sourceSnapshotEncryptionKey",
}

// inputOnlyRules give the input-only fields a mode, which says whether a template may lack them.
func inputOnlyRules(mode drift.Mode) []drift.Rule {
	isSet := func(at drift.At) bool {
		v := desiredAt(at)
		return v != nil && v != false
	}
	// A reply may show the key of an image or a snapshot, and leave out only its raw value.
	rawKeys := []string{"disks.*.initializeParams.*.rawKey", "disks.*.initializeParams.*.rsaEncryptedKey"}
	var rules []drift.Rule
	for _, path := range slices.Concat(inputOnlyFields, rawKeys) {
		rules = append(rules, drift.Rule{Path: "properties." + path, When: isSet, Mode: mode, Sensitive: true, OmitEmpty: true, Canon: plainScalar})
	}
	return rules
}

// inputOnlyValues returns the input-only fields that p sets, by paths such as "disks.0.forceAttach".
func inputOnlyValues(p InstanceProperties) map[string]any {
	doc, _ := drift.Document(p) // Validate and Diff report properties that do not encode.
	values := map[string]any{}
	for _, pattern := range inputOnlyFields {
		for disk := range max(1, len(p.Disks)) {
			path := strings.Replace(pattern, "*", strconv.Itoa(disk), 1)
			value := plainValue(valueAt(doc, path))
			if value != nil {
				values[path] = value
			}
		}
	}
	return values
}

// plainValue gives a value one spelling. Links lose their host, and what means unset becomes nil.
func plainValue(v any) any {
	switch v := v.(type) {
	case string:
		if v != "" {
			return relativeLink(v)
		}
	case map[string]any:
		plain := map[string]any{}
		for key := range v {
			plain[key] = plainValue(v[key])
		}
		maps.DeleteFunc(plain, func(_ string, part any) bool { return part == nil })
		if len(plain) > 0 {
			return plain
		}
	default:
		if v != false {
			return v
		}
	}
	return nil
}

// MissingInputOnly returns the paths in t.InputOnly for which t has no value, on any disk.
// A template that is made from t would lack those fields.
func (t InstanceTemplate) MissingInputOnly() []string {
	given := map[string]bool{}
	for path := range inputOnlyValues(t.Properties) {
		given[onAnyDisk(path)] = true
	}
	paths := slices.Sorted(maps.Keys(t.InputOnly))
	return slices.DeleteFunc(paths, func(path string) bool { return given[onAnyDisk(path)] })
}

var diskIndex = regexp.MustCompile(`^disks\.\d+`)

// onAnyDisk turns a path into its pattern in inputOnlyFields.
func onAnyDisk(path string) string { return diskIndex.ReplaceAllString(path, "disks.*") }

// valueAt returns the value at a dotted path in a document, or nil.
func valueAt(doc any, path string) any {
	for step := range strings.SplitSeq(path, ".") {
		list, isList := doc.([]any)
		index, err := strconv.Atoi(step)
		if isList && err == nil && index >= 0 && index < len(list) {
			doc = list[index]
		} else {
			doc = field(doc, step)
		}
	}
	return doc
}

// setValueAt stores a value at a dotted path, and adds the objects on the way. It adds no list element.
func setValueAt(doc any, path string, value any) {
	parent := doc
	name := path
	if dot := strings.LastIndex(path, "."); dot >= 0 {
		if valueAt(doc, path[:dot]) == nil {
			setValueAt(doc, path[:dot], map[string]any{})
		}
		parent = valueAt(doc, path[:dot])
		name = path[dot+1:]
	}
	if object, isObject := parent.(map[string]any); isObject {
		object[name] = value
	}
}
