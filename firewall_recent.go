package steady

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// ruleMaxRecent bounds ruleRecent, which starts afresh when it is full.
const ruleMaxRecent = 10_000

// ruleRecent holds the writes that this process has confirmed on a rule's own
// route, until a listing has shown them too. Listings that agree can all be
// stale, and a sync that believed them would make a rule twice.
var ruleRecent ruleMemory

type ruleMemory struct {
	mu      sync.Mutex
	byOwner map[string]map[string]*FirewallRule // then by id; nil for a deleted rule
	size    int
}

func (m *ruleMemory) note(owner, id string, rule *FirewallRule) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.byOwner == nil || m.size >= ruleMaxRecent {
		m.byOwner, m.size = map[string]map[string]*FirewallRule{}, 0
	}
	if m.byOwner[owner] == nil {
		m.byOwner[owner] = map[string]*FirewallRule{}
	}
	if rule != nil {
		rule = new(*rule) // the caller gets the original
	}
	m.byOwner[owner][id] = rule
	m.size++
}

func (m *ruleMemory) of(owner string) map[string]*FirewallRule {
	m.mu.Lock()
	defer m.mu.Unlock()
	return maps.Clone(m.byOwner[owner])
}

// forget drops the given writes, but none that was noted since.
func (m *ruleMemory) forget(owner string, writes map[string]*FirewallRule) {
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.byOwner[owner], func(id string, rule *FirewallRule) bool {
		written, ok := writes[id]
		return ok && written == rule
	})
	if len(m.byOwner[owner]) == 0 {
		delete(m.byOwner, owner)
	}
}

// ruleListedAs reports whether a listing shows the rule with this id as given, or not at all for nil.
func ruleListedAs(listing []*FirewallRule, id string, rule *FirewallRule) bool {
	i := slices.IndexFunc(listing, func(r *FirewallRule) bool { return r.ID == id })
	if i < 0 || rule == nil {
		return i < 0 && rule == nil
	}
	return ruleUnchanged(listing[i], rule)
}

// listConsistent lists until listings agree with each other, and with this process's recent writes.
func (s *FirewallService) listConsistent(ctx context.Context, rules []string) ([]*FirewallRule, error) {
	owner := s.api.key(rules)
	writes := ruleRecent.of(owner)
	listing, err := resilient.ReadConsistent(ctx, s.api.poll, s.lister(rules), rulesUnchanged)
	if err != nil {
		return nil, err
	}
	if s.witness(ctx, rules, listing, writes) != nil {
		listing, err = resilient.ReadUntil(ctx, s.api.poll, func(ctx context.Context) ([]*FirewallRule, error) {
			listing, err := s.lister(rules)(ctx)
			if err != nil {
				return nil, err
			}
			return listing, s.witness(ctx, rules, listing, writes)
		}, func([]*FirewallRule) bool { return true })
	}
	if err != nil {
		return nil, rest.Wanted(err, "a listing that shows the latest writes", "")
	}
	ruleRecent.forget(owner, writes)
	return listing, nil
}

// witness asks a rule's own route wherever the listing contradicts a write, since another writer may have been there.
func (s *FirewallService) witness(ctx context.Context, rules []string, listing []*FirewallRule, writes map[string]*FirewallRule) error {
	for id, written := range writes {
		if ruleListedAs(listing, id, written) {
			continue
		}
		rule, _, err := s.get(ctx, ionosChild(rules, id))
		if err != nil && !errors.Is(err, ErrNotFound) {
			return err
		}
		if !ruleListedAs(listing, id, rule) {
			return errors.New("the listing is out of date about rule " + id)
		}
	}
	return nil
}
