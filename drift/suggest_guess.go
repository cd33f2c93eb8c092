package drift

import (
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// The patterns for names are tried on what snakeCase returns.
var (
	// stampName is a field that the server rewrites on every write, whatever was sent.
	stampName = regexp.MustCompile(`^(etag|revision(_number)?|generation|resource_version|(create|modify)_index|self_link|href|links|` +
		`(last_)?(created|creation|create|updated|update|modified|modification)(_(at|on|by|time|timestamp|date))|` +
		`(last_)?(created|updated|modified))$`)
	// identityName is a field whose value is particular to one object or one account.
	identityName = regexp.MustCompile(`(^|_)(ids?|uuids?|uid|arn|name|hash|fingerprint|checksum|tenant|project|owner|namespace|node|host)$`)
	// statusName is a field that changes by itself.
	statusName = regexp.MustCompile(`(^|_)(status|state|phase|health|stats|count|since|at)$`)
	secretName = regexp.MustCompile(`(^|_)(password|passwd|passphrase|secret(_id)?|token|credentials?|user_?data|` +
		`(api|auth|access|secret|private|session)_?key)$`)

	wordBoundary = regexp.MustCompile(`([a-z0-9])([A-Z])`)
	word         = regexp.MustCompile(`[\pL\pN]+`)
)

var (
	// generatedText holds a UUID, a date, a MAC or IPv4 address, a long run of hex or base64, or a fixture's placeholder.
	generatedText = regexp.MustCompile(`(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-|\d{4}-\d\d-\d\d[T ]\d\d|([0-9a-f]{2}:){5}|` +
		`\b[1-9]\d{0,2}(\.\d{1,3}){3}\b|[0-9a-f]{16}|[a-z0-9+/]{10}=$|__(SECRET|RANDOM|ORIGIN)`)
	maskText = regexp.MustCompile(`(?i)^(\*{3,}|[<\[(]?(hidden|redacted|filtered|masked)[>\])]?)$`)
)

// zeroTime is how a Go program sends a time that it has not set.
const zeroTime = "0001-01-01T00:00:00Z"

// snakeCase makes createdAt, CreatedAt and created-at one name.
func snakeCase(name string) string {
	name = wordBoundary.ReplaceAllString(name, "${1}_${2}")
	return strings.ToLower(strings.ReplaceAll(name, "-", "_"))
}

func isStamp(name string) bool { return stampName.MatchString(snakeCase(name)) }

func isIdentity(name string) bool { return identityName.MatchString(snakeCase(name)) }

func isURL(text string) bool {
	return strings.Contains(text, "://") || strings.HasPrefix(text, "__ORIGIN")
}

func isMask(v any) bool {
	text, _ := v.(string)
	return maskText.MatchString(text)
}

// isZero reports whether v is what a Go struct sends for a field that nobody set.
func isZero(v any) bool {
	return isEmpty(v) || v == false || v == zeroTime || identical(v, json.Number("0"))
}

// isSecret reports whether a field holds a credential. A switch such as require_password does not.
func isSecret(name string, v any) bool {
	text, _ := v.(string)
	return text != "" && (secretName.MatchString(snakeCase(name)) || strings.Contains(text, "__SECRET"))
}

// isOwnToObject reports whether the next object would have another value in this scalar field.
func isOwnToObject(name string, v any) bool {
	text, _ := v.(string)
	return isSecret(name, v) || isStamp(name) || isURL(text) || generatedText.MatchString(text) || isNumericID(name, v)
}

func isNumericID(name string, v any) bool {
	_, isNumber := v.(json.Number)
	return isNumber && isIdentity(name)
}

// isServersChoice reports whether a scalar that nobody sent is unfit to be a default.
func isServersChoice(name string, v any) bool {
	return isOwnToObject(name, v) || isIdentity(name) || statusName.MatchString(snakeCase(name))
}

// anyScalar reports whether test holds for a scalar at or below v, which is the value of the named field.
func anyScalar(name string, v any, test func(name string, v any) bool) bool {
	switch v := v.(type) {
	case nil:
		return false
	case []any:
		return slices.ContainsFunc(v, func(element any) bool { return anyScalar(name, element, test) })
	case map[string]any:
		for key, child := range v {
			if anyScalar(key, child, test) {
				return true
			}
		}
		return false
	}
	return test(name, v)
}

// given is the text that the caller supplied in one sample, from which the server may derive other values.
type given struct {
	texts     map[string]bool
	nameWords map[string]bool
}

func givenIn(sample Sample) given {
	g := given{texts: map[string]bool{}, nameWords: map[string]bool{}}
	for segment := range strings.SplitSeq(sample.URL, "/") {
		text, err := url.PathUnescape(segment)
		if err == nil {
			g.texts[text] = true
		}
	}
	g.add("", sample.Sent)
	return g
}

// add notes the text at or below v, which is the value of the named field.
func (g given) add(name string, v any) {
	switch v := v.(type) {
	case []any:
		for _, element := range v {
			g.add(name, element)
		}
	case map[string]any:
		for key, child := range v {
			g.add(key, child)
		}
	case string:
		g.texts[v] = true
		if strings.EqualFold(name, "name") {
			for _, w := range word.FindAllString(v, -1) {
				g.nameWords[w] = true
			}
		}
	}
}

// repeats reports whether a scalar is one that the caller gave, or has a word of a name that the caller gave.
func (g given) repeats(_ string, v any) bool {
	text, _ := v.(string)
	if text == "" {
		return false
	}
	return g.texts[text] || slices.ContainsFunc(word.FindAllString(text, -1), func(w string) bool { return g.nameWords[w] })
}
