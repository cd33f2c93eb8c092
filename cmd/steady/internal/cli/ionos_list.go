package cli

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/steady-sdk/steady"
)

// listing is a command that prints IONOS objects, as a table or as JSON.
type listing[T any] struct {
	short, jsonKey string
	read           func(context.Context) ([]T, error)
	header         []string
	// row starts with the id.
	row func(T) []string
}

func (l listing[T]) command(a *app) *cobra.Command {
	var quiet bool
	cmd := &cobra.Command{Use: "list", Short: l.short, Args: cobra.NoArgs}
	cmd.Flags().BoolVarP(&quiet, "quiet", "q", false, "print only ids")
	cmd.RunE = a.call(a.ionos, func(ctx context.Context, _ []string) error {
		items, err := whileBusy(a, "Listing", func() ([]T, error) { return l.read(ctx) })
		switch {
		case err != nil:
			return err
		case a.json:
			a.doc[l.jsonKey] = append([]T{}, items...)
		case quiet:
			a.Stdout.Lines(mapped(items, func(item T) string { return l.row(item)[0] })...)
		default:
			a.Stdout.Table(l.header, mapped(items, l.row))
		}
		return nil
	})
	return cmd
}

type datacenterJSON struct {
	ID          string `json:"id"`
	Name        string `json:"name"`
	Location    string `json:"location"`
	Description string `json:"description"`
}

func (a *app) datacentersCommand() *cobra.Command {
	list := listing[datacenterJSON]{
		short: "List the account's data centers", jsonKey: "datacenters",
		read: func(ctx context.Context) ([]datacenterJSON, error) {
			all, err := a.client.Firewall.ListDatacenters(ctx)
			return mapped(all, func(dc *steady.Datacenter) datacenterJSON {
				return datacenterJSON{dc.ID, dc.Name, dc.Location, dc.Description}
			}), err
		},
		header: []string{"ID", "NAME", "LOCATION", "DESCRIPTION"},
		row:    func(dc datacenterJSON) []string { return []string{dc.ID, dc.Name, dc.Location, dc.Description} },
	}.command(a)
	return group("datacenters", "List IONOS data centers", list)
}

// namedJSON is another object that the listed one is in, or has.
type namedJSON struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

func (n namedJSON) String() string { return cmp.Or(n.Name, n.ID) }

func names(objects []namedJSON) string { return strings.Join(mapped(objects, namedJSON.String), ",") }

// groupNamer returns a function that gives group ids their names.
func groupNamer(inventory *steady.Inventory) func(ids []string) []namedJSON {
	byID := map[string]string{}
	for _, g := range inventory.SecurityGroups() {
		byID[g.GroupID] = g.Name
	}
	return func(ids []string) []namedJSON {
		return mapped(ids, func(id string) namedJSON { return namedJSON{id, byID[id]} })
	}
}

type serverJSON struct {
	ID         string      `json:"id"`
	Name       string      `json:"name"`
	Datacenter namedJSON   `json:"datacenter"`
	NICs       []namedJSON `json:"nics"`
	Groups     []namedJSON `json:"groups"`
}

func (a *app) serversCommand() *cobra.Command {
	list := listing[serverJSON]{
		short: "List servers, with their NICs and groups", jsonKey: "servers", read: a.readServers,
		header: []string{"ID", "DATACENTER", "NAME", "NICS", "GROUPS"},
		row: func(s serverJSON) []string {
			return []string{s.ID, s.Datacenter.String(), s.Name, names(s.NICs), names(s.Groups)}
		},
	}.command(a)
	a.datacenterFlag(list)
	return group("servers", "List IONOS servers", list)
}

func (a *app) readServers(ctx context.Context) ([]serverJSON, error) {
	inventory, err := a.client.Firewall.Inventory(ctx, a.pick.datacenter)
	if err != nil {
		return nil, err
	}
	groups := groupNamer(inventory)
	var servers []serverJSON
	for _, dc := range inventory.Datacenters {
		for _, s := range dc.Servers {
			nics := mapped(s.NICs, func(n *steady.NIC) namedJSON { return namedJSON{n.NICID, n.Name} })
			servers = append(servers, serverJSON{s.ServerID, s.Name, namedJSON{dc.ID, dc.Name}, nics, groups(s.SecurityGroupIDs)})
		}
	}
	return servers, nil
}

type nicJSON struct {
	ID             string           `json:"id"`
	Name           string           `json:"name"`
	Datacenter     namedJSON        `json:"datacenter"`
	Server         namedJSON        `json:"server"`
	MAC            string           `json:"mac"`
	IPs            []string         `json:"ips"`
	LAN            int              `json:"lan"`
	PublicLAN      bool             `json:"public_lan"`
	FirewallActive bool             `json:"firewall_active"`
	FirewallType   steady.Direction `json:"firewall_type"`
	Rules          int              `json:"rule_count"`
	Groups         []namedJSON      `json:"groups"`
	ServerGroups   []namedJSON      `json:"server_groups"`
}

