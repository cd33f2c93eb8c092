package rollout

import (
	"context"
	"errors"
	"net/http"

	"github.com/steady-sdk/steady"
)

// maxRenames bounds how many groups that were made under one name, and then renamed, a create looks past.
const maxRenames = 20

// Apply makes the step, and returns once it has been read back. A sync plans
// again from the rules that it finds, and approve sees that plan before any write.
// Afterwards Rules says which changes are done.
func (s *Step) Apply(ctx context.Context, firewall *steady.FirewallService, approve func(*steady.SyncResult) error) error {
	var err error
	switch s.Kind {
	case CreateGroup:
		err = s.createGroup(ctx, firewall)
	case UpdateGroup:
		patch := steady.SecurityGroupPatch{Description: steady.Some(s.groupSpec.Description)}
		_, _, err = firewall.UpdateSecurityGroup(ctx, s.Subject.groupRef(), patch)
	case SyncRules:
		var result *steady.SyncResult
		result, err = firewall.Sync(ctx, s.Subject.owner(), s.wanted, &steady.SyncOptions{Prune: s.prune, Approve: approve})
		if result != nil {
			s.Rules = result
		}
	case Attach:
		_, err = firewall.AttachSecurityGroups(ctx, s.Subject.member(), s.Group.ID)
	case Detach:
		_, err = firewall.DetachSecurityGroups(ctx, s.Subject.member(), s.Group.ID)
	case UpdateNIC:
		_, _, err = firewall.UpdateNIC(ctx, s.Subject.nicRef(), s.nicPatch)
	}
	return err
}

func (s *Step) createGroup(ctx context.Context, firewall *steady.FirewallService) error {
	spec := s.groupSpec
	var err error
	spec.CreateKey, err = s.groupKey(ctx, firewall)
	if err != nil {
		return err
	}
	group, _, err := firewall.CreateSecurityGroup(ctx, s.Subject.DatacenterID, spec)
	if doubt, ok := errors.AsType[*steady.OutcomeUnknownError](err); ok {
		doubt.Key = "" // The next run derives the key, and needs only the time.
		if group != nil {
			err = doubt.Err // The create was accepted, so no attempt is left to wait for.
		}
	}
	if group != nil {
		s.Subject.ID = group.GroupID // The steps that attach it share this Object.
	}
	for i := range s.Rules.Changes {
		s.Rules.Changes[i].Done = err == nil
	}
	return err
}

// groupKey returns the create key that every run derives for the group's name, so that two runs make one
// group. It is empty for an account that cannot read the request log, where keys are found.
func (s *Step) groupKey(ctx context.Context, firewall *steady.FirewallService) (string, error) {
	key := "sync of group " + s.groupSpec.Name
	for range maxRenames {
		found, err := firewall.FindSecurityGroupsByCreateKey(ctx, s.Subject.DatacenterID, key)
		if refused, ok := errors.AsType[*steady.APIError](err); ok && (refused.StatusCode == http.StatusForbidden || refused.StatusCode == http.StatusNotFound) {
			return "", nil
		}
		if err != nil {
			return "", err
		}
		if len(found) == 0 || found[0].Name == s.groupSpec.Name {
			return key, nil
		}
		key += " after " + found[0].GroupID // That group has been renamed, and is no longer the one that is meant.
	}
	return "", nil
}
