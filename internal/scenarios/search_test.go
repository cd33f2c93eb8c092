package scenarios

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/sim"
)

// stateGraph is every state of one device that the simulator's own routes can
// reach, found by trying every write in every state. It knows nothing of the planner.
type stateGraph struct {
	*Rig
	id     string
	cases  int
	states []*sim.MetalDevice
	index  map[string]int
	into   [][]int // for each state, those that one write leads to it from
}

func stateKey(d *sim.MetalDevice, withBonding bool) string {
	var b strings.Builder
	for _, p := range d.Ports {
		b.WriteString(strings.Join(slices.Sorted(slices.Values(p.VLANs)), ",") + "/" + p.Native + "/")
		if withBonding && p.Bonded {
			b.WriteByte('b')
		}
	}
	if withBonding && d.Layer3() {
		b.WriteByte('3')
	}
	return b.String()
}

func (g *stateGraph) put(state *sim.MetalDevice) {
	g.Metal.EditDevice(g.id, func(d *sim.MetalDevice) {
		d.Addresses = slices.Clone(state.Addresses)
		for i, p := range state.Ports {
			d.Ports[i].Bonded, d.Ports[i].VLANs, d.Ports[i].Native = p.Bonded, slices.Clone(p.VLANs), p.Native
		}
	})
}

func (g *stateGraph) add(d *sim.MetalDevice) int {
	key := stateKey(d, true)
	if _, ok := g.index[key]; !ok {
		g.index[key], g.states, g.into = len(g.states), append(g.states, d), append(g.into, nil)
	}
	return g.index[key]
}

// portWrites lists every write to a port as "METHOD path body".
func portWrites(vlans []string) []string {
	writes := []string{
		"POST bond {}", `POST bond {"bulk_enable":true}`, "POST disbond {}", `POST disbond {"bulk_disable":true}`,
		"POST convert/layer-2 {}", "POST convert/layer-3 {}", "DELETE native-vlan {}",
	}
	batches := [][]map[string]any{nil}
	for _, id := range vlans {
		for _, action := range []string{"assign", "unassign", "native-vlan", "convert/layer-2"} {
			writes = append(writes, fmt.Sprintf(`POST %s {"vnid":%q}`, action, id))
		}
		var longer [][]map[string]any
		for _, batch := range batches {
			for _, entry := range []map[string]any{{"state": "unassigned"}, {"state": "assigned", "native": false}, {"state": "assigned", "native": true}} {
				entry["vlan"] = id
				longer = append(longer, append(slices.Clone(batch), entry))
			}
		}
		batches = longer
	}
	for _, batch := range batches {
		body, _ := json.Marshal(map[string]any{"vlan_assignments": batch})
		writes = append(writes, "POST vlan-assignments/batches "+string(body))
	}
	return writes
}

func explore(r *Rig, plan string, vlans []string) *stateGraph {
	fresh := r.Device(plan, layer3)
	g := &stateGraph{Rig: r, id: fresh.ID, index: map[string]int{}}
	g.add(fresh)
	writes := portWrites(vlans)
	for from := 0; from < len(g.states); from++ {
		g.put(g.states[from])
		for _, port := range fresh.Ports {
			for _, write := range writes {
				parts := strings.SplitN(write, " ", 3)
				req, _ := http.NewRequest(parts[0], "/metal/v1/ports/"+port.ID+"/"+parts[1], strings.NewReader(parts[2]))
				req.Header.Set("X-Auth-Token", r.Token())
				reply := &httptest.ResponseRecorder{}
				r.ServeHTTP(reply, req)
				if reply.Code/100 == 2 {
					to := g.add(r.Metal.Device(g.id))
					g.into[to] = append(g.into[to], from)
					g.put(g.states[from])
				}
			}
		}
	}
	return g
}

