package steady

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/steady-sdk/steady/internal/approval"
	"github.com/steady-sdk/steady/internal/ionos"
	"github.com/steady-sdk/steady/internal/rest"
)

// apply stops at the first step that fails, since later ones may rely on it.
func (s *accountSync) apply(ctx context.Context, plan *accountPlan) error {
	for todo := plan.Steps; len(todo) > 0; {
		batch := todo[:batchLength(todo)]
		todo = todo[len(batch):]
		if err := s.applyBatch(ctx, batch); err != nil {
			plan.Failed = batch[0]
			return fmt.Errorf("%s: %w", batch[0].heading(), err)
		}
		for _, step := range batch {
			step.Done = true
			if s.OnStep != nil {
				s.OnStep(step)
			}
		}
	}
	return nil
}

// batchLength is 1, unless the next steps change the groups of one member. One write
// then does them all, so that a member at its limit of groups can swap one for another.
func batchLength(steps []*FirewallStep) int {
	isOther := func(step *FirewallStep) bool { return step.Group == nil || step.subject != steps[0].subject }
	end := slices.IndexFunc(steps, isOther)
	if end < 0 {
		return len(steps)
	}
	return max(end, 1)
}

// applyBatch returns once the steps have been read back.
func (s *accountSync) applyBatch(ctx context.Context, batch []*FirewallStep) error {
	step := batch[0]
	switch step.Kind {
	case FirewallCreateGroup:
		return s.createGroup(ctx, step)
	case FirewallDeleteGroup:
		return s.deleteGroup(ctx, step)
	case FirewallUpdateGroup:
		_, _, err := s.service.UpdateSecurityGroup(ctx, step.Subject.groupRef(), SecurityGroupPatch{Description: Some(step.groupSpec.Description)})
		return err
	}

	if !s.holdsLock {
		unlock, err := s.service.api.Lock(ctx, step.Subject.rulesRoute())
		if err != nil {
			return err
		}
		defer unlock()
	}
	switch step.Kind {
	case FirewallSyncRules:
		return s.syncRules(ctx, step)
	case FirewallUpdateNIC:
		_, _, err := s.service.patchNIC(ctx, step.Subject.route(), step.patch)
		return err
	}
	ids := map[FirewallStepKind][]string{}
	for _, step := range batch {
		ids[step.Kind] = append(ids[step.Kind], step.Group.ID)
	}
	_, err := s.service.api.ChangeGroups(ctx, step.Subject.route(), ids[FirewallAttachGroup], ids[FirewallDetachGroup])
	return err
}

// syncRules plans again from the rules that it finds, and does no more than the step has shown.
func (s *accountSync) syncRules(ctx context.Context, step *FirewallStep) error {
	run := &ruleSync{service: s.service, owner: step.Subject, rules: step.Subject.rulesRoute(), goal: step.goal, replaced: s.replaced}
	run.OnChange = s.onChange
	plan, _, err := run.readAndPlan(ctx)
	if err != nil {
		return err
	}
	plan.copyWidening(step.Rules)
	if err := approval.Check(step.Rules.effects(), plan.effects()); err != nil {
		return err
	}
	step.Rules = plan.SyncResult
	for _, id := range plan.replaces {
		s.replaced = append(s.replaced, id)
	}
	return run.write(ctx, plan)
}

func (s *accountSync) createGroup(ctx context.Context, step *FirewallStep) error {
	spec := step.groupSpec
	var err error
	spec.CreateKey, err = s.groupKey(ctx, step.Subject.DatacenterID, spec.Name)
	if err != nil {
		return err
	}
	group, _, err := s.service.CreateSecurityGroup(ctx, step.Subject.DatacenterID, spec)
	if doubt, ok := errors.AsType[*OutcomeUnknownError](err); ok {
		doubt.Key = "" // The next run derives the key, and needs only the time.
		if group != nil {
			err = doubt.Err // The create was accepted, so no attempt is left to wait for.
		}
	}
	if group != nil {
		step.Subject.ID = group.GroupID // The steps that attach it share this object.
	}
	step.Rules.markDone(err == nil)
	return err
}

// maxRenames bounds how many groups that were made under one name, and then renamed, a create looks past.
const maxRenames = 20

// groupKey returns the create key that every run derives for a group's name, so that two runs make one
// group. It is empty for an account that cannot read the request log, where keys are found.
func (s *accountSync) groupKey(ctx context.Context, datacenterID, name string) (string, error) {
	key := "sync of group " + name
	for range maxRenames {
		found, err := s.service.FindSecurityGroupsByCreateKey(ctx, datacenterID, key)
		if status := rest.Status(err); status == http.StatusForbidden || status == http.StatusNotFound {
			return "", nil
		}
		if err != nil {
			return "", err
		}
		if len(found) == 0 || found[0].Name == name {
			return key, nil
		}
		key += " after " + found[0].GroupID // That group has been renamed, and is no longer the one that is meant.
	}
	return "", nil
}

// deleteGroup first checks that nothing has joined the group since the plan was made.
func (s *accountSync) deleteGroup(ctx context.Context, step *FirewallStep) error {
	group, err := s.service.groupKind().ReadAtRest(ctx, step.Subject.route())
	if err != nil && !errors.Is(err, ErrNotFound) {
		return err
	}
	if err == nil {
		// The group may still show the members that this sync has detached.
		var former []string
		for _, member := range slices.Concat(step.subject.before.members, step.subject.before.nics) {
			former = append(former, member.ID)
		}
		for _, id := range slices.Concat(group.NICIDs, group.ServerIDs) {
			if !ionos.HasID(former, id) {
				return fmt.Errorf("%w: another writer has attached it to %s", ErrConflict, rest.Printable(id))
			}
		}
	}
	_, err = s.service.DeleteSecurityGroup(ctx, step.Subject.groupRef())
	step.Rules.markDone(err == nil)
	return err
}
