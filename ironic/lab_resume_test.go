package ironic_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/internal/ironiclab"
	"github.com/steady-sdk/steady/ironic"
	"github.com/steady-sdk/steady/resilient"
	"github.com/steady-sdk/steady/sim"
)

// bondChanges take eth1 out of a layer3 node's bond, and put it back. On the way they create and delete ports and a trunk.
var bondChanges = []layout{
	{steady.NetworkTypeHybrid, vlans{"eth1": {"db", "web"}}, map[string]string{"eth1": "db"}, []string{"bond(eth0): 10", "eth1: 200 +100"}},
	layer3,
}

// mostWrites is the length of the longer plan of bondChanges.
const mostWrites = 12

func TestLabStoppedAfterEachWrite(t *testing.T) {
	useLab(t)
	for limit := 1; limit <= mostWrites; limit++ {
		t.Run(fmt.Sprint("write ", limit), func(t *testing.T) {
			node, management := useLab(t).NewBondedNode()
			for _, to := range bondChanges {
				plan := convertUntilKilled(t, node, to, limit)
				require.LessOrEqual(t, len(plan), mostWrites, "some writes are not covered: %q", plan)
				if limit > len(plan) {
					continue
				}
				node.EndLeases() // TestLabDeadHoldersLeaseEnds waits for one.
				result := newLabClient(t).convert(t, node, to)
				assert.ElementsMatch(t, sentences(plan[limit:]), sentences(result.Steps), "the new client does just the rest")
				assert.Equal(t, []string{firstAddress(management)}, result.Node.Management.Addresses)
				t.Logf("to %s, stopped after %q, write %d of %d", to.Type, plan[limit-1], limit, len(plan))
			}
		})
	}
}

func TestLabDeadHoldersLeaseEnds(t *testing.T) {
	node, _ := useLab(t).NewBondedNode()
	convertUntilKilled(t, node, hybrid, 3)
	require.Len(t, node.Leases(), 1)
	newLabClient(t).convert(t, node, hybrid)
}

// The second client takes the lease for dead unless Neutron's updated_at shows its renewals.
func TestLabSecondProcessWaitsForASlowOne(t *testing.T) {
	node, _ := useLab(t).NewBondedNode()
	_, ironicURL := proxyOf(t, node.Ironic, 0) // Clients of one URL share a lock in the process.
	second := newLabClient(t, ironic.WithEndpoints(ironicURL, node.Neutron))
	secondDone := make(chan error, 1)

	options := hybrid.options()
	options.Verify = func(context.Context, *ironic.Node) error {
		go func() {
			_, err := second.Nodes.ConvertNetworkType(t.Context(), node.Name, hybridBonded.Type, hybridBonded.options())
			secondDone <- err
		}()
		time.Sleep(40 * time.Second)
		assert.Empty(t, second.takeWrites())
		return nil
	}
	_, err := newLabClient(t, shortLease).Nodes.ConvertNetworkType(t.Context(), node.Name, hybrid.Type, options)
	require.NoError(t, err)
	require.NoError(t, <-secondDone)
	requireLayout(t, node, hybridBonded)
}

// shortLease makes a client's lease last 31 s, and a write in doubt cost it a second.
var shortLease = ironic.WithPolling(resilient.PollPolicy{Timeout: ironiclab.Timeout, MaxWriteDelay: time.Second})

// convertUntilKilled lets so many writes reach the servers. The client never sees
// the reply to the last, and can send nothing more. It returns the client's whole plan.
func convertUntilKilled(t *testing.T, node *ironiclab.Node, to layout, limit int) (plan []ironic.Step) {
	t.Helper()
	ctx, kill := context.WithCancel(t.Context())
	defer kill()
	writes := 0
	noRetry := ironic.WithRetry(resilient.RetryPolicy{MaxAttempts: 1})
	client := newLabClient(t, shortLease, noRetry, through(func(req *http.Request) (*http.Response, error) {
		if ctx.Err() != nil {
			return nil, context.Canceled
		}
		counts := isStep(req)
		resp, err := http.DefaultTransport.RoundTrip(req)
		if !counts || err != nil || resp.StatusCode >= http.StatusMultipleChoices {
			return resp, err
		}
		writes++
		if writes < limit {
			return resp, err
		}
		kill()
		return nil, errors.Join(context.Canceled, resp.Body.Close())
	}))
	options := to.options()
	options.Approve = func(_ *ironic.Node, steps []ironic.Step) error {
		plan = steps
		return nil
	}
	result, err := client.Nodes.ConvertNetworkType(ctx, node.Name, to.Type, options)
	if limit > len(plan) {
		require.NoError(t, err)
		return plan
	}
	require.ErrorIs(t, err, context.Canceled)
	require.Equal(t, &plan[limit-1], result.InDoubt)
	return plan
}

func TestLabOneReplyInTenIsLost(t *testing.T) {
	useLab(t)
	for seed := range uint64(2) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			node, _ := useLab(t).NewBondedNode()
			ironicProxy, ironicURL := lossyProxy(t, node.Ironic, 2*seed+1)
			neutronProxy, neutronURL := lossyProxy(t, node.Neutron, 2*seed+2)
			client := newLabClient(t, shortLease, ironic.WithEndpoints(ironicURL, neutronURL))
			for _, to := range bondChanges {
				client.convert(t, node, to)
			}

			requests := slices.Concat(ironicProxy.Requests(), neutronProxy.Requests())
			lost, lostWrites := 0, 0
			for _, request := range requests {
				if request.Fault == "" {
					continue
				}
				lost++
				if request.Method != http.MethodGet {
					lostWrites++
				}
			}
			assert.Greater(t, lost, len(requests)/20)
			t.Logf("%d of %d replies were lost, %d of them to writes", lost, len(requests), lostWrites)
		})
	}
}

