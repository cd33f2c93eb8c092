package drift_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/drift"
)

type rules = []drift.Rule

var (
	lower     = drift.Strings(strings.ToLower)
	errLookup = errors.New("look-up failed")
)

func failingCanon(_ context.Context, _ drift.At, v any) (any, error) {
	return nil, fmt.Errorf("%v: %w", v, errLookup)
}

func diff(t *testing.T, r rules, desired, observed string) drift.Plan {
	t.Helper()
	plan, err := drift.MustCompile(r...).Diff(t.Context(), []byte(desired), []byte(observed))
	require.NoError(t, err)
	return plan
}

// summary gives the verdict and the changed paths, such as "update a b.0".
func summary(p drift.Plan) string {
	words := []string{p.Action.String()}
	for _, c := range p.Changes {
		words = append(words, c.Path.String())
	}
	return strings.Join(words, " ")
}

func encode(t *testing.T, v any) string {
	t.Helper()
	text, err := json.Marshal(v)
	require.NoError(t, err)
	return string(text)
}

func TestVerdicts(t *testing.T) {
	keyed := rules{{Path: "l", Key: []string{"k"}}, {Path: "l.*.k", Canon: lower, Default: drift.Value("main")}}
	lopsided := rules{{Path: "l", Unordered: true}, {Path: "l.*.ip", Mode: drift.Assigned}}
	immutable := rules{{Path: "a", Replace: drift.Always}, {Path: "a.label", Replace: drift.Never}, {Path: "b.*.id", Replace: drift.Always}}
	for name, c := range map[string]struct {
		rules                   rules
		desired, observed, want string
	}{
		"null equals absent":       {nil, `{"a":null}`, `{"b":null}`, "none"},
		"zero values are values":   {nil, `{"a":0,"b":false,"c":"","d":[],"e":{}}`, `{}`, "update a b c d e"},
		"spellings of a number":    {nil, `[1,100,0,0.5]`, `[1.0,1e2,-0.0,5E-1]`, "none"},
		"big integers":             {nil, `[9007199254740993,1e400]`, `[9007199254740992,1e401]`, "update 0 1"},
		"text is not a number":     {nil, `{"a":"1"}`, `{"a":1}`, "update a"},
		"object against list":      {nil, `{"a":{}}`, `{"a":[]}`, "update a"},
		"every element is judged":  {nil, `[{"i":1},{"i":2}]`, `[{"i":1},{"i":3}]`, "update 1.i"},
		"a null element counts":    {nil, `[null]`, `[]`, "update 0"},
		"empty is never zero":      {rules{{Path: "*", OmitEmpty: true}}, `{"a":0,"b":false,"c":"","d":[],"e":{}}`, `{}`, "update a b"},
		"listed unset values":      {rules{{Path: "*", Unset: []any{0}}}, `{"a":0.0,"b":""}`, `{}`, "update b"},
		"assigned only when unset": {rules{{Path: "*", Mode: drift.Assigned}}, `{"a":1}`, `{"a":2,"b":2}`, "update a"},
		"assigned hides no element": {
			rules{{Path: "**", Mode: drift.Assigned}}, `{"l":[1]}`, `{"l":[1,2]}`, "update l.1",
		},
		"computed at any depth": {rules{{Path: "**.id", Mode: drift.Computed}}, `{"a":[{}]}`, `{"id":1,"a":[{"id":2}]}`, "none"},
		"most specific wins":    {rules{{Path: "*", Mode: drift.Assigned}, {Path: "a"}}, `{}`, `{"a":1,"b":1}`, "update a"},
		"escaped dot":           {rules{{Path: `a\.b`, Mode: drift.Computed}}, `{"a":{}}`, `{"a.b":1,"a":{"b":1},"c.d":1}`, `update a.b c\.d`},
		"inherited": {
			rules{{Path: "l.*.zone", Inherit: "zone"}},
			`{"zone":"a","l":[{},{}]}`, `{"zone":"a","l":[{"zone":"a"},{"zone":"b"}]}`, "update l.1.zone",
		},
		"keys are canonical":         {keyed, `{"l":[{"k":"A","v":1},{"v":2}]}`, `{"l":[{"k":"main","v":2},{"k":"a","v":1}]}`, "none"},
		"keyed edit, add and remove": {keyed, `{"l":[{"k":"a","v":1},{"k":"n"}]}`, `{"l":[{"k":"x"},{"k":"a","v":2}]}`, "update l.0 l.0.v l.1"},
		"a multiset counts":          {lopsided, `{"l":[1,1,2]}`, `{"l":[2,1,2]}`, "update l.1 l.2"},
		"greedy pairing would fail":  {lopsided, `{"l":[{"n":1},{"n":1,"ip":"a"}]}`, `{"l":[{"n":1,"ip":"a"},{"n":1,"ip":"b"}]}`, "none"},
		"replace holds below":        {immutable, `{"a":{"x":1},"c":1}`, `{"a":{"x":2}}`, "replace a.x c"},
		"never overrides":            {immutable, `{"a":{"label":1}}`, `{"a":{"label":2}}`, "update a.label"},
		"replace inside a subtree":   {immutable, `{}`, `{"b":[{"id":1}]}`, "replace b"},
		"identical needs no look-up": {
			rules{{Path: "l", Unordered: true}, {Path: "l.*.image", Canon: failingCanon}},
			`{"l":[{"n":1,"image":"a"},{"n":2,"image":"b"}]}`, `{"l":[{"n":2,"image":"b"},{"n":1,"image":"a"}]}`, "none",
		},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, c.want, summary(diff(t, c.rules, c.desired, c.observed)))
		})
	}
}

