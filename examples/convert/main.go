// Convert takes a new device through every network type, behind a stale cache.
//
// With no settings it runs against the simulator. To run against another API,
// set METAL_API_URL and METAL_AUTH_TOKEN, and where they matter METAL_PROJECT_ID,
// METAL_METRO, METAL_PLAN and METAL_OS. It deletes what it creates.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"time"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/sim"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Getenv, os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "convert:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, env func(string) string, out io.Writer) (err error) {
	say := func(format string, args ...any) { _, _ = fmt.Fprintf(out, format+"\n", args...) }

	url, token := env("METAL_API_URL"), env("METAL_AUTH_TOKEN")
	if url == "" {
		api, err := sim.Start(sim.Options{Cache: &sim.Cache{}})
		if err != nil {
			return err
		}
		defer api.Close()
		url, token = api.Metal.URL(), api.Token()
		say("Using the simulator, with a cache that never expires.")
	} else if token == "" {
		return errors.New("METAL_API_URL is set, but METAL_AUTH_TOKEN is not")
	}
	client, err := steady.NewClient(steady.WithMetal(url, token))
	if err != nil {
		return err
	}
	defer client.Close()

	// Clean up after Ctrl-C too.
	cleanUp := func(what string, remove func(context.Context) error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Minute)
		defer cancel()
		if removeErr := remove(ctx); removeErr != nil {
			err = errors.Join(err, fmt.Errorf("%s is left behind: %w", what, removeErr))
			return
		}
		say("Deleted %s.", what)
	}

	project, metro := cmp.Or(env("METAL_PROJECT_ID"), sim.MetalProject), cmp.Or(env("METAL_METRO"), "da")
	vlan, _, err := client.VLANs.Create(ctx, project, steady.VLANCreateRequest{Metro: metro, Description: "steady example"})
	if err != nil {
		return err
	}
	defer cleanUp("VLAN "+vlan.ID, func(ctx context.Context) error { return client.VLANs.DeleteAndWait(ctx, vlan.ID, nil) })
	say("Created VLAN %s, number %d.", vlan.ID, vlan.VXLAN)

	created, _, err := client.Devices.Create(ctx, project, steady.DeviceCreateRequest{
		Hostname: "steady-example", Metro: metro,
		Plan: cmp.Or(env("METAL_PLAN"), "c3.small.x86"), OS: cmp.Or(env("METAL_OS"), "ubuntu_24_04"),
	})
	if err != nil {
		return err
	}
	defer cleanUp("device "+created.ID, func(ctx context.Context) error { return client.Devices.DeleteAndWait(ctx, created.ID, nil, nil) })
	device, err := client.Devices.WaitUntilActive(ctx, created.ID, nil)
	if err != nil {
		return err
	}
	say("Created %s.", device)

	// Naming a port says exactly which VLANs it ends with, so the VLAN may move.
	for _, stop := range []struct {
		to   steady.NetworkType
		port string
	}{
		{steady.NetworkTypeHybrid, "eth1"},
		{steady.NetworkTypeHybridBonded, "bond0"},
		{steady.NetworkTypeLayer2Bonded, "bond0"},
		{steady.NetworkTypeLayer2Individual, "eth1"},
		{steady.NetworkTypeLayer3, ""},
	} {
		say("\nTo %s:", stop.to)
		vlans := map[string][]string{"bond0": nil, "eth1": nil}
		if stop.port != "" {
			vlans[stop.port] = []string{vlan.ID}
		}
		conversion, err := client.Devices.ConvertNetworkType(ctx, device.ID, stop.to, &steady.ConvertOptions{
			VLANs:  vlans,
			OnStep: func(step steady.Step) { say("  %s", step) },
		})
		if err != nil {
			return err
		}
		say("  confirmed: %s, with %d addresses", conversion.Device.NetworkType(), len(conversion.Device.IPAddresses))
	}
	say("")
	return nil
}
