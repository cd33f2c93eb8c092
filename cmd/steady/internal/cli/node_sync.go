package cli

import (
	"cmp"
	"context"
	"io"
	"sync"

	"github.com/spf13/cobra"

	"github.com/steady-sdk/steady/cmd/steady/internal/input"
	"github.com/steady-sdk/steady/ironic"
)

func (a *app) syncNodesCommand() *cobra.Command {
	f := newNodeFlags()
	cmd := a.changing(&cobra.Command{
		Use: "sync FILE", Short: "Make the bonds and VLANs of nodes match a JSON or YAML file",
		Long: `Make the bonds and VLANs of nodes match a JSON or YAML file, or "-" for standard
input. "steady nodes export" writes one:

  nodes:
    - name: node-1
      type: hybrid-bonded
      links:
        - name: bond0
          tagged: [web, 200, {network: storage, address: 10.40.0.5}]
    - name: node-2
      links:
        - {name: bond0, members: [eth0, eth1, eth2], mode: 802.3ad, native: management, tagged: []}
        - {name: eth3, native: none}

A node, a link or a key that the file leaves out stays as it is. A list is exact.
If any node cannot be planned, none is changed.`,
		Args: cobra.ExactArgs(1), ValidArgsFunction: completeRuleFiles,
		RunE: a.call(a.openStack, func(ctx context.Context, args []string) error { return a.syncNodes(ctx, f, args[0]) }),
	})
	f.registerChange(cmd)
	f.registerDetachVLANs(cmd)
	cmd.Flags().BoolVar(&a.check, "check", false, "change nothing, and exit with 8 if there is drift")
	cmd.MarkFlagsMutuallyExclusive("check", "rebind")
	return cmd
}

func (a *app) syncNodes(ctx context.Context, f *nodeFlags, name string) error {
	if a.check { // Drift is drift, whatever it would take to undo it.
		f.changeBonds, f.detachVLANs, f.trunkNovaPort = true, true, true
	}
	options, err := a.fleetOptions(f)
	if err != nil {
		return err
	}
	rack, err := readFile(ctx, a, name, func(r io.Reader) (*ironic.Rack, error) { return input.ReadRack(name, r) })
	if err != nil {
		return err
	}
	s := &rackSync{app: a, layouts: map[string]ironic.NodeLayout{}}
	targets := mapped(rack.Nodes, func(node ironic.NodeLayout) *target {
		ref := cmp.Or(node.ID, node.Name)
		s.layouts[ref] = node
		return newNodeTarget(ref, "")
	})
	err = a.changeNodes(ctx, f, targets, nodeChange{state: "as in the file", options: options, fleetCall: s.call})
	a.unfinishedIDs = nil // The file names the nodes.
	if !a.check || err != nil {
		return err
	}
	a.doc["drift"] = a.status == planned
	if a.status == planned {
		return exitDrift.errorf("drift: the nodes differ from the file")
	}
	return nil
}

// rackSync is the [fleetCall] for a rack file.
type rackSync struct {
	*app
	// layouts are by what the file calls each node and, once it has been read, by its id.
	layouts     map[string]ironic.NodeLayout
	tellOmitted sync.Once
}

func (s *rackSync) call(ctx context.Context, nodes []string, o *ironic.FleetOptions) ([]ironic.FleetResult, error) {
	rack := &ironic.Rack{Nodes: mapped(nodes, func(node string) ironic.NodeLayout { return s.layouts[node] })}
	result, err := s.ironic.Nodes.Sync(ctx, rack, &ironic.SyncOptions{FleetOptions: *o})
	if result == nil {
		return nil, err
	}
	for _, node := range result.Nodes {
		layout := s.layouts[node.Node]
		layout.Name, layout.ID = "", node.Conversion.Node.ID
		s.layouts[layout.ID] = layout
	}
	s.tellOmitted.Do(func() {
		s.doc["omitted"] = append([]*ironic.NodeSummary{}, result.Omitted...)
		names := mapped(result.Omitted, func(n *ironic.NodeSummary) string { return cmp.Or(n.Name, n.ID) })
		if len(names) > 0 {
			s.report().Linef("Not in the file, and left alone: %s.", someOf(names))
		}
	})
	return result.Nodes, err
}