// distances gives each state's fewest writes to the goal, or -1. A write that
// releases the addresses counts only if the target is layer 2.
func (g *stateGraph) distances(to steady.NetworkType, isGoal func(*sim.MetalDevice) bool, keepVLANs bool) []int {
	distance, queue := slices.Repeat([]int{-1}, len(g.states)), []int{}
	for i, d := range g.states {
		if isGoal(d) {
			distance[i], queue = 0, append(queue, i)
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		after := g.states[queue[0]]
		for _, i := range g.into[queue[0]] {
			before := g.states[i]
			releases := before.Layer3() && !after.Layer3() && !strings.HasPrefix(string(to), "layer2")
			if distance[i] < 0 && !releases && (!keepVLANs || stateKey(before, false) == stateKey(after, false)) {
				distance[i], queue = distance[queue[0]]+1, append(queue, i)
			}
		}
	}
	return distance
}

// convertFromEachState checks the result and the number of writes against the search.
func (g *stateGraph) convertFromEachState(t *testing.T, to steady.NetworkType, o *steady.ConvertOptions) (conversions int) {
	isGoal := func(d *sim.MetalDevice) bool {
		return o == nil && d.NetworkType() == string(to) || o != nil && Meets(d, to, o)
	}
	for i, fewest := range g.distances(to, isGoal, o == nil) {
		if g.cases++; !sampled(g.cases, 7) {
			continue
		}
		start := g.states[i]
		g.put(start)
		g.ClearRequests()
		// A client that had converted this device would take the new start for a stale read.
		c, err := g.NewClient().Devices.ConvertNetworkType(g.Ctx, g.id, to, o)
		end, writes := g.Metal.Device(g.id), g.Writes()
		conversions++

		if fewest < 0 {
			require.ErrorIs(t, err, steady.ErrInvalid, "no loss-free way leads from %+v to %s", start.Ports, to)
			require.Empty(t, writes)
			continue
		}
		require.NoError(t, err, "from %+v to %s", start.Ports, to)
		require.True(t, isGoal(end), "from %+v to %s: ended as %+v", start.Ports, to, end.Ports)
		require.Len(t, writes, fewest, "from %+v to %s: %q", start.Ports, to, StepLines(c.Steps))
		require.Len(t, c.Steps, fewest)
		if start.Layer3() && end.Layer3() {
			require.Equal(t, start.Addresses, end.Addresses)
		}
		if o == nil {
			require.Equal(t, stateKey(start, false), stateKey(end, false), "VLANs changed unasked")
		}
	}
	return conversions
}

func TestEveryReachableStateConvertsWithTheFewestWrites(t *testing.T) {
	t.Parallel()
	for _, plan := range []string{twoPorts, fourPorts} {
		t.Run(plan, func(t *testing.T) {
			if raceDetector && plan == fourPorts {
				t.Skip("the search is sequential, and the two-port one already runs under the race detector")
			}
			t.Parallel()
			r := NewRig(t, sim.Options{MaxLog: 200})
			vlans := []string{r.A, r.B}
			if plan == fourPorts || !*long {
				vlans = vlans[:1]
			}
			g, conversions := explore(r, plan, vlans), 0
			for _, to := range steady.NetworkTypes() {
				conversions += g.convertFromEachState(t, to, nil)
				conversions += g.convertFromEachState(t, to, Exactly(g.states[0], to, r.A))
				if plan == twoPorts && to != layer3 && *long {
					o := Exactly(g.states[0], to, r.A, r.B)
					if to != hybridBonded {
						o.NativeVLANs[DataPort(to)] = r.B
					}
					conversions += g.convertFromEachState(t, to, o)
				}
			}
			require.Greater(t, len(g.states), 50)
			t.Logf("%d states, %d conversions", len(g.states), conversions)
		})
	}
}

func TestHealthyConversionFollowsItsPlanAndNeverSleeps(t *testing.T) {
	eachPair(t, sim.Options{}, func(t *testing.T, r *Rig, plan string, from, to steady.NetworkType) {
		d, start := r.Device(plan, from), time.Now()
		read, _, err := r.Devices.Get(r.Ctx, d.ID, nil)
		require.NoError(t, err)
		require.Equal(t, from, read.NetworkType())
		o := Exactly(d, to, r.A)
		planned, err := steady.PlanConversion(read, to, o)
		require.NoError(t, err)

		o.DryRun = true
		dry, err := r.Devices.ConvertNetworkType(r.Ctx, d.ID, to, o)
		require.NoError(t, err)
		assert.Equal(t, planned, dry.Remaining)
		assert.Empty(t, r.Writes())

		var told []steady.Step
		o.DryRun, o.OnStep = false, func(s steady.Step) { told = append(told, s) }
		c, err := r.Devices.ConvertNetworkType(r.Ctx, d.ID, to, o)
		require.NoError(t, err)
		assert.Equal(t, StepLines(planned), StepLines(c.Steps))
		assert.Equal(t, c.Steps, told)
		assert.Empty(t, c.Remaining)

		r.ClearRequests()
		assert.Empty(t, r.MustConvert(r.Client, d, to).Steps)
		assert.Empty(t, r.Writes(), "already there")
		assert.Zero(t, time.Since(start))
	})
}
