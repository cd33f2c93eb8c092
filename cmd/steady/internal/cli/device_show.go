package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/cmd/steady/internal/console"
)

type deviceDetailJSON struct {
	deviceJSON
	Addresses []addressJSON `json:"addresses"`
	Ports     []portJSON    `json:"ports"`
}

type addressJSON struct {
	Address string `json:"address"`
	CIDR    int    `json:"cidr"`
	Public  bool   `json:"public"`
	Elastic bool   `json:"elastic"`
}

type portJSON struct {
	ID     string         `json:"id"`
	Name   string         `json:"name"`
	IsBond bool           `json:"is_bond"`
	Bond   string         `json:"bond"`
	Bonded bool           `json:"bonded"`
	MAC    string         `json:"mac"`
	VLANs  []portVLANJSON `json:"vlans"`
}

type portVLANJSON struct {
	ID          string `json:"id"`
	Number      int    `json:"number"`
	Description string `json:"description"`
	Native      bool   `json:"native"`
}

func (a *app) showDeviceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "show DEVICE", Short: "Draw a device's bonds, ports and VLANs", Args: cobra.ExactArgs(1), ValidArgsFunction: a.completeDevices,
		RunE: a.call(a.metal, func(ctx context.Context, args []string) error {
			d, err := a.readDevice(ctx, args[0])
			if err != nil {
				return err
			}
			detail := a.detailDoc(ctx, d)
			if a.json {
				a.doc["device"] = detail
			} else {
				a.Stdout.Lines(detail.tree().Lines()...)
			}
			return nil
		}),
	}
	a.projectFlag(cmd)
	return cmd
}

func (a *app) detailDoc(ctx context.Context, d *steady.Device) deviceDetailJSON {
	detail := deviceDetailJSON{deviceJSON: deviceDoc(d)}
	detail.Addresses = mapped(d.IPAddresses, func(ip steady.IPAddress) addressJSON {
		return addressJSON{ip.Address, ip.CIDR, ip.Public, !ip.Management}
	})
	detail.Ports = mapped(d.NetworkPorts, func(p steady.Port) portJSON {
		port := portJSON{ID: p.ID, Name: p.Name, IsBond: p.IsBond(), Bond: p.Bond.Name, Bonded: p.Data.Bonded, MAC: p.Data.MAC}
		if p.IsBond() { // its own flag stays true when its members leave one by one
			port.Bonded = slices.ContainsFunc(d.NetworkPorts, func(m steady.Port) bool { return m.Bond.Name == p.Name && m.Data.Bonded })
		}
		port.VLANs = mapped(p.VLANs, func(v steady.VLAN) portVLANJSON {
			if v.VXLAN == 0 {
				v = *cmp.Or(a.knownVLAN(ctx, d, v.ID), &v)
			}
			return portVLANJSON{v.ID, v.VXLAN, v.Description, p.IsNative(v.ID)}
		})
		slices.SortStableFunc(port.VLANs, func(a, b portVLANJSON) int { return a.Number - b.Number })
		return port
	})
	return detail
}

// tree draws a port inside its bond only while it is bonded.
func (d deviceDetailJSON) tree() *console.Tree {
	root := &console.Tree{Label: join(d.Hostname, d.ID, d.NetworkType, string(d.State), d.Plan, d.Metro)}
	if len(d.Tags) > 0 {
		root.Add("tags  " + strings.Join(d.Tags, ", "))
	}
	bonds := map[string]*console.Tree{}
	holder := root // of the addresses: the first bond
	for _, p := range d.Ports {
		if p.IsBond {
			bonds[p.Name] = root.Add(join(p.Name, when(!p.Bonded, "no members")))
			if holder == root {
				holder = bonds[p.Name]
			}
		}
	}
	nodes := mapped(d.Ports, func(p portJSON) *console.Tree {
		if p.IsBond {
			return bonds[p.Name]
		} else if p.Bonded {
			return cmp.Or(bonds[p.Bond], root).Add(join(p.Name, p.MAC))
		}
		return root.Add(join(p.Name, p.MAC, "unbonded"))
	})
	for i, p := range d.Ports {
		for _, v := range p.VLANs {
			nodes[i].Add(join("VLAN"+when(v.Number != 0, fmt.Sprint(" ", v.Number)), when(v.Native, "native"), v.Description, v.ID))
		}
	}
	for _, ip := range d.Addresses {
		holder.Add(join(fmt.Sprintf("%s/%d", ip.Address, ip.CIDR), either(ip.Public, "public", "private"), when(ip.Elastic, "elastic")))
	}
	return root
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// either returns yes if the condition holds, and no otherwise.
func either[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

// join sets the parts that are not empty side by side.
func join(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), "  ")
}
