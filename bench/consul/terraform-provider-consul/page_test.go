package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const docs = "../../../docs/"

// blocksOf returns the code blocks of both pages in one language.
func blocksOf(t *testing.T, language string) []string {
	pages := readFile(t, docs+"your-api.md") + readFile(t, docs+"helpers.md")
	var blocks []string
	for _, match := range regexp.MustCompile("(?ms)^```"+language+"\n(.*?)^```$").FindAllStringSubmatch(pages, -1) {
		blocks = append(blocks, match[1])
	}
	require.NotEmpty(t, blocks, language)
	return blocks
}

// functionsIn returns the names of a block's functions. It fails unless the block is whole declarations.
func functionsIn(t *testing.T, block string) []string {
	file, err := parser.ParseFile(token.NewFileSet(), "", "package main\n"+block, 0)
	require.NoError(t, err, block)
	var functions []string
	for _, declaration := range file.Decls {
		if function, ok := declaration.(*ast.FuncDecl); ok {
			functions = append(functions, function.Name.Name)
		}
	}
	return functions
}

// A block is either the provider's, whose functions followThePage sees run, or it is
// TestUnderEveryFault or a function that this test calls.
func TestEveryGoBlockOfThePageIsInThisPackage(t *testing.T) {
	provider := readFile(t, "main.go") + readFile(t, "schema.go")
	helpers := readFile(t, "helpers_test.go")
	_, faultTest, _ := strings.Cut(helpers, "func TestUnderEveryFault")
	for _, block := range blocksOf(t, "go") {
		functions := functionsIn(t, block)
		if strings.Contains(provider, block) {
			continue
		}
		require.Contains(t, helpers, block)
		for _, name := range functions {
			require.True(t, name == "TestUnderEveryFault" || strings.Contains(faultTest, " "+name+"("), "nothing calls %s", name)
		}
	}
}

// followThePage applies the page's configuration, changes the token elsewhere, and refreshes.
func followThePage(t *testing.T, w *workspace) {
	const description = "deploys the shop"
	w.write("main.tf", blocksOf(t, "hcl")[0])
	w.apply()
	tokens := tokensOf(t, w.admin, description)
	require.Len(t, tokens, 1)

	changed, _, err := w.admin.TokenRead(tokens[0].AccessorID, nil)
	require.NoError(t, err)
	changed.Description = "edited by hand"
	_, _, err = w.admin.TokenUpdate(changed, nil)
	require.NoError(t, err)
	shown := strings.Join(strings.Fields(blocksOf(t, "diff")[0]), " ")
	require.Contains(t, w.run(2, "plan", "-detailed-exitcode"), shown)
	w.apply()
	require.Len(t, tokensOf(t, w.admin, description), 1)
	w.destroy()
	require.Empty(t, tokensOf(t, w.admin, description))

	var run []string
	for line := range strings.Lines(goCommand(t, "tool", "covdata", "func", "-i", w.coverage)) {
		columns := strings.Fields(line) // They are the place, the function, and how much of it ran.
		if len(columns) == 3 && columns[2] != "0.0%" {
			run = append(run, columns[1])
		}
	}
	require.Subset(t, run, functionsIn(t, strings.Replace(readFile(t, "main.go"), "package main", "", 1)))
}
