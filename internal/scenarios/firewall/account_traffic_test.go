package firewall_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/internal/packettest"
	"github.com/steady-sdk/steady/sim"
)

// accountState is all that decides an account's traffic. Groups go by name, and NICs and servers by id.
type accountState struct {
	rules    map[string][]sim.IONOSRule
	attached map[string][]string
	settings map[string]sim.IONOSNICState
}

// randomAccount is one data center with two servers, three NICs and two groups, and what is wanted of it.
type randomAccount struct {
	*env
	r          *rand.Rand
	prune      bool
	datacenter string
	nics       []sim.IONOSNIC
	wanted     steady.WantedDatacenter
	// goal is worked out without the code under test.
	goal accountState
}

func namedRules(r *rand.Rand) []sim.IONOSRule {
	rules := randomRules(r, 3)[r.IntN(2):]
	for i := range rules {
		rules[i].Name = fmt.Sprint("rule ", i)
	}
	return rules
}

func newRandomAccount(t *testing.T, seed uint64) *randomAccount {
	r := rand.New(rand.NewPCG(seed, 24))
	a := &randomAccount{env: emptyEnv(t, sim.Options{Seed: seed}), r: r, prune: r.IntN(4) > 0}
	api := a.sim.IONOS
	a.datacenter = api.AddDatacenter(sim.IONOSDatacenter{Name: "dc"})
	var groups []string
	for _, name := range []string{"a", "b"} {
		groups = append(groups, api.AddNamedGroup(sim.IONOSGroup{DatacenterID: a.datacenter}, name, namedRules(r)...).GroupID)
	}
	for _, nics := range []int{2, 1} {
		server := api.AddServer(a.datacenter, "", "")
		api.SetAttachedGroups(server, randomSubset(r, randomSubset(r, groups))...)
		for range nics {
			nic := api.AddNamedNIC(sim.IONOSNIC{DatacenterID: a.datacenter, ServerID: server}, randomNICState(r), namedRules(r)...)
			api.SetAttachedGroups(nic.NICID, groups[r.IntN(3):]...)
			a.nics = append(a.nics, nic)
		}
	}
	a.goal = a.state()
	a.chooseGoal()
	return a
}

// state asks the simulator, and not the client.
func (a *randomAccount) state() accountState {
	api := a.sim.IONOS
	s := accountState{map[string][]sim.IONOSRule{}, map[string][]string{}, map[string]sim.IONOSNICState{}}
	for _, id := range api.Owners() {
		s.rules[a.key(id)] = api.Rules(id)
	}
	for _, nic := range a.nics {
		s.settings[nic.NICID], _ = api.NIC(nic.NICID)
		for _, member := range []string{nic.NICID, nic.ServerID} {
			s.attached[member] = nil
			for _, id := range api.AttachedGroups(member) {
				s.attached[member] = append(s.attached[member], a.key(id))
			}
		}
	}
	return s
}

func (a *randomAccount) key(ownerID string) string {
	if name, isGroup := a.sim.IONOS.GroupName(ownerID); isGroup {
		return name
	}
	return ownerID
}

// chooseGoal manages about two thirds of the lists and settings, and sometimes adds a group.
func (a *randomAccount) chooseGoal() {
	names := []string{"a", "b", "c"}[:2+a.r.IntN(2)]
	a.wanted = steady.WantedDatacenter{Name: "dc"}
	for _, name := range names {
		a.wanted.Groups = append(a.wanted.Groups, steady.WantedGroup{Name: name, Rules: a.chooseRules(name)})
	}
	for i, nic := range a.nics {
		if i == 0 || nic.ServerID != a.nics[i-1].ServerID {
			a.wanted.Servers = append(a.wanted.Servers, steady.WantedServer{ID: nic.ServerID, Groups: a.chooseGroups(nic.ServerID, randomSubset(a.r, names))})
		}
		entry := steady.WantedNIC{ID: nic.NICID, Rules: a.chooseRules(nic.NICID), Groups: a.chooseGroups(nic.NICID, names)}
		settings, other := a.goal.settings[nic.NICID], randomNICState(a.r)
		if a.r.IntN(2) == 0 {
			settings.FirewallActive, entry.FirewallActive = other.FirewallActive, steady.Some(other.FirewallActive)
		}
		if a.r.IntN(2) == 0 {
			settings.FirewallType, entry.FirewallDirection = other.FirewallType, steady.Direction(other.FirewallType)
		}
		a.goal.settings[nic.NICID] = settings
		server := &a.wanted.Servers[len(a.wanted.Servers)-1]
		server.NICs = append(server.NICs, entry)
	}
}

