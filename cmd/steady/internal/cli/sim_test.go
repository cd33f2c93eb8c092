package cli_test

import (
	"context"
	"encoding/json"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/cmd/steady/internal/cli"
	"github.com/steady-sdk/steady/cmd/steady/internal/console"
)

// serve starts "steady sim", and points the environment at it as it says.
func serve(t *testing.T, flags ...string) {
	ctx, stop := context.WithCancel(t.Context())
	read, write := io.Pipe()
	code := make(chan int, 1)
	go func() {
		code <- cli.Run(ctx, cli.Process{
			Args:   append([]string{"sim", "--json", "--listen", "127.0.0.1:0"}, flags...),
			Stdout: &console.Stream{Writer: write}, Stderr: &console.Stream{Writer: io.Discard},
		})
		_ = write.Close()
	}()
	t.Cleanup(func() {
		stop()
		assert.Equal(t, 0, <-code)
	})
	var announced struct{ Env map[string]string }
	require.NoError(t, json.NewDecoder(read).Decode(&announced))
	require.Len(t, announced.Env, 5)
	for name, value := range announced.Env {
		t.Setenv(name, value)
	}
}

func TestSimServesItsDemoAndFaults(t *testing.T) {
	r := newRig(t)
	serve(t, "--devices", "3", "--fault", "error-before,route=GET /virtual-networks,status=403,skip=1,times=1")
	assert.Len(t, strings.Fields(r.run(0, "devices list -q").stdout), 10)
	assert.Contains(t, r.run(0, "firewall list"+nic).stdout, "old-admin")
	for _, code := range []int{0, 4, 0} {
		r.run(code, "vlans list")
	}
	assert.Empty(t, r.Requests(), "they went to the command's simulator")
}

func TestSimHidesChangesAsAsked(t *testing.T) {
	for _, flag := range []string{"--cache-ignore-query", "--lag=1h"} {
		r := newRig(t)
		serve(t, flag)
		before := r.run(0, "vlans list").stdout
		r.run(6, "vlans delete --yes --poll-timeout 50ms "+frontendSV)
		assert.Equal(t, before, r.run(0, "vlans list").stdout, flag)
	}
}
