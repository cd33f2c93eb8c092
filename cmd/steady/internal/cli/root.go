// Package cli holds the commands of steady.
package cli

import (
	"context"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/cmd/steady/internal/console"
	"github.com/steady-sdk/steady/ironic"
)

// Process is the arguments and standard streams of a run.
type Process struct {
	Args            []string
	Stdin           io.Reader
	StdinIsTerminal bool
	Stdout, Stderr  *console.Stream
}

// app is one run of one command.
type app struct {
	Process
	connection
	change
	pick   selection
	client *steady.Client
	ironic *ironic.Client
	timer  pausableTimeout
	// vlanLists are the projects' VLANs, each list read once.
	vlanLists map[string]vlanList

	json bool
	// doc is what --json prints at the end, whether the command failed or not.
	doc map[string]any
	// started is set once the command line has been accepted.
	started bool
}

// Run carries out a command line and returns the exit code. Ending ctx interrupts it.
func Run(ctx context.Context, p Process) int {
	a := &app{Process: p, doc: map[string]any{}, vlanLists: map[string]vlanList{}}
	root := a.rootCommand()
	root.SetArgs(append([]string{}, p.Args...)) // nil would mean os.Args
	root.SetOut(p.Stdout.Writer)
	root.SetErr(p.Stderr.Writer)
	cmd, err := root.ExecuteContextC(ctx)
	return a.finish(ctx, cmd, err)
}

func (a *app) rootCommand() *cobra.Command {
	root := group("steady", "Change networks and firewalls on APIs that answer from stale caches",
		a.connected(a.devicesCommand()), a.connected(a.vlansCommand()), a.nodesCommand(),
		a.connectedToIONOS(a.firewallCommand()), a.connectedToIONOS(a.datacentersCommand()), a.connectedToIONOS(a.serversCommand()),
		a.connectedToIONOS(a.nicsCommand()), a.connectedToIONOS(a.groupsCommand()),
		a.simCommand(), a.proxyCommand(), a.driftCommand())
	root.Long = root.Short + `.

A change shows its plan and asks first, succeeds only once it has been read
back, and is finished by running it again. Try it all on "steady sim".

Environment:
  METAL_API_URL           base URL of a Metal v1 API; there is no default
  METAL_AUTH_TOKEN        its token, or else PACKET_AUTH_TOKEN
  METAL_PROJECT_ID        default for --project
  IONOS_TOKEN             or else IONOS_USERNAME and IONOS_PASSWORD
  IONOS_API_URL           default: IONOS Cloud's own
  IONOS_CONTRACT_NUMBER   for a user with several contracts
  IONOS_CONFIG_FILE       the vendor's configuration file, for what is not set above
  IONOS_CURRENT_PROFILE   the profile to use in it
  IONOS_PINNED_CERT       SHA-256 fingerprint of the only certificate to trust
  OS_CLOUD                an entry of clouds.yaml, for "steady nodes"
  OS_AUTH_URL, OS_...     or else the variables of an openrc file

Exit codes:
` + exitCodeHelp()
	root.Version = steady.Version
	root.SilenceErrors, root.SilenceUsage = true, true
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print one JSON object on standard output")
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	return root
}

// group is a command that only holds others. Left to itself, cobra would
// answer a misspelt one with help and success.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use: name, Short: short, SuggestionsMinimumDistance: 2, DisableFlagsInUseLine: true,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return nil
			}
			if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
				return invalidf("unknown command %q: did you mean %s?", args[0], strings.Join(near, " or "))
			}
			return invalidf("unknown command %q", args[0])
		},
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(commands...)
	return cmd
}

// run adapts a command's body to cobra.
func (a *app) run(body func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if err := refuseEmptyFlags(cmd); err != nil {
			return err
		}
		a.started = true
		return body(cmd.Context(), args)
	}
}

func texts[T ~string](values []T) []string {
	return mapped(values, func(v T) string { return string(v) })
}

// mapped never returns nil, so that JSON shows an empty list as one.
func mapped[T, U any](items []T, f func(T) U) []U {
	out := make([]U, len(items))
	for i, item := range items {
		out[i] = f(item)
	}
	return out
}
