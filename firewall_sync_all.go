package steady

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/steady-sdk/steady/internal/approval"
	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// SyncAllOptions adjust [FirewallService.SyncAll].
type SyncAllOptions struct {
	// Prune removes the rules and attachments that a list lacks. It deletes no group.
	Prune bool
	// AllowEmpty lets a NIC or group lose all its rules, which is refused otherwise.
	AllowEmpty bool
	// DryRun returns the plan, and writes nothing.
	DryRun bool
	// ListOmitted fills in [SyncAllResult.Omitted], at the cost of reading the servers of every data center.
	ListOmitted bool
	// Approve, if set, sees a plan that has steps before its first write. An error ends the sync, and is
	// returned. The account is read again afterwards, and a plan that has grown is [ErrConflict].
	Approve func(plan *SyncAllResult) error
	// OnStep, if set, is called after each step is confirmed, on the caller's goroutine.
	OnStep func(*FirewallStep)
}

// SyncAllResult is the plan of [FirewallService.SyncAll], and how much of it was carried out.
type SyncAllResult struct {
	Steps []*FirewallStep `json:"steps"`
	// Failed is the step at which an error ended the sync. Part of it may be done.
	Failed *FirewallStep `json:"-"`
	// Warnings are about what the steps do, and about the NICs and groups that they change.
	// [FirewallService.Audit] covers the others.
	Warnings []FirewallWarning `json:"warnings"`
	// Unlisted counts the rules and attachments that were not asked for and, without Prune, stay.
	Unlisted int `json:"unlisted"`
	// Omitted are the NICs of the account that have no entry. See [SyncAllOptions.ListOmitted].
	Omitted []*NIC `json:"omitted,omitempty"`
	DryRun  bool   `json:"dryRun"`
}

// String returns the steps, the warnings and a line of totals. It is safe for a terminal.
func (r *SyncAllResult) String() string {
	var lines []string
	done := 0
	for _, step := range r.Steps {
		lines = append(lines, step.String())
		if step.Done {
			done++
		}
	}
	for _, warning := range r.Warnings {
		lines = append(lines, "Warning: "+warning.String())
	}
	total := fmt.Sprintf("Steps: %d done, %d to do.", done, len(r.Steps)-done)
	if len(r.Steps) == 0 {
		total = "No changes."
	}
	return strings.Join(append(lines, total), "\n")
}

// effects counts a warning as one, since it tells of something that the plan does.
func (r *SyncAllResult) effects() []string {
	var effects []string
	for _, step := range r.Steps {
		effects = append(effects, step.effects()...)
	}
	for _, warning := range r.Warnings {
		if warning.Code != "widens" { // The steps have that as effects, which stay the same while the plan shrinks.
			effects = append(effects, warning.String())
		}
	}
	return effects
}

// SyncAll makes the rules, groups and settings of many NICs as wanted. A fault in any entry means no write at
// all: the error then joins an [*EntryError] for each.
//
// For every NIC, traffic that it lets through both before and after the sync passes at every moment, and after
// any failure. Traffic that it blocks both before and after never does. So a NIC gains rules and groups before it
// loses any, and its firewall is turned on after them. A group loses its old rules before a member joins, and gains
// its new ones after a member leaves. If no order of the steps is safe, which takes a change to both the rules and
// the members of a group, the error matches [ErrInvalid].
//
// Steps run one at a time, and the first failure stops the rest. Beside the error comes the plan, with the steps that
// are done. Calling again finishes it.
//
// Routes: those of [FirewallService.Inventory] and [FirewallService.Sync], and the writes of NICs and groups.
func (s *FirewallService) SyncAll(ctx context.Context, datacenters []WantedDatacenter, opts *SyncAllOptions) (*SyncAllResult, error) {
	if err := errors.Join(s.ready(), validateWanted(datacenters)); err != nil {
		return nil, err
	}
	run := &accountSync{SyncAllOptions: *cmp.Or(opts, &SyncAllOptions{}), service: s, wanted: datacenters}
	run.read = run.readDatacenters
	if run.ListOmitted {
		var err error
		run.allNICs, err = s.ListNICs(ctx, "", "")
		if err != nil {
			return nil, err
		}
	}
	plan, err := run.run(ctx)
	if plan == nil {
		return nil, err
	}
	if err == nil && !run.DryRun && len(plan.Steps) > 0 {
		err = run.verify(ctx)
	}
	return plan.SyncAllResult, err
}