func TestStructsWithOptionalFields(t *testing.T) {
	type rule struct {
		Type drift.Optional[int] `json:"type,omitzero"`
		ID   uint64              `json:"id"`
	}
	var none drift.Rules
	plan, err := none.Diff(t.Context(), rule{drift.Some(0), 1<<64 - 1}, &rule{drift.Null[int](), 1<<64 - 1})
	require.NoError(t, err)
	assert.Equal(t, "update\n  + type: 0", plan.String())

	plan, err = none.Diff(t.Context(), rule{drift.Null[int](), 1<<64 - 1}, map[string]any{"type": 0.0})
	require.NoError(t, err)
	var send rule
	require.NoError(t, plan.DecodeMerged(&send))
	assert.Equal(t, rule{drift.Null[int](), 1<<64 - 1}, send)
}

func TestMergedAndState(t *testing.T) {
	plan := diff(t, rules{
		{Path: "id", Mode: drift.Computed},
		{Path: "**.status", Mode: drift.ReadOnly},
		{Path: "net", Mode: drift.Assigned},
		{Path: "host", Canon: lower},
		{Path: "ttl", Default: drift.Value(60)},
		{Path: "tags", Unordered: true},
		{Path: "policy", Canon: drift.ParseJSON},
	},
		`{"id":"mine","host":"WEB","size":2,"tags":["b","a"],"policy":"{ }","new":{"status":1}}`,
		`{"id":"7","status":"up","net":{"ip":"x","status":1},"host":"web","size":1,"ttl":60,"tags":["a","b"],"policy":"{}"}`)
	assert.JSONEq(t, `{"id":"7","net":{"ip":"x"},"host":"WEB","size":2,"tags":["b","a"],"policy":"{ }","new":{}}`, encode(t, plan.Merged))
	assert.JSONEq(t, `{"id":"7","status":"up","net":{"ip":"x","status":1},"host":"WEB","size":1,"tags":["b","a"],"policy":"{ }"}`, encode(t, plan.State))
	assert.Equal(t, `update
  + new: {"status": 1}
  ~ size: 1 -> 2
  = host: observed "web", desired "WEB" (another spelling of the same value)
  = id: observed "7", desired "mine" (computed by the server)
  = net: observed {"ip": "x", "status": 1}, desired (unset) (left to the server)
  = policy: observed "{}", desired "{ }" (another spelling of the same value)
  = status: observed "up", desired (unset) (computed by the server)
  = tags: observed ["a", "b"], desired ["b", "a"] (order does not matter)
  = ttl: observed 60, desired (unset) (equals the default)`, plan.Explain())
}

func TestServerValuesFollowTheirElement(t *testing.T) {
	const observed = `[{"n":"a","w":1,"id":"A"},{"n":"b","w":1,"id":"B"}]`
	for desired, want := range map[string]string{
		`[{"n":"new","w":1},{"n":"a","w":1},{"n":"b","w":1}]`: ",A,B",
		`[{"n":"b","w":1},{"n":"a","w":1}]`:                   "B,A",
		`[{"n":"b","w":1}]`:                                   "B",
		`[{"n":"new","w":1},{"n":"a","w":5},{"n":"b","w":1}]`: ",A,B",
		`[{"n":"a","w":1},{"n":"renamed","w":1}]`:             "A,B",
	} {
		var merged []struct{ ID string }
		require.NoError(t, diff(t, rules{{Path: "*.id", Mode: drift.Computed}}, desired, observed).DecodeMerged(&merged))
		var ids []string
		for _, element := range merged {
			ids = append(ids, element.ID)
		}
		assert.Equal(t, want, strings.Join(ids, ","), desired)
	}
}

