package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/steady-sdk/steady/ironic"
	"github.com/steady-sdk/steady/resilient"
)

// maxVerifyOutput is how many of the last bytes that a failed check printed are quoted.
const maxVerifyOutput = 400

// verifyWith returns a check that runs the user's shell command, for the polling timeout at most.
// The node reaches it in the environment and as JSON on standard input, so no name becomes shell code.
func verifyWith(command string, timeout time.Duration) func(context.Context, *ironic.Node) error {
	timeout = cmp.Or(timeout, resilient.PollPolicy{}.WithDefaults().Timeout)
	shell := []string{"sh", "-c"}
	if runtime.GOOS == "windows" {
		shell = []string{"cmd", "/C"}
	}
	return func(ctx context.Context, node *ironic.Node) error {
		input, err := json.Marshal(nodeJSON{node, nodeTypeName(node)})
		if err != nil {
			return err
		}
		address := ""
		if node.Management != nil && len(node.Management.Addresses) > 0 {
			address = node.Management.Addresses[0]
		}
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()

		var output tail
		cmd := exec.CommandContext(ctx, shell[0], shell[1], command)
		cmd.Env = append(os.Environ(), "STEADY_NODE_ID="+node.ID, "STEADY_NODE_NAME="+node.Name, "STEADY_NODE_ADDRESS="+address)
		cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(input), &output, &output
		cmd.WaitDelay = time.Second // The shell's children may hold its output open.
		if err := cmd.Run(); err != nil {
			text := strings.TrimSpace(string(output))
			return fmt.Errorf("the command of --verify ended with %w%s", err, when(text != "", fmt.Sprintf(", and printed %q", text)))
		}
		return nil
	}
}

// tail keeps the last bytes that are written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-maxVerifyOutput):]
	return len(p), nil
}
