package gce

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/internal/rest"
)

// These types have the same fields as the public ones, but not their JSON methods.
type (
	plainProperties InstanceProperties
	plainDisk       AttachedDisk
	plainInterface  NetworkInterface
)

// MarshalJSON writes the fields and ExtraJSON as one object.
func (p InstanceProperties) MarshalJSON() ([]byte, error) {
	return marshalWithExtra(plainProperties(p), p.ExtraJSON)
}

// UnmarshalJSON keeps the fields that InstanceProperties lacks in ExtraJSON.
// Disks that the server has numbered are put in that order, which is the one they were sent in.
func (p *InstanceProperties) UnmarshalJSON(data []byte) error {
	if err := unmarshalWithExtra(data, (*plainProperties)(p), &p.ExtraJSON, "disks", "networkInterfaces", "labels"); err != nil {
		return err
	}
	var numbered struct{ Disks []struct{ Index int } }
	if json.Unmarshal(data, &numbered) != nil || len(numbered.Disks) != len(p.Disks) {
		return nil // The order means nothing to a comparison, so it is not worth an error.
	}
	order := make([]int, len(p.Disks))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(numbered.Disks[a].Index, numbered.Disks[b].Index) })
	received := slices.Clone(p.Disks)
	for i, from := range order {
		p.Disks[i] = received[from]
	}
	return nil
}

// MarshalJSON writes the fields and ExtraJSON as one object.
func (d AttachedDisk) MarshalJSON() ([]byte, error) {
	return marshalWithExtra(plainDisk(d), d.ExtraJSON)
}

// UnmarshalJSON keeps the fields that AttachedDisk lacks in ExtraJSON.
func (d *AttachedDisk) UnmarshalJSON(data []byte) error {
	return unmarshalWithExtra(data, (*plainDisk)(d), &d.ExtraJSON, "boot", "autoDelete", "index")
}

// MarshalJSON writes the fields and ExtraJSON as one object.
func (n NetworkInterface) MarshalJSON() ([]byte, error) {
	return marshalWithExtra(plainInterface(n), n.ExtraJSON)
}

// UnmarshalJSON keeps the fields that NetworkInterface lacks in ExtraJSON.
func (n *NetworkInterface) UnmarshalJSON(data []byte) error {
	return unmarshalWithExtra(data, (*plainInterface)(n), &n.ExtraJSON, "name", "fingerprint")
}

func marshalWithExtra(fields any, extraJSON string) ([]byte, error) {
	if strings.TrimSpace(extraJSON) == "" {
		return json.Marshal(fields)
	}
	extra, err := drift.Document(json.RawMessage(extraJSON))
	if _, isObject := extra.(map[string]any); err != nil || !isObject {
		return nil, rest.Invalid("ExtraJSON", "it must be one JSON object")
	}
	doc, err := drift.Document(fields)
	if err != nil {
		return nil, err
	}
	merged, err := mergeExtra("", doc, extra)
	if err != nil {
		return nil, err
	}
	return json.Marshal(merged)
}

// mergeExtra adds extra to doc. Lists of one length are merged element by element.
// A value that the two give differently is an error, since either choice would drop one.
func mergeExtra(path string, doc, extra any) (any, error) {
	if doc == nil {
		return extra, nil
	}
	object, isObject := doc.(map[string]any)
	extraObject, extraIsObject := extra.(map[string]any)
	list, isList := doc.([]any)
	extraList, extraIsList := extra.([]any)
	var err error
	switch {
	case isObject && extraIsObject:
		for key, value := range extraObject {
			object[key], err = mergeExtra(path+"."+key, object[key], value)
			if err != nil {
				return nil, err
			}
		}
	case isList && extraIsList && len(list) == len(extraList):
		for i, value := range extraList {
			list[i], err = mergeExtra(fmt.Sprint(path, ".", i), list[i], value)
			if err != nil {
				return nil, err
			}
		}
	case !reflect.DeepEqual(doc, extra):
		return nil, rest.Invalid("ExtraJSON", "it sets %.200q, which another field sets differently", strings.TrimPrefix(path, "."))
	}
	return doc, nil
}

// unmarshalWithExtra decodes data into fields, and stores what they cannot hold in extraJSON.
// The skipped keys are never stored: they are the server's own, or fields holds them whole.
func unmarshalWithExtra(data []byte, fields any, extraJSON *string, skipped ...string) error {
	if err := json.Unmarshal(data, fields); err != nil {
		return err
	}
	whole, err := drift.Document(json.RawMessage(data))
	if err != nil {
		return err
	}
	held, err := drift.Document(fields)
	if err != nil {
		return err
	}
	object, _ := whole.(map[string]any)
	for _, key := range skipped {
		delete(object, key)
	}
	dropServerFields(object)

	*extraJSON = ""
	extra := leftOver(object, held)
	if extra == nil {
		return nil
	}
	text, err := json.Marshal(extra)
	*extraJSON = string(text)
	return err
}

// dropServerFields removes the output-only fields that the API puts inside the typed objects.
func dropServerFields(object map[string]any) {
	delete(object, "kind")
	for _, name := range []string{"metadata", "tags"} {
		wrapper, _ := object[name].(map[string]any)
		for _, key := range []string{"kind", "fingerprint", "items"} {
			delete(wrapper, key)
		}
		if len(wrapper) == 0 {
			delete(object, name)
		}
	}
	configs, _ := object["accessConfigs"].([]any)
	for _, config := range configs {
		fields, _ := config.(map[string]any)
		delete(fields, "kind")
	}
}

// leftOver returns the part of whole that held lacks, or nil. An empty string, list or object is no loss.
func leftOver(whole, held any) any {
	switch whole := whole.(type) {
	case map[string]any:
		left := map[string]any{}
		for key, value := range whole {
			if part := leftOver(value, field(held, key)); part != nil {
				left[key] = part
			}
		}
		if len(left) == 0 {
			return nil
		}
		return left
	case []any:
		return leftOverOfList(whole, held)
	}
	if held != nil || whole == "" {
		return nil
	}
	return whole
}

func leftOverOfList(whole []any, held any) any {
	if len(whole) == 0 {
		return nil
	}
	heldList, _ := held.([]any)
	if len(heldList) != len(whole) {
		return whole
	}
	left := make([]any, len(whole))
	anyLeft := false
	for i := range whole {
		left[i] = leftOver(whole[i], heldList[i])
		anyLeft = anyLeft || left[i] != nil
		if left[i] == nil {
			left[i] = map[string]any{}
		}
	}
	if !anyLeft {
		return nil
	}
	return left
}
