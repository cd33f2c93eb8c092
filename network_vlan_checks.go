package steady

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

const (
	// maxVLANChecks is how many VLANs are looked up at once.
	maxVLANChecks = 8
	// vlanLookupLife is how long a fleet trusts that a VLAN exists.
	vlanLookupLife = 5 * time.Second
)

// vlanLookups lets the devices of a fleet share their reads of a VLAN. Each
// reply lists all the devices that have it, so a read for each would be quadratic.
type vlanLookups struct {
	turns resilient.Locks
	found sync.Map // id to vlanLookup
}

type vlanLookup struct {
	vlan *VLAN
	at   time.Time
}

func (l *vlanLookups) get(ctx context.Context, m *metalAPI, id string) (*VLAN, error) {
	unlock, err := l.turns.Lock(ctx, id)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if last, ok := l.found.Load(id); ok && time.Since(last.(vlanLookup).at) < vlanLookupLife {
		return last.(vlanLookup).vlan, nil
	}
	vlan, err := readAny(ctx, m, id, m.freshVLAN(id, nil))
	if err == nil {
		l.found.Store(id, vlanLookup{vlan, time.Now()})
	}
	return vlan, err
}

// checkVLANs makes sure that the plan will not fail at its end for a VLAN that cannot be assigned.
func (r *run) checkVLANs(ctx context.Context, v *view) error {
	var ids []string
	for _, s := range r.result.Remaining {
		ids = append(ids, s.Assign...)
	}
	var checks errgroup.Group
	checks.SetLimit(maxVLANChecks)
	for _, id := range sortedSet(ids) {
		if slices.ContainsFunc(v.layout.ports, func(p portState) bool { return slices.Contains(p.vlans, id) }) {
			continue
		}
		checks.Go(func() error {
			vlan, err := r.vlans.get(ctx, r.m, id)
			switch metro, project := v.device.Metro.Code, v.device.Project.ID; {
			case errors.Is(err, ErrNotFound):
				return fmt.Errorf("%w: %w", rest.Invalid("VLANs", "no VLAN has the id %q", id), rest.Incidental(err))
			case err != nil:
				return err
			case metro != "" && vlan.Metro != "" && !strings.EqualFold(metro, vlan.Metro):
				return rest.Invalid("VLANs", "VLAN %s is in metro %q, and the device in %q", id, vlan.Metro, metro)
			case project != "" && vlan.Project.ID != "" && !strings.EqualFold(project, vlan.Project.ID):
				return rest.Invalid("VLANs", "VLAN %s belongs to another project than the device", id)
			}
			return nil
		})
	}
	return checks.Wait()
}
