package provider

import (
	"encoding/json"
	"strconv"

	"github.com/steady-sdk/steady/provider/steadytf"
)

// orNull turns the SDK's "unset" into Terraform's.
func orNull(s string) any {
	if s == "" {
		return nil
	}
	return s
}

// integer returns a number attribute, or 0 if it is null or unknown.
func integer(v any) int {
	n, _ := v.(json.Number)
	i, _ := strconv.Atoi(n.String()) // The schema admits only integers.
	return i
}

// asObject returns a nested object or a map, or nil if v is neither.
func asObject(v any) steadytf.Attributes {
	object, _ := v.(map[string]any)
	return object
}

// objects returns the known objects in a list or set.
func objects(v any) []steadytf.Attributes {
	list, _ := v.([]any)
	var all []steadytf.Attributes
	for _, item := range list {
		if object := asObject(item); object != nil {
			all = append(all, object)
		}
	}
	return all
}
