package drift

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
)

const rootPattern = "."

// segmentKind is ordered from the most specific to the least.
type segmentKind int

const (
	literal segmentKind = iota
	anyOne
	anyDepth
)

type segment struct {
	kind segmentKind
	name string
}

type pattern []segment

func parsePattern(text string) (pattern, error) {
	if text == rootPattern {
		return pattern{}, nil
	}
	if text == "" {
		return nil, errors.New(`the path is empty; the whole document is "."`)
	}
	var p pattern
	start := 0
	for i := 0; i <= len(text); i++ {
		if i < len(text)-1 && text[i] == '\\' {
			i++
			continue
		}
		if i < len(text) && text[i] != '.' {
			continue
		}
		s, err := parseSegment(text[start:i])
		if err != nil {
			return nil, err
		}
		if s.kind == anyDepth && len(p) > 0 && p[len(p)-1].kind == anyDepth {
			return nil, errors.New("** follows **")
		}
		p, start = append(p, s), i+1
	}
	return p, nil
}

func parseSegment(text string) (segment, error) {
	switch text {
	case "":
		return segment{}, errors.New("the path has an empty segment")
	case "*":
		return segment{kind: anyOne}, nil
	case "**":
		return segment{kind: anyDepth}, nil
	}
	var name strings.Builder
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '*', '[', ']':
			return segment{}, fmt.Errorf("segment %q has a bare %c; write list.*.field, or escape it with a backslash", text, text[i])
		case '\\':
			i++
			if i == len(text) {
				return segment{}, errors.New("the path ends in a backslash")
			}
		}
		name.WriteByte(text[i])
	}
	return segment{name: name.String()}, nil
}

func (p pattern) count(kind segmentKind) int {
	n := 0
	for _, s := range p {
		if s.kind == kind {
			n++
		}
	}
	return n
}

// bySpecificity puts first the pattern with more names, then with fewer **,
// then with more *, and then the one whose names lie nearer the leaf.
func bySpecificity(a, b pattern) int {
	order := cmp.Or(
		cmp.Compare(b.count(literal), a.count(literal)),
		cmp.Compare(a.count(anyDepth), b.count(anyDepth)),
		cmp.Compare(b.count(anyOne), a.count(anyOne)),
	)
	for i := len(a) - 1; order == 0 && i >= 0; i-- {
		order = cmp.Compare(a[i].kind, b[i].kind)
	}
	return order
}

// node is a state in a trie of patterns, so that the cost of a step down a
// document does not grow with the number of rules.
type node struct {
	next        map[segment]*node
	loops       bool    // It was reached through **, so it accepts any further key.
	rules       []*rule // These are the rules whose pattern ends here.
	secretBelow bool
}

func (n *node) add(r *rule) *node {
	for _, s := range r.pattern {
		n.secretBelow = n.secretBelow || r.Sensitive
		if n.next == nil {
			n.next = map[segment]*node{}
		}
		if n.next[s] == nil {
			n.next[s] = &node{loops: s.kind == anyDepth}
		}
		n = n.next[s]
	}
	n.rules = append(n.rules, r)
	return n
}
