package ironic_test

import (
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/internal/ironiclab"
)

// useNodes returns so many active nodes, each with management, web and db on eth0. Another tool has put those there.
func useNodes(t *testing.T, count int) (*ironiclab.Lab, []string) {
	lab := ironiclab.Use(t)
	var existing, names []string
	for _, node := range lab.Get("/v1/nodes?fields=name").List("nodes") {
		existing = append(existing, node.Text("name"))
	}
	for i := range count {
		names = append(names, fmt.Sprintf("bench-%03d", i))
	}
	t.Run("setting up", func(t *testing.T) {
		for _, name := range names {
			if !slices.Contains(existing, name) {
				t.Run(name, func(t *testing.T) { addNode(t, name) })
			}
		}
	})
	require.False(t, t.Failed())
	return lab, names
}

func addNode(t *testing.T, name string) {
	t.Parallel()
	node := ironiclab.Use(t).EnrollAs(name, 2).Activate()
	node.AddTrunkedVIF(node.Get(node.Path("")).Text("owner"), "port_uuid", node.Ports[0], "management", "web", "db")
}

// counter is a transport that counts requests.
type counter struct{ requests atomic.Int64 }

func (c *counter) RoundTrip(req *http.Request) (*http.Response, error) {
	c.requests.Add(1)
	return http.DefaultTransport.RoundTrip(req)
}

// cost is what one job took.
type cost struct {
	requests int
	time     time.Duration
}

func (c cost) String() string {
	return fmt.Sprintf("%d requests, %.2f s", c.requests, c.time.Seconds())
}

func (c *counter) measure(job func()) cost {
	before, start := c.requests.Load(), time.Now()
	job()
	return cost{int(c.requests.Load() - before), time.Since(start)}
}

func median(costs []cost) cost {
	slices.SortFunc(costs, func(a, b cost) int { return int(a.time - b.time) })
	return costs[len(costs)/2]
}

// command is a program that logs a line for each request, its logins included.
type command struct {
	t                     *testing.T
	path, logFlag, marker string
}

func steadyCommand(t *testing.T) command {
	path := filepath.Join(t.TempDir(), "steady")
	output, err := exec.CommandContext(t.Context(), "go", "build", "-C", "../..", "-o", path, "./cmd/steady").CombinedOutput()
	require.NoError(t, err, "%s", output)
	return command{t, path, "--verbose", " method="}
}

func openstackCommand(t *testing.T) command { return command{t, "openstack", "--debug", "REQ: curl"} }

// run adds the command's cost to total, and returns what it printed.
func (c command) run(total *cost, args ...string) string {
	c.t.Helper()
	var log strings.Builder
	cmd := exec.CommandContext(c.t.Context(), c.path, append(args, c.logFlag)...)
	cmd.Stderr = &log
	start := time.Now()
	output, err := cmd.Output()
	total.time += time.Since(start)
	require.NoError(c.t, err, "%s %q", c.path, args)
	total.requests += strings.Count(log.String(), c.marker) + strings.Count(log.String(), "Making authentication request")
	require.Positive(c.t, total.requests)
	return strings.TrimSpace(string(output))
}
