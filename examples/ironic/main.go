// Ironic takes a bare-metal node through every network type, on real servers.
//
//	eval "$(ironic/lab/openstack start)"
//	go run ./examples/ironic node-1
//
// It logs in as the OS_* variables say, and needs networks named management, web
// and db. It takes the node's links down and drops its VLANs, so give it a spare one.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/ironic"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Args[1:], os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "ironic:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, out io.Writer) error {
	if len(args) != 1 {
		return errors.New("give the name of one spare node, such as the lab's node-1")
	}
	say := func(format string, args ...any) { _, _ = fmt.Fprintf(out, format+"\n", args...) }

	client, err := ironic.NewClient(ironic.WithEnv())
	if err != nil {
		return err
	}
	defer client.Close()

	for _, goal := range []struct {
		to    steady.NetworkType
		vlans map[string][]string
	}{
		{steady.NetworkTypeHybrid, map[string][]string{"eth1": {"db"}}},
		{steady.NetworkTypeHybridBonded, map[string][]string{"bond0": {"web", "db"}}},
		{steady.NetworkTypeLayer2Bonded, map[string][]string{"bond0": {"web"}}},
		{steady.NetworkTypeLayer2Individual, map[string][]string{"eth0": {"web"}, "eth1": {"db"}}},
		{steady.NetworkTypeLayer3, nil},
	} {
		say("To %s:", goal.to)
		done, err := client.Nodes.ConvertNetworkType(ctx, args[0], goal.to, &ironic.ConvertOptions{
			ManagementNetwork: "management",
			VLANs:             goal.vlans,
			ChangeBonds:       true,
			DetachVLANs:       true,
			OnStep:            func(step ironic.Step) { say("  %s", step) },
		})
		if err != nil {
			return err
		}
		say("  confirmed: %s, with the management addresses %v\n", done.Node.NetworkType, done.Node.Management.Addresses)
	}
	return nil
}
