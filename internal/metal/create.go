package metal

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/steady-sdk/steady/internal/netplan"
	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// CreateKeyPrefix starts the tag that holds a create key. Objects made by
// released versions carry it, so it can never change.
const CreateKeyPrefix = "steady-create-key:"

// createKeyPattern takes milliseconds to compile, which no program should pay at its start.
var createKeyPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[^,\p{C}]{1,200}$`) })

// CheckCreateKey refuses a key that a tag cannot carry.
func CheckCreateKey(key string) error {
	key, _ = resilient.SplitKey(key)
	if !createKeyPattern().MatchString(key) || strings.TrimSpace(key) != key {
		return rest.Invalid("CreateKey", "want 1 to 200 printable characters, with no comma and no space at either end")
	}
	return nil
}

func isKeyTag(tag string) bool { return strings.HasPrefix(tag, CreateKeyPrefix) }

// CheckTags refuses a tag that would pass for a create key.
func CheckTags(tags []string) error {
	if slices.ContainsFunc(tags, isKeyTag) {
		return rest.Invalid("Tags", "the prefix %q is reserved: use CreateKey", CreateKeyPrefix)
	}
	return nil
}

// SplitKey takes the create key out of the tags, which it changes in place.
func SplitKey(tags []string) (visible []string, key string) {
	if i := slices.IndexFunc(tags, isKeyTag); i >= 0 {
		key = strings.TrimPrefix(tags[i], CreateKeyPrefix)
	}
	return slices.DeleteFunc(tags, isKeyTag), key
}

// WithKey returns the tags with that of a create key, unless the key is empty.
func WithKey(tags []string, key string) []string {
	if key == "" {
		return tags
	}
	return append(slices.Clone(tags), CreateKeyPrefix+key)
}

// SameTags compares tags as sets.
func SameTags(a, b []string) bool { return slices.Equal(netplan.SortedSet(a), netplan.SortedSet(b)) }

// CreateOnce is [resilient.CreateOnce] with the client's policy and memory, under the lock of the key.
func CreateOnce[T any](ctx context.Context, c *Client, creation resilient.Creation[*T]) (*T, error) {
	if creation.Key != "" {
		if err := CheckCreateKey(creation.Key); err != nil {
			return nil, err
		}
		plain, _ := resilient.SplitKey(creation.Key)
		unlock, err := c.Lock(ctx, "create "+creation.Scope+" "+plain)
		if err != nil {
			return nil, err
		}
		defer unlock()
	}
	creation.Poll, creation.Memory, creation.ReadBack = c.Poll, c.Memory, true
	return resilient.CreateOnce(ctx, creation)
}
