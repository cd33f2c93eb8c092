package ironic_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/ironic"
	"github.com/steady-sdk/steady/resilient"
)

const jobVariable = "STEADY_PACKETS_JOB"

// These are the exit codes of a job that neither succeeded nor failed.
const (
	jobDied     = 10
	jobConflict = 11
)

// job is a conversion for another process to make.
type job struct {
	Node                                string
	To                                  steady.NetworkType
	VLANs                               vlans
	NativeVLANs                         map[string]string
	ChangeBonds, DropLinks, DetachVLANs bool

	DieAtWrite int  // If it is set, the process ends at this write with no clean-up, as a killed one does.
	DieEarly   bool // It ends before that write is sent, and not after.
}

func newJob(node string, to steady.NetworkType, o ironic.ConvertOptions) job {
	return job{Node: node, To: to, VLANs: o.VLANs, NativeVLANs: o.NativeVLANs, ChangeBonds: o.ChangeBonds, DropLinks: o.DropLinks, DetachVLANs: o.DetachVLANs}
}

// outcome is how a job's process ended.
type outcome struct {
	code   int
	output string
	at     time.Time
}

// start runs the job in a copy of the test binary.
func (j job) start(t *testing.T) <-chan outcome {
	text, err := json.Marshal(j)
	require.NoError(t, err)
	command := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestJobOfAnotherProcess$")
	command.Env = append(os.Environ(), jobVariable+"="+string(text))
	ended := make(chan outcome, 1)
	go func() {
		output, err := command.CombinedOutput()
		ended <- outcome{command.ProcessState.ExitCode(), fmt.Sprintf("%s%v", output, err), time.Now()}
	}()
	return ended
}

func TestJobOfAnotherProcess(t *testing.T) {
	if os.Getenv(jobVariable) == "" {
		t.Skip("only the random walk runs it, as a process of its own")
	}
	var j job
	require.NoError(t, json.Unmarshal([]byte(os.Getenv(jobVariable)), &j))
	shortLease := ironic.WithPolling(resilient.PollPolicy{MaxWriteDelay: 10 * time.Second}) // The next call waits for a dead process's lease.
	client := newInterruptedClient(t, j.DieAtWrite, j.DieEarly, func() { os.Exit(jobDied) }, shortLease)
	result, err := client.Nodes.ConvertNetworkType(t.Context(), j.Node, j.To, &ironic.ConvertOptions{
		VLANs: j.VLANs, NativeVLANs: j.NativeVLANs, ChangeBonds: j.ChangeBonds, DropLinks: j.DropLinks, DetachVLANs: j.DetachVLANs, TrustDriver: true,
		OnStep: func(step ironic.Step) { fmt.Println(step) },
	})
	if errors.Is(err, steady.ErrConflict) && len(result.Steps) == 0 {
		os.Exit(jobConflict)
	}
	require.NoError(t, err)
}

// newInterruptedClient calls interrupt at the client's nth write: before it is sent if early is set, or else before its reply is read.
func newInterruptedClient(t *testing.T, nth int, early bool, interrupt func(), opts ...ironic.Option) *ironic.Client {
	var writes atomic.Int64
	return newEnvClient(t, append(opts, through(func(req *http.Request) (*http.Response, error) {
		isDue := isWrite(req) && writes.Add(1) == int64(nth)
		if isDue && early {
			interrupt()
		}
		resp, err := http.DefaultTransport.RoundTrip(req)
		if isDue && !early {
			interrupt()
		}
		return resp, err
	}))...)
}
