package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/cmd/steady/internal/input"
)

// selection holds the flags that pick an IONOS object. Each is a name or an id, and empty to search everywhere.
type selection struct {
	datacenter, server, nic, group string
}

func (a *app) datacenterFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&a.pick.datacenter, "datacenter", "", "the data center's `name` or id (default: all)")
	completeFlag(cmd, "datacenter", a.completeDatacenters)
}

func (a *app) serverFlags(cmd *cobra.Command) {
	a.datacenterFlag(cmd)
	cmd.Flags().StringVar(&a.pick.server, "server", "", "the server's `name` or id")
	completeFlag(cmd, "server", a.completeServers)
}

func (a *app) nicFlags(cmd *cobra.Command) {
	a.serverFlags(cmd)
	cmd.Flags().StringVar(&a.pick.nic, "nic", "", "the NIC's `name` or id")
	completeFlag(cmd, "nic", a.completeNICs)
}

// ownerFlags gives a command the flags that name a NIC or a security group.
func (a *app) ownerFlags(cmd *cobra.Command) {
	a.nicFlags(cmd)
	cmd.Flags().StringVar(&a.pick.group, "security-group", "", "the security group's `name` or id")
	completeFlag(cmd, "security-group", a.completeGroups)
	cmd.MarkFlagsMutuallyExclusive("nic", "security-group")
	cmd.MarkFlagsMutuallyExclusive("server", "security-group")
}

// owner is a NIC or group that has been looked up.
type owner struct {
	ref   steady.RuleOwner
	label string
	// nic is nil for a group, and for a NIC that a first read did not show.
	nic *steady.NIC
}

// findOwner looks up the owner that the flags name. Given only ids, it lists nothing.
func (a *app) findOwner(ctx context.Context) (owner, error) {
	pick, firewall := a.pick, a.client.Firewall
	switch {
	case pick.server == "" && pick.nic == "" && pick.group == "":
		return owner{}, invalidf("say whose rules: pass --server, with --nic if it has several, or --security-group")

	case input.IsUUID(pick.datacenter) && input.IsUUID(pick.group):
		ref := steady.SecurityGroupRef{DatacenterID: pick.datacenter, GroupID: pick.group}
		return owner{ref: ref, label: ref.String()}, reachable(firewall.List(ctx, ref, nil))

	case input.IsUUID(pick.datacenter) && input.IsUUID(pick.server) && input.IsUUID(pick.nic):
		ref := steady.NICRef{DatacenterID: pick.datacenter, ServerID: pick.server, NICID: pick.nic}
		nic, resp, err := firewall.GetNIC(ctx, ref)
		return owner{ref, ref.String(), nic}, reachable(nic, resp, err)

	case pick.group != "":
		group, err := firewall.FindSecurityGroup(ctx, pick.datacenter, pick.group)
		if err != nil {
			return owner{}, err
		}
		return owner{ref: group.SecurityGroupRef, label: "group " + group.DatacenterName + "/" + group.Name}, nil
	}
	nic, err := firewall.FindNIC(ctx, pick.datacenter, pick.server, pick.nic)
	if err != nil {
		return owner{}, err
	}
	return owner{nic.NICRef, "NIC " + nic.Path(), nic}, nil
}
