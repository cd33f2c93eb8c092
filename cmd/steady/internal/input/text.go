// Package input reads the files that people write for steady, however their editors saved them.
package input

import (
	"bytes"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

func lineOf(text string, offset int) int { return 1 + strings.Count(text[:offset], "\n") }

// tidy normalizes line ends, byte order marks, and the no-break spaces of text that was pasted from a web page.
var tidy = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n", "\ufeff", "", "\u00a0", " ", "\u202f", " ")

// readUTF8 returns a file's text as it was written, without a byte order mark. Bytes that it
// cannot decode become U+FFFD, which is harmless in a comment, and which a value must refuse.
func readUTF8(r io.Reader, maxMiB int64) (string, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxMiB<<20+1))
	if err != nil {
		return "", err
	}
	if int64(len(data)) > maxMiB<<20 {
		return "", fmt.Errorf("it is larger than %d MiB", maxMiB)
	}
	data, err = encodingOf(data).NewDecoder().Bytes(data)
	if err != nil {
		return "", err
	}
	return strings.TrimPrefix(string(data), "\ufeff"), nil
}

// readText is readUTF8 for a file that a person typed. It tidies the text, and gives it LF line ends.
func readText(r io.Reader, maxMiB int64) (string, error) {
	text, err := readUTF8(r, maxMiB)
	if err != nil {
		return "", err
	}
	text = strings.TrimSuffix(tidy.Replace(text), "\x1a") // DOS tools end a file so
	if i := strings.IndexByte(text, 0); i >= 0 {
		return "", errorAt(lineOf(text, i), "it holds a NUL byte, so this is not a text file")
	}
	return withoutFence(text), nil
}

// withoutFence blanks the lines of a Markdown code fence that was copied along with the whole text.
func withoutFence(text string) string {
	trimmed := strings.TrimSpace(text)
	opening := strings.IndexByte(trimmed, '\n')
	if !strings.HasPrefix(text, "```") || !strings.HasSuffix(trimmed, "\n```") {
		return text
	}
	return strings.TrimSuffix(trimmed[opening:], "```")
}

// encodingOf goes by the byte order mark, or else by the zeros of a first character that is ASCII.
func encodingOf(data []byte) encoding.Encoding {
	has := func(prefix string) bool { return bytes.HasPrefix(data, []byte(prefix)) }
	switch {
	case has("\xff\xfe\x00\x00"):
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	case has("\x00\x00\xfe\xff"):
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
	case has("\xff\xfe"), len(data) > 1 && data[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case has("\xfe\xff"), has("\x00"):
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	return unicode.UTF8
}
