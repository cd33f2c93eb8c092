package steady

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// ionosBody is the body of a POST or PUT.
type ionosBody struct {
	Properties any                   `json:"properties"`
	Entities   map[string]ionosItems `json:"entities,omitempty"`
}

type ionosItems struct {
	Items []ionosBody `json:"items"`
}

// ruleGoal wants a rule to be what want makes of it, or gone if want is nil.
func (s *FirewallService) ruleGoal(rules []string, want func(FirewallRuleSpec) FirewallRuleSpec) ionosGoal[FirewallRule] {
	g := ionosGoal[FirewallRule]{
		kind: "firewall-rule", collection: rules,
		state: func(r *FirewallRule) string { return r.State },
		met:   func(id string, r *FirewallRule) { ruleRecent.note(s.api.key(rules), id, r) },
		read: func(ctx context.Context, path []string) (*FirewallRule, error) {
			rule, _, err := s.get(ctx, path)
			return rule, err
		},
	}
	if want != nil {
		g.unmet = func(r *FirewallRule) string {
			if missing := ruleDifferences(want(r.FirewallRuleSpec), r.FirewallRuleSpec); len(missing) > 0 {
				return "a rule that still needs the changes " + strings.Join(missing, ", ")
			}
			return ""
		}
	}
	return g
}

func (s FirewallRuleSpec) replacing(FirewallRuleSpec) FirewallRuleSpec { return s }

func (s *FirewallService) ruleCreation(rules []string, spec FirewallRuleSpec) *ionosCreation[FirewallRule] {
	key := spec.CreateKey
	spec.CreateKey = ""
	return &ionosCreation[FirewallRule]{
		ionosGoal: s.ruleGoal(rules, spec.replacing), key: key, body: ionosBody{Properties: spec},
		sketch: func(id string) *FirewallRule { return &FirewallRule{ID: id, FirewallRuleSpec: spec} },
	}
}

// turn checks a call's input, then waits until no other caller in this process writes to the owner.
func (s *FirewallService) turn(ctx context.Context, owner RuleOwner, faults ...error) (rules []string, unlock func(), err error) {
	if rules, err = s.locate(owner, faults...); err != nil {
		return nil, nil, err
	}
	unlock, err = s.api.lock(ctx, rules)
	return rules, unlock, err
}

// Create makes a rule, at most once, and waits until it reads back as written.
// Once the rule has an id it comes back beside any error. [ErrNotFound] means
// that the owner is gone.
//
// If the reply is lost, Create finds its own request in the API's request log.
// Where that fails it returns an [*OutcomeUnknownError], whose Key settles the
// matter later as spec.CreateKey. The Response is nil if no reply arrived.
func (s *FirewallService) Create(ctx context.Context, owner RuleOwner, spec FirewallRuleSpec) (*FirewallRule, *Response, error) {
	rules, unlock, err := s.turn(ctx, owner, spec.Validate())
	if err != nil {
		return nil, nil, err
	}
	defer unlock()
	return s.ruleCreation(rules, spec).run(ctx, s.api)
}

// Update replaces the whole rule, so a field that spec leaves absent allows
// anything afterwards. Another protocol is [ErrInvalid]. It is safe to repeat.
func (s *FirewallService) Update(ctx context.Context, owner RuleOwner, id string, spec FirewallRuleSpec) (*FirewallRule, *Response, error) {
	return s.edit(ctx, owner, id, ruleUpdate(spec))
}

// Patch changes the fields that patch names, and sends no others. It refuses a
// patch that would leave an invalid rule. It is safe to repeat.
func (s *FirewallService) Patch(ctx context.Context, owner RuleOwner, id string, patch FirewallRulePatch) (*FirewallRule, *Response, error) {
	return s.edit(ctx, owner, id, rulePatch(patch))
}

// Delete removes a rule and waits until it is gone. If the rule or its owner is
// gone already, it succeeds.
func (s *FirewallService) Delete(ctx context.Context, owner RuleOwner, id string) (*Response, error) {
	_, resp, err := s.edit(ctx, owner, id, ruleEdit{method: http.MethodDelete})
	return resp, err
}

// ruleEdit is a write to a rule that exists.
type ruleEdit struct {
	method  string
	body    any
	invalid error
	want    func(FirewallRuleSpec) FirewallRuleSpec // nil for a delete
	fits    func(current FirewallRuleSpec) error    // nil if it fits any rule
}

func ruleUpdate(spec FirewallRuleSpec) ruleEdit {
	return ruleEdit{
		method: http.MethodPut, body: ionosBody{Properties: spec.replacement()}, invalid: spec.Validate(), want: spec.replacing,
		fits: func(current FirewallRuleSpec) error {
			if current.Protocol == spec.Protocol {
				return nil
			}
			return rest.Invalid("protocol", "it is immutable, so %s cannot become %s: create a new rule and delete this one, as Sync does",
				rest.Printable(string(current.Protocol)), spec.Protocol)
		},
	}
}

func rulePatch(patch FirewallRulePatch) ruleEdit {
	return ruleEdit{method: http.MethodPatch, body: patch.sendable(), invalid: patch.Validate(), want: patch.apply, fits: patch.validateOn}
}

