package steady

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// createKeyPrefix starts the tag that holds a create key. Objects made by
// released versions carry it, so it can never change.
const createKeyPrefix = "steady-create-key:"

var createKeyPattern = regexp.MustCompile(`^[^,\p{C}]{1,200}$`)

func checkCreateKey(key string) error {
	if !createKeyPattern.MatchString(key) || strings.TrimSpace(key) != key {
		return rest.Invalid("CreateKey", "want 1 to 200 printable characters, with no comma and no space at either end")
	}
	return nil
}

func isKeyTag(tag string) bool { return strings.HasPrefix(tag, createKeyPrefix) }

func checkTags(tags []string) error {
	if slices.ContainsFunc(tags, isKeyTag) {
		return rest.Invalid("Tags", "the prefix %q is reserved: use CreateKey", createKeyPrefix)
	}
	return nil
}

// splitKey takes the create key out of the tags.
func splitKey(tags []string) (visible []string, key string) {
	if i := slices.IndexFunc(tags, isKeyTag); i >= 0 {
		key = tags[i][len(createKeyPrefix):]
	}
	return slices.DeleteFunc(tags, isKeyTag), key
}

func withKey(tags []string, key string) []string {
	if key == "" {
		return tags
	}
	return append(slices.Clone(tags), createKeyPrefix+key)
}

func sameTags(a, b []string) bool {
	return slices.Equal(slices.Compact(slices.Sorted(slices.Values(a))), slices.Compact(slices.Sorted(slices.Values(b))))
}

// createOnce lets creates with one key take turns, and notes the new id as one that may show up late.
func createOnce[T any](ctx context.Context, m *metalAPI, scope string, tags []string, c resilient.Creation[*T]) (*T, error) {
	if err := checkTags(tags); err != nil {
		return nil, err
	}
	if c.Key != "" {
		if err := checkCreateKey(c.Key); err != nil {
			return nil, err
		}
		unlock, err := m.lock(ctx, "create", scope+" "+c.Key)
		if err != nil {
			return nil, err
		}
		defer unlock()
	}
	c.Poll = m.poll
	v, err := resilient.CreateOnce(ctx, c)
	if v != nil {
		m.created.add(c.ID(v), m.poll)
	}
	if errors.Is(err, ErrOutcomeUnknown) {
		err = rest.Incidental(err) // the object may well exist
	}
	return v, err
}
