package steady

import (
	"fmt"
)

// Secret is text that neither prints nor encodes. Convert it to a string to read it.
type Secret string

// Format hides the text from every fmt verb.
func (s Secret) Format(f fmt.State, _ rune) {
	text, _ := s.MarshalText()
	_, _ = f.Write(text)
}

// MarshalText hides the text from JSON and from slog.
func (s Secret) MarshalText() ([]byte, error) {
	if s == "" {
		return nil, nil
	}
	return []byte("[redacted]"), nil
}
