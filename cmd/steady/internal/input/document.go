package input

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxDepth is how deeply JSON may nest. A file of data centers needs 10.
const maxDepth = 16

// readDocument is [parse] for a file as its editor has saved it.
func readDocument(name string, in io.Reader, maxMiB int64) (*yaml.Node, error) {
	text, err := readText(in, maxMiB)
	if err != nil {
		return nil, err
	}
	return parse(name, text)
}

// parse reads JSON or YAML into one kind of tree, which keeps lines and repeated
// keys. It is nil for a file with nothing in it. JSON has a parser of its own,
// since YAML's refuses some of its escapes and lets a missing comma or colon pass.
func parse(name, text string) (*yaml.Node, error) {
	root, err := parseJSON(text)
	if err == nil || strings.EqualFold(filepath.Ext(name), ".json") {
		return root, err
	}
	root, yamlErr := parseYAML(text)
	if yamlErr != nil && jsonStart.MatchString(text) {
		return nil, err // it was meant as JSON
	}
	return root, yamlErr
}

var jsonStart = regexp.MustCompile(`^[\s[]*\{\s*"`)

func parseYAML(text string) (root *yaml.Node, _ error) {
	dec := yaml.NewDecoder(strings.NewReader(text))
	for {
		var doc yaml.Node
		switch err := dec.Decode(&doc); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, yamlError(text, err)
		case isBlank(doc.Content[0]):
		case root != nil:
			return nil, errorAt(doc.Line, "a second document starts here: put everything in one list")
		default:
			root = doc.Content[0]
		}
	}
}

var (
	tabIndent   = regexp.MustCompile(`(?m)^ *\t[ \t]*[^\s#]`)
	controlCode = regexp.MustCompile(`[^\P{Cc}\t\n]`)
)

// yamlError names the two invisible causes, which the parser describes badly or with no line.
func yamlError(text string, err error) error {
	if at := tabIndent.FindStringIndex(text); at != nil {
		return errorAt(lineOf(text, at[0]), "it is indented with a tab, and YAML needs spaces")
	}
	if at := controlCode.FindStringIndex(text); at != nil {
		return errorAt(lineOf(text, at[0]), "it holds the control character %q", text[at[0]:at[1]])
	}
	return errors.New("it is not valid YAML: " + strings.TrimPrefix(err.Error(), "yaml: "))
}

// isBlank tells a value that was left out from a null that was written.
func isBlank(n *yaml.Node) bool { return n.Tag == "!!null" && n.Value == "" }

// Each matches a string first, so that what is inside one is left alone.
var (
	jsonComment       = regexp.MustCompile(`"(?:[^"\\\n]|\\.)*"?|//.*|#.*|/\*(?s:.*?)(?:\*/|$)`)
	jsonTrailingComma = regexp.MustCompile(`"(?:[^"\\\n]|\\.)*"?|,\s*[]}]`)
)

// plainJSON takes out comments and trailing commas, and keeps the lines.
func plainJSON(text string) string {
	text = jsonComment.ReplaceAllStringFunc(text, func(match string) string {
		if match[0] == '"' || (strings.HasPrefix(match, "/*") && !strings.HasSuffix(match[2:], "*/")) {
			return match
		}
		return " " + strings.Repeat("\n", strings.Count(match, "\n"))
	})
	return jsonTrailingComma.ReplaceAllStringFunc(text, func(match string) string { return strings.TrimPrefix(match, ",") })
}

type jsonParser struct {
	*json.Decoder
	text         string
	offset, line int // of the last token
}

func parseJSON(text string) (*yaml.Node, error) {
	text = plainJSON(text)
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	// Unlike a Decoder's tokens, this finds the true offset of a fault, and text after the end.
	if err := json.Unmarshal([]byte(text), new(json.RawMessage)); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return nil, errorAt(lineOf(text, max(int(syntax.Offset)-1, 0)), "%v", err)
		}
		return nil, err
	}
	return newJSONParser(text).value(1)
}

func newJSONParser(text string) *jsonParser {
	p := &jsonParser{Decoder: json.NewDecoder(strings.NewReader(text)), text: text, line: 1}
	p.UseNumber()
	return p
}

func (p *jsonParser) value(depth int) (*yaml.Node, error) {
	token, err := p.Token()
	if err != nil {
		return nil, err
	}
	end := int(p.InputOffset())
	p.line += strings.Count(p.text[p.offset:end], "\n")
	p.offset = end
	n := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Style: yaml.DoubleQuotedStyle, Value: fmt.Sprint(token), Line: p.line}
	switch token {
	case nil:
		n.Tag, n.Value = "!!null", "null"
		return n, nil
	case true, false:
		n.Tag = "!!bool"
		return n, nil
	case json.Delim('{'):
		n.Kind = yaml.MappingNode
	case json.Delim('['):
		n.Kind = yaml.SequenceNode
	default:
		if _, isNumber := token.(json.Number); isNumber {
			n.Tag = "!!int"
		}
		return n, nil
	}
	if depth > maxDepth {
		return nil, errorAt(n.Line, "it is nested more than %d deep", maxDepth)
	}
	for p.More() {
		child, err := p.value(depth + 1)
		if err != nil {
			return nil, err
		}
		n.Content = append(n.Content, child)
	}
	_, err = p.Token() // the closing bracket
	return n, err
}
