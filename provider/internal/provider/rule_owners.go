package provider

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/steady-sdk/steady/provider/steadytf"
	"github.com/steady-sdk/steady/resilient"
)

// ruleOwners keeps the resources of one run from fighting over the rules of a NIC or a group. A resource
// that owns them all deletes any rule that it does not list, so it can share them with no other.
// The zero value is ready.
type ruleOwners struct {
	mu sync.Mutex
	// whole maps the id of a NIC or group to the configuration that owns all its rules.
	whole map[string]string
	// single holds the ids of those that have a steady_firewall_rule.
	single map[string]bool

	// One apply may destroy a resource of one kind, and create one of the other, in any order.
	// writers gives each NIC one of these at a time, and kept holds the ids of the rules that a create has made or adopted.
	writers resilient.Locks
	kept    sync.Map
}

// claimAll records that a configuration owns all the rules of id, which may be empty while it is unknown.
func (o *ruleOwners) claimAll(id string, config steadytf.Attributes) error {
	id, text := strings.ToLower(id), fmt.Sprint(config)
	o.mu.Lock()
	defer o.mu.Unlock()
	other, isClaimed := o.whole[id]
	switch {
	case id == "":
		return nil
	case o.single[id]:
		return sharedRules(id)
	case isClaimed && other != text:
		return fmt.Errorf("two resources each own all the rules of %s, and would delete each other's: merge them", id)
	}
	if o.whole == nil {
		o.whole = map[string]string{}
	}
	o.whole[id] = text
	return nil
}

// claimOne records that id has a steady_firewall_rule.
func (o *ruleOwners) claimOne(id string) error {
	id = strings.ToLower(id)
	o.mu.Lock()
	defer o.mu.Unlock()
	_, isClaimed := o.whole[id]
	switch {
	case id == "":
		return nil
	case isClaimed:
		return sharedRules(id)
	}
	if o.single == nil {
		o.single = map[string]bool{}
	}
	o.single[id] = true
	return nil
}

func sharedRules(id string) error {
	return fmt.Errorf("%s has a steady_firewall_rule, and also a steady_nic_firewall or steady_security_group, which would delete that rule: "+
		"write it as a rule block there", id)
}

func (o *ruleOwners) lock(ctx context.Context, id string) (unlock func(), err error) {
	return o.writers.Lock(ctx, strings.ToLower(id))
}

func (o *ruleOwners) keep(ruleID string) { o.kept.Store(ruleID, true) }

func (o *ruleOwners) isKept(ruleID string) bool {
	_, found := o.kept.Load(ruleID)
	return found
}
