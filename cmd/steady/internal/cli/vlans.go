package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/resilient"
)

func (a *app) vlansCommand() *cobra.Command {
	return group("vlans", "List, create, delete, attach and detach Metal VLANs",
		a.listVLANsCommand(), a.createVLANCommand(), a.deleteVLANCommand(), a.attachCommand(), a.detachCommand())
}

type vlanJSON struct {
	ID          string   `json:"id"`
	Number      int      `json:"number"`
	Metro       string   `json:"metro"`
	Facility    string   `json:"facility"`
	Description string   `json:"description"`
	Tags        []string `json:"tags"`
	Devices     []string `json:"devices"`
}

func vlanDoc(v *steady.VLAN) vlanJSON {
	return vlanJSON{v.ID, v.VXLAN, v.Metro, v.Facility, v.Description, texts(v.Tags), mapped(v.Devices, func(r steady.Ref) string { return r.ID })}
}

func vlanName(v *steady.VLAN) string {
	return fmt.Sprintf("VLAN %d in %s (%s)", v.VXLAN, placeOf(v), v.ID)
}

func (a *app) listVLANsCommand() *cobra.Command {
	var metro string
	cmd := &cobra.Command{
		Use: "list", Short: "List a project's VLANs", Args: cobra.NoArgs,
		RunE: a.call(a.metal, func(ctx context.Context, _ []string) error {
			all, err := a.projectVLANs(ctx, "")
			if err != nil {
				return err
			}
			all = slices.DeleteFunc(slices.Clone(all), func(v *steady.VLAN) bool { return !isIn(v, metro) })
			slices.SortStableFunc(all, func(a, b *steady.VLAN) int {
				return cmp.Or(strings.Compare(placeOf(a), placeOf(b)), a.VXLAN-b.VXLAN)
			})
			if a.json {
				a.doc["vlans"] = mapped(all, vlanDoc)
				return nil
			}
			a.Stdout.Table([]string{"ID", "NUMBER", "METRO", "DEVICES", "DESCRIPTION", "TAGS"}, mapped(all, func(v *steady.VLAN) []string {
				return []string{v.ID, strconv.Itoa(v.VXLAN), placeOf(v), strconv.Itoa(len(v.Devices)), v.Description, strings.Join(v.Tags, ",")}
			}))
			return nil
		}),
	}
	a.projectFlag(cmd)
	cmd.Flags().StringVar(&metro, "metro", "", "only VLANs in the metro with this `code`")
	return cmd
}

func (a *app) createVLANCommand() *cobra.Command {
	var req steady.VLANCreateRequest
	cmd := a.changing(&cobra.Command{
		Use: "create --metro CODE", Short: "Create a VLAN, at most once", Args: cobra.NoArgs,
		Example: "  steady vlans create --metro da --number 1200 --description backups",
		RunE:    a.call(a.metal, func(ctx context.Context, _ []string) error { return a.createVLAN(ctx, req) }),
	})
	a.projectFlag(cmd)
	flags := cmd.Flags()
	flags.StringVar(&req.Metro, "metro", "", "`code` of the metro to create it in")
	flags.Var(nonNegative(&req.VXLAN), "number", "its number, 2 to 3999 (default: the next free one)")
	flags.StringVar(&req.Description, "description", "", "`text` that describes it")
	flags.StringArrayVar(&req.Tags, "tag", nil, "give it this `tag`; repeatable")
	flags.StringVar(&req.CreateKey, "key", "", "create `key`: a VLAN that has it already is adopted (default: a random one)")
	required(cmd, "metro")
	return cmd
}

