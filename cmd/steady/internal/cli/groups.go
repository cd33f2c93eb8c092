package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/cmd/steady/internal/input"
	"github.com/steady-sdk/steady/cmd/steady/internal/rollout"
)

func (a *app) groupsCommand() *cobra.Command {
	return group("groups", "List, attach and detach IONOS security groups",
		a.listGroupsCommand(),
		a.membershipCommand("attach", "Attach groups to a NIC, or to a server and so to all its NICs", true),
		a.membershipCommand("detach", "Detach groups from a NIC or a server", false))
}

func (a *app) membershipCommand(verb, short string, attach bool) *cobra.Command {
	cmd := a.changing(&cobra.Command{
		Use: verb + " GROUP... --server SERVER [--nic NIC]", Short: short, Args: cobra.MinimumNArgs(1),
		Long:              short + ". Other groups stay as they are.",
		Example:           "  steady groups " + verb + " admin --server web-2 --nic public",
		ValidArgsFunction: a.completeGroups,
		RunE:              a.call(a.ionos, func(ctx context.Context, groups []string) error { return a.changeGroups(ctx, groups, attach) }),
	})
	a.nicFlags(cmd)
	cmd.MarkFlagsOneRequired("server", "nic")
	return cmd
}

// findMember returns the server or NIC that the flags name. For a server, NICID is empty.
func (a *app) findMember(ctx context.Context) (steady.NICRef, error) {
	if a.pick.nic != "" {
		nic, err := a.client.Firewall.FindNIC(ctx, a.pick.datacenter, a.pick.server, a.pick.nic)
		if err != nil {
			return steady.NICRef{}, err
		}
		return nic.NICRef, nil
	}
	server, err := a.client.Firewall.FindServer(ctx, a.pick.datacenter, a.pick.server)
	if err != nil {
		return steady.NICRef{}, err
	}
	return steady.NICRef{DatacenterID: server.DatacenterID, ServerID: server.ServerID}, nil
}

func (a *app) changeGroups(ctx context.Context, groups []string, attach bool) error {
	member, err := whileBusy(a, "Reading", func() (steady.NICRef, error) { return a.findMember(ctx) })
	if err != nil {
		return err
	}
	asWanted := either(attach, "the groups are attached", "the groups are not attached there")
	scope := oneServer(member.DatacenterID, input.Server{})
	return a.rollOut(ctx, scope, asWanted, func(inventory *steady.Inventory) (*rollout.Plan, error) {
		server, err := inventory.FindServer(member.DatacenterID, member.ServerID)
		if err != nil {
			return nil, err
		}
		ids := slices.Clone(server.SecurityGroupIDs)
		if member.NICID != "" {
			nic, err := inventory.FindNIC(member.DatacenterID, member.ServerID, member.NICID)
			if err != nil {
				return nil, err
			}
			ids = slices.Clone(nic.SecurityGroupIDs)
		}
		var warnings []rollout.Warning
		for _, name := range groups {
			g, err := inventory.FindSecurityGroup(member.DatacenterID, name)
			if err != nil {
				return nil, err
			}
			if attach {
				ids = append(ids, g.GroupID)
				continue
			}
			ids = slices.DeleteFunc(ids, func(id string) bool { return id == g.GroupID })
			if where := otherAttachment(server, member, g.GroupID); where != "" {
				warnings = append(warnings, rollout.Warning{Code: "still-attached", Message: "group " + g.Name + " still applies, through " + where})
			}
		}
		refs := mapped(ids, func(id string) input.GroupRef { return input.GroupRef{NameOrID: id} })
		wanted := input.Server{Ref: input.Ref{ID: member.ServerID}, Groups: refs}
		if member.NICID != "" {
			wanted.Groups, wanted.NICs = nil, []input.NIC{{Ref: input.Ref{ID: member.NICID}, Groups: refs}}
		}
		plan, err := rollout.New(inventory, oneServer(member.DatacenterID, wanted), true)
		if err != nil {
			return nil, err
		}
		plan.Warnings = append(plan.Warnings, warnings...)
		return plan, nil
	})
}

// otherAttachment says where else a group reaches a member: at a NIC's server, or at one of a server's NICs.
func otherAttachment(server *steady.Server, member steady.NICRef, groupID string) string {
	if member.NICID != "" {
		return when(slices.Contains(server.SecurityGroupIDs, groupID), "the server")
	}
	for _, nic := range server.NICs {
		if slices.Contains(nic.SecurityGroupIDs, groupID) {
			return "NIC " + rollout.NICPath(nic)
		}
	}
	return ""
}
