package steady_test

import (
	"encoding/json"
	"errors"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/sim"
)

type ruleSpec = steady.FirewallRuleSpec

func ruleTCP(name string, port int) ruleSpec {
	return ruleSpec{Name: name, Protocol: steady.ProtocolTCP, PortRangeStart: steady.Some(port), PortRangeEnd: steady.Some(port)}
}

func ruleFromJSON[T any](t *testing.T, text string) (v T) {
	require.NoError(t, json.Unmarshal([]byte(text), &v), text)
	return v
}

func ruleFaultyField(err error) string {
	if invalid, ok := errors.AsType[*steady.ValidationError](err); ok {
		return invalid.Field
	}
	return ""
}

func ruleUDP(name string, port int) ruleSpec {
	rule := ruleTCP(name, port)
	rule.Protocol = steady.ProtocolUDP
	return rule
}

// More of the demo's ids.
const (
	demoAdminGroup  = "00000000-0000-4000-8000-00000000c005"
	demoWeb2        = "00000000-0000-4000-8000-00000000c012"
	demoWeb2Backend = "00000000-0000-4000-8000-00000000c014"
	demoBerlinWeb   = "00000000-0000-4000-8000-00000000d002"
)

// env is a simulator with a NIC and a group, and a client for it.
type env struct {
	*steady.FirewallService
	sim   *sim.Server
	nic   steady.NICRef
	group steady.SecurityGroupRef
}

// inFakeTime runs f against an account that has only the NIC and the group.
func inFakeTime(t *testing.T, f func(t *testing.T, e *env)) {
	synctest.Test(t, func(t *testing.T) {
		e := &env{sim: sim.New(sim.Options{})}
		e.nic = steady.NICRef(e.sim.IONOS.AddNIC(sim.IONOSNIC{}))
		e.group = steady.SecurityGroupRef(e.sim.IONOS.AddGroup(sim.IONOSGroup{DatacenterID: e.nic.DatacenterID}))
		e.FirewallService = e.client(t)
		f(t, e)
	})
}

// subtest is inFakeTime as a subtest.
func subtest(t *testing.T, name string, f func(t *testing.T, e *env)) {
	t.Run(name, func(t *testing.T) { inFakeTime(t, f) })
}

// onDemo is inFakeTime for the simulator's demo.
func onDemo(t *testing.T, f func(t *testing.T, e *env)) {
	synctest.Test(t, func(t *testing.T) {
		e := &env{sim: sim.New(sim.Options{})}
		e.sim.SeedDemo()
		e.nic = steady.NICRef{DatacenterID: sim.DemoDatacenter, ServerID: sim.DemoServer, NICID: sim.DemoNIC}
		e.group = steady.SecurityGroupRef{DatacenterID: sim.DemoDatacenter, GroupID: sim.DemoSecurityGroup}
		e.FirewallService = e.client(t)
		f(t, e)
	})
}

// client returns a client that knows nothing of another's calls.
func (e *env) client(t *testing.T) *steady.FirewallService {
	client, err := steady.NewClient(steady.WithIONOS(e.sim.IONOS.URL(), e.sim.Token()), steady.WithHTTPClient(e.sim.Client()))
	require.NoError(t, err)
	return client.Firewall
}

func (e *env) truth() []sim.IONOSRule { return e.sim.IONOS.Rules(e.nic.NICID) }

// seed gives the NIC these rules, and empties the simulator's record of requests.
func (e *env) seed(t *testing.T, specs ...ruleSpec) []*steady.FirewallRule {
	result, err := e.Sync(t.Context(), e.nic, specs, nil)
	require.NoError(t, err)
	e.sim.ClearRequests()
	return result.Rules
}

// leaveFailedRule makes the NIC list a rule whose create has FAILED.
func (e *env) leaveFailedRule(t *testing.T, spec ruleSpec) {
	e.sim.IONOS.Configure(sim.IONOSSettings{KeepFailed: true})
	e.sim.Inject(sim.Fault{Kind: sim.FailAsync, Route: "POST", Times: 1})
	_, _, err := e.Create(t.Context(), e.nic, spec)
	require.ErrorIs(t, err, steady.ErrRequestFailed)
	e.sim.ClearRequests()
}

// methods are those of the writes so far.
func (e *env) methods() []string {
	var methods []string
	for _, write := range e.sim.Writes() {
		methods = append(methods, write.Method)
	}
	return methods
}

// frankfurt reads the rest of the demo's first data center from JSON.
func frankfurt(t *testing.T, contents string) []steady.WantedDatacenter {
	return ruleFromJSON[[]steady.WantedDatacenter](t, `[{"name": "frankfurt", `+contents+`}]`)
}

const sshFromBastion = `{"name": "ssh", "protocol": "TCP", "portRangeStart": 22, "portRangeEnd": 22, "sourceIp": "192.0.2.4"}`

// plan returns the result of a dry run with Prune.
func (e *env) plan(t *testing.T, wanted []steady.WantedDatacenter) *steady.SyncAllResult {
	result, err := e.SyncAll(t.Context(), wanted, &steady.SyncAllOptions{DryRun: true, Prune: true, AllowEmpty: true})
	require.NoError(t, err)
	return result
}

func headings(result *steady.SyncAllResult) []string {
	var lines []string
	for _, step := range result.Steps {
		lines = append(lines, step.Subject.Path+": "+step.Description)
	}
	return lines
}
