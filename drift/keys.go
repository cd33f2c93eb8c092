package drift

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// keyHolders are the indexes of the desired and the observed element that have one key.
type keyHolders struct{ want, have int }

// pairByKey returns, for each desired element, the observed one with its key.
func (w *walk) pairByKey(ctx context.Context, l listPair) ([]int, error) {
	holders := make(map[string]keyHolders, len(l.want))
	err := w.eachKey(ctx, l.scope, l.d, l.want, func(i int, key string) error {
		if first, repeated := holders[key]; repeated {
			return duplicateKey(l.scope, first.want)
		}
		holders[key] = keyHolders{want: i, have: unpaired}
		return nil
	})
	if err != nil {
		return nil, err
	}

	partner := allUnpaired(len(l.want))
	err = w.eachKey(ctx, l.scope, l.o, l.have, func(j int, key string) error {
		first, seen := holders[key]
		switch {
		case !seen:
			holders[key] = keyHolders{want: unpaired, have: j}
		case first.want == unpaired:
			return duplicateKey(l.scope, first.have)
		case partner[first.want] != unpaired:
			return duplicateKey(l.scope, partner[first.want])
		default:
			partner[first.want] = j
		}
		return nil
	})
	return partner, err
}

func duplicateKey(list scope, first int) error {
	return fmt.Errorf("duplicate key: element %d has the same %s", first, strings.Join(list.rule.Key, ", "))
}

// eachKey calls visit with each element's key, as text. It leaves out the elements whose key is not known yet.
func (w *walk) eachKey(ctx context.Context, s scope, p *place, list []any, visit func(index int, key string) error) error {
	element := &place{up: p}
	parts := make([]any, len(s.rule.Key))
	for i, value := range list {
		element.key, element.value = strconv.Itoa(i), value
		if value == Unknown {
			continue
		}
		object, ok := value.(map[string]any)
		if !ok {
			return s.fail(element, fmt.Errorf("the list is keyed by %s, but this element is not an object", strings.Join(s.rule.Key, ", ")))
		}
		if err := w.readKey(ctx, s, element, object, parts); err != nil {
			return err
		}
		if slices.ContainsFunc(parts, hasUnknown) {
			continue
		}
		if err := visit(i, fingerprint(parts)); err != nil {
			return s.fail(element, err)
		}
	}
	return nil
}

// readKey fills parts with the element's key fields, with their defaults and in their canonical form.
func (w *walk) readKey(ctx context.Context, list scope, element *place, object map[string]any, parts []any) error {
	nothing := element.holding(nil)
	inElement := w.enter(list.step(element.key), element, nothing)
	for i, name := range list.rule.Key {
		field := element.child(name, object[name])
		s := w.enter(inElement.step(name), field, nothing.child(name, nil))
		v := s.rule.significant(field.value)
		var err error
		if v == nil {
			v, _, err = s.fallback(field, nil)
			if err != nil {
				return err
			}
		}
		field.value = v
		parts[i], err = s.canonical(ctx, field, nil)
		if err != nil {
			return err
		}
	}
	return nil
}