// accountSync is one call of SyncAll or SyncNIC.
type accountSync struct {
	SyncAllOptions
	service *FirewallService
	wanted  []WantedDatacenter
	// read plans from the account as it is once no write to it is pending.
	read func(context.Context) (*accountPlan, error)
	// allNICs are those of the account, if the omitted ones are to be listed.
	allNICs []*NIC
	// holdsLock is true if the caller has locked all that the steps write to.
	holdsLock bool
	// onChange is told of each rule that has changed.
	onChange func(RuleChange)
	// onApprove stands in for Approve, for a caller that needs more of the plan than its result.
	onApprove func(*accountPlan) error
	// replaced has the ids of the rules whose replacements this call has made, and which a later step deletes.
	replaced []string
}

// run plans, asks and applies. The plan is nil if none could be made.
func (s *accountSync) run(ctx context.Context) (*accountPlan, error) {
	ctx, lag := s.service.api.REST().WatchLag(ctx)
	plan, err := s.readAndPlan(ctx)
	if err != nil || s.DryRun {
		return plan, err
	}
	if len(plan.Steps) == 0 {
		return plan, lag.Outlast(ctx, s.shows)
	}
	plan, err = s.approve(ctx, plan)
	if err != nil {
		return plan, err
	}
	return plan, s.apply(ctx, plan)
}

func (s *accountSync) readAndPlan(ctx context.Context) (*accountPlan, error) {
	plan, err := s.read(ctx)
	if err != nil {
		return nil, err
	}
	if err := plan.finish(); err != nil {
		return nil, err
	}
	plan.DryRun = s.DryRun
	plan.Omitted = slices.DeleteFunc(slices.Clone(s.allNICs), func(nic *NIC) bool { return plan.listed[nic.NICID] != "" })
	return plan, nil
}

// shows reports whether the account reads as wanted.
func (s *accountSync) shows(ctx context.Context) (bool, error) {
	plan, err := s.read(ctx)
	return err == nil && plan.isEmpty(), err
}

// approve asks the caller, who may take long to answer, and then plans again.
func (s *accountSync) approve(ctx context.Context, plan *accountPlan) (*accountPlan, error) {
	ask := s.onApprove
	if s.Approve != nil {
		ask = func(plan *accountPlan) error { return s.Approve(plan.SyncAllResult) }
	}
	if ask == nil {
		return plan, nil
	}
	approved := plan.effects()
	if err := ask(plan); err != nil {
		return plan, err
	}
	current, err := s.readAndPlan(ctx)
	if err != nil {
		return plan, err
	}
	return current, approval.Check(approved, current.effects())
}

// verify reads the account until it shows every step, so that the next call does not plan from an older listing.
func (s *accountSync) verify(ctx context.Context) error {
	left, isDone, err := rest.AwaitFresh(ctx, s.service.api.REST(), resilient.ForReads, s.read, (*accountPlan).isEmpty)
	switch {
	case err != nil:
		return fmt.Errorf("every step was confirmed, but not the whole account: %w", err)
	case isDone:
		return nil
	case len(left.faults) > 0:
		return fmt.Errorf("%w: every step was confirmed, so another writer is at work: %s", ErrConflict, left.faults[0].Error())
	}
	return fmt.Errorf("%w: every step was confirmed, so another writer is at work; still to do: %s", ErrConflict, left.Steps[0].heading())
}
