package steady

import (
	"context"
	"errors"

	"github.com/steady-sdk/steady/internal/rest"
)

// FindByCreateKey returns the owner's rules that were created with a key, for as
// long as IONOS keeps their requests. It waits for any that are still queued.
// Finding none does not prove that none will appear.
func (s *FirewallService) FindByCreateKey(ctx context.Context, owner RuleOwner, key string) ([]*FirewallRule, error) {
	rules, err := s.locate(owner)
	if key == "" {
		err = errors.Join(err, rest.Invalid("CreateKey", "it is empty"))
	}
	if err != nil {
		return nil, err
	}
	c := s.ruleCreation(rules, FirewallRuleSpec{})
	c.spent = map[string]bool{}
	waitOut(ctx, s.api.poll.MaxStaleness)
	writes, err := c.find(ctx, s.api, key)
	if err != nil {
		return nil, rest.Incidental(err)
	}
	var found []*FirewallRule
	for _, w := range writes {
		if err := s.api.await(ctx, w, nil); err != nil && !errors.Is(err, ErrRequestFailed) {
			return nil, err
		}
		if w.id == "" {
			continue
		}
		if rule, err := c.look(ctx, s.api, w.id); err != nil {
			return nil, err
		} else if rule != nil {
			found = append(found, rule)
		}
	}
	return found, nil
}
