package steady

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/steady-sdk/steady/internal/metal"
	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// FindByCreateKey lists the project's VLANs that carry a create key, in the
// way that [DeviceService.FindByCreateKey] does.
//
// Route: GET /projects/{id}/virtual-networks
func (s *VLANService) FindByCreateKey(ctx context.Context, projectID, key string) ([]*VLAN, error) {
	if err := metal.CheckCreateKey(key); err != nil {
		return nil, err
	}
	return resilient.FindByKey(ctx, s.api.GivenPoll, key, func(ctx context.Context, key string) ([]*VLAN, error) {
		all, _, err := s.List(ctx, projectID, nil)
		return slices.DeleteFunc(all, func(v *VLAN) bool { return v.CreateKey != key }), err
	})
}

// FindByNumber returns the project's VLAN with this number. Each metro numbers its
// own, and an empty metro means any. The error matches [ErrNotFound] if there is
// none, and is an [*AmbiguousNameError] if there are several.
//
// Route: GET /projects/{id}/virtual-networks
func (s *VLANService) FindByNumber(ctx context.Context, projectID, metro string, number int) (*VLAN, error) {
	return s.findByNumber(ctx, projectID, metro, "", number)
}

// findByNumber goes by the facility for a VLAN that names no metro. An empty facility means any.
func (s *VLANService) findByNumber(ctx context.Context, projectID, metro, facility string, number int) (*VLAN, error) {
	if err := s.api.Ready("project id", projectID); err != nil {
		return nil, err
	}
	if number < 1 {
		return nil, rest.Invalid("VLAN number", "%d is below 1", number)
	}
	return metal.FindByName(ctx, s.api, vlanNumberKey(projectID, metro, number), func(ctx context.Context) (*VLAN, error) {
		all, _, err := s.List(ctx, projectID, nil)
		if err != nil {
			return nil, err
		}
		found := slices.DeleteFunc(all, func(v *VLAN) bool {
			isInOtherFacility := v.Metro == "" && !isLocation(facility, v.Facility, "")
			return v.VXLAN != number || !isLocation(metro, v.Metro, "") || isInOtherFacility
		})
		return onlyMatch(found, "VLAN", strconv.Itoa(number), func(v *VLAN) string {
			return fmt.Sprintf("%s (in %s)", v.ID, cmp.Or(v.Metro, v.Facility))
		})
	})
}

func vlanNumberKey(projectID, metro string, number int) string {
	return fmt.Sprintf("VLAN %s %s %d", metal.CanonicalID(projectID), strings.ToLower(metro), number)
}

// parseVLANNumber tells a VLAN's number from an id.
func parseVLANNumber(idOrNumber string) (number int, ok bool) {
	n, err := strconv.ParseUint(idOrNumber, 10, 24)
	return int(n), err == nil
}
