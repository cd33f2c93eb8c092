package steady

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/steady-sdk/steady/internal/ionos"
	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/internal/ruleset"
)

// RuleOwner is what rules belong to: a [NICRef] or a [SecurityGroupRef], or the
// [NIC] or [SecurityGroup] that holds one.
type RuleOwner interface {
	fmt.Stringer
	// rulesPath is the owner's path and one more segment.
	rulesPath() (ionos.Path, error)
}

// The last segment in the path of an owner's rules.
const (
	nicRules   = "firewallrules"
	groupRules = "rules"
)

// locate returns the path of an owner's rules, or all that is wrong with a call's input.
func (s *FirewallService) locate(owner RuleOwner, faults ...error) (ionos.Path, error) {
	if isNil(owner) {
		return nil, rest.Invalid("owner", "it is nil")
	}
	path, err := owner.rulesPath()
	return path, errors.Join(s.ready(), err, errors.Join(faults...))
}

// isNil also holds for an interface that has a nil pointer in it, such as a nil *NIC.
func isNil(ref fmt.Stringer) bool {
	v := reflect.ValueOf(ref)
	return !v.IsValid() || (v.Kind() == reflect.Pointer && v.IsNil())
}

// lockOwner checks a call's input, then waits until no other caller in this process writes to the owner.
func (s *FirewallService) lockOwner(ctx context.Context, owner RuleOwner, faults ...error) (rules ionos.Path, unlock func(), err error) {
	rules, err = s.locate(owner, faults...)
	if err != nil {
		return nil, nil, err
	}
	unlock, err = s.api.Lock(ctx, rules)
	return rules, unlock, err
}

// inlineRules returns the rules in an owner's reply. It lists them if that holds only some, or only their ids.
func (s *FirewallService) inlineRules(ctx context.Context, inline *ionos.Collection[ruleReply], rules ionos.Path) ([]*FirewallRule, error) {
	if inline.Complete() {
		return rulesOf(inline.Items), nil
	}
	return s.listRules(ctx, rules)
}

// ownerBody is the body of an owner's POST. A rule that is listed twice is sent once.
func ownerBody(properties any, collection string, rules []FirewallRuleSpec) ionos.Body {
	body := ionos.Body{Properties: properties}
	var inline ionos.BodyItems
	for _, change := range ruleset.Match(nil, fieldsOf(rules), false).Changes {
		inline.Items = append(inline.Items, rules[change.New].createBody())
	}
	if len(inline.Items) > 0 {
		body.Entities = map[string]ionos.BodyItems{collection: inline}
	}
	return body
}

// missingRule names a wanted rule that is not in effect yet. It returns "" if there is none.
func missingRule(existing []*FirewallRule, wanted []FirewallRuleSpec) string {
	inEffect := map[string]bool{}
	for _, rule := range existing {
		if rule.State != ionos.StateBusy && rule.State != ionos.StateFailed {
			inEffect[rule.fields().Key()] = true
		}
	}
	for _, spec := range wanted {
		if !inEffect[spec.fields().Key()] {
			return "no rule " + spec.String()
		}
	}
	return ""
}

// createOwner runs a create. Creates with one key share a lock.
func createOwner[T any](ctx context.Context, s *FirewallService, collection ionos.Path, w *ionos.Write[T]) (*T, error) {
	if w.Key != "" {
		unlock, err := s.api.Lock(ctx, collection.Child(ionos.Marker(w.Key)))
		if err != nil {
			return nil, err
		}
		defer unlock()
	}
	return w.Run(ctx)
}

func deleteOwner[T any](ctx context.Context, s *FirewallService, kind ionos.Kind[T], owner RuleOwner) (*Response, error) {
	rules, unlock, err := s.lockOwner(ctx, owner)
	if err != nil {
		return nil, err
	}
	defer unlock()
	w := kind.Delete(rules.Parent())
	_, err = w.Run(ctx)
	return newResponse(w.Response), err
}

// These depths reach the properties of the rules. Each collection and each of its items takes one level.
const (
	ownerListDepth  = 3
	serverListDepth = 5
)
