package drift_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/drift"
)

// In these tests a field's name says how it behaves, at any depth.
var byName = drift.MustCompile(
	drift.Rule{Path: "**.id", Mode: drift.Computed},
	drift.Rule{Path: "**.status", Mode: drift.ReadOnly},
	drift.Rule{Path: "**.ip", Mode: drift.Assigned},
	drift.Rule{Path: "**.ttl", Default: drift.Value(60)},
	drift.Rule{Path: "**.host", Canon: lower},
	drift.Rule{Path: "**.note", OmitEmpty: true},
	drift.Rule{Path: "**.zone", Replace: drift.Always},
	drift.Rule{Path: "**.set", Unordered: true},
	drift.Rule{Path: "**.keyed", Key: []string{"key"}},
)

type object = map[string]any

type generator struct{ *rand.Rand }

func (g generator) pick(values ...any) any { return values[g.IntN(len(values))] }

func (g generator) object(depth int) object {
	o := object{
		"plain": g.pick(0, 1, false, true, "", "x", object{}, []any{}, uint64(1<<63+1)),
		"ip":    g.pick("a", "b"), "ttl": g.pick(0, 60), "host": g.pick("WEB", "web", "db"),
		"note": g.pick("", "n"), "zone": g.pick("a", "b"),
	}
	if depth > 0 {
		o["child"] = g.object(depth - 1)
		for _, name := range []string{"list", "set", "keyed"} {
			list := []any{}
			for i := range g.IntN(4) {
				element := g.object(depth - 1)
				if name == "keyed" {
					element["key"] = i
				}
				list = append(list, element)
			}
			o[name] = list
		}
	}
	for _, name := range slices.Sorted(maps.Keys(o)) {
		if g.IntN(2) == 0 {
			delete(o, name)
		}
	}
	return o
}

// store does to a document everything that byName says a server may do.
func (g generator) store(v any, name string) any {
	switch v := v.(type) {
	case []any:
		list := []any{}
		for _, element := range v {
			list = append(list, g.store(element, ""))
		}
		if name != "list" {
			g.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
		}
		return list
	case object:
		o := object{"id": g.Int(), "status": g.Int(), "ip": g.pick("a", "b", "c"), "ttl": 60}
		for _, name := range slices.Sorted(maps.Keys(v)) {
			o[name] = g.store(v[name], name)
		}
		if host, ok := o["host"].(string); ok {
			o["host"] = strings.ToLower(host)
		}
		if o["note"] == "" {
			delete(o, "note")
		}
		return o
	}
	return v
}

func objectsIn(v any) (found []object) {
	switch v := v.(type) {
	case []any:
		for _, element := range v {
			found = append(found, objectsIn(element)...)
		}
	case object:
		found = append(found, v)
		for _, name := range slices.Sorted(maps.Keys(v)) {
			found = append(found, objectsIn(v[name])...)
		}
	}
	return found
}

func forSeeds(t *testing.T, property func(g generator, diff func(desired, observed any) drift.Plan) error) {
	for seed := range uint64(150) {
		require.NoError(t, property(generator{rand.New(rand.NewPCG(seed, 0))}, func(desired, observed any) drift.Plan {
			plan, err := byName.Diff(t.Context(), desired, observed)
			require.NoError(t, err, "seed %d", seed)
			return plan
		}), "seed %d", seed)
	}
}

func TestAfterApplyingTheNextDiffIsEmpty(t *testing.T) {
	forSeeds(t, func(g generator, diff func(desired, observed any) drift.Plan) error {
		desired, before := g.object(2), g.store(g.object(2), "")
		inputs := encode(t, []any{desired, before})
		first := diff(desired, before)
		require.Equal(t, inputs, encode(t, []any{desired, before}), "inputs are left alone")
		require.NotContains(t, encode(t, first.Merged), "status")

		after := g.store(first.Merged, "")
		second := diff(desired, after)
		for name, plan := range map[string]drift.Plan{
			"server": second, "merged": diff(desired, first.Merged), "state": diff(desired, second.State), "itself": diff(after, after),
		} {
			if plan.Action != drift.None {
				return fmt.Errorf("against %s: %v", name, plan)
			}
		}
		if refreshed := diff(desired, first.State); refreshed.Action == drift.None && first.Action != drift.None {
			return fmt.Errorf("storing State hides %v", first)
		}
		return nil
	})
}

