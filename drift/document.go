package drift

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"unicode/utf8"
)

// maxDepth is how deeply a document may nest. Deeper ones are refused.
const maxDepth = 200

// Unknown stands for a desired value that is not known yet, as during a
// Terraform plan. Put it in a map[string]any or []any document. It is a change
// unless the server owns the field, and is never the value given to a callback.
var Unknown any = unknown{}

type unknown struct{}

func (unknown) String() string { return "(known after apply)" }

func (unknown) MarshalJSON() ([]byte, error) {
	return nil, errors.New("drift.Unknown has no JSON form")
}

var errTooDeep = fmt.Errorf("nested more than %d levels deep", maxDepth)

// Document returns a deep copy of v as decoded JSON, the form in which rules
// see it: nil, bool, string, json.Number, []any and map[string]any. v is
// anything that encoding/json can encode, or JSON text in a []byte.
//
// A value that encoding would lose is an error. That means a struct that has
// only unexported fields and no marshal method, or text that is not UTF-8.
func Document(v any) (any, error) {
	return documentReader{allowUnknown: true}.read(v)
}

// documentReader turns values into decoded JSON.
type documentReader struct{ allowUnknown bool }

var (
	errObservedUnknown = errors.New("only desired values can be Unknown")
	errBadNumber       = errors.New("a number is malformed, or its exponent has more than 9 digits")
)

func (r documentReader) read(v any) (any, error) {
	if text, ok := v.([]byte); ok {
		v = json.RawMessage(text)
	}
	return r.copy(v, 0)
}

// borrow is read without the copy, if v is decoded JSON already.
func (r documentReader) borrow(v any) (any, error) {
	if r.isDecoded(v, 0) {
		return v, nil
	}
	return r.read(v)
}

// isDecoded reports whether read would return an exact copy of v.
func (r documentReader) isDecoded(v any, depth int) bool {
	if depth > maxDepth {
		return false
	}
	switch v := v.(type) {
	case nil, bool, string:
		return true
	case unknown:
		return r.allowUnknown
	case json.Number:
		return validNumber(v)
	case []any:
		return v != nil && !slices.ContainsFunc(v, func(child any) bool { return !r.isDecoded(child, depth+1) })
	case map[string]any:
		for _, child := range v {
			if !r.isDecoded(child, depth+1) {
				return false
			}
		}
		return v != nil
	}
	return false
}

// clone returns a deep copy of decoded JSON.
func clone(v any) any {
	return mapChildren(v, func(_ string, child any) any { return clone(child) })
}

func (r documentReader) copy(v any, depth int) (any, error) {
	if depth > maxDepth {
		return nil, errTooDeep
	}
	switch typed := v.(type) {
	case nil, bool, string:
		return v, nil
	case unknown:
		if !r.allowUnknown {
			return nil, errObservedUnknown
		}
		return v, nil
	case json.Number:
		return v, checkDecoded(v, depth)
	case int:
		return json.Number(strconv.Itoa(typed)), nil
	case int64:
		return json.Number(strconv.FormatInt(typed, 10)), nil
	case float64:
		text, err := json.Marshal(v)
		return json.Number(text), err
	case map[string]any:
		return r.copyObject(typed, depth)
	case []any:
		return r.copyList(typed, depth)
	}
	return readThroughJSON(v, depth)
}

func (r documentReader) copyObject(object map[string]any, depth int) (any, error) {
	if object == nil {
		return nil, nil
	}
	out := maps.Clone(object)
	for key, child := range object {
		if _, isString := child.(string); isString && depth < maxDepth {
			continue // The clone has it already.
		}
		copied, err := r.copy(child, depth+1)
		if err != nil {
			return nil, err
		}
		out[key] = copied
	}
	return out, nil
}

func (r documentReader) copyList(list []any, depth int) (any, error) {
	if list == nil {
		return nil, nil
	}
	out := make([]any, len(list))
	for i, child := range list {
		copied, err := r.copy(child, depth+1)
		if err != nil {
			return nil, err
		}
		out[i] = copied
	}
	return out, nil
}

// readThroughJSON reads JSON text, or a value of a type that only encoding/json knows.
func readThroughJSON(v any, depth int) (any, error) {
	text, isText := v.(json.RawMessage)
	if !isText || text == nil {
		var err error
		text, err = json.Marshal(v)
		if err != nil {
			return nil, err
		}
		if err := checkReadable(reflect.ValueOf(v)); err != nil {
			return nil, err
		}
	}
	if !utf8.Valid(text) {
		return nil, errNotUTF8
	}
	var decoded any
	if err := decodeText(text, &decoded); err != nil {
		return nil, err
	}
	if err := checkDecoded(decoded, depth); err != nil {
		return nil, err
	}
	return decoded, nil
}

// checkDecoded applies the limits on depth and numbers to decoded JSON.
func checkDecoded(v any, depth int) error {
	if depth > maxDepth {
		return errTooDeep
	}
	switch v := v.(type) {
	case json.Number:
		if !validNumber(v) {
			return errBadNumber
		}
	case []any:
		for _, child := range v {
			if err := checkDecoded(child, depth+1); err != nil {
				return err
			}
		}
	case map[string]any:
		for _, child := range v {
			if err := checkDecoded(child, depth+1); err != nil {
				return err
			}
		}
	}
	return nil
}

// decode stores v in dst by way of JSON.
func decode(v, dst any) error {
	text, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return decodeText(text, dst)
}

// decodeText is json.Unmarshal with numbers kept exact.
func decodeText(text []byte, dst any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	err := decoder.Decode(dst)
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	if err == nil && len(bytes.Trim(text[decoder.InputOffset():], " \t\r\n")) > 0 {
		return errors.New("more text follows the JSON value")
	}
	return err
}
