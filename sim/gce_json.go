package sim

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
)

// jsonObject is how the Compute Engine and F5 simulators store a resource, so
// that fields they know nothing about survive. Numbers are json.Number.
type jsonObject = map[string]any

func parseJSONObject(data []byte) (jsonObject, error) {
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	var object jsonObject
	if err := dec.Decode(&object); err != nil || object == nil {
		return nil, errors.New("the body is not a JSON object")
	}
	return object, nil
}

// copyJSONObject returns a deep copy. It panics on a value that JSON cannot
// hold, which only a test's own seed can be.
func copyJSONObject(object jsonObject) jsonObject {
	if object == nil {
		return jsonObject{}
	}
	data, err := json.Marshal(object)
	if err == nil {
		object, err = parseJSONObject(data)
	}
	if err != nil {
		panic(fmt.Sprintf("sim: the object is not JSON: %v", err))
	}
	return object
}

// jsonField returns the zero T if v is no object, or its field is no T.
func jsonField[T any](v any, key string) T {
	object, _ := v.(jsonObject)
	value, _ := object[key].(T)
	return value
}

// fillJSON sets the fields that are missing, null or "".
func fillJSON(object, defaults jsonObject) {
	for key, value := range defaults {
		if object[key] == nil || object[key] == "" {
			object[key] = value
		}
	}
}

// jsonStore holds resources by path.
type jsonStore map[string]*history[jsonObject]

func (s jsonStore) at(path string) *history[jsonObject] {
	if s[path] == nil {
		s[path] = &history[jsonObject]{}
	}
	return s[path]
}

// snapshot returns a copy of the truth, or nil.
func (s jsonStore) snapshot(path string) jsonObject {
	if object, ok := s[path].latest(); ok {
		return copyJSONObject(object)
	}
	return nil
}

// edit changes an object as another writer would, and reports whether it exists.
func (s jsonStore) edit(server *Server, path string, change func(jsonObject)) bool {
	object := s.snapshot(path)
	if object != nil {
		change(object)
		s[path].set(server, copyJSONObject(object))
	}
	return object != nil
}

// drop deletes an object, and reports whether it existed.
func (s jsonStore) drop(server *Server, path string) bool {
	_, ok := s[path].latest()
	if ok {
		s[path].remove(server)
	}
	return ok
}
