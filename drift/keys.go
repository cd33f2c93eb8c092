package drift

import (
	"context"
	"fmt"
	"strings"
)

// pairByKey returns, for each desired element, the observed one with its key.
func (w *walk) pairByKey(ctx context.Context, l listPair) ([]int, error) {
	wanted, err := w.indexByKey(ctx, l.scope, l.d, l.want)
	if err != nil {
		return nil, err
	}
	held, err := w.indexByKey(ctx, l.scope, l.o, l.have)
	if err != nil {
		return nil, err
	}
	partner := nobody(len(l.want))
	for key, i := range wanted {
		if j, ok := held[key]; ok {
			partner[i] = j
		}
	}
	return partner, nil
}

// indexByKey leaves out the elements whose key is not known yet.
func (w *walk) indexByKey(ctx context.Context, s scope, p *place, list []any) (map[string]int, error) {
	fields := strings.Join(s.rule.Key, ", ")
	index := make(map[string]int, len(list))
	for i, value := range list {
		element := p.element(list, i)
		if value == Unknown {
			continue
		}
		object, ok := value.(map[string]any)
		if !ok {
			return nil, s.fail(element, fmt.Errorf("the list is keyed by %s, but this element is not an object", fields))
		}
		parts, err := w.keyOf(ctx, s, element, object)
		if err != nil {
			return nil, err
		}
		if hasUnknown(parts) {
			continue
		}
		key := fingerprint(parts)
		if first, repeated := index[key]; repeated {
			return nil, s.fail(element, fmt.Errorf("duplicate key: element %d has the same %s", first, fields))
		}
		index[key] = i
	}
	return index, nil
}

func (w *walk) keyOf(ctx context.Context, list scope, element *place, object map[string]any) ([]any, error) {
	nothing := element.holding(nil)
	inElement := w.enter(list.step(element.key), element, nothing)
	parts := make([]any, len(list.rule.Key))
	for i, name := range list.rule.Key {
		field := element.child(name, object[name])
		s := w.enter(inElement.step(name), field, nothing.child(name, nil))
		v := s.rule.significant(field.value)
		var err error
		if v == nil {
			if v, _, err = s.fallback(field, nil); err != nil {
				return nil, err
			}
		}
		if parts[i], err = s.canonical(ctx, field.holding(v), nil); err != nil {
			return nil, err
		}
	}
	return parts, nil
}
