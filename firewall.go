package steady

import (
	"cmp"
	"context"
	"errors"
	"iter"

	"github.com/steady-sdk/steady/internal/ionos"
	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/internal/ruleset"
	"github.com/steady-sdk/steady/resilient"
)

// FirewallService manages the firewall rules of NICs and security groups on IONOS Cloud.
//
// A write returns once its asynchronous request is DONE and the rule reads back
// as written. The wait for the request, which can take minutes, ends with the
// context, or after three hours if that has no deadline; [WithPolling] bounds the reading back.
// Writers to one owner share a
// lock, across all clients of a process. Every read bypasses caches that are keyed by URL.
//
// In the routes below, {rules} is one of:
//
//	/datacenters/{datacenter}/servers/{server}/nics/{nic}/firewallrules
//	/datacenters/{datacenter}/securitygroups/{group}/rules
type FirewallService struct {
	api      *ionos.Client // It is nil if IONOS is not configured.
	loginErr error         // It says why the configuration file was of no use, if that was tried.
}

// Get reads a rule once. If it or its owner is missing, the error matches [ErrNotFound].
//
// Route: GET {rules}/{id}.
func (s *FirewallService) Get(ctx context.Context, owner RuleOwner, id string) (*FirewallRule, *Response, error) {
	rules, err := s.locate(owner, rest.CheckID("rule id", id))
	if err != nil {
		return nil, nil, err
	}
	rule, resp, err := s.getRule(ctx, rules.Child(id))
	return rule, newResponse(resp), err
}

// GetConsistent reads a rule until reads agree and are no older than this client's
// writes. It believes a 404 only when it persists. Use it where the answer decides
// something, as in a Terraform refresh.
//
// Route: GET {rules}/{id}.
func (s *FirewallService) GetConsistent(ctx context.Context, owner RuleOwner, id string) (*FirewallRule, error) {
	rules, err := s.locate(owner, rest.CheckID("rule id", id))
	if err != nil {
		return nil, err
	}
	return s.ruleKind().ReadConsistent(ctx, rules.Child(id))
}

// RuleListOptions choose where a listing starts, and the size of its pages.
type RuleListOptions struct {
	Offset int // how many rules to skip
	Limit  int // 1 to 10,000; default 1,000
}

// RulePage is one page of rules.
type RulePage struct {
	Rules []*FirewallRule
	Next  *RuleListOptions // of the next page; nil on the last
}

// List reads one page of an owner's rules. A missing owner is [ErrNotFound], never an empty page.
//
// Route: GET {rules}.
func (s *FirewallService) List(ctx context.Context, owner RuleOwner, opts *RuleListOptions) (*RulePage, *Response, error) {
	listing, err := s.ruleListing(owner, opts)
	if err != nil {
		return nil, nil, err
	}
	reply, resp, err := ionos.GetPage[ruleReply](ctx, s.api, listing)
	if err != nil {
		return nil, newResponse(resp), err
	}
	page := &RulePage{Rules: rulesOf(reply.Items)}
	if reply.HasNext(listing.PageSize()) && len(page.Rules) > 0 {
		page.Next = &RuleListOptions{Offset: listing.Offset + len(page.Rules), Limit: listing.PageSize()}
	}
	return page, newResponse(resp), nil
}

// All yields each of an owner's rules once, fetching pages as they are needed. Rules
// may be deleted meanwhile. It stops after an error, and more than 100,000 rules are one.
//
// Route: GET {rules}.
func (s *FirewallService) All(ctx context.Context, owner RuleOwner, opts *RuleListOptions) iter.Seq2[*FirewallRule, error] {
	listing, err := s.ruleListing(owner, opts)
	return func(yield func(*FirewallRule, error) bool) {
		if err != nil {
			yield(nil, err)
			return
		}
		for reply, err := range ionos.All[ruleReply](ctx, s.api, listing) {
			if err != nil {
				yield(nil, err)
				return
			}
			if !yield(reply.rule(), nil) {
				return
			}
		}
	}
}

func (s *FirewallService) ruleListing(owner RuleOwner, opts *RuleListOptions) (ionos.Listing, error) {
	opts = cmp.Or(opts, &RuleListOptions{})
	var problems ruleset.Problems
	if opts.Offset < 0 {
		problems.Add("Offset", "it is negative")
	}
	if opts.Limit < 0 || opts.Limit > ionos.MaxPageSize {
		problems.Add("Limit", "%d is not between 1 and %d", opts.Limit, ionos.MaxPageSize)
	}
	rules, err := s.locate(owner, problems.Err())
	return ionos.Listing{Path: rules, Query: ionos.Depth(1), Offset: opts.Offset, Limit: opts.Limit}, err
}

// ListConsistent reads all of an owner's rules until listings agree with each
// other and with this client's writes. It returns [ErrNotFound] only when the
// owner stays missing.
//
// Route: GET {rules}.
func (s *FirewallService) ListConsistent(ctx context.Context, owner RuleOwner) ([]*FirewallRule, error) {
	rules, err := s.locate(owner)
	if err != nil {
		return nil, err
	}
	return s.ruleKind().ListConsistent(ctx, rules)
}

