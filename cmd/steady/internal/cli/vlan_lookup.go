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

// isNumber tells a VLAN's number from its id.
func isNumber(vlan string) bool { return vlan != "" && strings.Trim(vlan, "0123456789") == "" }

// vlanByNumber finds the one VLAN with a number. places are a metro and a facility; none means anywhere.
func (a *app) vlanByNumber(ctx context.Context, project, number string, places ...string) (*steady.VLAN, error) {
	all, err := a.projectVLANs(ctx, project)
	if err != nil {
		return nil, err
	}
	n, _ := strconv.Atoi(number)
	var found []*steady.VLAN
	for _, v := range all {
		if v.VXLAN == n && n != 0 && isIn(v, places...) {
			found = append(found, v)
		}
	}
	switch len(found) {
	case 0:
		place := cmp.Or(places...)
		return nil, exitNotFound.errorf("the project has no VLAN %s%s", number, when(place != "", " in "+place))
	case 1:
		return found[0], nil
	}
	choices := mapped(found, func(v *steady.VLAN) string { return v.ID + " in " + placeOf(v) })
	return nil, invalidf("%d VLANs have the number %s, so give the id of one: %s", len(found), number, strings.Join(choices, ", "))
}

func placeOf(v *steady.VLAN) string { return cmp.Or(v.Metro, v.Facility) }

func isIn(v *steady.VLAN, places ...string) bool {
	for _, place := range places {
		if place != "" && strings.EqualFold(place, placeOf(v)) {
			return true
		}
	}
	return cmp.Or(places...) == ""
}

// vlanID turns a number into the id of the VLAN that has it where the device is.
func (a *app) vlanID(ctx context.Context, d *steady.Device, vlan string) (string, error) {
	if !isNumber(vlan) {
		return vlan, nil
	}
	v, err := a.vlanByNumber(ctx, d.Project.ID, vlan, d.Metro.Code, d.Facility.Code)
	if exitOf(err) == exitNotFound { // which would say that the device is gone
		return "", invalidf("%w", err)
	} else if err != nil {
		return "", err
	}
	return v.ID, nil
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
