package document

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Parse reads the result of [ReadText], as JSON or YAML, into one kind of tree, which keeps lines and repeated
// keys. It is nil for a file with nothing in it. JSON has a parser of its own,
// since YAML's refuses some of its escapes and lets a missing comma or colon pass.
func Parse(name, text string) (*yaml.Node, error) {
	root, err := parseJSON(text)
	if err == nil || errors.Is(err, errTooManyValues) || strings.EqualFold(filepath.Ext(name), ".json") {
		return root, err
	}
	root, yamlErr := parseYAML(text)
	if yamlErr != nil && jsonStart.MatchString(text[:min(len(text), jsonStartLength)]) {
		return nil, err // It was meant as JSON.
	}
	return root, yamlErr
}

// jsonStartLength is how far into a file its first key is looked for.
const jsonStartLength = 4096

var jsonStart = regexp.MustCompile(`^[\s[]*\{\s*"`)

// maxWrittenValues bounds the time and memory that parsing takes. The densest export of the largest size has fewer.
const maxWrittenValues = 1_500_000

var errTooManyValues = fmt.Errorf("it has more than %d keys and values", maxWrittenValues)

// estimateValues counts the keys and values of YAML by its punctuation, which is
// far cheaper than to parse it. An entry within brackets counts as a key and a value.
func estimateValues(text string) int {
	count := 0
	isCounted := false // The entry's key and value have been counted already.
	for i := range len(text) {
		endsWord := i+1 == len(text) || text[i+1] <= ' '
		switch c := text[i]; {
		case c == ',' || c == '[' || c == '{' || (c == '?' && endsWord):
			count += 2
			isCounted = true
		case c == '-' && endsWord:
			count++
		case c == ':' && endsWord && isCounted, c == ']', c == '}':
			isCounted = false
		case c == ':' && endsWord:
			count += 2
		}
	}
	return count
}

func parseYAML(text string) (root *yaml.Node, _ error) {
	if estimateValues(text) > maxWrittenValues {
		return nil, errTooManyValues
	}
	dec := yaml.NewDecoder(strings.NewReader(text))
	for {
		var doc yaml.Node
		switch err := dec.Decode(&doc); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, yamlError(text, err)
		case IsBlank(doc.Content[0]):
		case root != nil:
			return nil, ErrorAt(doc.Line, "a second document starts here: put everything in one list")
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
		return ErrorAt(LineOf(text, at[0]), "it is indented with a tab, and YAML needs spaces")
	}
	if at := controlCode.FindStringIndex(text); at != nil {
		return ErrorAt(LineOf(text, at[0]), "it holds the control character %q", text[at[0]:at[1]])
	}
	return errors.New("it is not valid YAML: " + strings.TrimPrefix(err.Error(), "yaml: "))
}

// IsBlank tells a value that was left out from a null that was written.
func IsBlank(n *yaml.Node) bool { return n.Tag == "!!null" && n.Value == "" }
