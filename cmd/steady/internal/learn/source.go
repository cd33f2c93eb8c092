package learn

import (
	"fmt"
	"go/ast"
	"go/format"
	"go/parser"
	"go/token"
	"regexp"
	"strings"

	"github.com/steady-sdk/steady/drift"
)

// Lesson is the suggestions for one kind of object.
type Lesson struct {
	*Kind
	// Variable is the name of its rules in the Go file.
	Variable    string
	Suggestions []drift.Suggestion
}

// Lessons returns the suggestions for each kind, in the order of the kinds' first writes.
func (f *Findings) Lessons() ([]Lesson, error) {
	var lessons []Lesson
	uses := map[string]int{}
	for _, kind := range f.Kinds {
		suggestions, err := drift.Suggest(kind.Samples...)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", kind.Route, err)
		}
		name := variableFor(kind.Route)
		uses[name]++
		if uses[name] > 1 {
			name = fmt.Sprint(name, uses[name])
		}
		lessons = append(lessons, Lesson{Kind: kind, Variable: name, Suggestions: suggestions})
	}
	return lessons, nil
}

var nameWord = regexp.MustCompile(`[A-Za-z][A-Za-z0-9]*`)

// variableFor names a route's rules after its last word: /v1/http_checks/* gives httpChecksRules.
func variableFor(route string) string {
	words := []string{"object"}
	for segment := range strings.SplitSeq(route, "/") {
		found := nameWord.FindAllString(segment, -1)
		if len(found) > 0 {
			words = found
		}
	}
	name := strings.ToLower(words[0][:1]) + words[0][1:]
	for _, word := range words[1:] {
		name += strings.ToUpper(word[:1]) + word[1:]
	}
	return name + "Rules"
}

// GoFile returns formatted source that declares each lesson's rules.
func GoFile(packageName string, lessons []Lesson) (string, error) {
	var body strings.Builder
	for _, lesson := range lessons {
		fmt.Fprintf(&body, "\n// %s compares the objects at %q. Writes that it was learnt from: %d.\n", lesson.Variable, lesson.Route, lesson.Writes)
		if lesson.Envelope != "" {
			fmt.Fprintf(&body, "// Its paths start inside the field %q.\n", lesson.Envelope)
		}
		fmt.Fprintf(&body, "var %s = drift.MustCompile(\n", lesson.Variable)
		for _, suggestion := range lesson.Suggestions {
			body.WriteString(suggestion.String())
		}
		body.WriteString(")\n")
	}
	head := "package " + packageName + "\n\n"
	parsed, err := parser.ParseFile(token.NewFileSet(), "", head+body.String(), parser.SkipObjectResolution)
	if err != nil {
		return "", err
	}
	imports := `"github.com/steady-sdk/steady/drift"`
	if usesStrings(parsed) {
		imports = "(\n\"strings\"\n\n" + imports + "\n)"
	}
	source, err := format.Source([]byte(head + "import " + imports + "\n" + body.String()))
	return string(source), err
}

func usesStrings(file *ast.File) bool {
	for node := range ast.Preorder(file) {
		selector, _ := node.(*ast.SelectorExpr)
		if selector != nil && fmt.Sprint(selector.X) == "strings" {
			return true
		}
	}
	return false
}
