package rollout_test

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/cmd/steady/internal/input"
	"github.com/steady-sdk/steady/cmd/steady/internal/rollout"
	"github.com/steady-sdk/steady/sim"
)

var long = flag.Bool("long", false, "try many more accounts")

// ports are all that the accounts here tell apart. Each rule allows one of them in.
const ports = 4

// account is two servers with two NICs each, and two groups.
type account struct {
	*sim.Server
	datacenter      string
	groups, servers []string
	nics            map[string][]string // by server
}

func somePorts(random *rand.Rand) (chosen []int) {
	for port := 1; port <= ports; port++ {
		if random.IntN(3) == 0 {
			chosen = append(chosen, port)
		}
	}
	return chosen
}

func (a *account) someGroups(random *rand.Rand, oneIn int) []string {
	return slices.DeleteFunc(slices.Clone(a.groups), func(string) bool { return random.IntN(oneIn) != 0 })
}

func newAccount(random *rand.Rand) *account {
	a := &account{Server: sim.New(sim.Options{}), nics: map[string][]string{}}
	rules := func() (rules []sim.IONOSRule) {
		for i, port := range somePorts(random) {
			rules = append(rules, sim.IONOSRule{Name: fmt.Sprint("r", i), Protocol: "TCP", PortRangeStart: &port, PortRangeEnd: &port})
		}
		return rules
	}
	a.datacenter = a.IONOS.AddDatacenter(sim.IONOSDatacenter{Name: "dc"})
	for range 2 {
		a.groups = append(a.groups, a.IONOS.AddGroup(sim.IONOSGroup{DatacenterID: a.datacenter}, rules()...).GroupID)
	}
	for range 2 {
		server := a.IONOS.AddServer(a.datacenter, "", "")
		a.servers = append(a.servers, server)
		a.IONOS.SetAttachedGroups(server, a.someGroups(random, 6)...)
		for range 2 {
			state := sim.IONOSNICState{FirewallActive: random.IntN(5) != 0}
			nic := a.IONOS.AddNamedNIC(sim.IONOSNIC{DatacenterID: a.datacenter, ServerID: server}, state, rules()...)
			a.nics[server] = append(a.nics[server], nic.NICID)
			a.IONOS.SetAttachedGroups(nic.NICID, a.someGroups(random, 2)...)
		}
	}
	return a
}

// randomFile manages about half of the lists and settings.
func (a *account) randomFile(random *rand.Rand) []input.Datacenter {
	rules := func() []steady.FirewallRuleSpec {
		if random.IntN(2) == 0 {
			return nil
		}
		rules := []steady.FirewallRuleSpec{}
		for i, port := range somePorts(random) {
			rules = append(rules, steady.FirewallRuleSpec{
				Name: fmt.Sprint("r", i), Protocol: steady.ProtocolTCP, PortRangeStart: steady.Some(port), PortRangeEnd: steady.Some(port),
			})
		}
		return rules
	}
	groups := func(oneIn int) []input.GroupRef {
		if random.IntN(2) == 0 {
			return nil
		}
		refs := []input.GroupRef{}
		for _, id := range a.someGroups(random, oneIn) {
			refs = append(refs, input.GroupRef{NameOrID: id})
		}
		return refs
	}
	dc := input.Datacenter{Ref: input.Ref{Name: "dc"}}
	for _, id := range a.groups {
		dc.Groups = append(dc.Groups, input.Group{Ref: input.Ref{ID: id}, Rules: rules()})
	}
	for _, id := range a.servers {
		server := input.Server{Ref: input.Ref{ID: id}, Groups: groups(6)}
		for _, nic := range a.nics[id] {
			active := steady.Some(random.IntN(5) != 0)
			server.NICs = append(server.NICs, input.NIC{Ref: input.Ref{ID: nic}, FirewallActive: active, Rules: rules(), Groups: groups(2)})
		}
		dc.Servers = append(dc.Servers, server)
	}
	return []input.Datacenter{dc}
}

// open asks the simulator, and not the planner, which port of which NIC lets traffic in.
func (a *account) open() map[string]bool {
	open := map[string]bool{}
	for server, nics := range a.nics {
		for _, nic := range nics {
			state, _ := a.IONOS.NIC(nic)
			var rules []sim.IONOSRule
			for _, owner := range slices.Concat([]string{nic}, a.IONOS.AttachedGroups(nic), a.IONOS.AttachedGroups(server)) {
				rules = append(rules, a.IONOS.Rules(owner)...)
			}
			for port := 1; port <= ports; port++ {
				allows := func(rule sim.IONOSRule) bool { return *rule.PortRangeStart == port }
				open[fmt.Sprint(nic, " port ", port)] = !state.FirewallActive || slices.ContainsFunc(rules, allows)
			}
		}
	}
	return open
}

func TestNoStepCutsOrOpensTrafficOnTheWay(t *testing.T) {
	seeds := 40
	if *long {
		seeds = 5000
	}
	refused, split := 0, 0
	for seed := range seeds {
		synctest.Test(t, func(t *testing.T) {
			random := rand.New(rand.NewPCG(uint64(seed), 0))
			a := newAccount(random)
			defer a.Close()
			client, err := steady.NewClient(steady.WithIONOSLogin(steady.IONOSLogin{URL: a.IONOS.URL(), Token: a.Token()}), steady.WithHTTPClient(a.Client()))
			require.NoError(t, err)
			file, prune := a.randomFile(random), random.IntN(4) != 0
			newPlan := func() (*rollout.Plan, error) {
				inventory, err := client.Firewall.Inventory(t.Context(), "")
				require.NoError(t, err)
				return rollout.New(inventory, file, prune)
			}
			plan, err := newPlan()
			if errors.Is(err, steady.ErrInvalid) {
				refused++
				return
			}
			require.NoError(t, err)

			moments := []map[string]bool{a.open()}
			for _, step := range plan.Steps {
				shown := step.Rules
				require.NoError(t, step.Apply(t.Context(), client.Firewall, func(now *steady.SyncResult) error {
					require.Subset(t, rollout.RuleEffects(shown), rollout.RuleEffects(now), "seed %d: %s", seed, step)
					return nil
				}))
				moments = append(moments, a.open())
				if step.Description == "add the new rules" {
					split++
				}
			}
			first, last := moments[0], moments[len(moments)-1]
			for i, moment := range moments {
				for traffic, open := range moment {
					require.False(t, first[traffic] == last[traffic] && open != first[traffic], "seed %d: %s changed after step %d of %v", seed, traffic, i, plan.Steps)
				}
			}
			again, err := newPlan()
			require.NoError(t, err)
			require.Empty(t, again.Effects(), "seed %d", seed)
		})
	}
	t.Logf("%d accounts: %d plans refused, %d syncs split", seeds, refused, split)
	require.Positive(t, split)
	require.Less(t, refused, seeds/4)
}
