package steadytest

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"html"
	"io"
	"net/url"
	"strings"
	"unicode"
	"unicode/utf8"
)

// standIn is what a replay gives the client for a secret that was encoded, so that the client can still decode it.
type standIn struct {
	// Encoding is a key of base64Encodings, or percentEncoding. Without one, Text is used as it is.
	Encoding string `json:"encoding,omitempty"`
	// Text is the decoded value, scrubbed.
	Text string `json:"text"`
}

const percentEncoding = "percent"

var base64Encodings = map[string]*base64.Encoding{
	"base64":        base64.StdEncoding,
	"base64-raw":    base64.RawStdEncoding,
	"base64url":     base64.URLEncoding,
	"base64url-raw": base64.RawURLEncoding,
}

func (s standIn) encode(text string) string {
	if encoding := base64Encodings[s.Encoding]; encoding != nil {
		return encoding.EncodeToString([]byte(text))
	}
	if s.Encoding == percentEncoding {
		return url.QueryEscape(text)
	}
	return text
}

// decodeBase64 returns no encoding if the word is not base64.
func decodeBase64(word string) (raw []byte, encoding string) {
	for _, name := range []string{"base64", "base64-raw", "base64url", "base64url-raw"} {
		raw, err := base64Encodings[name].DecodeString(word)
		if err == nil {
			return raw, name
		}
	}
	return nil, ""
}

func isText(raw []byte) bool {
	isControl := func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) }
	return len(raw) > 0 && utf8.Valid(raw) && !bytes.ContainsFunc(raw, isControl)
}

// gunzip returns nil unless raw is gzip. It unpacks at most one byte more than maxBody.
func gunzip(raw []byte) []byte {
	if !bytes.HasPrefix(raw, []byte{0x1f, 0x8b}) {
		return nil
	}
	reader, err := gzip.NewReader(bytes.NewReader(raw))
	if err != nil {
		return nil
	}
	// The start of a broken stream can hold a secret too.
	unpacked, _ := io.ReadAll(io.LimitReader(reader, maxBody+1))
	return unpacked
}

// htmlInJSON undoes the escapes that Go's encoder makes and most others do not.
var htmlInJSON = strings.NewReplacer(`\\`, `\\`, `\u003c`, "<", `\u003e`, ">", `\u0026`, "&")

func escapeJSON(text string) string {
	quoted, _ := json.Marshal(text) // Any string can be marshalled.
	return string(quoted[1 : len(quoted)-1])
}

// spellings returns the value as it is, and as it is escaped in a URL, in JSON and in XML.
func spellings(value string) []string {
	inJSON := escapeJSON(value)
	inPlainJSON := htmlInJSON.Replace(inJSON)
	inQuery := url.QueryEscape(value)
	return []string{
		value, inQuery, strings.ReplaceAll(inQuery, "+", "%20"), url.PathEscape(value),
		inJSON, inPlainJSON, strings.ReplaceAll(inPlainJSON, "/", `\/`), html.EscapeString(value),
	}
}

// encodedForms returns the text that shows the value in hexadecimal, or anywhere within a longer stretch of base64.
func encodedForms(value string) []string {
	inHex := hex.EncodeToString([]byte(value))
	forms := []string{inHex, strings.ToUpper(inHex)}
	for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		forms = append(forms, encoding.EncodeToString([]byte(value)))
		// A character has six bits, so there are three ways for the value to line up. The
		// characters at its ends share their bits with the neighbours, and are left out.
		for offset := range 3 {
			encoded := encoding.EncodeToString(append(make([]byte, offset), value...))
			first, end := (offset*8+5)/6, (offset+len(value))*8/6
			forms = append(forms, encoded[first:end])
		}
	}
	return forms
}

const (
	// minWordLength is the length of the shortest secret in base64 that is looked for.
	minWordLength = 8
	// minWrappedLine is less than the 64 or 76 columns at which base64 is wrapped.
	minWrappedLine = 60
)

// findWords returns the stretches of text that could be base64 or a token. They include no placeholder.
func findWords(text string) []span {
	text = placeholder.ReplaceAllStringFunc(text, func(name string) string { return strings.Repeat(" ", len(name)) })
	var words []span
	for start := 0; start < len(text); {
		if !isWordByte(text[start]) || text[start] == '/' {
			start++
			continue
		}
		end := endOfWord(text, start)
		if end-start >= minWordLength {
			words = append(words, span{start, end})
		}
		start = end
	}
	return words
}

// endOfWord goes on to the next line where the word is wrapped, and includes its padding.
func endOfWord(text string, start int) int {
	end := start
	for {
		lineStart := end
		for end < len(text) && isWordByte(text[end]) {
			end++
		}
		rest := strings.TrimPrefix(text[end:], "\r")
		isFullLine := end-lineStart >= minWrappedLine && (end-lineStart)%4 == 0
		if !isFullLine || len(rest) < 2 || rest[0] != '\n' || !isWordByte(rest[1]) || rest[1] == '-' {
			break
		}
		end = len(text) - len(rest) + 1
	}
	// An equals sign with a word after it is an assignment, and no padding.
	rest := strings.TrimLeft(text[end:], "=")
	if rest != "" && isWordByte(rest[0]) {
		return end
	}
	return len(text) - len(rest)
}

func isWordByte(b byte) bool {
	return isLower(b) || isUpper(b) || isDigit(b) || b == '+' || b == '/' || b == '-' || b == '_'
}

func isLower(b byte) bool { return 'a' <= b && b <= 'z' }
func isUpper(b byte) bool { return 'A' <= b && b <= 'Z' }
func isDigit(b byte) bool { return '0' <= b && b <= '9' }