func (a *app) createVLAN(ctx context.Context, req steady.VLANCreateRequest) error {
	if req.VXLAN == 1 || req.VXLAN > 3999 {
		return invalidf("--number is %d: want 2 to 3999", req.VXLAN)
	}
	project, err := a.projectID()
	if err != nil {
		return err
	}
	all, err := a.projectVLANs(ctx, project)
	if err != nil {
		return err
	}
	if req.CreateKey == "" {
		req.CreateKey = strings.ToLower(rand.Text())
		a.resumeWith = []string{"--key", req.CreateKey}
	}
	plainKey, _ := resilient.SplitKey(req.CreateKey)
	keyed := slices.DeleteFunc(slices.Clone(all), func(v *steady.VLAN) bool { return v.CreateKey != plainKey })
	if len(keyed) > 0 {
		v := keyed[0]
		if len(keyed) > 1 || !isIn(v, req.Metro) || (req.VXLAN != 0 && req.VXLAN != v.VXLAN) {
			return exitConflict.errorf("the key belongs to %s, and not to one VLAN as asked for", strings.Join(mapped(keyed, vlanName), " and "))
		}
		a.doc["vlan"] = vlanDoc(v)
		return a.nothingToDo("%s has that key", vlanName(v))
	}
	hasNumber := func(v *steady.VLAN) bool { return req.VXLAN != 0 && v.VXLAN == req.VXLAN && isIn(v, req.Metro) }
	if i := slices.IndexFunc(all, hasNumber); i >= 0 {
		return invalidf("%s exists already", vlanName(all[i]))
	}

	what := either(req.VXLAN != 0, fmt.Sprint("VLAN ", req.VXLAN), "a VLAN with the next free number")
	plan := fmt.Sprintf("create %s in %s", what, req.Metro) +
		when(req.Description != "", fmt.Sprintf(", described as %q", req.Description)) + when(len(req.Tags) > 0, fmt.Sprintf(", tagged %q", req.Tags))
	return a.applySteps(ctx, "project "+project, []action{{plan, func() error {
		v, _, err := a.client.VLANs.Create(ctx, project, req)
		if v != nil {
			a.doc["vlan"] = vlanDoc(v)
			a.report().Linef("Created %s.", vlanName(v))
		}
		if doubt, ok := errors.AsType[*steady.OutcomeUnknownError](err); ok && doubt.Key != "" {
			a.resumeWith = []string{"--key", doubt.Key}
		}
		return err
	}}})
}

func (a *app) deleteVLANCommand() *cobra.Command {
	var metro string
	var detach bool
	cmd := a.changing(&cobra.Command{
		Use: "delete VLAN", Short: "Delete a VLAN, given by id or number", Args: cobra.ExactArgs(1), ValidArgsFunction: a.completeVLANs,
		Example: "  steady vlans delete 1000 --metro da --detach",
		RunE: a.call(a.metal, func(ctx context.Context, args []string) error {
			return a.deleteVLAN(ctx, args[0], metro, detach)
		}),
	})
	a.projectFlag(cmd)
	cmd.Flags().StringVar(&metro, "metro", "", "`code` of its metro, where several use the number")
	cmd.Flags().BoolVar(&detach, "detach", false, "first take it off the ports that have it")
	return cmd
}

// readVLAN reads a VLAN by its id, or by its number in the default project, past any cache.
func (a *app) readVLAN(ctx context.Context, id, metro string) (*steady.VLAN, error) {
	if number, isNumber := vlanNumber(id); isNumber {
		project, err := a.projectID()
		if err != nil {
			return nil, err
		}
		if err := reachable(a.client.VLANs.List(ctx, project, nil)); err != nil {
			return nil, err
		}
		v, err := a.client.VLANs.FindByNumber(ctx, project, metro, number)
		if err != nil {
			return nil, err
		}
		id = v.ID
	} else if err := reachable(a.client.VLANs.Get(ctx, id, nil)); err != nil {
		return nil, err
	}
	v, err := a.client.VLANs.GetConsistent(ctx, id, nil)
	if err != nil {
		return nil, fmt.Errorf("VLAN %s: %w", id, err)
	}
	return v, nil
}

func (a *app) deleteVLAN(ctx context.Context, idOrNumber, metro string, detach bool) error {
	v, err := a.readVLAN(ctx, idOrNumber, metro)
	if err != nil {
		return err
	}
	a.doc["vlan"] = vlanDoc(v)
	if !isIn(v, metro) {
		return invalidf("%s is not in %s", vlanName(v), metro)
	}
	if len(v.Devices) > 0 && !detach {
		return invalidf("%s is on %s: pass --detach to take it off first", vlanName(v), count(len(v.Devices), "device"))
	}
	// The ports are named one by one, so that one which gets the VLAN meanwhile keeps it.
	var steps []action
	for _, ref := range v.Devices {
		d, err := a.readDevice(ctx, ref.ID)
		if exitOf(err) == exitNotFound {
			continue
		} else if err != nil {
			return err
		}
		for _, p := range d.NetworkPorts {
			if p.HasVLAN(v.ID) {
				steps = append(steps, action{fmt.Sprintf("unassign it from %s of %s", p.Name, deviceName(d)), a.detaching(ctx, d, p.Name, v.ID)})
			}
		}
	}
	return a.applySteps(ctx, vlanName(v), append(steps, action{"delete it", func() error { return a.client.VLANs.DeleteAndWait(ctx, v.ID, nil) }}))
}
