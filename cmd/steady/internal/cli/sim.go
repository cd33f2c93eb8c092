package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/steady-sdk/steady/cmd/steady/internal/console"
	"github.com/steady-sdk/steady/sim"
)

// maxSimDevices keeps the simulator's memory to about a gigabyte.
const maxSimDevices = 100_000

type simFlags struct {
	listen string
	conditionFlags
	devices int
}

func (a *app) simCommand() *cobra.Command {
	var f simFlags
	cmd := &cobra.Command{
		Use: "sim", Short: "Serve the simulator, with demo data and chosen faults", Args: cobra.NoArgs,
		Long: `Serve the simulated Metal, IONOS, Compute Engine and F5 XC APIs until interrupted.

It prints the variables to export and the ids of its demo data, in a form that
a shell can source. State is kept in memory only.

` + faultHelp(),
		Example: `  steady sim
  steady sim --cache-ttl 30s --lag 500ms --latency 20ms
  steady sim --fault 'drop-after,route=POST /ports/*/disbond,times=1'
  steady sim --devices 500 --fault random,rate=0.1 --seed 7`,
		RunE: a.run(func(ctx context.Context, _ []string) error { return a.serve(ctx, f) }),
	}
	flags := cmd.Flags()
	flags.StringVar(&f.listen, "listen", "127.0.0.1:8080", "`address` to listen on; port 0 picks a free one")
	flags.Uint64Var(&f.options.Seed, "seed", 0, "seed for new ids and random faults")
	flags.Var(nonNegative(&f.devices), "devices", "add this many layer3 devices, tagged fleet")
	f.register(cmd)
	complete(cmd, "fault", faultKinds())
	return cmd
}

func (a *app) serve(ctx context.Context, f simFlags) error {
	if f.devices > maxSimDevices {
		return invalidf("--devices is at most %d", maxSimDevices)
	}
	options, faults, err := f.resolve()
	if err != nil {
		return err
	}
	s, err := sim.Listen(f.listen, options)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	defer s.Close()
	s.Inject(faults...)
	s.SeedDemo()
	devices := s.Metal.Devices(sim.MetalProject)
	for i := range f.devices {
		s.Metal.AddDevice(sim.MetalDevice{Hostname: fmt.Sprint("fleet-", i+1), Tags: []string{"fleet"}})
	}
	if err := a.announce(s, devices); err != nil {
		return err
	}
	a.Stderr.Linef("Listening on %s. Ctrl-C stops it.", s.URL())
	<-ctx.Done()
	return nil
}

// announce prints how to reach the simulator, and what is in it.
func (a *app) announce(s *sim.Server, devices []*sim.MetalDevice) error {
	exports := [][2]string{
		{"METAL_API_URL", s.Metal.URL()}, {"METAL_AUTH_TOKEN", s.Token()}, {"METAL_PROJECT_ID", sim.MetalProject},
		{"IONOS_API_URL", s.IONOS.URL()}, {"IONOS_TOKEN", s.Token()},
	}
	var demo [][]string // kind, id, name
	for _, d := range devices {
		demo = append(demo, []string{"device", d.ID, d.Hostname})
	}
	for _, v := range s.Metal.VLANs(sim.MetalProject) {
		demo = append(demo, []string{"vlan", v.ID, fmt.Sprint(v.VXLAN, " in ", v.Metro)})
	}
	demo = append(demo,
		[]string{"datacenter", sim.DemoDatacenter, "IONOS"}, []string{"server", sim.DemoServer, "IONOS"},
		[]string{"nic", sim.DemoNIC, "IONOS"}, []string{"security-group", sim.DemoSecurityGroup, "IONOS"},
		[]string{"router", fmt.Sprintf("projects/%s/regions/%s/routers/%s", sim.GCEProject, sim.GCERegion, sim.GCERouter), "Compute Engine"},
	)
	if a.json {
		vars := map[string]string{}
		for _, v := range exports {
			vars[v[0]] = v[1]
		}
		return a.Stdout.JSON(map[string]any{
			"url": s.URL(), "token": s.Token(), "env": vars,
			"apis": map[string]string{"metal": s.Metal.URL(), "ionos": s.IONOS.URL(), "gce": s.GCE.URL(), "f5xc": s.F5XC.URL()},
			"demo": mapped(demo, func(row []string) map[string]string {
				return map[string]string{"kind": row[0], "id": row[1], "name": row[2]}
			}),
		})
	}
	lines := mapped(exports, func(v [2]string) string { return "export " + v[0] + "=" + console.ShellWords(v[1]) })
	lines = append(lines, "# With the same token: Compute Engine at "+s.GCE.URL()+", F5 XC at "+s.F5XC.URL(), "# Demo data:")
	for _, line := range console.Align(demo) {
		lines = append(lines, "#   "+line)
	}
	a.Stdout.Lines(lines...)
	return a.Stdout.Err()
}
