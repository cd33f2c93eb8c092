package rollout

import (
	"context"

	"github.com/steady-sdk/steady"
)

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
	group, _, err := firewall.CreateSecurityGroup(ctx, s.Subject.DatacenterID, s.groupSpec)
	if group != nil {
		s.Subject.ID = group.GroupID // The steps that attach it share this Object.
	}
	for i := range s.Rules.Changes {
		s.Rules.Changes[i].Done = err == nil
	}
	return err
}