func TestUnknown(t *testing.T) {
	r := drift.MustCompile(
		drift.Rule{Path: "image", Canon: failingCanon, Replace: func(_, _ any) bool { panic("given an unknown") }},
		drift.Rule{Path: "refs", Key: []string{"name"}},
		drift.Rule{Path: "refs.*.kind", Mode: drift.Computed, OmitEmpty: true},
	)
	ref := func(name, kind any) any { return map[string]any{"name": name, "kind": kind} }
	u := drift.Unknown
	plan, err := r.Diff(t.Context(),
		map[string]any{"image": u, "refs": []any{ref(u, u), ref(u, u), ref("a", u), ref("old", u)}},
		map[string]any{"image": "x", "refs": []any{ref("a", "pool"), ref("old", "")}})
	require.NoError(t, err)
	assert.Equal(t, "replace image refs.0 refs.1", summary(plan))
	assert.Equal(t, map[string]any{"image": u, "refs": []any{ref(u, u), ref(u, u), ref("a", "pool"), ref("old", u)}}, plan.Merged)
	require.Error(t, plan.DecodeMerged(new(any)))
}

func TestSensitiveValuesAreNeverShown(t *testing.T) {
	r := rules{
		{Path: "**.password", Sensitive: true},
		{Path: "db.password", Canon: lower},
		{Path: "auth", Sensitive: true},
		{Path: "blob", Canon: drift.ParseJSON},
	}
	plan := diff(t, r,
		`{"db":{"password":"HUNTER1"},"users":[{"name":"n","password":"hunter2"}],"auth":{"k":"hunter3"},"blob":"{\"password\":\"hunter5\"}"}`,
		`{"db":{"password":"hunter1"},"auth":{"k":"hunter4"}}`)
	shown := fmt.Sprintf("%v %+v %#v %#v %s %s", plan, plan, plan, plan.Changes, plan.Explain(), encode(t, plan))
	assert.NotContains(t, strings.ToLower(shown), "hunter")
	assert.Contains(t, shown, `+ users: [{"name": "n", "password": (sensitive)}]`)
	assert.Contains(t, encode(t, plan.Merged), "hunter2")

	_, err := drift.MustCompile(drift.Rule{Path: "p", Canon: failingCanon, Sensitive: true}).
		Diff(t.Context(), []byte(`{"p":"hunter1"}`), []byte(`{"p":"hunter2"}`))
	require.ErrorIs(t, err, errLookup)
	assert.NotContains(t, err.Error(), "hunter")
}

func TestControlCharactersAreEscaped(t *testing.T) {
	assert.Equal(t, "update\n  "+`+ a\n: "\x1b[2J"`, diff(t, nil, `{"a\n":"\u001b[2J"}`, `{}`).String())
}

func TestDiffErrors(t *testing.T) {
	loop := map[string]any{}
	loop["self"] = loop
	r := drift.MustCompile(drift.Rule{Path: "l", Key: []string{"k"}}, drift.Rule{Path: "a.*", Canon: failingCanon})
	for want, desired := range map[string]any{
		"l.1: duplicate key: element 0 has the same k": []byte(`{"l":[{"k":1},{"k":1.0}]}`),
		"l.0: the list is keyed by k":                  []byte(`{"l":[1]}`),
		"a.0: y: look-up failed":                       []byte(`{"a":["y"]}`),
		"desired document":                             []byte(`{} {}`),
		"more than 200 levels":                         loop,
		"unsupported type":                             make(chan int),
		"number is malformed":                          json.Number("0x1"),
	} {
		_, err := r.Diff(t.Context(), desired, []byte(`{"l":[],"a":["x"]}`))
		require.ErrorContains(t, err, want)
	}

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := r.Diff(ctx, []any{}, []any{})
	require.ErrorIs(t, err, context.Canceled)
}

func TestMalformedRules(t *testing.T) {
	for want, r := range map[string]rules{
		"path is empty":       {{}},
		"empty segment":       {{Path: "a..b"}},
		"bare *":              {{Path: "a*"}},
		"bare [":              {{Path: "a[0]"}},
		"ends in a backslash": {{Path: `a\`}},
		"** follows **":       {{Path: "**.**"}},
		"same path":           {{Path: "a"}, {Path: `\a`}},
		"unknown mode":        {{Path: "a", Mode: 9}},
		"never compared":      {{Path: "a", Mode: drift.Computed, Replace: drift.Always}},
		"named twice":         {{Path: "a", Key: []string{"k", "k"}}},
		"has no name":         {{Path: "a", Key: []string{""}}},
	} {
		_, err := drift.Compile(r...)
		require.ErrorContains(t, err, want)
	}
}

func TestUnmatchedRules(t *testing.T) {
	r := drift.MustCompile(drift.Rule{Path: "a.*.id", Mode: drift.Computed}, drift.Rule{Path: "b"}, drift.Rule{Path: "typo"})
	first, err := r.Diff(t.Context(), []byte(`{}`), []byte(`{"a":[{"id":1}]}`))
	require.NoError(t, err)
	second, err := r.Diff(t.Context(), []byte(`{"b":1}`), []byte(`{"b":1}`))
	require.NoError(t, err)
	assert.Equal(t, []string{"b", "typo"}, r.Unmatched(first))
	assert.Equal(t, []string{"typo"}, r.Unmatched(first, second))
}