// chooseRules often takes over another owner's rule, so that traffic moves between the two.
func (a *randomAccount) chooseRules(owner string) []ruleSpec {
	if a.r.IntN(3) == 0 {
		return nil
	}
	wanted, now := namedRules(a.r), a.state().rules
	for i := range wanted {
		others := now[rulePick(a.r, "a", "b", a.nics[0].NICID, a.nics[2].NICID)]
		if len(others) > 0 && a.r.IntN(2) == 0 {
			name := wanted[i].Name
			wanted[i] = rulePick(a.r, others...)
			wanted[i].Name = name
		}
	}
	a.goal.rules[owner] = wanted
	if !a.prune && len(now[owner]) > len(wanted) { // The rules whose names are not wanted stay.
		a.goal.rules[owner] = slices.Concat(wanted, now[owner][len(wanted):])
	}
	return specsOf(wanted)
}

func (a *randomAccount) chooseGroups(member string, from []string) []string {
	if a.r.IntN(3) == 0 {
		return nil
	}
	wanted := append([]string{}, randomSubset(a.r, from)...)
	if a.prune {
		a.goal.attached[member] = nil
	}
	a.goal.attached[member] = slices.Concat(a.goal.attached[member], wanted)
	return wanted
}

// leaveFailedRules makes each NIC list the first rule that is wanted of it, as one whose create has FAILED.
func (a *randomAccount) leaveFailedRules(t *testing.T) (left int) {
	for _, server := range a.wanted.Servers {
		for _, nic := range server.NICs {
			if len(nic.Rules) == 0 {
				continue
			}
			a.sim.Inject(sim.Fault{Kind: sim.FailAsync, Route: "POST", Times: 1})
			_, _, err := a.Create(t.Context(), steady.NICRef{DatacenterID: a.datacenter, ServerID: server.ID, NICID: nic.ID}, nic.Rules[0])
			require.ErrorIs(t, err, steady.ErrRequestFailed)
			left++
		}
	}
	return left
}

// trafficJudge compares each state of an account with its first and its goal, packet by packet.
type trafficJudge struct {
	nics          []sim.IONOSNIC
	packets       []packettest.Packet
	before, after [][]bool
	states        int
	verdict       string
}

func newTrafficJudge(nics []sim.IONOSNIC, start, goal accountState) *trafficJudge {
	rules := slices.Concat(slices.Concat(slices.Collect(maps.Values(start.rules)), slices.Collect(maps.Values(goal.rules)))...)
	j := &trafficJudge{nics: nics, packets: packettest.Packets(rules...)}
	j.before, j.after = j.passes(start), j.passes(goal)
	return j
}

// passes returns, for each NIC, which packets it lets through.
func (j *trafficJudge) passes(s accountState) [][]bool {
	var all [][]bool
	for _, nic := range j.nics {
		f := trueFirewall{state: s.settings[nic.NICID]}
		for _, owner := range slices.Concat([]string{nic.NICID}, s.attached[nic.NICID], s.attached[nic.ServerID]) {
			f.rules = append(f.rules, s.rules[owner]...)
		}
		all = append(all, f.passes(j.packets))
	}
	return all
}

func (j *trafficJudge) judge(s accountState) {
	j.states++
	for n, passes := range j.passes(s) {
		for i := range passes {
			if j.verdict == "" && j.before[n][i] == j.after[n][i] && passes[i] != j.before[n][i] {
				j.verdict = fmt.Sprintf("whether NIC %d lets %+v through became %t", n, j.packets[i], passes[i])
			}
		}
	}
}

// watch returns a function that judges every state which the account has gone through since its last call.
func (a *randomAccount) watch(judge *trafficJudge) (catchUp func()) {
	type change struct {
		owner string
		rules []sim.IONOSRule
	}
	var queueLock, judgeLock sync.Mutex
	var queue []change
	a.sim.IONOS.Watch(func(owner string, rules []sim.IONOSRule) {
		queueLock.Lock()
		defer queueLock.Unlock()
		queue = append(queue, change{owner, rules})
	})
	state := a.state()
	return func() {
		judgeLock.Lock()
		defer judgeLock.Unlock()
		now := a.state()
		queueLock.Lock()
		changes := queue
		queue = nil
		queueLock.Unlock()
		// Several rules of one owner can change between two requests. Anything else changes one write at a time.
		for _, c := range changes[:max(len(changes)-1, 0)] {
			state.rules[a.key(c.owner)] = c.rules
			judge.judge(state)
		}
		if len(changes) > 0 || !maps.EqualFunc(state.attached, now.attached, slices.Equal) {
			judge.judge(now)
		}
		state = now
	}
}