// FindByCreateKey returns the owner's rules that were created with a key, for as
// long as IONOS keeps their requests. It waits for any that are still queued.
// Finding none does not prove that none will appear.
//
// Route: GET /requests, then GET {rules}/{id}.
func (s *FirewallService) FindByCreateKey(ctx context.Context, owner RuleOwner, key string) ([]*FirewallRule, error) {
	rules, err := s.locate(owner, checkCreateKey(key))
	if err != nil {
		return nil, err
	}
	return s.ruleKind().FindByKey(ctx, rules, key)
}

func checkCreateKey(key string) error {
	if key == "" {
		return rest.Invalid("CreateKey", "it is empty")
	}
	return nil
}

// Create makes a rule, at most once, and waits until it reads back as written.
// Once the rule has an id it comes back beside any error. [ErrNotFound] means
// that the owner is gone.
//
// If the reply is lost, Create finds its own request in the API's request log.
// Where that fails it returns an [*OutcomeUnknownError], whose Key can be passed
// later as spec.CreateKey. The Response is nil if no reply arrived.
//
// Route: POST {rules}.
func (s *FirewallService) Create(ctx context.Context, owner RuleOwner, spec FirewallRuleSpec) (*FirewallRule, *Response, error) {
	rules, unlock, err := s.lockOwner(ctx, owner, spec.Validate())
	if err != nil {
		return nil, nil, err
	}
	defer unlock()
	w := s.createRule(rules, spec)
	rule, err := w.Run(ctx)
	return cmp.Or(rule, spec.placeholder(w.ObjectID)), newResponse(w.Response), err
}

// Update replaces the whole rule, so a field that spec leaves absent allows
// anything afterwards. Another protocol is [ErrInvalid]. It is safe to repeat.
//
// Route: PUT {rules}/{id}.
func (s *FirewallService) Update(ctx context.Context, owner RuleOwner, id string, spec FirewallRuleSpec) (*FirewallRule, *Response, error) {
	return s.edit(ctx, owner, id, spec)
}

// Patch changes the fields that patch names, and sends no others. It refuses a
// patch that would leave an invalid rule. It is safe to repeat.
//
// Route: PATCH {rules}/{id}.
func (s *FirewallService) Patch(ctx context.Context, owner RuleOwner, id string, patch FirewallRulePatch) (*FirewallRule, *Response, error) {
	return s.edit(ctx, owner, id, patch)
}

// Delete removes a rule and waits until it is gone. If the rule or its owner is
// gone already, it succeeds.
//
// Route: DELETE {rules}/{id}.
func (s *FirewallService) Delete(ctx context.Context, owner RuleOwner, id string) (*Response, error) {
	rules, unlock, err := s.lockOwner(ctx, owner, rest.CheckID("rule id", id))
	if err != nil {
		return nil, err
	}
	defer unlock()
	w := s.ruleKind().Delete(rules.Child(id))
	_, err = w.Run(ctx)
	return newResponse(w.Response), err
}

// ruleEdit is a [FirewallRuleSpec] or a [FirewallRulePatch].
type ruleEdit interface {
	Validate() error
	// write returns the write that edits the current rule, or why the edit does not fit it.
	write(kind ionos.Kind[FirewallRule], path ionos.Path, current FirewallRuleSpec) (*ruleWrite, error)
}

type ruleWrite = ionos.Write[FirewallRule]

func (s *FirewallService) edit(ctx context.Context, owner RuleOwner, id string, edit ruleEdit) (*FirewallRule, *Response, error) {
	rules, unlock, err := s.lockOwner(ctx, owner, rest.CheckID("rule id", id), edit.Validate())
	if err != nil {
		return nil, nil, err
	}
	defer unlock()
	w, err := s.prepareEdit(ctx, rules.Child(id), edit)
	if err != nil {
		return nil, nil, err
	}
	rule, err := w.Run(ctx)
	return rule, newResponse(w.Response), err
}

// prepareEdit checks an edit against the rule. One read is enough to go ahead,
// since the API checks again. It takes agreeing reads to refuse.
func (s *FirewallService) prepareEdit(ctx context.Context, path ionos.Path, edit ruleEdit) (*ruleWrite, error) {
	kind := s.ruleKind()
	if err := kind.AwaitDoubt(ctx, path); err != nil {
		return nil, err
	}
	prepare := func(current *FirewallRule) (*ruleWrite, error) {
		w, err := edit.write(kind, path, current.FirewallRuleSpec)
		if err == nil {
			w.MayBeNoOp = !w.Changes(current)
		}
		return w, err
	}
	read := func(ctx context.Context) (*FirewallRule, error) { return kind.Read(ctx, path) }
	current, err := resilient.ReadConsistent(ctx, s.api.SingleRead(), read, nil)
	if err != nil && !errors.Is(err, ErrNotFound) {
		return nil, err
	}
	if err == nil {
		if w, err := prepare(current); err == nil {
			return w, nil
		}
	}
	current, err = kind.ReadConsistent(ctx, path)
	if err != nil {
		return nil, err
	}
	return prepare(current)
}

func ionosNotConfigured() error {
	return rest.Invalid("client", "IONOS is not configured: pass WithIONOS to NewClient")
}

func (s *FirewallService) ready() error {
	if s.api == nil {
		return errors.Join(ionosNotConfigured(), s.loginErr)
	}
	return nil
}
