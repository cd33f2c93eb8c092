// Sweep deletes what acceptance tests leave behind: a project's devices whose
// hostname starts with a prefix, then its VLANs whose description does.
//
//	go run ./examples/sweep -prefix tf-acc-          # only lists them
//	go run ./examples/sweep -prefix tf-acc- -delete
//
// It reads METAL_API_URL, METAL_AUTH_TOKEN and METAL_PROJECT_ID.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"

	"github.com/steady-sdk/steady"
)

func main() {
	prefix := flag.String("prefix", "", "sweep only names that start with this (required)")
	remove := flag.Bool("delete", false, "delete, rather than list")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	client, err := steady.NewClient(steady.WithMetal(os.Getenv("METAL_API_URL"), os.Getenv("METAL_AUTH_TOKEN")))
	if err == nil {
		err = sweep(ctx, client, os.Getenv("METAL_PROJECT_ID"), *prefix, *remove, os.Stdout)
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "sweep:", err)
		os.Exit(1)
	}
}

// sweep goes on past a failed delete, and is safe to run again.
func sweep(ctx context.Context, client *steady.Client, project, prefix string, remove bool, out io.Writer) error {
	if strings.TrimSpace(prefix) == "" {
		return errors.New("-prefix is required: without it everything would match")
	}
	var failures []error
	found := func(kind, name string, del func() error) {
		verb := "would delete"
		if remove {
			if err := del(); err != nil {
				failures = append(failures, fmt.Errorf("%s %q: %w", kind, name, err))
				return
			}
			verb = "deleted"
		}
		_, _ = fmt.Fprintf(out, "%s %s %q\n", verb, kind, name)
	}

	// Devices go first, because the API keeps a VLAN that is still on a port.
	for d, err := range client.Devices.All(ctx, project, &steady.DeviceListOptions{Hostname: prefix}) {
		if err != nil {
			return errors.Join(append(failures, err)...)
		}
		if strings.HasPrefix(d.Hostname, prefix) { // the filter matches anywhere in the name
			found("device", d.Hostname, func() error { return client.Devices.DeleteAndWait(ctx, d.ID, nil, nil) })
		}
	}
	vlans, _, err := client.VLANs.List(ctx, project, nil)
	for _, v := range vlans {
		if strings.HasPrefix(v.Description, prefix) {
			found("VLAN", v.Description, func() error { return client.VLANs.DeleteAndWait(ctx, v.ID, nil) })
		}
	}
	return errors.Join(append(failures, err)...)
}
