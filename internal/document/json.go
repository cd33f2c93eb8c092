package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxDepth is how deeply JSON may nest. A file of data centers needs 10.
const maxDepth = 16

// jsonParser makes a tree of JSON that is known to be valid. A [json.Decoder] would take four times as long to yield its tokens.
type jsonParser struct {
	rest string
	line int
}

func parseJSON(text string) (*yaml.Node, error) {
	data, values := plainJSON(text)
	if len(bytes.TrimSpace(data)) == 0 {
		return nil, nil
	}
	if err := json.Unmarshal(data, new(json.RawMessage)); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return nil, ErrorAt(LineOf(text, max(int(syntax.Offset)-1, 0)), "%v", err)
		}
		return nil, err
	}
	if values > maxWrittenValues {
		return nil, errTooManyValues
	}
	root, err := newJSONParser(string(data)).value(1)
	if err != nil {
		return nil, err
	}
	return root, nil
}

func newJSONParser(text string) *jsonParser { return &jsonParser{rest: text, line: 1} }

// peek skips to the next token, and returns its first byte.
func (p *jsonParser) peek() byte {
	next := strings.TrimLeft(p.rest, " \t\r\n,:")
	p.line += strings.Count(p.rest[:len(p.rest)-len(next)], "\n")
	p.rest = next
	return next[0]
}

func (p *jsonParser) take(length int) string {
	token := p.rest[:length]
	p.rest = p.rest[length:]
	return token
}

func (p *jsonParser) value(depth int) (*yaml.Node, error) {
	first := p.peek()
	n := &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Line: p.line}
	switch first {
	case '{':
		n.Kind = yaml.MappingNode
		return n, p.readContent(n, depth)
	case '[':
		n.Kind = yaml.SequenceNode
		return n, p.readContent(n, depth)
	case '"':
		quoted := p.take(stringLength(p.rest))
		n.Tag, n.Value = "!!str", quoted[1:len(quoted)-1]
		if strings.Contains(quoted, `\`) {
			return n, json.Unmarshal([]byte(quoted), &n.Value)
		}
		return n, nil
	case 'n':
		n.Tag = "!!null"
	case 't', 'f':
		n.Tag = "!!bool"
	default:
		n.Tag = "!!int"
	}
	length := strings.IndexAny(p.rest, " \t\r\n,]}")
	if length < 0 {
		length = len(p.rest)
	}
	n.Value = p.take(length)
	return n, nil
}

// readContent reads a mapping or a list, with its brackets.
func (p *jsonParser) readContent(n *yaml.Node, depth int) error {
	if depth > maxDepth {
		return ErrorAt(n.Line, "it is nested more than %d deep", maxDepth)
	}
	p.take(1)
	for next := p.peek(); next != ']' && next != '}'; next = p.peek() {
		child, err := p.value(depth + 1)
		if err != nil {
			return err
		}
		n.Content = append(n.Content, child)
	}
	p.take(1)
	return nil
}

// plainJSON blanks out comments and trailing commas. Every other byte keeps its offset, and so its line.
// It also counts the keys and values, by the punctuation that comes before each.
func plainJSON(text string) (data []byte, values int) {
	data = []byte(text)
	lastComma := -1 // It is set while only blanks and comments follow a comma.
	for i := 0; i < len(data); i++ {
		switch data[i] {
		case ' ', '\t', '\n':
		case '#', '/':
			length := commentLength(text[i:])
			if length == 0 {
				return data, values // The parser stops here.
			}
			blank(data[i : i+length])
		case ',':
			lastComma = i
			values++
		case ':', '[', '{':
			lastComma = -1
			values++
		case ']', '}':
			if lastComma >= 0 {
				data[lastComma] = ' '
			}
			lastComma = -1
		case '"':
			i += stringLength(text[i:]) - 1
			lastComma = -1
		default:
			lastComma = -1
		}
	}
	return data, values
}

// commentLength is 0 if text does not begin with a whole comment.
func commentLength(text string) int {
	if strings.HasPrefix(text, "#") || strings.HasPrefix(text, "//") {
		line, _, _ := strings.Cut(text, "\n")
		return len(line)
	}
	rest, isOpened := strings.CutPrefix(text, "/*")
	inside, _, isClosed := strings.Cut(rest, "*/")
	if !isOpened || !isClosed {
		return 0
	}
	return len("/*") + len(inside) + len("*/")
}

// stringLength takes text that begins with a quote. A string that is not closed ends with its line.
func stringLength(text string) int {
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"', '\n':
			return i + 1
		}
	}
	return len(text)
}

func blank(data []byte) {
	for i := range data {
		if data[i] != '\n' {
			data[i] = ' '
		}
	}
}
