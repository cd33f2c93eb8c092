package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/steady-sdk/steady"
)

func (a *app) groupsCommand() *cobra.Command {
	return group("groups", "List, attach, detach and delete IONOS security groups",
		a.listGroupsCommand(),
		a.membershipCommand("attach", "Attach groups to a NIC, or to a server and so to all its NICs", true),
		a.membershipCommand("detach", "Detach groups from a NIC or a server", false),
		a.deleteGroupCommand())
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
	attached, detached := either(attach, groups, nil), either(attach, nil, groups)
	server := steady.WantedServer{ID: member.ServerID, Groups: attached, Detach: detached}
	if member.NICID != "" {
		server = steady.WantedServer{ID: member.ServerID, NICs: []steady.WantedNIC{{ID: member.NICID, Groups: attached, Detach: detached}}}
	}
	asWanted := either(attach, "the groups are attached", "the groups are not attached there")
	return a.changeAccount(ctx, oneServer(member.DatacenterID, server), asWanted)
}

func (a *app) deleteGroupCommand() *cobra.Command {
	var detach bool
	cmd := a.changing(&cobra.Command{
		Use: "delete GROUP", Short: "Delete a group, with its rules", Args: cobra.ExactArgs(1), ValidArgsFunction: a.completeGroups,
		RunE: a.call(a.ionos, func(ctx context.Context, args []string) error { return a.deleteGroup(ctx, args[0], detach) }),
	})
	a.datacenterFlag(cmd)
	cmd.Flags().BoolVar(&detach, "detach", false, "first take it off its NICs and servers, which lose the traffic that it allows")
	return cmd
}

func (a *app) deleteGroup(ctx context.Context, name string, detach bool) error {
	inventory, err := whileBusy(a, "Reading", func() (*steady.Inventory, error) { return a.client.Firewall.Inventory(ctx, a.pick.datacenter) })
	if err != nil {
		return err
	}
	group, err := inventory.FindSecurityGroup("", name)
	if err != nil {
		return err
	}
	dc, err := inventory.FindDatacenter(group.DatacenterID)
	if err != nil {
		return err
	}
	members := detaching(dc, group.GroupID)
	if len(members) > 0 && !detach {
		return invalidf("group %s is attached on %s: pass --detach to take it off first", group.Name, count(len(members), "server"))
	}
	wanted := steady.WantedDatacenter{ID: dc.ID, Groups: []steady.WantedGroup{{ID: group.GroupID, Delete: true}}, Servers: members}
	return a.changeAccount(ctx, []steady.WantedDatacenter{wanted}, "the group is gone")
}

// detaching returns the entries that take a group off all its members.
func detaching(dc *steady.Datacenter, groupID string) []steady.WantedServer {
	var servers []steady.WantedServer
	for _, server := range dc.Servers {
		wanted := steady.WantedServer{ID: server.ServerID, Detach: []string{groupID}}
		for _, nic := range server.NICs {
			if slices.Contains(nic.SecurityGroupIDs, groupID) {
				wanted.NICs = append(wanted.NICs, steady.WantedNIC{ID: nic.NICID, Detach: wanted.Detach})
			}
		}
		if wanted.NICs != nil || slices.Contains(server.SecurityGroupIDs, groupID) {
			servers = append(servers, wanted)
		}
	}
	return servers
}
