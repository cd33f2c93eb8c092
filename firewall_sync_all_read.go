package steady

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/steady-sdk/steady/internal/ionos"
	"github.com/steady-sdk/steady/internal/parallel"
	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// readDatacenters plans from the wanted data centers, once reads agree and no write to them is pending.
func (s *accountSync) readDatacenters(ctx context.Context) (*accountPlan, error) {
	all, err := s.service.ListDatacenters(ctx)
	if err != nil {
		return nil, err
	}
	// A name that picks out no single data center is left for the plan to report.
	var named []*Datacenter
	index := indexDatacenters(all)
	for _, wanted := range s.wanted {
		dc, err := index.find(cmp.Or(wanted.ID, wanted.Name))
		if err == nil && !slices.Contains(named, dc) {
			named = append(named, dc)
		}
	}

	if err := s.service.awaitFirewallWrites(ctx, named); err != nil {
		return nil, err
	}

	var pending string
	planOnce := func(ctx context.Context) (*accountPlan, error) {
		if err := s.service.readFirewalls(ctx, named); err != nil {
			return nil, err
		}
		plan, err := s.plan(ctx, all)
		if err == nil {
			pending = plan.pending
		}
		return plan, err
	}
	plan, err := resilient.ReadConsistent(ctx, s.service.accountPoll(), planOnce, (*accountPlan).isSame)
	if err != nil || pending == "" {
		return plan, err
	}
	plan, err = resilient.ReadUntil(ctx, s.service.accountPoll(), planOnce, func(*accountPlan) bool { return pending == "" })
	return plan, rest.DescribeTimeout(err, "no pending write", pending)
}

// accountPoll is for a poll of [FirewallService.readFirewalls]. That polls too, and must run out first, to say what it has seen.
func (s *FirewallService) accountPoll() resilient.PollPolicy {
	p := s.api.Poll()
	if p.Timeout != resilient.NoTimeout {
		p.Timeout += p.Staleness()
	}
	return p
}

// awaitFirewallWrites waits until no write that is queued or in doubt can change a firewall in these data centers.
func (s *FirewallService) awaitFirewallWrites(ctx context.Context, datacenters []*Datacenter) error {
	return parallel.ForEach(len(datacenters), parallelDatacenters, func(i int) error {
		path := ionos.Path{"datacenters", datacenters[i].ID}
		if err := s.api.AwaitDoubtIn(ctx, path); err != nil {
			return err
		}
		return s.api.WaitPending(ctx, path, "nics", "securitygroups")
	})
}

// readFirewalls fills in the servers and groups of these data centers anew. It has tried for long enough when it fails.
func (s *FirewallService) readFirewalls(ctx context.Context, datacenters []*Datacenter) error {
	err := parallel.ForEach(len(datacenters), parallelDatacenters, func(i int) error {
		return s.readDatacenter(ctx, datacenters[i], s.readServers, s.readGroups, completeAttachments)
	})
	return resilient.Permanent(err)
}

// plan plans from data centers that have been read. It asks the request log about
// the rules that an earlier sync may have replaced, and not got to delete.
func (s *accountSync) plan(ctx context.Context, datacenters []*Datacenter) (*accountPlan, error) {
	plan := newAccountPlan(datacenters, s.wanted, s.SyncAllOptions, nil)
	var superseded []string
	for _, owner := range plan.withNamesakes {
		ids, err := s.service.findSuperseded(ctx, owner.rulesRoute(), owner.existing, owner.goal.wanted)
		if err != nil {
			return nil, fmt.Errorf("reading the rules of %s: %w", owner, err)
		}
		superseded = append(superseded, ids...)
	}
	if len(superseded) == 0 {
		return plan, nil
	}
	return newAccountPlan(datacenters, s.wanted, s.SyncAllOptions, superseded), nil
}
