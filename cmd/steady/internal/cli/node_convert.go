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

type nodeConvertFlags struct {
	convertFlags
	resourceClass     string
	managementNetwork string
	changeBonds       bool
	bondMode          string

	dropLinks, rebind, trustDriver, trunkNovaPort bool
	verify                                        string
}

func (a *app) convertNodesCommand() *cobra.Command {
	f := nodeConvertFlags{convertFlags: convertFlags{concurrency: 8, maxFailures: 1}}
	cmd := a.changing(&cobra.Command{
		Use: "convert --to TYPE (NODE... | --ids-file FILE | --resource-class CLASS | --all)", Short: "Convert one node, or many, to a network type",
		Long: `Convert active nodes to a network type: ` + strings.Join(texts(steady.NetworkTypes()), ", ") + `.

A VLAN is a Neutron network, given by id, name or VLAN number. The type that a
node has already, with other VLANs, changes only those that differ. The plan
marks each step that drops a link. Only the switch is changed: the server's own
network configuration is up to you.

A node that fails is put back as it was. Of many nodes, one is changed first,
and more at a time as they succeed.`,
		Example: `  steady nodes convert --to layer3 --management-network management --change-bonds node-1
  steady nodes convert --to hybrid-bonded --vlan bond0=100,200 --resource-class gpu --drop-links --dry-run
  steady nodes convert --to hybrid-bonded --vlan bond0=web --verify 'ping -c 3 "$STEADY_NODE_ADDRESS"' node-1
  steady nodes convert --to hybrid --vlan eth1=db --change-bonds --ids-file nodes.txt --yes`,
		ValidArgsFunction: a.completeNodes,
		RunE:              a.call(a.openStack, func(ctx context.Context, words []string) error { return a.convertNodes(ctx, f, words) }),
	})
	f.register(cmd, "node")
	a.resourceClassFlag(cmd, &f.resourceClass)
	managementNetworkFlag(cmd, &f.managementNetwork)
	flags := cmd.Flags()
	flags.BoolVar(&f.all, "all", false, "every active node")
	flags.BoolVar(&f.changeBonds, "change-bonds", false, "allow changing a bond's members, which needs maintenance and drops its link")
	flags.BoolVar(&f.dropLinks, "drop-links", false, "allow taking a live link down for a moment, as its first tagged VLAN may need")
	flags.BoolVar(&f.rebind, "rebind", false, "attach the management link and the named links again, to repair a switch that missed a change")
	flags.BoolVar(&f.trustDriver, "trust-driver", false, "accept a tagged VLAN whose subport stays DOWN, for a switch driver that reports none")
	flags.BoolVar(&f.trunkNovaPort, "trunk-nova-port", false, "allow tagged VLANs on a Nova server's port, although Nova cannot delete the server while they are there")
	flags.StringVar(&f.verify, "verify", "", "a shell `command` that checks each node, given in $STEADY_NODE_ID, _NAME and _ADDRESS; if it fails, the node is rolled back")
	flags.StringVar(&f.bondMode, "bond-mode", "", "the `mode` of a bond that has to be created, such as 802.3ad (default: Ironic's)")
	complete(cmd, "bond-mode", []string{"802.3ad", "active-backup", "balance-alb", "balance-rr", "balance-tlb", "balance-xor", "broadcast"})
	return cmd
}

func (a *app) convertNodes(ctx context.Context, f nodeConvertFlags, words []string) error {
	g, err := f.goal(splitNames)
	if err != nil {
		return err
	}
	options := ironic.FleetOptions{
		ConvertOptions: ironic.ConvertOptions{
			ManagementNetwork: f.managementNetwork, VLANs: g.vlans, NativeVLANs: g.natives,
			ChangeBonds: f.changeBonds, BondMode: f.bondMode, DetachVLANs: f.detachVLANs,
			DropLinks: f.dropLinks, Rebind: f.rebind, TrustDriver: f.trustDriver, TrunkNovaPort: f.trunkNovaPort,
		},
		Concurrency: f.concurrency, MaxFailures: cmp.Or(f.maxFailures, ironic.NoFailureLimit),
	}
	if f.verify != "" {
		options.Verify = verifyWith(f.verify, a.poll.Timeout)
	}
	if err := options.Validate(g.to); err != nil {
		return err
	}
	targets, err := a.selectNodes(ctx, f, words)
	if err != nil {
		return err
	}
	converter := &nodeConverter{app: a, to: g.to, options: options, targets: targets, shown: map[string][]ironic.Step{}}
	c := &conversion{app: a, converter: converter, noun: "node", harm: "will have a link go down", flags: f.convertFlags, to: g.to, targets: targets}
	return c.run(ctx)
}

func (a *app) selectNodes(ctx context.Context, f nodeConvertFlags, words []string) ([]*target, error) {
	byName, byClass := len(words) > 0 || f.idsFile != "", f.resourceClass != ""
	switch {
	case byName && (byClass || f.all), byClass && f.all:
		return nil, invalidf("give nodes, --resource-class or --all, but only one of them")
	case byClass || f.all:
		return a.activeNodes(ctx, f.resourceClass)
	case !byName:
		return nil, invalidf("no nodes: give their ids or names, --ids-file, --resource-class, or --all for every active node")
	case f.idsFile != "":
		listed, err := readFile(ctx, a, f.idsFile, input.NodeIDs)
		if err != nil {
			return nil, err
		}
		words = slices.Concat(words, listed)
	}
	return distinct(mapped(words, func(word string) *target { return newNodeTarget(strings.TrimSpace(word), "") })), nil
}

// activeNodes leaves out the nodes in other states, since Ironic binds no ports on them.
func (a *app) activeNodes(ctx context.Context, resourceClass string) ([]*target, error) {
	nodes, err := a.listNodes(ctx, ironic.ListOptions{ProvisionState: "active", ResourceClass: resourceClass})
	if err == nil && len(nodes) == 0 {
		err = exitNotFound.errorf("no active node matches")
	}
	return mapped(nodes, func(n *ironic.NodeSummary) *target { return newNodeTarget(n.ID, n.Name) }), err
}

func newNodeTarget(id, name string) *target {
	return &target{id: id, name: name, from: networkTypeName(steady.NetworkTypeUnknown), status: refused}
}
