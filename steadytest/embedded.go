package steadytest

import (
	"cmp"
	"encoding/json"
	"encoding/xml"
	"html"
	"io"
	"regexp"
	"slices"
	"strings"
)

// jsonLiteral matches each string and number of a valid document. A name includes its colon.
var jsonLiteral = regexp.MustCompile(`"(?:[^"\\]|\\.)*"(?:\s*:)?|-?\d[\d.eE+-]*`)

// minSecretDigits keeps a 0 or a 1 under a secret name from being replaced throughout a document.
const minSecretDigits = 4

func isJSONDocument(text string) bool {
	text = strings.TrimSpace(text)
	return (strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[")) && json.Valid([]byte(text))
}

// embeddedJSON cleans JSON inside a string. It changes only the secrets, since a replay compares the rest as text.
func (c *cleaner) embeddedJSON(at field, text string) string {
	var document any
	err := decodeJSON([]byte(text), &document)
	if err != nil || isTooDeep(document, maxDepth) {
		return c.placeholderFor(text)
	}
	names, values, numbers := map[string]string{}, map[string]string{}, map[string]string{}
	rewriter{
		text: func(inside field, old string) string {
			cleaned := c.inner(inside, old)
			switch {
			case cleaned != old && inside.isName:
				names[old] = cleaned
			case cleaned != old:
				values[old] = cleaned
			}
			return old
		},
		number: func(inside field, old json.Number) json.Number {
			if len(old) >= minSecretDigits && c.isSecretNumber(inside) {
				numbers[old.String()] = c.placeholderWith(old.String(), standIn{Text: "0"})
			}
			return old
		},
	}.json(at, document)

	return jsonLiteral.ReplaceAllStringFunc(text, func(literal string) string {
		end := strings.LastIndexByte(literal, '"') + 1
		if end == 0 {
			return cmp.Or(numbers[literal], literal)
		}
		changes := values
		if end < len(literal) {
			changes = names
		}
		var old string
		_ = json.Unmarshal([]byte(literal[:end]), &old) // The document is valid.
		cleaned, isChanged := changes[old]
		if !isChanged {
			return literal
		}
		return respell(literal[:end], cleaned) + literal[end:]
	})
}

// respell quotes cleaned text in the manner of the literal that it replaces, since encoders differ in what they escape.
func respell(literal, cleaned string) string {
	escaped := escapeJSON(cleaned)
	if strings.ContainsAny(literal, "<>&") {
		escaped = htmlInJSON.Replace(escaped)
	}
	if strings.Contains(literal, `\/`) {
		escaped = strings.ReplaceAll(escaped, "/", `\/`)
	}
	return `"` + escaped + `"`
}

// embeddedXML cleans XML or HTML, which need not be well-formed. It changes only the secrets.
func (c *cleaner) embeddedXML(at field, text string) string {
	if c.secrecy(at) != public {
		// Tags must not break up a secret: a page has them between the lines of a key, and a script can have them anywhere.
		found := findGroups(privateKeyPEM, text)
		if !strings.HasPrefix(strings.TrimSpace(text), "<") {
			found = c.findSecrets(text)
		}
		text = replaceSpans(text, found, c.foundSecret)
	}
	x := xmlCleaner{cleaner: c, outside: at}
	var out strings.Builder
	for text != "" {
		text = x.cleanUntilError(&out, text)
	}
	return out.String()
}

// xmlCleaner keeps track of the elements around the text at hand.
type xmlCleaner struct {
	*cleaner
	outside field
	open    []string
	// label is the text of the last <Name> or <Key>, and attributeLabel the name= or key= of the open element.
	label, attributeLabel string
}

// cleanUntilError writes the cleaned start of text, and returns the rest.
func (x *xmlCleaner) cleanUntilError(out *strings.Builder, text string) (rest string) {
	decoder := xml.NewDecoder(strings.NewReader(text))
	decoder.Strict = false
	decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
	for start := 0; start < len(text); {
		token, err := decoder.RawToken()
		end := int(decoder.InputOffset())
		if err != nil {
			// What could not be read is free text, up to the next tag.
			end = min(max(end, start+1), len(text))
			beforeTag, _, _ := strings.Cut(text[end:], "<")
			end += len(beforeTag)
			out.WriteString(x.malformed(text[start:end]))
			return text[end:]
		}
		out.WriteString(x.token(token, text[start:end]))
		start = end
	}
	return ""
}

func (x *xmlCleaner) malformed(raw string) string {
	at := x.field()
	if x.secrecy(at) == secret {
		return x.inner(at, raw)
	}
	return x.freeText(at, raw)
}

func (x *xmlCleaner) field() field {
	at := field{path: slices.Concat(x.outside.path, x.open), label: cmp.Or(x.attributeLabel, x.outside.label)}
	if isValueName(at.name()) {
		at.label = cmp.Or(x.label, at.label)
	}
	return at
}

func (x *xmlCleaner) token(token xml.Token, raw string) string {
	switch token := token.(type) {
	case xml.StartElement:
		return x.startElement(token, raw)
	case xml.EndElement:
		x.endElement(token.Name.Local)
		return raw
	case xml.CharData:
		return x.charData(string(token), raw)
	}
	return x.freeText(x.outside, raw)
}

func (x *xmlCleaner) startElement(element xml.StartElement, raw string) string {
	// HTML leaves elements open, so at the limit a new one takes the place of the last.
	x.open = append(x.open[:min(len(x.open), maxDepth-1)], element.Name.Local)
	x.attributeLabel = ""
	for _, attribute := range element.Attr {
		if isLabelName(attribute.Name.Local) {
			x.attributeLabel = attribute.Value
		}
	}
	label := x.attributeLabel
	if element.Name.Local == "input" || element.Name.Local == "meta" {
		x.attributeLabel = "" // HTML does not close these, so the text that follows is not theirs.
	}
	return replaceSpans(raw, findGroups(xmlAttribute, raw), func(_ span, attribute string) string {
		name, quoted, _ := strings.Cut(attribute, "=")
		value := strings.Trim(strings.TrimSpace(quoted), `"'`)
		name = strings.TrimSpace(name)
		if strings.HasPrefix(name, "xmlns") {
			return attribute
		}
		// The attributes of a secret element, such as its type, are judged by their own names.
		at := x.outside.child(name)
		if isValueName(name) || name == "content" {
			at.label = cmp.Or(label, element.Name.Local)
		}
		start := len(attribute) - len(quoted) + strings.Index(quoted, value)
		return attribute[:start] + x.escaped(at, html.UnescapeString(value), value) + attribute[start+len(value):]
	})
}

var xmlAttribute = regexp.MustCompile(`[\w:.-]+\s*=\s*(?:"[^"]*"|'[^']*'|[^\s>]+)`)

func (x *xmlCleaner) endElement(name string) {
	x.attributeLabel = ""
	if isValueName(name) {
		x.label = ""
	}
	for i, open := range slices.Backward(x.open) {
		if open == name {
			x.open = x.open[:i]
			return
		}
	}
}

func (x *xmlCleaner) charData(text, raw string) string {
	at := x.field()
	if isLabelName(at.name()) {
		x.label = strings.TrimSpace(text)
	}
	if content, isCDATA := strings.CutPrefix(raw, "<![CDATA["); isCDATA {
		return "<![CDATA[" + x.inner(at, strings.TrimSuffix(content, "]]>")) + "]]>"
	}
	content := strings.TrimSpace(raw)
	start := strings.Index(raw, content)
	return raw[:start] + x.escaped(at, strings.TrimSpace(text), content) + raw[start+len(content):]
}

// escaped cleans text, which the document spells as raw. It keeps the document's way of escaping each character.
func (x *xmlCleaner) escaped(at field, text, raw string) string {
	cleaned := x.inner(at, text)
	if cleaned == text {
		return raw
	}
	var pairs []string
	for _, entity := range xmlEntity.FindAllString(raw, -1) {
		pairs = append(pairs, html.UnescapeString(entity), entity)
	}
	if strings.Contains(raw, "\r\n") {
		pairs = append(pairs, "\n", "\r\n") // The decoder has dropped the carriage returns.
	}
	return strings.NewReplacer(pairs...).Replace(cleaned)
}

var xmlEntity = regexp.MustCompile(`&#?\w+;`)
