package cli

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/cmd/steady/internal/console"
	"github.com/steady-sdk/steady/ironic"
)

// completionTimeout is how long the Tab key may keep a person waiting.
const completionTimeout = 2 * time.Second

// complete offers fixed values for a flag.
func complete[T ~string](cmd *cobra.Command, flag string, values []T) {
	completeFlag(cmd, flag, cobra.FixedCompletions(texts(values), cobra.ShellCompDirectiveNoFileComp))
}

func completeFlag(cmd *cobra.Command, flag string, f cobra.CompletionFunc) {
	_ = cmd.RegisterFlagCompletionFunc(flag, f) // It fails only for a flag that is not there.
}

// candidate is an object that a word could name.
type candidate struct{ name, id, place string }

// offer completes a name or an id. It offers nothing if the API is slow or not set up.
func (a *app) offer(cmd *cobra.Command, api backEnd, prefix string, list func(context.Context) []candidate) ([]cobra.Completion, cobra.ShellCompDirective) {
	disconnect, err := api()
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	defer disconnect()
	ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
	defer cancel()
	var names, ids []cobra.Completion
	offered := map[string]bool{}
	// A word that needs quotes is left out, since a shell might act on what is in it.
	fits := func(word string) bool {
		return word != "" && !offered[word] && strings.HasPrefix(word, prefix) && console.ShellWords(word) == word && !strings.HasPrefix(word, "-")
	}
	for _, c := range list(ctx) {
		if fits(c.name) {
			offered[c.name] = true
			names = append(names, c.name)
		}
		if fits(c.id) {
			ids = append(ids, cobra.CompletionWithDesc(c.id, console.Escape(join(c.name, c.place))))
		}
	}
	return append(names, ids...), cobra.ShellCompDirectiveNoFileComp
}

func (a *app) completeDevices(cmd *cobra.Command, _ []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return a.offer(cmd, a.metal, prefix, func(ctx context.Context) (found []candidate) {
		_ = a.eachDevice(ctx, deviceFilter{}, func(d *steady.Device) { found = append(found, candidate{d.Hostname, d.ID, ""}) })
		return found
	})
}

func (a *app) completeVLANs(cmd *cobra.Command, _ []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return a.offer(cmd, a.metal, prefix, func(ctx context.Context) []candidate {
		vlans, _ := a.projectVLANs(ctx, "")
		return mapped(vlans, func(v *steady.VLAN) candidate { return candidate{strconv.Itoa(v.VXLAN), v.ID, placeOf(v)} })
	})
}

func (a *app) completeDatacenters(cmd *cobra.Command, _ []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return a.offer(cmd, a.ionos, prefix, func(ctx context.Context) []candidate {
		all, _ := a.client.Firewall.ListDatacenters(ctx)
		return mapped(all, func(dc *steady.Datacenter) candidate { return candidate{dc.Name, dc.ID, dc.Location} })
	})
}

func (a *app) completeServers(cmd *cobra.Command, _ []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return a.offer(cmd, a.ionos, prefix, func(ctx context.Context) []candidate {
		all, _ := a.client.Firewall.ListServers(ctx, a.pick.datacenter)
		return mapped(all, func(s *steady.Server) candidate { return candidate{s.Name, s.ServerID, s.DatacenterName} })
	})
}

func (a *app) completeNICs(cmd *cobra.Command, _ []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return a.offer(cmd, a.ionos, prefix, func(ctx context.Context) []candidate {
		all, _ := a.client.Firewall.ListNICs(ctx, a.pick.datacenter, a.pick.server)
		return mapped(all, func(n *steady.NIC) candidate {
			return candidate{n.Name, n.NICID, n.DatacenterName + "/" + n.ServerName}
		})
	})
}

func (a *app) completeGroups(cmd *cobra.Command, _ []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return a.offer(cmd, a.ionos, prefix, func(ctx context.Context) []candidate {
		all, _ := a.client.Firewall.ListSecurityGroups(ctx, a.pick.datacenter)
		return mapped(all, func(g *steady.SecurityGroup) candidate { return candidate{g.Name, g.GroupID, g.DatacenterName} })
	})
}

func (a *app) completeNodes(cmd *cobra.Command, _ []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return a.offer(cmd, a.openStack, prefix, func(ctx context.Context) []candidate {
		all, _ := a.ironic.Nodes.List(ctx, nil)
		return mapped(all, func(n *ironic.NodeSummary) candidate { return candidate{n.Name, n.ID, n.ResourceClass} })
	})
}

// completeNodeField offers the values that the nodes have in one field.
func (a *app) completeNodeField(field func(*ironic.NodeSummary) string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
		return a.offer(cmd, a.openStack, prefix, func(ctx context.Context) []candidate {
			all, _ := a.ironic.Nodes.List(ctx, nil)
			return mapped(all, func(n *ironic.NodeSummary) candidate { return candidate{name: field(n)} })
		})
	}
}
