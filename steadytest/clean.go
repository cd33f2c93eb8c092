package steadytest

import (
	"cmp"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

var (
	percentEncoded = regexp.MustCompile(`[\w.~+-]*(?:%[0-9A-Fa-f]{2}[\w.~+-]*)+`)
	// ordinarySetting matches values such as "TRUE" and "europe-west1".
	ordinarySetting = regexp.MustCompile(`^(?:[A-Za-z ]{0,15}|[a-z0-9._/:-]{0,31})$`)
)

// cleaner makes one pass over a recording, and replaces each secret with a numbered placeholder.
type cleaner struct {
	*scrubber
	// isLearning makes it tell the scrubber of each secret, so that a later pass replaces it everywhere.
	isLearning bool
	// hidesSuspects makes it also replace what merely looks like a secret.
	hidesSuspects bool

	plain, encoded valueFinder
	names          map[string]string // It maps each value to its placeholder.
	standIns       map[string]standIn
	suspects       suspects
	place          place
	// layer counts the encodings around the text at hand, and inGzip says that one of them is gzip.
	layer  int
	inGzip bool
}

// newCleaner takes the values that are to be replaced wherever they are, each with its kind.
func newCleaner(s *scrubber, kinds map[string]string) *cleaner {
	c := &cleaner{scrubber: s, names: map[string]string{}, standIns: map[string]standIn{}}
	c.plain, c.encoded = findersFor(kinds)
	return c
}

func (c *cleaner) placeholderFor(value string) string {
	if placeholder.FindString(value) == value {
		return value
	}
	if c.names[value] == "" {
		c.names[value] = fmt.Sprintf("__%s_%d__", cmp.Or(c.kinds[value], kindSecret), len(c.names)+1)
	}
	return c.names[value]
}

// placeholderWith returns the placeholder for an encoded value, and notes its stand-in.
func (c *cleaner) placeholderWith(value string, s standIn) string {
	name := c.placeholderFor(value)
	c.standIns[name] = s
	return name
}

// text returns the text without its secrets.
func (c *cleaner) text(at field, text string) string {
	if text == "" {
		return ""
	}
	secrecy := c.secrecy(at)
	switch {
	case c.layer > maxLayers:
		return c.placeholderFor(text)
	case (secrecy == secret || secrecy == private) && !isMask(text):
		return c.wholeValue(text, secrecy)
	}
	text = c.plain.replace(text, func(value string) string {
		// A test server's password may be "password", which says nothing about the fields of that name.
		if at.isName && plainWord.MatchString(value) && !slices.Contains(c.config.secrets, value) {
			return value
		}
		return c.placeholderFor(value)
	})
	for _, pattern := range c.config.secretPatterns {
		text = replaceSpans(text, findGroups(pattern, text), c.foundSecret)
	}
	switch {
	case isJSONDocument(text):
		return c.embeddedJSON(at, text)
	case strings.Contains(text, "</") || strings.Contains(text, "/>"):
		return c.embeddedXML(at, text)
	}
	return c.freeText(at, text)
}

// inner cleans text that was wrapped in an encoding.
func (c *cleaner) inner(at field, text string) string {
	c.layer++
	defer func() { c.layer-- }()
	return c.text(at, text)
}

// wholeValue replaces the value of a field whose name says that it is secret.
func (c *cleaner) wholeValue(value string, secrecy secrecy) string {
	// F5 writes a secret as a URL that holds its base64.
	raw, encoding := decodeBase64(strings.TrimPrefix(value, "string:///"))
	isEncodedText := len(raw) >= minFreeValue && isText(raw)
	if c.isLearning {
		if secrecy == secret || !ordinarySetting.MatchString(value) {
			c.learnSecret(value)
		}
		if isEncodedText {
			c.learnUnlessWord(string(raw))
		}
		c.inner(field{}, value) // A script can hold a password that also appears on its own.
	}
	switch {
	case encoding == "" || strings.HasPrefix(value, "string:///"):
		return c.placeholderFor(value)
	case isEncodedText:
		return c.placeholderWith(value, standIn{encoding, c.placeholderFor(string(raw))})
	case strings.HasSuffix(value, "="):
		return c.placeholderWith(value, standIn{encoding, hiddenSecret})
	}
	return c.placeholderFor(value)
}

func (c *cleaner) foundSecret(_ span, value string) string {
	if c.isLearning && !placeholder.MatchString(value) {
		c.learnUnlessWord(value)
	}
	return c.placeholderFor(value)
}

// freeText cleans text that is neither JSON nor XML.
func (c *cleaner) freeText(at field, text string) string {
	isPublic := c.secrecy(at) == public
	if !isPublic {
		text = replaceSpans(text, c.findSecrets(text), c.foundSecret)
	}
	if strings.Contains(text, "%") {
		text = replaceSpans(text, findGroups(percentEncoded, text), func(_ span, word string) string { return c.percentWord(at, word) })
	}
	// Base64 whose content has been cleaned needs no second look.
	isRead := map[string]bool{}
	cleaned := replaceSpans(text, findWords(text), func(_ span, word string) string {
		cleaned, isReadable := c.base64Word(at, word)
		isRead[word] = isReadable
		return cleaned
	})
	cleaned = c.encoded.replace(cleaned, c.placeholderFor)
	if isPublic || c.isLearning {
		return cleaned
	}
	found := c.suspects.inspect(c.nameRules, c.place, at, cleaned, isRead)
	if c.hidesSuspects {
		return replaceSpans(cleaned, found, func(span, string) string { return hiddenSecret })
	}
	return cleaned
}

// percentWord looks for a secret in a word such as a URL that is a parameter of another URL.
func (c *cleaner) percentWord(at field, word string) string {
	decoded, err := url.QueryUnescape(word)
	if err != nil || c.secrecy(at) == public {
		return word
	}
	found := c.findSecrets(decoded)
	cleaned := replaceSpans(decoded, found, c.foundSecret)
	if cleaned == decoded {
		return word
	}
	return c.placeholderWith(word, standIn{percentEncoding, c.inner(at, cleaned)})
}

// base64Word replaces a word that is the base64 of something with a secret in it. isReadable says that it decodes to text.
func (c *cleaner) base64Word(at field, word string) (cleaned string, isReadable bool) {
	raw, encoding := decodeBase64(word)
	if !c.inGzip {
		if unpacked := gunzip(raw); unpacked != nil {
			return c.gzipWord(at, word, encoding, unpacked), true
		}
	}
	if isText(raw) {
		text := c.inner(at, string(raw))
		if text == string(raw) {
			return word, true
		}
		return c.placeholderWith(word, standIn{encoding, text}), true
	}
	if isPrivateKey(raw) && c.secrecy(at) != public {
		return c.placeholderWith(word, standIn{encoding, hiddenSecret}), false
	}
	return word, false
}

func (c *cleaner) gzipWord(at field, word, encoding string, unpacked []byte) string {
	c.inGzip = true
	defer func() { c.inGzip = false }()
	if len(unpacked) <= maxBody && c.inner(at, string(unpacked)) == string(unpacked) {
		return word
	}
	return c.placeholderWith(word, standIn{encoding, hiddenSecret})
}

// isPrivateKey knows a key in DER, which is PEM without its first and last lines.
func isPrivateKey(raw []byte) bool {
	const sequenceTag = 0x30
	if len(raw) == 0 || raw[0] != sequenceTag {
		return false
	}
	_, notPKCS8 := x509.ParsePKCS8PrivateKey(raw)
	_, notRSA := x509.ParsePKCS1PrivateKey(raw)
	_, notEC := x509.ParseECPrivateKey(raw)
	return notPKCS8 == nil || notRSA == nil || notEC == nil
}

func (c *cleaner) number(at field, number json.Number) json.Number {
	if c.isSecretNumber(at) {
		return "0"
	}
	if c.kinds[number.String()] == kindSecret && c.secrecy(at) != public {
		c.suspects.add(c.place, at, "a number that is a secret elsewhere")
	}
	return number
}

// binary replaces a part of a form that has a secret's name. Other bytes cannot be changed without breaking them.
func (c *cleaner) binary(at field, raw []byte) payload {
	secrecy := c.secrecy(at)
	if secrecy == secret {
		return payload{Text: c.placeholderFor(string(raw))}
	}
	unpacked := gunzip(raw)
	switch {
	case len(unpacked) > maxBody && secrecy != public:
		c.suspects.addBinary(c.place, at, fmt.Sprintf("gzip that unpacks to more than %d MiB, too much to check", maxBody>>20))
	case c.hasKnownSecret(string(raw)) || c.hasKnownSecret(string(unpacked)):
		c.suspects.addBinary(c.place, at, "a known secret in binary data")
	case secrecy != public && (isPrivateKey(raw) || slices.ContainsFunc([][]byte{raw, unpacked}, c.hasSecretShape)):
		c.suspects.addBinary(c.place, at, "what looks like a secret in binary data")
	}
	return payload{Binary: raw}
}

func (c *cleaner) hasKnownSecret(text string) bool {
	found := false
	note := func(value string) string {
		found = found || cmp.Or(c.kinds[value], kindSecret) == kindSecret
		return ""
	}
	c.plain.replace(text, note)
	c.encoded.replace(text, note)
	return found
}

// printableRun is long enough that compressed or encrypted bytes seldom have one by chance.
var printableRun = regexp.MustCompile(`[ -~\t\r\n]{16,}`)

func (c *cleaner) hasSecretShape(raw []byte) bool {
	return slices.ContainsFunc(printableRun.FindAll(raw, -1), func(run []byte) bool {
		return len(c.findSecrets(string(run))) > 0 || len(findMatches(c.config.secretPatterns, string(run))) > 0
	})
}
