package drift

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// validNumber bounds the exponent too, so that exactNumber cannot overflow.
func validNumber(n json.Number) bool {
	text := string(n)
	return isPlainInteger(text) || numberSyntax.MatchString(text)
}

// isPlainInteger reports whether text is digits with no leading zero. Most numbers are, and it is cheap to check.
func isPlainInteger(text string) bool {
	for i := range len(text) {
		if text[i] < '0' || text[i] > '9' {
			return false
		}
	}
	return len(text) == 1 || (len(text) > 1 && text[0] != '0')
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
	if power != "" {
		p, _ := strconv.Atoi(power) // validNumber has bounded it.
		exponent += p
	}
	if negative {
		digits = "-" + digits
	}
	return digits + "e" + strconv.Itoa(exponent)
}

func sameNumber(a, b json.Number) bool {
	if a == b {
		return true
	}
	if isPlainInteger(string(a)) && isPlainInteger(string(b)) {
		return false
	}
	return exactNumber(a) == exactNumber(b)
}

// identical reports whether a and b are equal without the help of any rule.
func identical(a, b any) bool {
	switch a := a.(type) {
	case unknown:
		return false
	case json.Number:
		b, ok := b.(json.Number)
		return ok && sameNumber(a, b)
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
	var buffer [64]byte
	return string(appendFingerprint(buffer[:0], v))
}

func appendFingerprint(b []byte, v any) []byte {
	switch v := v.(type) {
	case string:
		return appendText(b, v)
	case json.Number:
		return append(b, exactNumber(v)...)
	case []any:
		b = append(b, '[')
		for _, child := range v {
			b = append(appendFingerprint(b, child), ',')
		}
		return append(b, ']')
	case map[string]any:
		b = append(b, '{')
		for _, key := range slices.Sorted(maps.Keys(v)) {
			if v[key] != nil {
				b = appendText(b, key)
				b = append(appendFingerprint(b, v[key]), ',')
			}
		}
		return append(b, '}')
	default:
		return fmt.Append(b, v)
	}
}

// appendText puts the length first, so that the text needs no escaping.
func appendText(b []byte, text string) []byte {
	b = append(b, '"')
	b = strconv.AppendInt(b, int64(len(text)), 10)
	b = append(b, ':')
	return append(b, text...)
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
