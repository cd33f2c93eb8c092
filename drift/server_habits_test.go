package drift_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/drift"
)

func assertDocument(t *testing.T, want string, document any) {
	t.Helper()
	text, err := json.Marshal(document)
	require.NoError(t, err)
	assert.JSONEq(t, want, string(text))
}

func TestWriteOnly(t *testing.T) {
	password := rules{{Path: "password", Mode: drift.WriteOnly, Unset: []any{"****"}}}
	const desired = `{"password": "hunter2"}`
	for _, observed := range []string{`{}`, `{"password": "****"}`} {
		plan := diff(t, password, desired, observed)
		assert.Equal(t, "none", summary(plan))
		assertDocument(t, desired, plan.Merged)
		assertDocument(t, desired, plan.State)
		assert.NotContains(t, plan.Explain(), "hunter2")
	}
	againstState := diff(t, password, desired, `{"password": "older"}`)
	assert.Equal(t, "update password", summary(againstState))
	assert.NotContains(t, againstState.Explain(), "older")
}

func TestServerAdds(t *testing.T) {
	isSystem := func(_ drift.At, element any) bool { return element == "system" }
	for name, rule := range map[string]drift.Rule{
		"ordered":   {Path: "tags", ServerAdds: isSystem},
		"unordered": {Path: "tags", ServerAdds: isSystem, Unordered: true},
	} {
		t.Run(name, func(t *testing.T) {
			const observed = `{"tags": ["system", "a", "b"]}`
			plan := diff(t, rules{rule}, `{"tags": ["a", "b"]}`, observed)
			assert.Equal(t, "none", summary(plan))
			assertDocument(t, `{"tags": ["a", "b", "system"]}`, plan.Merged)
			assertDocument(t, `{"tags": ["a", "b"]}`, plan.State)

			assert.Equal(t, "none", summary(diff(t, rules{rule}, observed, observed)))
			assert.Equal(t, "none", summary(diff(t, rules{rule}, `{}`, `{"tags": ["system"]}`)))
			assert.Equal(t, drift.Update, diff(t, rules{rule}, `{"tags": ["a"]}`, observed).Action)
			assert.Equal(t, drift.Update, diff(t, rules{rule}, `{"tags": ["system"]}`, `{"tags": []}`).Action)
		})
	}
}

func TestComputedKeyUnderAnUnsetMapIsNoChange(t *testing.T) {
	labels := rules{{Path: "labels", OmitEmpty: true}, {Path: "labels.create-key", Mode: drift.Computed}}
	assert.Equal(t, "none", summary(diff(t, labels, `{}`, `{"labels": {"create-key": "k"}}`)))
	assert.Equal(t, drift.Update, diff(t, labels, `{}`, `{"labels": {"create-key": "k", "team": "web"}}`).Action)
}

func TestValuesThatCannotBeReadAreErrors(t *testing.T) {
	type opaque struct{ n int }
	type model struct{ Port opaque }
	for name, pair := range map[string][2]any{
		"no exported field": {model{opaque{22}}, model{opaque{443}}},
		"inside a map":      {map[string]any{"port": opaque{22}}, map[string]any{"port": opaque{443}}},
		"not UTF-8":         {struct{ Name string }{"\xff"}, struct{ Name string }{"\xfe"}},
	} {
		_, err := drift.MustCompile().Diff(t.Context(), pair[0], pair[1])
		assert.Error(t, err, name)
	}
}

// Allocations stand in for time, which is noisy.
func TestCostIsLinear(t *testing.T) {
	cost := func(r rules, desired, observed any) float64 {
		compiled := drift.MustCompile(r...)
		return testing.AllocsPerRun(1, func() {
			plan, err := compiled.Diff(t.Context(), desired, observed)
			require.NoError(t, err)
			require.Equal(t, drift.None, plan.Action)
		})
	}
	t.Run("in the depth of unordered lists", func(t *testing.T) {
		nested := func(depth int) float64 {
			var desired, observed any = map[string]any{"v": 1}, map[string]any{"v": 1, "id": 1}
			for range depth {
				desired = map[string]any{"c": []any{desired}}
				observed = map[string]any{"c": []any{observed}}
			}
			return cost(rules{{Path: "**.id", Mode: drift.Computed}, {Path: "**.c", Unordered: true}}, desired, observed)
		}
		assert.Less(t, nested(14)/nested(7), 4.0)
	})
	t.Run("in the length of a list whose elements differ only under a default", func(t *testing.T) {
		long := func(n int) float64 {
			var desired, observed []any
			for i := range n {
				desired = append(desired, map[string]any{"port": fmt.Sprint(i)})
				observed = append(observed, map[string]any{"port": fmt.Sprint(i), "mode": "tcp"})
			}
			slices.Reverse(observed)
			return cost(rules{
				{Path: ".", Unordered: true}, {Path: "*.port", Default: drift.Value("80")}, {Path: "*.mode", Default: drift.Value("tcp")},
			}, desired, observed)
		}
		assert.Less(t, long(500)/long(50), 12.0)
	})
}
