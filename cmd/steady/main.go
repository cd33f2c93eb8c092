// Steady manages IONOS firewalls, converts the networks of bare-metal servers,
// and serves the simulator. See docs/cli.md, or run "steady help".
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/steady-sdk/steady/cmd/steady/internal/cli"
	"github.com/steady-sdk/steady/cmd/steady/internal/console"
)

func main() {
	// A reader that leaves early, as head does, must not kill a change half way.
	signal.Ignore(syscall.SIGPIPE)
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	os.Exit(cli.Run(ctx, cli.Process{
		Args: os.Args[1:], Stdin: os.Stdin, StdinIsTerminal: console.IsTerminal(os.Stdin),
		Stdout: console.Open(os.Stdout), Stderr: console.Open(os.Stderr),
	}))
}
