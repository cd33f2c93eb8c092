package drift

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
)

// maxShown is how many characters of a value a line of evidence has.
const maxShown = 72

// show returns the named field's value for a line of evidence: short, on one line, and without its secrets.
func show(name string, v any) string {
	text := []rune(render(maskSecrets(name, v)))
	if len(text) > maxShown {
		return string(text[:maxShown]) + "…"
	}
	return string(text)
}

// maskSecrets returns a copy of v, which is the value of the named field.
func maskSecrets(name string, v any) any {
	if isSecret(name, v) && !isMask(v) {
		return Masked
	}
	_, isList := v.([]any)
	return mapChildren(v, func(key string, child any) any {
		if isList {
			return maskSecrets(name, child)
		}
		return maskSecrets(key, child)
	})
}

// goString returns a Go literal. It is a raw one where that is easier to read.
func goString(text string) string {
	isPrintable := !strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) })
	if strings.ContainsAny(text, `"\`) && isPrintable && strconv.CanBackquote(text) {
		return "`" + text + "`"
	}
	return strconv.Quote(text)
}

// goValue returns a Go expression that [Document] reads as v.
func goValue(v any) string {
	switch v := v.(type) {
	case string:
		return goString(v)
	case bool:
		return strconv.FormatBool(v)
	case json.Number:
		if exactNumber(v) == "0" {
			return "0"
		}
		// A larger constant would overflow an int on some machines.
		small, err := strconv.ParseInt(string(v), 10, 32)
		if err == nil {
			return strconv.FormatInt(small, 10)
		}
	}
	text, _ := json.Marshal(v) // Decoded JSON always encodes.
	return fmt.Sprintf("[]byte(%s)", goString(string(text)))
}