func (a *app) listNICsCommand() *cobra.Command {
	cmd := listing[nicJSON]{
		short: "List NICs, with their firewall settings and groups", jsonKey: "nics", read: a.readNICs,
		header: []string{"ID", "DATACENTER", "SERVER", "NAME", "LAN", "IPS", "FIREWALL", "RULES", "GROUPS"},
		row: func(n nicJSON) []string {
			firewall := either(n.FirewallActive, strings.ToLower(string(n.FirewallType)), "off")
			return []string{
				n.ID, n.Datacenter.String(), n.Server.String(), n.Name, lanText(n.LAN, n.PublicLAN), strings.Join(n.IPs, ","),
				firewall, strconv.Itoa(n.Rules), names(slices.Concat(n.Groups, n.ServerGroups)),
			}
		},
	}.command(a)
	a.serverFlags(cmd)
	return cmd
}

func lanText(lan int, public bool) string {
	return strconv.Itoa(lan) + " " + either(public, "public", "private")
}

func (a *app) readNICs(ctx context.Context) ([]nicJSON, error) {
	inventory, err := a.pickedInventory(ctx)
	if err != nil {
		return nil, err
	}
	groups := groupNamer(inventory)
	var nics []nicJSON
	for _, dc := range inventory.Datacenters {
		for _, s := range dc.Servers {
			for _, n := range s.NICs {
				public := slices.ContainsFunc(dc.LANs, func(lan *steady.LAN) bool { return lan.ID == n.LAN && lan.Public })
				nics = append(nics, nicJSON{
					ID: n.NICID, Name: n.Name, Datacenter: namedJSON{dc.ID, dc.Name}, Server: namedJSON{s.ServerID, s.Name},
					MAC: n.MAC, IPs: texts(slices.Concat(n.IPs, n.IPv6IPs)), LAN: n.LAN, PublicLAN: public,
					FirewallActive: n.FirewallActive, FirewallType: cmp.Or(n.FirewallDirection, steady.DirectionIngress), Rules: len(steady.RulesInEffect(n.Rules)),
					Groups: groups(n.SecurityGroupIDs), ServerGroups: groups(s.SecurityGroupIDs),
				})
			}
		}
	}
	return nics, nil
}

// pickedInventory reads what --datacenter and --server select. A server comes with its data center's groups.
func (a *app) pickedInventory(ctx context.Context) (*steady.Inventory, error) {
	inventory, err := a.client.Firewall.Inventory(ctx, a.pick.datacenter)
	if err != nil || a.pick.server == "" {
		return inventory, err
	}
	server, err := inventory.FindServer("", a.pick.server)
	if err != nil {
		return nil, err
	}
	dc, err := inventory.FindDatacenter(server.DatacenterID)
	if err != nil {
		return nil, err
	}
	narrowed := *dc
	narrowed.Servers = []*steady.Server{server}
	return &steady.Inventory{Datacenters: []*steady.Datacenter{&narrowed}}, nil
}

type groupJSON struct {
	ID          string    `json:"id"`
	Name        string    `json:"name"`
	Description string    `json:"description"`
	Datacenter  namedJSON `json:"datacenter"`
	Rules       int       `json:"rule_count"`
	NICIDs      []string  `json:"nic_ids"`
	ServerIDs   []string  `json:"server_ids"`
}

func (a *app) listGroupsCommand() *cobra.Command {
	cmd := listing[groupJSON]{
		short: "List security groups", jsonKey: "groups",
		read: func(ctx context.Context) ([]groupJSON, error) {
			all, err := a.client.Firewall.ListSecurityGroups(ctx, a.pick.datacenter)
			return mapped(all, func(g *steady.SecurityGroup) groupJSON {
				dc := namedJSON{g.DatacenterID, g.DatacenterName}
				return groupJSON{g.GroupID, g.Name, g.Description, dc, len(steady.RulesInEffect(g.Rules)), texts(g.NICIDs), texts(g.ServerIDs)}
			}), err
		},
		header: []string{"ID", "DATACENTER", "NAME", "RULES", "NICS", "SERVERS", "DESCRIPTION"},
		row: func(g groupJSON) []string {
			return []string{
				g.ID, g.Datacenter.String(), g.Name,
				strconv.Itoa(g.Rules), strconv.Itoa(len(g.NICIDs)), strconv.Itoa(len(g.ServerIDs)), g.Description,
			}
		},
	}.command(a)
	a.datacenterFlag(cmd)
	return cmd
}
