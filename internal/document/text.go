// Package document reads the files that people write for steady: JSON or YAML, with the line of every fault.
package document

import (
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// SaveAsUTF8 is the fault of text that cannot be read.
const SaveAsUTF8 = "it is not UTF-8, nor UTF-16 with a byte order mark: save the file as UTF-8"

// LineOf returns the number of the line that has this offset.
func LineOf(text string, offset int) int { return 1 + strings.Count(text[:offset], "\n") }

// ReadUTF8 returns a file's text as it was written. A byte that cannot be decoded
// becomes U+FFFD, which is harmless in a comment, and which a value must refuse.
func ReadUTF8(r io.Reader, maxMiB int64) (string, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxMiB<<20+1))
	if err != nil {
		return "", err
	}
	if int64(len(data)) > maxMiB<<20 {
		return "", fmt.Errorf("it is larger than %d MiB", maxMiB)
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	if err != nil {
		return "", err
	}
	text := string(data)
	if i := strings.IndexByte(text, 0); i >= 0 {
		return "", ErrorAt(LineOf(text, i), "it holds a NUL byte, so %s", SaveAsUTF8)
	}
	return text, nil
}

// ReadText is [ReadUTF8] for a file that a person typed. It gives the text LF line ends, and turns the no-break spaces of a web page into spaces.
func ReadText(r io.Reader, maxMiB int64) (string, error) {
	text, err := ReadUTF8(r, maxMiB)
	for _, pair := range [][2]string{{"\r\n", "\n"}, {"\r", "\n"}, {"\u00a0", " "}, {"\u202f", " "}} {
		text = strings.ReplaceAll(text, pair[0], pair[1])
	}
	return text, err
}