// scribble overwrites everything in a document.
func scribble(v any) {
	switch v := v.(type) {
	case []any:
		for i, child := range v {
			scribble(child)
			v[i] = "scribble"
		}
	case object:
		for _, child := range v {
			scribble(child)
		}
		v["scribble"] = true
	}
}

func TestAPlanSharesNothingWithItsInputs(t *testing.T) {
	forSeeds(t, func(g generator, diff func(desired, observed any) drift.Plan) error {
		desired, err := drift.Document(g.object(3))
		require.NoError(t, err)
		observed, err := drift.Document(g.store(g.pick(desired, g.object(3)), ""))
		require.NoError(t, err)
		inputs := encode(t, []any{desired, observed})

		plan := diff(desired, observed)
		scribble([]any{plan.Merged, plan.State})
		for _, change := range slices.Concat(plan.Changes, plan.Suppressed) {
			scribble([]any{change.Desired, change.Observed})
		}
		if encode(t, []any{desired, observed}) != inputs {
			return fmt.Errorf("changing the plan has changed %s", inputs)
		}
		return nil
	})
}

func TestAnUnexcusedChangeIsAlwaysReported(t *testing.T) {
	forSeeds(t, func(g generator, diff func(desired, observed any) drift.Plan) error {
		desired := g.object(2)
		observed := g.store(desired, "")
		targets := objectsIn(g.pick(desired, observed))
		target, name := targets[g.IntN(len(targets))], fmt.Sprint(g.pick("plain", "ttl", "host", "note", "zone", "set", "list", "other"))
		if list, ok := target[name].([]any); ok {
			target[name] = append(list, object{"plain": "changed"})
		} else {
			target[name] = "changed"
		}
		plan := diff(desired, observed)
		if !strings.Contains(plan.String(), `"changed"`) || (name == "zone" && plan.Action != drift.Replace) {
			return fmt.Errorf("%s changed, but the plan is %v", name, plan)
		}
		return nil
	})
}

func TestUnorderedPairingAgreesWithExhaustiveSearch(t *testing.T) {
	forSeeds(t, func(g generator, diff func(desired, observed any) drift.Plan) error {
		var desired, observed []any
		for range 4 {
			desired = append(desired, object{"ip": g.pick(nil, "a", "b"), "host": g.pick("web", "WEB"), "ttl": g.pick(nil, 60)})
			observed = append(observed, object{"ip": g.pick("a", "b", "c"), "host": "web", "ttl": g.pick(nil, 60, 60, 0)})
		}
		var mostPairs func(desired, observed []any) int
		mostPairs = func(desired, observed []any) int {
			if len(desired) == 0 {
				return 0
			}
			most := mostPairs(desired[1:], observed)
			for j := range observed {
				want, have := desired[0].(object), observed[j].(object)
				if (want["ip"] == nil || want["ip"] == have["ip"]) && have["ttl"] != 0 {
					most = max(most, 1+mostPairs(desired[1:], slices.Concat(observed[:j], observed[j+1:])))
				}
			}
			return most
		}
		plan := diff(object{"set": desired}, object{"set": observed})
		if want := 2 * (4 - mostPairs(desired, observed)); len(plan.Changes) != want {
			return fmt.Errorf("want %d changes, got %v", want, plan)
		}
		return nil
	})
}

// BenchmarkDiff compares lists in which every element is respelled and filled
// in by the server, and one is new. The unordered ones are shuffled too.
func BenchmarkDiff(b *testing.B) {
	for _, name := range []string{"list", "keyed", "set"} {
		for _, n := range []int{1_000, 10_000} {
			var list []any
			for i := range n {
				list = append(list, object{"key": i, "host": fmt.Sprint("WEB-", i), "plain": true})
			}
			desired := object{name: list}
			observed := generator{rand.New(rand.NewPCG(1, 0))}.store(object{name: list[1:]}, "")
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				for b.Loop() {
					plan, err := byName.Diff(b.Context(), desired, observed)
					require.NoError(b, err)
					require.Equal(b, drift.Update, plan.Action)
				}
				b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*n), "µs/element")
			})
		}
	}
}
