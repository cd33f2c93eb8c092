package resilient

import (
	"net/http"
	"slices"
	"strings"
	"unicode"
)

// credentialsOf returns the header values that a server's echo must not carry into an error.
func credentialsOf(h http.Header) []string {
	var secrets []string
	for name, values := range h {
		name = strings.ToLower(name)
		if !slices.ContainsFunc([]string{"auth", "token", "api-key", "apikey", "secret", "cookie"},
			func(word string) bool { return strings.Contains(name, word) }) {
			continue
		}
		for _, v := range values {
			// Drop a scheme such as "Bearer". Masking a very short value would only garble the text.
			v = v[strings.LastIndexByte(v, ' ')+1:]
			if len(v) >= 6 {
				secrets = append(secrets, v)
			}
		}
	}
	return secrets
}

// printable makes a server's text fit for a log line or a terminal.
func printable(s string, secrets []string) string {
	for _, secret := range secrets {
		s = strings.ReplaceAll(s, secret, "[redacted]")
	}
	if len(s) > maxMessageLength {
		s = s[:maxMessageLength-len("...")] + "..."
	}
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, strings.ToValidUTF8(s, "?")))
}

// redactedError hides the text of an error that quotes a credential, as net/http does with a malformed reply.
type redactedError struct {
	error
	text string
}

func (e *redactedError) Error() string { return e.text }
func (e *redactedError) Unwrap() error { return e.error }

func redact(err error, h http.Header) error {
	return &redactedError{err, printable(err.Error(), credentialsOf(h))}
}