func lossyProxy(t *testing.T, service string, seed uint64) (*sim.Proxy, string) {
	t.Helper()
	proxy, url := proxyOf(t, service, seed)
	proxy.Inject(sim.Fault{Kind: sim.DropAfter, Rate: 0.1})
	return proxy, url
}

func proxyOf(t *testing.T, service string, seed uint64) (*sim.Proxy, string) {
	t.Helper()
	target, err := url.Parse(service)
	require.NoError(t, err)
	proxy := sim.Wrap(httputil.NewSingleHostReverseProxy(target), sim.Options{Seed: seed})
	server := httptest.NewServer(proxy)
	t.Cleanup(server.Close)
	return proxy, server.URL
}

// Chance hits few writes, so here every write that takes effect loses its reply.
func TestLabEveryWriteLosesItsReply(t *testing.T) {
	node, _ := useLab(t).NewBondedNode()
	lost, steps := 0, 0
	client := newLabClient(t, shortLease, through(func(req *http.Request) (*http.Response, error) {
		resp, err := http.DefaultTransport.RoundTrip(req)
		if err != nil || !isWrite(req) || resp.StatusCode >= http.StatusMultipleChoices {
			return resp, err
		}
		lost++
		return nil, errors.Join(errors.New("the reply was lost"), resp.Body.Close())
	}))
	for _, to := range bondChanges {
		steps += len(client.convert(t, node, to).Steps)
	}
	assert.GreaterOrEqual(t, lost, steps)
	t.Logf("%d steps, and %d lost replies", steps, lost)
}

func TestLabLinkThatTheSwitchRefuses(t *testing.T) {
	node, _ := useLab(t).NewBondedNode()
	client := newLabClient(t)
	client.convert(t, node, layout{Type: hybrid.Type, OnSwitch: []string{"bond(eth0): 10"}})
	node.SetBroken(1, true)

	result, err := client.Nodes.ConvertNetworkType(t.Context(), node.Name, hybrid.Type, hybrid.options())
	require.ErrorIs(t, err, ironic.ErrLinkRefused)
	t.Log(err)
	assert.ErrorContains(t, err, "could not attach native VLAN 200 (db) to eth1")
	assert.ErrorContains(t, err, node.ID+"/eth1", "it names the switch port too")
	assert.Nil(t, result.InDoubt)
	assert.True(t, result.RolledBack)
	requireLayout(t, node, layout{Type: hybrid.Type, OnSwitch: []string{"bond(eth0): 10"}})

	node.SetBroken(1, false)
	client.convert(t, node, hybrid)
}

func TestLabCallThatFailsInNeutronIsFinished(t *testing.T) {
	useLab(t)
	for _, method := range []string{http.MethodDelete, http.MethodPost} {
		t.Run(method, func(t *testing.T) {
			node := useLab(t).NewNode(2)
			node.AddVIF("db", "port_uuid", node.Ports[1])
			failed := false
			client := newLabClient(t, shortLease, through(func(req *http.Request) (*http.Response, error) {
				if failed || req.Method != method || !strings.Contains(req.URL.Path, "/vifs") {
					return http.DefaultTransport.RoundTrip(req)
				}
				failed = true
				var vif struct{ ID string }
				if method == http.MethodPost {
					require.NoError(t, json.NewDecoder(req.Body).Decode(&vif))
				}
				node.RecordVIF(1, vif.ID)
				return reply(http.StatusInternalServerError, `{"error_message": "Neutron failed"}`), nil
			}))
			client.convert(t, node, layout{steady.NetworkTypeLayer2Individual, vlans{"eth1": {"web"}}, nil, []string{"eth1: 100"}})
			assert.True(t, failed)
		})
	}
}

func TestLabLockedNodeIsWaitedFor(t *testing.T) {
	node := useLab(t).NewNode(2)
	to := layout{steady.NetworkTypeLayer2Individual, vlans{"eth0": {"web"}}, nil, []string{"eth0: 100"}}

	// A lock that is held from the start keeps the client from planning.
	node.SetLock("another-conductor")
	impatient := newLabClient(t, ironic.WithPolling(resilient.PollPolicy{Timeout: 30 * time.Second}))
	_, err := impatient.Nodes.ConvertNetworkType(t.Context(), node.Name, to.Type, to.options())
	require.ErrorIs(t, err, resilient.ErrNotConverged)
	assert.ErrorContains(t, err, "held by another-conductor")
	assert.Empty(t, impatient.takeWrites())
	node.SetLock("")

	// This one is taken between two steps, and released once Ironic has refused the attach twice.
	refusals := 0
	client := newLabClient(t, through(func(req *http.Request) (*http.Response, error) {
		resp, err := http.DefaultTransport.RoundTrip(req)
		if err == nil && resp.StatusCode == http.StatusConflict {
			refusals++
			if refusals == 2 {
				node.SetLock("")
			}
		}
		return resp, err
	}))
	options := to.options()
	options.OnStep = func(step ironic.Step) {
		if step.Kind == ironic.StepCreatePort {
			node.SetLock("another-conductor")
		}
	}
	_, err = client.Nodes.ConvertNetworkType(t.Context(), node.Name, to.Type, options)
	require.NoError(t, err)
	assert.Equal(t, 2, refusals)
	requireLayout(t, node, to)
}
