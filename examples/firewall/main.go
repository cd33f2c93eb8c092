// Firewall keeps a NIC's rules equal to a wanted set, on a simulated IONOS API
// that answers from a stale cache and loses the reply to a create.
package main

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/sim"
)

func main() {
	if err := run(context.Background(), os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "firewall:", err)
		os.Exit(1)
	}
}

func port(name string, protocol steady.Protocol, n int) steady.FirewallRuleSpec {
	return steady.FirewallRuleSpec{Name: name, Protocol: protocol, PortRangeStart: steady.Some(n), PortRangeEnd: steady.Some(n)}
}

func run(ctx context.Context, out io.Writer) error {
	api, err := sim.Start(sim.Options{Cache: &sim.Cache{}})
	if err != nil {
		return err
	}
	defer api.Close()
	nic := steady.NICRef(api.IONOS.AddNIC(sim.IONOSNIC{},
		sim.IONOSRule{Name: "ssh", Protocol: "TCP", PortRangeStart: new(22), PortRangeEnd: new(22)},
		sim.IONOSRule{Name: "dns", Protocol: "TCP", PortRangeStart: new(53), PortRangeEnd: new(53)},
		sim.IONOSRule{Name: "tunnel", Protocol: "GRE"}))
	api.Inject(sim.Fault{Kind: sim.HTMLAfter, Route: "POST", Times: 1})

	client, err := steady.NewClient(steady.WithIONOS(api.IONOS.URL(), api.Token()))
	if err != nil {
		return err
	}
	defer client.Close()

	ssh := port("ssh", steady.ProtocolTCP, 22)
	ssh.SourceIP = steady.Some("10.0.0.0/8")
	wanted := []steady.FirewallRuleSpec{
		{Name: "echo reply", Protocol: steady.ProtocolICMP, ICMPType: steady.Some(0)},
		ssh,
		port("dns", steady.ProtocolUDP, 53),
	}
	var result *steady.SyncResult
	for _, step := range []struct {
		title  string
		dryRun bool
	}{{"Dry run", true}, {"Sync", false}, {"Sync again", false}} {
		result, err = client.Firewall.Sync(ctx, nic, wanted, &steady.SyncOptions{Prune: true, DryRun: step.dryRun})
		if err != nil {
			return err
		}
		_, _ = fmt.Fprintf(out, "%s:\n%s\n\n", step.title, result)
	}

	// Null lifts a restriction, and a field that the patch leaves absent stays.
	before := result.Rules[0]
	after, _, err := client.Firewall.Patch(ctx, nic, before.ID, steady.FirewallRulePatch{ICMPType: steady.Null[int]()})
	if err != nil {
		return err
	}
	_, _ = fmt.Fprintf(out, "Patched the ICMP type from %d to %d.\nThe NIC has %d rules.\n", before.ICMPType, after.ICMPType, len(api.IONOS.Rules(nic.NICID)))
	return nil
}
