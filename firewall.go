package steady

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"net/url"
	"reflect"
	"slices"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// FirewallService manages the firewall rules of NICs and security groups on IONOS Cloud.
//
// A write returns once its asynchronous request is DONE and the rule reads back
// as written. Only the context bounds the wait for the request, which can take
// minutes; [WithPolling] bounds the reading back. Writers to one owner take
// turns, across all clients of a process. Every read bypasses caches that are keyed by URL.
type FirewallService struct{ api *ionosAPI }

func newFirewallService(cfg *config) (*FirewallService, error) {
	api, err := newIONOSAPI(cfg)
	return &FirewallService{api}, err
}

// RuleOwner is what rules belong to: a [NICRef] or a [SecurityGroupRef], or the
// [NIC] or [SecurityGroup] that holds one.
type RuleOwner interface {
	fmt.Stringer
	// rulesPath is the owner's path and one more segment.
	rulesPath() ([]string, error)
}

// NICRef names a server's network interface.
type NICRef struct{ DatacenterID, ServerID, NICID string }

// SecurityGroupRef names a network security group.
type SecurityGroupRef struct{ DatacenterID, GroupID string }

func (r NICRef) String() string           { return "NIC " + rest.Printable(r.NICID) }
func (r SecurityGroupRef) String() string { return "security group " + rest.Printable(r.GroupID) }

func (r NICRef) rulesPath() ([]string, error) {
	return []string{"datacenters", r.DatacenterID, "servers", r.ServerID, "nics", r.NICID, "firewallrules"},
		errors.Join(rest.CheckID("DatacenterID", r.DatacenterID), rest.CheckID("ServerID", r.ServerID), rest.CheckID("NICID", r.NICID))
}

func (r SecurityGroupRef) rulesPath() ([]string, error) {
	return []string{"datacenters", r.DatacenterID, "securitygroups", r.GroupID, "rules"},
		errors.Join(rest.CheckID("DatacenterID", r.DatacenterID), rest.CheckID("GroupID", r.GroupID))
}

// locate returns the path of an owner's rules, or all that is wrong with a call's input.
func (s *FirewallService) locate(owner RuleOwner, faults ...error) ([]string, error) {
	if v := reflect.ValueOf(owner); !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil() {
		return nil, rest.Invalid("owner", "it is nil")
	}
	path, err := owner.rulesPath()
	return path, errors.Join(s.api.ready(), err, errors.Join(faults...))
}

// Get reads a rule once. If it or its owner is missing, the error matches [ErrNotFound].
func (s *FirewallService) Get(ctx context.Context, owner RuleOwner, id string) (*FirewallRule, *Response, error) {
	rules, err := s.locate(owner, rest.CheckID("rule id", id))
	if err != nil {
		return nil, nil, err
	}
	return s.get(ctx, ionosChild(rules, id))
}

func (s *FirewallService) get(ctx context.Context, path []string) (*FirewallRule, *Response, error) {
	reply, resp, err := ionosGetByID[ruleReply](ctx, s.api, path, nil)
	if err != nil {
		return nil, resp, err
	}
	return reply.rule(), resp, nil
}

// GetConsistent reads a rule until reads agree, and believes a 404 only when it
// persists. Use it where the answer decides something, as in a Terraform refresh.
func (s *FirewallService) GetConsistent(ctx context.Context, owner RuleOwner, id string) (*FirewallRule, error) {
	rules, err := s.locate(owner, rest.CheckID("rule id", id))
	if err != nil {
		return nil, err
	}
	return resilient.ReadConsistent(ctx, s.api.poll, s.ruleGoal(rules, nil).reader(id), ruleUnchanged)
}

// ruleUnchanged reports whether two reads show the same version of a rule.
func ruleUnchanged(a, b *FirewallRule) bool {
	return a.ID == b.ID && a.State == b.State && a.FirewallRuleSpec == b.FirewallRuleSpec
}

func rulesUnchanged(a, b []*FirewallRule) bool {
	byID := func(rules []*FirewallRule) []*FirewallRule {
		return slices.SortedFunc(slices.Values(rules), func(x, y *FirewallRule) int { return cmp.Compare(x.ID, y.ID) })
	}
	return slices.EqualFunc(byID(a), byID(b), ruleUnchanged)
}

// RuleListOptions choose where a listing starts, and the size of its pages.
type RuleListOptions struct {
	Offset int // how many rules to skip
	Limit  int // 1 to 10,000; default 1,000
}

func (o *RuleListOptions) bounds() (offset, limit int, err error) {
	o = cmp.Or(o, &RuleListOptions{})
	if o.Offset < 0 {
		err = rest.Invalid("Offset", "it is negative")
	} else if o.Limit < 0 || o.Limit > ionosMaxPageSize {
		err = rest.Invalid("Limit", "%d is not between 1 and %d", o.Limit, ionosMaxPageSize)
	}
	return o.Offset, cmp.Or(o.Limit, ionosPageSize), err
}

// RulePage is one page of rules.
type RulePage struct {
	Rules []*FirewallRule
	Next  *RuleListOptions // of the next page; nil on the last
}

// ruleListQuery asks for properties: at depth 0 a collection holds only ids.
var ruleListQuery = url.Values{"depth": {"1"}}

// List reads one page of an owner's rules. A missing owner is [ErrNotFound], never an empty page.
func (s *FirewallService) List(ctx context.Context, owner RuleOwner, opts *RuleListOptions) (*RulePage, *Response, error) {
	offset, limit, err := opts.bounds()
	rules, err := s.locate(owner, err)
	if err != nil {
		return nil, nil, err
	}
	reply, resp, err := ionosPage[ruleReply](ctx, s.api, rules, ruleListQuery, offset, limit)
	if err != nil {
		return nil, resp, err
	}
	page := &RulePage{Rules: rulesOf(*reply.Items)}
	if reply.hasNext(limit) && len(page.Rules) > 0 {
		page.Next = &RuleListOptions{Offset: offset + len(page.Rules), Limit: limit}
	}
	return page, resp, nil
}

// All yields each of an owner's rules once, fetching pages as they are needed.
// It stops after an error. A listing of more than 100,000 rules is one.
func (s *FirewallService) All(ctx context.Context, owner RuleOwner, opts *RuleListOptions) iter.Seq2[*FirewallRule, error] {
	offset, limit, err := opts.bounds()
	rules, err := s.locate(owner, err)
	if err != nil {
		return func(yield func(*FirewallRule, error) bool) { yield(nil, err) }
	}
	return s.all(ctx, rules, offset, limit)
}

func (s *FirewallService) all(ctx context.Context, rules []string, offset, limit int) iter.Seq2[*FirewallRule, error] {
	return func(yield func(*FirewallRule, error) bool) {
		for reply, err := range ionosAll[ruleReply](ctx, s.api, rules, ruleListQuery, offset, limit) {
			if err != nil {
				yield(nil, err)
			} else if !yield(reply.rule(), nil) {
				return
			}
		}
	}
}

func (s *FirewallService) lister(rules []string) func(context.Context) ([]*FirewallRule, error) {
	return func(ctx context.Context) ([]*FirewallRule, error) {
		return ionosCollect(s.all(ctx, rules, 0, ionosPageSize))
	}
}

// ListConsistent reads all of an owner's rules until listings agree with each
// other and with the writes that this process has confirmed. It returns
// [ErrNotFound] only when the owner stays missing.
func (s *FirewallService) ListConsistent(ctx context.Context, owner RuleOwner) ([]*FirewallRule, error) {
	rules, err := s.locate(owner)
	if err != nil {
		return nil, err
	}
	return s.listConsistent(ctx, rules)
}
