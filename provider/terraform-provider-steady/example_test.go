package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const exampleDir = "../examples/simulator"

// TestExample does what docs/terraform.md tells a newcomer to, with a built binary.
func TestExample(t *testing.T) {
	w := newWorkspace(t)
	files, err := filepath.Glob(filepath.Join(exampleDir, "*.tf"))
	require.NoError(t, err)
	resources := 0
	for _, file := range append(files, filepath.Join(exampleDir, "dev.tfrc")) {
		w.write(filepath.Base(file), readFile(t, file))
		resources += strings.Count("\n"+readFile(t, file), "\nresource ")
	}
	out, err := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-o", w.dir+"/bin/", ".").CombinedOutput()
	require.NoError(t, err, "%s", out)
	w.env = append(w.env, "TF_CLI_CONFIG_FILE=dev.tfrc", "TF_VAR_simulator="+w.URL())

	require.Contains(t, w.run("apply", "-auto-approve"), fmt.Sprint(resources, " added"))
	w.requireEmptyPlan()
	w.destroy()
}

func readFile(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}
