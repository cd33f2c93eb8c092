package drift

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// MaxDepth is how deeply a document may nest. Deeper ones are refused.
const MaxDepth = 200

// Unknown stands for a desired value that is not known yet, as during a
// Terraform plan. Put it in a map[string]any or []any document. It is a change
// unless the server owns the field, and is never the value given to a callback.
var Unknown any = unknown{}

type unknown struct{}

func (unknown) String() string { return "(known after apply)" }

func (unknown) MarshalJSON() ([]byte, error) {
	return nil, errors.New("drift.Unknown has no JSON form")
}

var errTooDeep = fmt.Errorf("nested more than %d levels deep", MaxDepth)

// Document returns a deep copy of v as decoded JSON, the form in which rules
// see it: nil, bool, string, json.Number, []any and map[string]any. v is
// anything that encoding/json can encode, or JSON text in a []byte.
func Document(v any) (any, error) {
	if text, ok := v.([]byte); ok {
		v = json.RawMessage(text)
	}
	return copyValue(v, 0)
}

func copyValue(v any, depth int) (any, error) {
	if depth > MaxDepth {
		return nil, errTooDeep
	}
	var err error
	switch v := v.(type) {
	case nil, bool, string, unknown:
		return v, nil
	case json.Number:
		if !validNumber(v) {
			return nil, errors.New("a number is malformed, or its exponent has more than 9 digits")
		}
		return v, nil
	case map[string]any:
		if v == nil {
			return nil, nil
		}
		out := make(map[string]any, len(v))
		for k, child := range v {
			if out[k], err = copyValue(child, depth+1); err != nil {
				return nil, err
			}
		}
		return out, nil
	case []any:
		if v == nil {
			return nil, nil
		}
		out := make([]any, len(v))
		for i, child := range v {
			if out[i], err = copyValue(child, depth+1); err != nil {
				return nil, err
			}
		}
		return out, nil
	}
	var decoded any
	if err := decode(v, &decoded); err != nil {
		return nil, err
	}
	return copyValue(decoded, depth)
}

// decode stores v in dst by way of JSON, keeping numbers exact.
func decode(v, dst any) error {
	text, err := json.Marshal(v)
	if err != nil {
		return err
	}
	dec := json.NewDecoder(bytes.NewReader(text))
	dec.UseNumber()
	return dec.Decode(dst)
}

// validNumber bounds the exponent too, so that exactNumber cannot overflow.
func validNumber(n json.Number) bool {
	text := string(n)
	if _, err := strconv.ParseInt(text, 10, 64); err == nil && text[0] > '0' {
		return true // the usual case, without the pattern's cost
	}
	return numberSyntax.MatchString(text)
}

var numberSyntax = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d{1,9})?$`)

// exactNumber gives every spelling of a number one form. It works on the text,
// so that nothing is rounded and 1e999999999 costs no memory.
func exactNumber(n json.Number) string {
	text, negative := strings.CutPrefix(strings.ToLower(string(n)), "-")
	mantissa, power, _ := strings.Cut(text, "e")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	padded := strings.TrimLeft(whole+fraction, "0")
	digits := strings.TrimRight(padded, "0")
	if digits == "" {
		return "0"
	}
	exponent := len(padded) - len(digits) - len(fraction)
	if p, err := strconv.Atoi(power); err == nil {
		exponent += p
	}
	if negative {
		digits = "-" + digits
	}
	return digits + "e" + strconv.Itoa(exponent)
}

// identical reports whether a and b are equal without the help of any rule.
func identical(a, b any) bool {
	switch a := a.(type) {
	case unknown:
		return false
	case json.Number:
		b, ok := b.(json.Number)
		return ok && (a == b || exactNumber(a) == exactNumber(b))
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, identical)
	case map[string]any:
		b, ok := b.(map[string]any)
		return ok && identicalObjects(a, b)
	default:
		return a == b
	}
}

func identicalObjects(a, b map[string]any) bool {
	for k, v := range a {
		if !identical(v, b[k]) {
			return false
		}
	}
	for k, v := range b {
		if v != nil && a[k] == nil {
			return false
		}
	}
	return true
}

// fingerprint returns text that is the same exactly for identical values.
func fingerprint(v any) string {
	var parts []string
	switch v := v.(type) {
	case string:
		return strconv.Quote(v)
	case json.Number:
		return exactNumber(v)
	case []any:
		for _, child := range v {
			parts = append(parts, fingerprint(child))
		}
		return "[" + strings.Join(parts, ",") + "]"
	case map[string]any:
		for _, k := range slices.Sorted(maps.Keys(v)) {
			if v[k] != nil {
				parts = append(parts, strconv.Quote(k)+":"+fingerprint(v[k]))
			}
		}
		return "{" + strings.Join(parts, ",") + "}"
	default:
		return fmt.Sprint(v)
	}
}

func hasUnknown(v any) bool {
	switch v := v.(type) {
	case unknown:
		return true
	case []any:
		return slices.ContainsFunc(v, hasUnknown)
	case map[string]any:
		for _, child := range v {
			if hasUnknown(child) {
				return true
			}
		}
	}
	return false
}

func isContainer(v any) bool {
	switch v.(type) {
	case []any, map[string]any:
		return true
	default:
		return false
	}
}

// sameContainer reports whether a and b are both objects or both lists.
func sameContainer(a, b any) bool {
	_, aList := a.([]any)
	_, bList := b.([]any)
	return isContainer(a) && isContainer(b) && aList == bList
}

// mapChildren returns a copy of a container with f applied to each child. A
// field that f turns to nil is left out. Other values are returned as they are.
func mapChildren(v any, f func(key string, child any) any) any {
	switch v := v.(type) {
	case []any:
		out := make([]any, len(v))
		for i, child := range v {
			out[i] = f(strconv.Itoa(i), child)
		}
		return out
	case map[string]any:
		out := make(map[string]any, len(v))
		for k, child := range v {
			if mapped := f(k, child); mapped != nil || child == nil {
				out[k] = mapped
			}
		}
		return out
	default:
		return v
	}
}
