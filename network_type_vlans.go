package steady

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/steady-sdk/steady/internal/metal"
	"github.com/steady-sdk/steady/internal/netplan"
	"github.com/steady-sdk/steady/internal/parallel"
	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// vlanReads are shared by the devices of a fleet.
type vlanReads = metal.SharedReads[*VLAN]

// resolveVLANNumbers replaces each VLAN number in the goal with an id. A number
// that no VLAN has stays, because it is no fault to detach such a VLAN.
func (n *deviceNetwork) resolveVLANNumbers(ctx context.Context, goal netplan.Goal) (netplan.Goal, error) {
	project, metro, facility := n.device.Project.ID, n.device.Metro.Code, n.device.Facility.Code
	var failure error
	goal = goal.MapVLANs(func(name string) string {
		number, isNumber := parseVLANNumber(name)
		if !isNumber || failure != nil {
			return name
		}
		if id := n.device.attachedVLANID(name); id != name || project == "" {
			return id
		}
		vlan, err := n.vlans.Get(ctx, vlanNumberKey(project, metro, number)+" "+facility, func(ctx context.Context) (*VLAN, error) {
			return (&VLANService{n.api}).findByNumber(ctx, project, metro, facility, number)
		})
		if err == nil {
			return vlan.ID
		}
		if !errors.Is(err, ErrNotFound) {
			failure = err
		}
		return name
	})
	return goal, failure
}

// maxVLANChecks is how many VLANs are read at once.
const maxVLANChecks = 8

// CheckPlan makes sure that the plan will not fail at its end for a VLAN that cannot be assigned.
func (n *deviceNetwork) CheckPlan(ctx context.Context, plan []netplan.Step) error {
	var ids []string
	for _, s := range plan {
		ids = append(ids, s.Assign...)
	}
	ids = slices.DeleteFunc(netplan.SortedSet(ids), n.crossCheck.Last().Layout.HasVLAN)
	return parallel.ForEach(len(ids), maxVLANChecks, func(i int) error { return n.checkVLAN(ctx, ids[i]) })
}

func (n *deviceNetwork) checkVLAN(ctx context.Context, id string) error {
	vlan, err := n.vlans.Get(ctx, id, (&VLANService{n.api}).object(id, nil).Read)
	metro, project := n.device.Metro.Code, n.device.Project.ID
	_, isNumber := parseVLANNumber(id)
	switch {
	case errors.Is(err, ErrNotFound) && isNumber:
		return rest.Invalid("VLANs", "the project has no VLAN %s in metro %q", id, metro)
	case errors.Is(err, ErrNotFound):
		return fmt.Errorf("%w: %w", rest.Invalid("VLANs", "no VLAN has the id %q", id), resilient.HideNotFound(err))
	case err != nil:
		return err
	case metro != "" && vlan.Metro != "" && !strings.EqualFold(metro, vlan.Metro):
		return rest.Invalid("VLANs", "VLAN %s is in metro %q, and the device in %q", id, vlan.Metro, metro)
	case project != "" && vlan.Project.ID != "" && !strings.EqualFold(project, vlan.Project.ID):
		return rest.Invalid("VLANs", "VLAN %s belongs to another project than the device", id)
	}
	return nil
}

// attachedVLANID returns the id of the VLAN on one of the device's ports that has this number. Anything else comes back as it is.
func (d *Device) attachedVLANID(name string) string {
	for _, p := range d.NetworkPorts {
		if i := slices.IndexFunc(p.VLANs, func(v VLAN) bool { return v.is(name) }); i >= 0 {
			return p.VLANs[i].ID
		}
	}
	return name
}