// accountTally counts what the seeded accounts came across.
type accountTally struct{ synced, refused, resumed, failedRules, splits, states, packets int }

func TestSyncAllNeverCutsOrOpens(t *testing.T) {
	var tally accountTally
	for seed := uint64(0); tally.synced < int(seeds(40, 5000)); seed++ {
		synctest.Test(t, func(t *testing.T) { checkAccountTraffic(t, seed, &tally) })
	}
	t.Logf("%+v", tally)
	assert.Positive(t, tally.resumed)
	assert.Positive(t, tally.failedRules)
	assert.Positive(t, tally.splits)
	assert.Less(t, tally.refused, tally.synced/4)
}

func checkAccountTraffic(t *testing.T, seed uint64, tally *accountTally) {
	a := newRandomAccount(t, seed)
	coin := func() bool { return a.r.IntN(2) == 0 }
	a.sim.IONOS.Configure(sim.IONOSSettings{KeepFailed: true, RequestTime: rulePick(a.r, 0, 0, time.Second), HideUntilDone: coin(), FixedDirection: coin()})
	if coin() {
		tally.failedRules += a.leaveFailedRules(t)
	}
	judge := newTrafficJudge(a.nics, a.state(), a.goal)
	catchUp := a.watch(judge)
	for _, method := range []string{"POST", "PUT", "PATCH", "DELETE"} {
		a.sim.Inject(sim.Fault{Kind: sim.Random, Route: method, Rate: 0.1, Delay: 5 * time.Second, Kinds: []sim.FaultKind{
			sim.FailAsync, sim.FailAsync, sim.FailAsync, sim.ErrorAfter, sim.DropAfter, sim.LateWrite,
		}})
	}
	a.sim.ClearRequests()

	// Each run is another process. A quarter of the first ones are stopped just after one of their writes.
	writesLeft := rulePick(a.r, -1, -1, -1, 1+a.r.IntN(6))
	for runs := 1; ; runs++ {
		ctx, stop := context.WithCancel(t.Context())
		var counting sync.Mutex
		process := a.through(t, func(req *http.Request, next roundTripper) (*http.Response, error) {
			resp, err := next(req)
			catchUp()
			counting.Lock()
			defer counting.Unlock()
			if req.Method != http.MethodGet {
				writesLeft--
			} else if writesLeft == 0 {
				writesLeft--
				stop()
			}
			return resp, err
		})
		result, err := process.SyncAll(ctx, []steady.WantedDatacenter{a.wanted}, &steady.SyncAllOptions{Prune: a.prune, AllowEmpty: true})
		stop()
		if runs == 1 && result == nil {
			require.ErrorContains(t, err, "no order of these steps", "seed %d", seed)
			require.Empty(t, a.sim.Writes(), "seed %d", seed)
			tally.refused++
			return
		}
		require.NotNil(t, result, "seed %d: %v", seed, err)
		if runs == 1 && strings.Contains(result.String(), "add the new rules") {
			tally.splits++
		}
		if err == nil {
			break
		}
		require.NotErrorIs(t, err, steady.ErrConflict, "seed %d", seed)
		require.Less(t, runs, 20, "seed %d: %v", seed, err)
		tally.resumed++
		if doubt, ok := errors.AsType[*steady.OutcomeUnknownError](err); ok {
			time.Sleep(time.Until(doubt.FailedAt.Add(2 * time.Minute))) // The command's resume line does the same.
		}
	}

	time.Sleep(time.Minute)
	catchUp()
	assert.Empty(t, judge.verdict, "seed %d", seed)
	assert.True(t, slices.EqualFunc(judge.after, judge.passes(a.state()), slices.Equal), "seed %d does not end with the wanted traffic", seed)
	tally.synced++
	tally.states += judge.states
	tally.packets += judge.states * len(judge.packets) * len(a.nics)
}
