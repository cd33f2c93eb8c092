package cli

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/steady-sdk/steady"
)

type vlanList struct {
	all []*steady.VLAN
	err error
}

// projectVLANs lists a project's VLANs, or those of the default project if it is given none.
func (a *app) projectVLANs(ctx context.Context, project string) (_ []*steady.VLAN, err error) {
	if project == "" {
		project, err = a.projectID()
		if err != nil {
			return nil, err
		}
	}
	list, read := a.vlanLists[project]
	if !read {
		list.all, _, err = a.client.VLANs.List(ctx, project, nil)
		if err != nil {
			list.err = fmt.Errorf("listing VLANs: %w", err)
		}
		a.vlanLists[project] = list
	}
	return list.all, list.err
}

// knownVLAN is for display, so it returns nil rather than fail.
func (a *app) knownVLAN(ctx context.Context, d *steady.Device, id string) *steady.VLAN {
	all, _ := a.projectVLANs(ctx, d.Project.ID)
	for _, v := range all {
		if strings.EqualFold(v.ID, id) {
			return v
		}
	}
	return nil
}

// vlanNumber tells a VLAN's number from its id.
func vlanNumber(vlan string) (number int, ok bool) {
	n, err := strconv.ParseUint(vlan, 10, 24)
	return int(n), err == nil
}

func placeOf(v *steady.VLAN) string { return cmp.Or(v.Metro, v.Facility) }

// isIn reports whether a VLAN is in a metro or a facility. An empty place means anywhere.
func isIn(v *steady.VLAN, place string) bool {
	return place == "" || strings.EqualFold(place, placeOf(v))
}

// describe is a step's text, with VLANs by number where that is known.
func (a *app) describe(ctx context.Context, d *steady.Device, s steady.Step) string {
	number := func(id string) string {
		if id == "" {
			return ""
		}
		if v := a.knownVLAN(ctx, d, id); v != nil && v.VXLAN != 0 {
			return strconv.Itoa(v.VXLAN)
		}
		return id
	}
	s.Assign, s.Unassign, s.SetNative = mapped(s.Assign, number), mapped(s.Unassign, number), number(s.SetNative)
	return s.String()
}
