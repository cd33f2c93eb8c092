// Account makes the firewalls of an IONOS account match a file: it reads the file, prints the plan, and applies it.
// It logs in as the vendor's tools do, so IONOS_API_URL and IONOS_TOKEN can point it at "steady sim".
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/rulefile"
)

func main() {
	dryRun := flag.Bool("dry-run", false, "print the plan, and change nothing")
	flag.Parse()
	if flag.NArg() != 1 {
		log.Fatal("usage: account [-dry-run] FILE")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Stdout, flag.Arg(0), *dryRun)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer, path string, dryRun bool) error {
	datacenters, err := rulefile.ReadDatacenters(path)
	if err != nil {
		return err
	}
	client, err := steady.NewClient(steady.WithIONOSFromEnv())
	if err != nil {
		return err
	}
	defer client.Close()

	printPlan := func(plan *steady.SyncAllResult) error {
		_, err := fmt.Fprintln(out, plan)
		return err
	}
	// Approve sees the plan before the first write. After a failure, running the tool again finishes the job.
	result, err := client.Firewall.SyncAll(ctx, datacenters, &steady.SyncAllOptions{DryRun: dryRun, Approve: printPlan})
	if err != nil {
		return err
	}
	if dryRun || len(result.Steps) == 0 {
		return printPlan(result)
	}
	_, err = fmt.Fprintln(out, "Applied.")
	return err
}
