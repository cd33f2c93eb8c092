package document_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/steady-sdk/steady/internal/document"
)

func TestJSONMayHaveCommentsAndTrailingCommas(t *testing.T) {
	root, err := document.Parse("a.json", `// "one
		[ /* two,
		*/ "a // \" ,] # b", # three
		{"c": "/*",}, /* ] */
		]`)
	require.NoError(t, err)
	require.Len(t, root.Content, 2)
	assert.Equal(t, `a // " ,] # b`, root.Content[0].Value)
	assert.Equal(t, "/*", root.Content[1].Content[1].Value)
	assert.Equal(t, []int{3, 4}, []int{root.Content[0].Line, root.Content[1].Line})
}

func TestADenseFileIsRefusedBeforeItIsParsed(t *testing.T) {
	// Each ends in a fault of syntax, which the parser would report.
	for _, entry := range []string{"- - a\n", "a: b\n", "? a\n", "[a, "} {
		_, err := document.Parse("a.yaml", strings.Repeat(entry, 750_001)+"\t@")
		assert.ErrorContains(t, err, "more than 1500000 keys and values", entry)
	}
}

func FuzzJSONComesBackAsItWas(f *testing.F) {
	for _, seed := range []string{`{"a": [1, /* b */ "c\"\u00e9",], # d` + "\n}", `[true,null,-1.5e3,{},[[]],"\\"]`, "7", `"\`, "/*"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		text, err := document.ReadText(strings.NewReader(typed), 1)
		if err != nil {
			return
		}
		root, err := document.Parse("a.json", text)
		var want any
		if err != nil || json.Unmarshal([]byte(text), &want) != nil {
			return
		}
		assert.Equal(t, want, valueOf(t, root))
	})
}

func valueOf(t *testing.T, n *yaml.Node) (value any) {
	switch {
	case n.Kind == yaml.MappingNode:
		object := map[string]any{}
		for pair := range slices.Chunk(n.Content, 2) {
			object[pair[0].Value] = valueOf(t, pair[1])
		}
		return object
	case n.Kind == yaml.SequenceNode:
		list := []any{}
		for _, item := range n.Content {
			list = append(list, valueOf(t, item))
		}
		return list
	case n.Tag == "!!str":
		return n.Value
	}
	require.NoError(t, json.Unmarshal([]byte(n.Value), &value))
	return value
}
