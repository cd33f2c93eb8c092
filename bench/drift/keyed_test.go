package drift

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/drift"
)

// routes returns decoded JSON. The server's copy is shuffled, has a field of its
// own in each element, and differs in one element's port.
func routes(n int) (desired, observed map[string]any) {
	route := func(i int) map[string]any {
		return map[string]any{
			"name": fmt.Sprint("route-", i), "port": json.Number("443"),
			"pool": map[string]any{"name": fmt.Sprint("pool-", i%50), "namespace": "shop"},
		}
	}
	var want, have []any
	for i, shuffled := range rand.New(rand.NewPCG(1, 2)).Perm(n) {
		want = append(want, route(i))
		stored := route(shuffled)
		stored["kind"] = "route"
		have = append(have, stored)
	}
	have[n/2].(map[string]any)["port"] = json.Number("80")
	return map[string]any{"routes": want}, map[string]any{"routes": have}
}

// hosts returns a list in which the server has respelled and filled in every element.
// Its copy is shuffled too, and differs in one element's weight.
func hosts(n int) (desired, observed map[string]any) {
	var want, have []any
	for i, shuffled := range rand.New(rand.NewPCG(1, 2)).Perm(n) {
		want = append(want, map[string]any{"key": i, "host": fmt.Sprint("WEB-", i), "weight": 1})
		have = append(have, map[string]any{
			"key": shuffled, "host": fmt.Sprint("web-", shuffled), "weight": 1, "id": fmt.Sprint("id-", i), "status": "up", "ttl": 60,
		})
	}
	have[n/2].(map[string]any)["weight"] = 2
	return map[string]any{"hosts": want}, map[string]any{"hosts": have}
}

// shape is a kind of document, with the same rules for both libraries.
type shape struct {
	name      string
	documents func(n int) (desired, observed map[string]any)
	rules     *drift.Rules
	options   cmp.Options
}

var shapes = []shape{
	{
		name: "respelled", documents: hosts,
		rules: drift.MustCompile(
			drift.Rule{Path: "**.hosts", Key: []string{"key"}},
			drift.Rule{Path: "**.id", Mode: drift.Computed},
			drift.Rule{Path: "**.status", Mode: drift.ReadOnly},
			drift.Rule{Path: "**.ttl", Default: drift.Value(60)},
			drift.Rule{Path: "**.host", Canon: drift.Strings(strings.ToLower)},
		),
		options: cmp.Options{
			keyedBy("key"),
			cmpopts.IgnoreMapEntries(func(key string, v any) bool { return key == "id" || key == "status" || (key == "ttl" && v == 60) }),
			cmp.Comparer(strings.EqualFold),
		},
	},
	{
		name: "plain", documents: routes,
		rules: drift.MustCompile(
			drift.Rule{Path: "routes", Key: []string{"name"}},
			drift.Rule{Path: "routes.*.kind", Mode: drift.Computed},
		),
		options: cmp.Options{keyedBy("name"), cmpopts.IgnoreMapEntries(func(key string, _ any) bool { return key == "kind" })},
	},
}

func keyedBy(field string) cmp.Option {
	return cmpopts.AcyclicTransformer("byKey", func(list []any) map[any]any {
		byKey := make(map[any]any, len(list))
		for _, element := range list {
			byKey[element.(map[string]any)[field]] = element
		}
		return byKey
	})
}

// changeCounter is a cmp.Reporter.
type changeCounter struct{ changes int }

func (*changeCounter) PushStep(cmp.PathStep) {}
func (*changeCounter) PopStep()              {}

func (c *changeCounter) Report(r cmp.Result) {
	if !r.Equal() {
		c.changes++
	}
}

func TestBothFindTheOneChange(t *testing.T) {
	for _, s := range shapes {
		desired, observed := s.documents(100)
		plan, err := s.rules.Diff(t.Context(), desired, observed)
		require.NoError(t, err)
		require.Len(t, plan.Changes, 1, s.name)

		var counter changeCounter
		cmp.Equal(desired, observed, s.options, cmp.Reporter(&counter))
		require.Equal(t, 1, counter.changes, s.name)
	}
}

func BenchmarkKeyedList(b *testing.B) {
	for _, s := range shapes {
		for _, n := range []int{1_000, 10_000, 100_000} {
			run := func(library string, compare func(b *testing.B, desired, observed any)) {
				b.Run(fmt.Sprintf("%s/%s/%d", s.name, library, n), func(b *testing.B) {
					desired, observed := s.documents(n)
					for b.Loop() {
						compare(b, desired, observed)
					}
					b.ReportMetric(float64(b.Elapsed().Nanoseconds())/1000/float64(b.N*n), "µs/element")
				})
			}
			run("drift", func(b *testing.B, desired, observed any) {
				plan, err := s.rules.Diff(b.Context(), desired, observed)
				require.NoError(b, err)
				require.Len(b, plan.Changes, 1)
			})
			run("go-cmp", func(b *testing.B, desired, observed any) { require.NotEmpty(b, cmp.Diff(desired, observed, s.options)) })
		}
	}
}
