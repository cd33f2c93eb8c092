package rest

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/google/go-querystring/query"

	"github.com/steady-sdk/steady/resilient"
)

const maxIDLength = 256

// Invalid returns a [resilient.ValidationError].
func Invalid(field, format string, args ...any) error {
	return &resilient.ValidationError{Field: field, Reason: fmt.Sprintf(format, args...)}
}

// CheckID refuses a value that could reach another route. Escaping is not
// enough: servers and proxies clean dot segments and decode %2F.
func CheckID(field, id string) error {
	switch {
	case id == "":
		return Invalid(field, "it is empty")
	case len(id) > maxIDLength:
		return Invalid(field, "it is longer than %d bytes", maxIDLength)
	case id == "." || strings.Contains(id, "..") || strings.ContainsAny(id, `/\?#%;`) || !utf8.ValidString(id),
		strings.ContainsFunc(id, func(r rune) bool { return !unicode.IsPrint(r) }), strings.TrimSpace(id) != id:
		return Invalid(field, "%q cannot be part of a URL path", id)
	}
	return nil
}

func joinPath(segments []string) (string, error) {
	var b strings.Builder
	for _, s := range segments {
		if err := CheckID("id", s); err != nil {
			return "", err
		}
		b.WriteByte('/')
		b.WriteString(url.PathEscape(s))
	}
	return b.String(), nil
}

// CheckHeaderValue refuses text that a header cannot carry, without quoting it.
func CheckHeaderValue(field, v string) error {
	if strings.ContainsFunc(v, func(r rune) bool { return r < ' ' || r == 0x7f }) {
		return Invalid(field, "it contains a line break or another control character")
	}
	return nil
}

// Query encodes a struct with url tags. A nil pointer gives an empty query.
func Query(options any) (url.Values, error) {
	q, err := query.Values(options)
	if err != nil {
		return nil, Invalid("options", "%v", err)
	}
	return q, nil
}

// Printable is [Escape] for a server's text, which it cuts at 500 bytes.
func Printable(s string) string {
	if len(s) > 500 {
		s = strings.ToValidUTF8(s[:500], "") + "..."
	}
	return Escape(s)
}

// Escape returns s as it is if a terminal can show it safely, and quoted if not.
func Escape(s string) string {
	if !utf8.ValidString(s) || strings.ContainsFunc(s, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return strconv.Quote(s)
	}
	return s
}