// prepare takes the owner's turn and checks the edit against the rule. One read
// is enough to go ahead, since the API checks again, but not to refuse.
func (s *FirewallService) prepare(ctx context.Context, owner RuleOwner, id string, e ruleEdit) (g ionosGoal[FirewallRule], unlock func(), err error) {
	rules, unlock, err := s.turn(ctx, owner, rest.CheckID("rule id", id), e.invalid)
	if g = s.ruleGoal(rules, e.want); err != nil || e.fits == nil {
		return g, unlock, err
	}
	for _, p := range []resilient.PollPolicy{s.api.hasty(), s.api.poll} {
		var current *FirewallRule
		if current, err = resilient.ReadConsistent(ctx, p, g.reader(id), ruleUnchanged); err == nil {
			err = e.fits(current.FirewallRuleSpec)
		}
		if !errors.Is(err, ErrNotFound) && !errors.Is(err, ErrInvalid) {
			break
		}
	}
	if err != nil {
		unlock()
	}
	return g, unlock, err
}

func (s *FirewallService) edit(ctx context.Context, owner RuleOwner, id string, e ruleEdit) (*FirewallRule, *Response, error) {
	g, unlock, err := s.prepare(ctx, owner, id, e)
	if err != nil {
		return nil, nil, err
	}
	defer unlock()
	return g.change(ctx, s.api, e.method, id, e.body)
}

// PendingRuleWrite is a write that the API has accepted, and may not have carried
// out yet. Another process can wait for it with [FirewallService.WaitRequest].
type PendingRuleWrite struct {
	RuleID    string // may be empty for a create whose reply was lost
	RequestID string // empty if the API named none, as for a rule that was gone already

	write  ionosWrite
	finish func(context.Context, *ionosWrite, *resilient.PollPolicy) (*FirewallRule, error)
}

// Wait returns once the request is DONE and the rule reads back as written, or
// for a delete is gone and so nil. It never writes, and may be called again.
// pace, which may be nil, is as for [FirewallService.WaitRequest].
func (p *PendingRuleWrite) Wait(ctx context.Context, pace *resilient.PollPolicy) (*FirewallRule, error) {
	if p == nil || p.finish == nil {
		return nil, rest.Invalid("pending write", "it does not come from a Start call; use WaitRequest with its RequestID")
	}
	if err := cmp.Or(pace, &resilient.PollPolicy{}).Validate(); err != nil {
		return nil, err
	}
	return p.finish(ctx, new(p.write), pace)
}

// StartCreate is [FirewallService.Create] without the wait.
func (s *FirewallService) StartCreate(ctx context.Context, owner RuleOwner, spec FirewallRuleSpec) (*PendingRuleWrite, *Response, error) {
	rules, unlock, err := s.turn(ctx, owner, spec.Validate())
	if err != nil {
		return nil, nil, err
	}
	defer unlock()
	c := s.ruleCreation(rules, spec)
	w, err := c.start(ctx, s.api)
	resp := cmp.Or(c.sent, &ionosWrite{}).resp
	if w == nil {
		return nil, resp, err
	}
	return &PendingRuleWrite{w.id, w.requestID, *w, func(ctx context.Context, w *ionosWrite, pace *resilient.PollPolicy) (*FirewallRule, error) {
		return c.finish(ctx, s.api, w, pace)
	}}, resp, err
}

// StartUpdate is [FirewallService.Update] without the wait.
func (s *FirewallService) StartUpdate(ctx context.Context, owner RuleOwner, id string, spec FirewallRuleSpec) (*PendingRuleWrite, *Response, error) {
	return s.startEdit(ctx, owner, id, ruleUpdate(spec))
}

// StartPatch is [FirewallService.Patch] without the wait.
func (s *FirewallService) StartPatch(ctx context.Context, owner RuleOwner, id string, patch FirewallRulePatch) (*PendingRuleWrite, *Response, error) {
	return s.startEdit(ctx, owner, id, rulePatch(patch))
}

// StartDelete is [FirewallService.Delete] without the wait.
func (s *FirewallService) StartDelete(ctx context.Context, owner RuleOwner, id string) (*PendingRuleWrite, *Response, error) {
	return s.startEdit(ctx, owner, id, ruleEdit{method: http.MethodDelete})
}

func (s *FirewallService) startEdit(ctx context.Context, owner RuleOwner, id string, e ruleEdit) (*PendingRuleWrite, *Response, error) {
	g, unlock, err := s.prepare(ctx, owner, id, e)
	if err != nil {
		return nil, nil, err
	}
	defer unlock()
	w, err := g.send(ctx, s.api, e.method, id, e.body)
	if err != nil {
		return nil, w.resp, err
	}
	return &PendingRuleWrite{id, w.requestID, *w, func(ctx context.Context, w *ionosWrite, pace *resilient.PollPolicy) (*FirewallRule, error) {
		rule, _, err := g.finishChange(ctx, s.api, w, pace)
		return rule, err
	}}, w.resp, nil
}

// WaitRequest waits until the asynchronous request with this id is DONE. It
// resumes the wait behind a [*RequestError], and returns another if it falls short.
// With a nil pace, or one without a Timeout, only the context bounds the wait.
func (s *FirewallService) WaitRequest(ctx context.Context, requestID string, pace *resilient.PollPolicy) error {
	if err := errors.Join(s.api.ready(), rest.CheckID("request id", requestID), cmp.Or(pace, &resilient.PollPolicy{}).Validate()); err != nil {
		return err
	}
	return s.api.await(ctx, &ionosWrite{kind: "firewall-rule", requestID: requestID}, pace)
}
