package drift

import (
	"cmp"
	"slices"
)

// cursor is the set of trie nodes that a path has reached. It remembers the steps
// taken from it, so the elements of a list share one look-up for each field. The
// cursors of one walk must not be used by another goroutine.
type cursor struct {
	nodes []*node
	rules []*rule // These are the rules whose path matches, the most specific first.

	byKey    map[string]*cursor
	otherKey *cursor // It serves every key that no pattern names.
}

// maxRememberedKeys keeps a long list or a large map from filling a cursor with its keys.
const maxRememberedKeys = 64

func rootCursor(root *node) *cursor { return newCursor(withNode(nil, root)) }

func newCursor(nodes []*node) *cursor {
	c := &cursor{nodes: nodes}
	for _, n := range nodes {
		c.rules = append(c.rules, n.rules...)
	}
	slices.SortFunc(c.rules, func(a, b *rule) int { return cmp.Compare(a.rank, b.rank) })
	return c
}

// withNode adds n, and the node for a ** after it, since that may match no key at all.
func withNode(nodes []*node, n *node) []*node {
	if n == nil || slices.Contains(nodes, n) {
		return nodes
	}
	return withNode(append(nodes, n), n.next[segment{kind: anyDepth}])
}

func (c *cursor) step(key string) *cursor {
	if len(c.nodes) == 0 {
		return c
	}
	if next, ok := c.byKey[key]; ok {
		return next
	}
	named := slices.ContainsFunc(c.nodes, func(n *node) bool { return n.next[segment{name: key}] != nil })
	next := c.otherKey
	if named || next == nil {
		next = c.follow(key)
	}
	if !named {
		c.otherKey = next
	}
	if c.byKey == nil {
		c.byKey = map[string]*cursor{}
	}
	if named || len(c.byKey) < maxRememberedKeys {
		c.byKey[key] = next
	}
	return next
}

func (c *cursor) follow(key string) *cursor {
	var nodes []*node
	for _, n := range c.nodes {
		nodes = withNode(nodes, n.next[segment{name: key}])
		nodes = withNode(nodes, n.next[segment{kind: anyOne}])
		if n.loops {
			nodes = withNode(nodes, n)
		}
	}
	return newCursor(nodes)
}
