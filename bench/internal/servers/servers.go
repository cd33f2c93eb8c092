// Package servers starts real servers on loopback, each for the length of one test.
//
// A test is skipped if the server's program is not on PATH. With STEADY_SERVERS=1 it fails instead.
package servers

import (
	"context"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const startTimeout = 5 * time.Minute

// find returns the path of a program, or ends the test.
func find(t *testing.T, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil && os.Getenv("STEADY_SERVERS") == "" {
		t.Skipf("%s is not on PATH: conda-forge has it", program)
	}
	require.NoError(t, err)
	return path
}

// freePorts returns so many different ports that nothing listens on.
func freePorts(t *testing.T, count int) []int {
	t.Helper()
	var ports []int
	for range count {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		defer func() { _ = listener.Close() }()
		ports = append(ports, listener.Addr().(*net.TCPAddr).Port)
	}
	return ports
}

func writeFile(t *testing.T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// spawn runs a program until the test and its cleanups have ended. If the test has failed, it logs the end of the output.
func spawn(t *testing.T, env []string, program string, args ...string) {
	t.Helper()
	output, err := os.Create(filepath.Join(t.TempDir(), "output"))
	require.NoError(t, err)
	cmd := exec.Command(program, args...)
	cmd.Env = append(os.Environ(), env...)
	cmd.Stdout, cmd.Stderr = output, output
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // A start script has children.
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // Its data is thrown away.
		_ = cmd.Wait()
		_ = output.Close()
		if t.Failed() {
			const shown = 2000
			text, _ := os.ReadFile(output.Name())
			t.Logf("%s printed:\n%s", filepath.Base(program), text[max(len(text)-shown, 0):])
		}
	})
}

// await returns once a GET of url gets a 200.
func await(t *testing.T, url string, header http.Header) {
	t.Helper()
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: 10 * time.Second}
	answers := func() bool {
		req, err := http.NewRequestWithContext(context.Background(), http.MethodGet, url, nil)
		if err != nil {
			return false
		}
		req.Header = header
		resp, err := client.Do(req)
		if err != nil {
			return false
		}
		_ = resp.Body.Close()
		return resp.StatusCode == http.StatusOK
	}
	require.Eventually(t, answers, startTimeout, 200*time.Millisecond, "no answer from %s", url)
}
