package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/cmd/steady/internal/input"
	"github.com/steady-sdk/steady/ironic"
)

// nodeFlags are the flags of the commands that change nodes. Each command registers those that it has.
type nodeFlags struct {
	convertFlags
	resourceClass     string
	managementNetwork string
	changeBonds       bool

	dropLinks, rebind, trustDriver, trunkNovaPort bool
	verify                                        string
	printConfig                                   string
}

func newNodeFlags() *nodeFlags {
	return &nodeFlags{convertFlags: convertFlags{concurrency: 8, maxFailures: 1}}
}

// selectorFlags adds the ways to pick nodes without naming them as arguments.
func (a *app) selectorFlags(cmd *cobra.Command, f *nodeFlags, all string) {
	f.registerIDsFile(cmd, "node")
	a.resourceClassFlag(cmd, &f.resourceClass)
	cmd.Flags().BoolVar(&f.all, "all", false, all)
}

// registerChange adds the flags that say what a change of links may do, and how it is checked.
func (f *nodeFlags) registerChange(cmd *cobra.Command) {
	f.registerFleet(cmd, "node")
	managementNetworkFlag(cmd, &f.managementNetwork)
	flags := cmd.Flags()
	flags.BoolVar(&f.changeBonds, "change-bonds", false, "allow changing a bond's members, which needs maintenance and drops its link")
	flags.BoolVar(&f.dropLinks, "drop-links", false, "allow taking a live link down for a moment, as its first tagged VLAN may need")
	flags.BoolVar(&f.rebind, "rebind", false, "attach the management link and the named links again, to repair a switch that missed a change")
	flags.BoolVar(&f.trustDriver, "trust-driver", false, "accept a tagged VLAN whose subport stays DOWN, for a switch driver that reports none")
	flags.BoolVar(&f.trunkNovaPort, "trunk-nova-port", false, "allow tagged VLANs on a Nova server's port, although Nova cannot delete the server while they are there")
	flags.StringVar(&f.verify, "verify", "", "a shell `command` that checks each node, given in $STEADY_NODE_ID, _NAME and _ADDRESS; if it fails, the node is rolled back")
	flags.StringVar(&f.printConfig, "print-config", "", "with --dry-run, print the server's own configuration for the planned state, in this `format`: netplan or network-data")
	complete(cmd, "print-config", configFormats)
}

func (f *nodeFlags) registerDetachVLANs(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.detachVLANs, "detach-vlans", false, "drop, for good, the VLANs that are in the way on links that are not named")
}

func (a *app) fleetOptions(f *nodeFlags) (ironic.FleetOptions, error) {
	options := ironic.FleetOptions{
		ConvertOptions: ironic.ConvertOptions{
			ManagementNetwork: f.managementNetwork, ChangeBonds: f.changeBonds, DetachVLANs: f.detachVLANs,
			DropLinks: f.dropLinks, Rebind: f.rebind, TrustDriver: f.trustDriver, TrunkNovaPort: f.trunkNovaPort,
		},
		Concurrency: f.concurrency, MaxFailures: cmp.Or(f.maxFailures, ironic.NoFailureLimit),
	}
	if f.verify != "" {
		options.Verify = verifyWith(f.verify, a.poll.Timeout)
	}
	if f.printConfig == "" {
		return options, f.checkConcurrency()
	}
	if !a.dryRun {
		return options, invalidf(`--print-config needs --dry-run; "steady nodes config" prints what a node has now`)
	}
	a.printsFile = true
	return options, cmp.Or(f.checkConcurrency(), configFormat(f.printConfig).Validate())
}

// fleetCall is one of the SDK's calls for many nodes.
type fleetCall func(ctx context.Context, nodes []string, o *ironic.FleetOptions) ([]ironic.FleetResult, error)

// nodeChange is what differs between the commands that change nodes.
type nodeChange struct {
	// to is the type of a conversion. Any other change has a state, such as "on VLAN web".
	to        steady.NetworkType
	state     string
	options   ironic.FleetOptions
	fleetCall fleetCall
}

func (a *app) changeNodes(ctx context.Context, f *nodeFlags, targets []*target, change nodeChange) error {
	if f.printConfig != "" && len(targets) > 1 && !a.json {
		return invalidf("--print-config prints one file, and there are %d nodes: name one, or pass --json", len(targets))
	}
	converter := &nodeConverter{app: a, nodeChange: change, targets: targets, format: configFormat(f.printConfig)}
	c := &conversion{
		app: a, converter: converter, noun: "node", harm: "will have a link go down",
		flags: f.convertFlags, to: change.to, state: change.state, targets: targets,
	}
	err := c.run(ctx)
	if err == nil && f.printConfig != "" && !a.json {
		a.Stdout.Source(converter.configs[targets[0].id])
	}
	return err
}

// selectNodes takes --all and --resource-class to mean the nodes that are in one of the states.
func (a *app) selectNodes(ctx context.Context, f *nodeFlags, words []string, states ...string) ([]*target, error) {
	names, err := a.namedNodes(ctx, f, words)
	switch {
	case err != nil:
		return nil, err
	case len(names) > 0:
		return distinct(mapped(names, func(name string) *target { return newNodeTarget(strings.TrimSpace(name), "") })), nil
	case !f.all && f.resourceClass == "":
		return nil, invalidf("no nodes: give their ids or names, --ids-file, --resource-class, or --all for every %s node", strings.Join(states, " or "))
	}
	nodes, err := a.listNodes(ctx, ironic.ListOptions{ResourceClass: f.resourceClass})
	nodes = slices.DeleteFunc(nodes, func(n *ironic.NodeSummary) bool { return !slices.Contains(states, n.ProvisionState) })
	if err == nil && len(nodes) == 0 {
		err = exitNotFound.errorf("no %s node matches", strings.Join(states, " or "))
	}
	return mapped(nodes, func(n *ironic.NodeSummary) *target { return newNodeTarget(n.ID, n.Name) }), err
}

// namedNodes returns the nodes of the arguments and of --ids-file.
func (a *app) namedNodes(ctx context.Context, f *nodeFlags, words []string) ([]string, error) {
	byName, byClass := len(words) > 0 || f.idsFile != "", f.resourceClass != ""
	if (byName && (byClass || f.all)) || (byClass && f.all) {
		return nil, invalidf("give nodes, --resource-class or --all, but only one of them")
	}
	if f.idsFile == "" {
		return words, nil
	}
	listed, err := readFile(ctx, a, f.idsFile, input.NodeIDs)
	return slices.Concat(words, listed), err
}

func newNodeTarget(id, name string) *target {
	return &target{id: id, name: name, from: networkTypeName(steady.NetworkTypeUnknown), status: refused}
}
