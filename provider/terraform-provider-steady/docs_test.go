package main

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/provider/internal/provider"
)

var update = flag.Bool("update", false, "rewrite docs/resources from the schemas")

const (
	exampleDir   = "../examples/simulator"
	referenceDir = "../../docs/resources"
)

// TestExample does what docs/terraform.md tells a newcomer to, with a built binary.
func TestExample(t *testing.T) {
	w := newWorkspace(t)
	files, err := filepath.Glob(filepath.Join(exampleDir, "*.tf"))
	require.NoError(t, err)
	for _, file := range append(files, filepath.Join(exampleDir, "dev.tfrc")) {
		w.write(filepath.Base(file), readFile(t, file))
	}
	out, err := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-o", w.dir+"/bin/", ".").CombinedOutput()
	require.NoError(t, err, "%s", out)
	w.env = append(w.env, "TF_CLI_CONFIG_FILE=dev.tfrc", "TF_VAR_simulator="+w.URL())

	require.Contains(t, w.run("apply", "-auto-approve"), "10 added")
	w.requireEmptyPlan()
	w.destroy()
}

func readFile(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func TestReferenceMatchesTheSchemas(t *testing.T) {
	schemas, err := providerserver.NewProtocol6(provider.New())().GetProviderSchema(t.Context(), &tfprotov6.GetProviderSchemaRequest{})
	require.NoError(t, err)
	require.Empty(t, schemas.Diagnostics)
	pages := map[string]string{"provider": page("The provider block", schemas.Provider, "")}
	for name, s := range schemas.ResourceSchemas {
		pages[name] = page(name, s, readFile(t, filepath.Join(exampleDir, name+".tf")))
	}
	for name, want := range pages {
		path := filepath.Join(referenceDir, name+".md")
		if *update {
			require.NoError(t, os.WriteFile(path, []byte(want), 0o644))
		}
		require.Equal(t, want, readFile(t, path), "run: go test -C provider ./terraform-provider-steady -run Reference -update")
		require.Contains(t, readFile(t, filepath.Join(referenceDir, "../terraform.md")), "(resources/"+name+".md)")
	}
	stored, err := os.ReadDir(referenceDir)
	require.NoError(t, err)
	require.Len(t, stored, len(pages))
}

func page(title string, s *tfprotov6.Schema, example string) string {
	text := fmt.Sprintf("# %s\n\n<!-- Generated from the schema by provider/terraform-provider-steady/docs_test.go. -->\n\n%s\n", title, s.Block.Description)
	if example != "" {
		text += fmt.Sprintf("\n```hcl\n%s```\n\nSchema version: %d.\n", example, s.Version)
	}
	const header = "\n\n| Name | Type | Use | Meaning |\n|---|---|---|---|\n"
	text += "\n## Attributes" + header + rows("", s.Block.Attributes)
	for _, b := range s.Block.BlockTypes {
		text += "\n## The `" + b.TypeName + "` block" + header + rows("", b.Block.Attributes)
	}
	return text
}

var typeNames = strings.NewReplacer("tftypes.", "", "[", " of ", "]", "")

// rows lists the required attributes, then the optional ones, then the read-only ones.
func rows(prefix string, attributes []*tfprotov6.SchemaAttribute) (text string) {
	uses := []string{"required", "optional", "read-only"}
	rank := func(a *tfprotov6.SchemaAttribute) int {
		return slices.Index([]bool{a.Required, a.Optional, true}, true)
	}
	for _, a := range slices.SortedStableFunc(slices.Values(attributes), func(a, b *tfprotov6.SchemaAttribute) int { return rank(a) - rank(b) }) {
		kind, use, nested := "", uses[rank(a)], ""
		switch {
		case a.NestedType == nil:
			kind = strings.ToLower(typeNames.Replace(a.Type.String()))
		case a.NestedType.Nesting == tfprotov6.SchemaObjectNestingModeList:
			kind, nested = "list of object", rows(prefix+a.Name+"[*].", a.NestedType.Attributes)
		default:
			kind, nested = "object", rows(prefix+a.Name+".", a.NestedType.Attributes)
		}
		if a.Sensitive {
			use += ", sensitive"
		}
		text += fmt.Sprintf("| `%s%s` | %s | %s | %s |\n%s", prefix, a.Name, kind, use, a.Description, nested)
	}
	return text
}
