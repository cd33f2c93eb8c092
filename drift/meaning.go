package drift

import "context"

// meaning is two values after defaults and canonical forms were applied.
type meaning struct {
	want, have any
	reason     Reason // It names the first rule that altered either value, if any did.
}

// differs reports whether there is anything for a callback to judge.
func (m *meaning) differs() bool { return !identical(m.want, m.have) && !hasUnknown(m.want) }

func (m *meaning) resolve(ctx context.Context, s scope, d, o *place) (err error) {
	if m.want == nil {
		m.want, m.reason, err = s.fallback(d, o)
	} else if m.have == nil {
		m.have, m.reason, err = s.fallback(o, d)
	}
	if err != nil || s.rule.Canon == nil || !m.differs() {
		return err
	}
	want, err := s.canonical(ctx, d.holding(m.want), o)
	if err != nil {
		return err
	}
	have, err := s.canonical(ctx, o.holding(m.have), d)
	if err != nil {
		return err
	}
	if m.reason == "" && (!identical(want, m.want) || !identical(have, m.have)) {
		m.reason = ReasonCanonical
	}
	m.want, m.have = want, have
	return nil
}

// fallback returns what the unset value at p means.
func (s scope) fallback(p, other *place) (any, Reason, error) {
	if s.rule.Inherit != "" {
		if v := p.inherited(s.rule.Inherit); v != nil {
			return v, ReasonInherited, nil
		}
	}
	if s.rule.Default == nil {
		return nil, "", nil
	}
	v, ok := s.rule.Default(p.at(other))
	if !ok {
		return nil, "", nil
	}
	v, err := Document(v)
	return v, ReasonDefault, s.fail(p, err)
}

func (s scope) canonical(ctx context.Context, p, other *place) (any, error) {
	if s.rule.Canon == nil || p.value == nil || hasUnknown(p.value) {
		return p.value, nil
	}
	v, err := s.rule.Canon(ctx, p.at(other), p.value)
	if err == nil {
		v, err = Document(v)
	}
	return v, s.fail(p, err)
}

func (s scope) fail(p *place, err error) error {
	if err == nil {
		return nil
	}
	return &PathError{Path: p.path(), Err: err, sensitive: s.sensitive}
}
