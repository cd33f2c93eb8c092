package cli_test

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/cmd/steady/internal/cli"
	"github.com/steady-sdk/steady/cmd/steady/internal/console"
	"github.com/steady-sdk/steady/sim"
)

// The demo's ids.
const (
	demo                       = "00000000-0000-4000-8000-00000000"
	web1, web2, web3           = demo + "a001", demo + "a002", demo + "a003"
	db1, edge1, store1         = demo + "a004", demo + "a005", demo + "a006"
	frontend, backend, storage = demo + "b001", demo + "b002", demo + "b003"
	frontendSV                 = demo + "b004"
	nic                        = " --datacenter " + sim.DemoDatacenter + " --server " + sim.DemoServer + " --nic " + sim.DemoNIC
	securityGroup              = " --datacenter " + sim.DemoDatacenter + " --security-group " + sim.DemoSecurityGroup
)

// rig is a simulator with the demo data, which the whole environment points at.
type rig struct {
	*sim.Server
	t         *testing.T
	ctx       context.Context
	interrupt func()
	// terminal, if set, is standard input, and makes the streams terminals.
	terminal io.Reader
	piped    string
}

func newRig(t *testing.T) *rig {
	return newRigWith(t, sim.Options{})
}

func newRigWith(t *testing.T, options sim.Options) *rig {
	s, err := sim.Start(options)
	require.NoError(t, err)
	t.Cleanup(s.Close)
	s.SeedDemo()
	for name, value := range map[string]string{
		"METAL_API_URL": s.Metal.URL(), "METAL_AUTH_TOKEN": s.Token(), "PACKET_AUTH_TOKEN": "", "METAL_PROJECT_ID": sim.MetalProject,
		"IONOS_API_URL": s.IONOS.URL(), "IONOS_TOKEN": s.Token(), "IONOS_USERNAME": "", "IONOS_PASSWORD": "", "IONOS_CONTRACT_NUMBER": "",
		"IONOS_CONFIG_FILE": "", "IONOS_CURRENT_PROFILE": "", "IONOS_PINNED_CERT": "", "HOME": t.TempDir(), "XDG_CONFIG_HOME": t.TempDir(),
	} {
		t.Setenv(name, value)
	}
	r := &rig{Server: s, t: t}
	r.ctx, r.interrupt = context.WithCancel(t.Context())
	return r
}

type outcome struct {
	t              *testing.T
	stdout, stderr string
}

// run splits a command line at spaces, and requires an exit code.
func (r *rig) run(code int, line string) outcome {
	r.t.Helper()
	args := strings.Fields(line)
	if len(args) > 1 && slices.Contains([]string{"devices", "vlans", "firewall", "nics", "groups"}, args[0]) {
		args = append(args, "--poll-interval=1ms")
	}
	return r.runArgs(code, args...)
}

func (r *rig) runArgs(code int, args ...string) outcome {
	r.t.Helper()
	// These tests run on real time, so a resume line gets bounds that are true of the simulator.
	if line := strings.Join(args, " "); strings.Contains(line, "--in-doubt-since") && !strings.Contains(line, "--max-write-delay") {
		args = append(args, "--max-staleness=1ms", "--max-write-delay=1ms")
	}
	var stdout, stderr strings.Builder
	tty := r.terminal != nil
	p := cli.Process{
		Args: args, Stdin: strings.NewReader(r.piped), StdinIsTerminal: tty,
		Stdout: &console.Stream{Writer: &stdout, Terminal: tty}, Stderr: &console.Stream{Writer: &stderr, Terminal: tty},
	}
	if tty {
		p.Stdin = r.terminal
	}
	got := cli.Run(r.ctx, p)
	require.Equal(r.t, code, got, "%q\n%s%s", args, &stdout, &stderr)
	r.ctx, r.interrupt = context.WithCancel(r.t.Context())
	return outcome{r.t, stdout.String(), stderr.String()}
}

// answer is a person at the prompt, who takes long enough for something else to happen.
type answer struct {
	text      string
	meanwhile func()
}

func (a answer) Read(p []byte) (int, error) {
	if a.meanwhile != nil {
		a.meanwhile()
	}
	return copy(p, a.text), io.EOF
}

func (r *rig) file(name, content string) string {
	path := filepath.Join(r.t.TempDir(), name)
	require.NoError(r.t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func (r *rig) types(ids ...string) (types []string) {
	for _, id := range ids {
		types = append(types, r.Metal.Device(id).NetworkType())
	}
	return types
}

// document has the parts of --json that several tests look at.
type document struct {
	Status   string
	Resume   []string
	Error    struct{ Code, Message string }
	VLAN     struct{ ID string }
	Drift    bool
	Warnings []struct{ Code, Subject string }
	Faults   []struct{ Line int }
	Steps    []struct{ Kind, State string }
	Devices  []struct {
		ID, Hostname, Status string
		Steps                []struct{ State string }
		Error                struct{ Code string }
	}
}

func (o outcome) doc() (doc document) {
	o.t.Helper()
	require.NoError(o.t, json.Unmarshal([]byte(o.stdout), &doc), o.stdout)
	return doc
}

func (d document) warningCodes() (codes []string) {
	for _, w := range d.Warnings {
		codes = append(codes, w.Code)
	}
	return codes
}

func (d document) stepKinds() (kinds []string) {
	for _, s := range d.Steps {
		kinds = append(kinds, s.Kind)
	}
	return kinds
}

func (d document) statuses() (statuses []string) {
	for _, device := range d.Devices {
		statuses = append(statuses, device.Status)
	}
	return statuses
}
