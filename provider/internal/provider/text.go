package provider

import (
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// decodeText returns a file's content as UTF-8, without the byte order mark that some editors save.
func decodeText(content string) (string, error) {
	text, _, err := transform.String(unicode.BOMOverride(encoding.UTF8Validator), content)
	return text, err
}
