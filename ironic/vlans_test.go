package ironic_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/ironic"
	"github.com/steady-sdk/steady/sim"
)

// attachVLAN is a call of a new process.
func (m *model) attachVLAN(port string, vlan ironic.VLANSpec, o *ironic.ConvertOptions) (*ironic.Conversion, error) {
	return m.newClient().Nodes.AttachVLAN(m.t.Context(), "n1", port, vlan, o)
}

// addTrunkedNode makes a node in hybrid-bonded, as another tool would.
func (m *model) addTrunkedNode(name string, networks ...string) {
	vif := m.addNode(name)
	bond := m.linksOf(m.node(name))[0]
	m.detach(bond)
	m.createTrunk(doc{"port_id": vif["id"], "project_id": vif["project_id"], "description": "theirs"})
	for _, network := range networks {
		port := m.createPort(doc{"network_id": m.network(network)["id"], "project_id": vif["project_id"]})
		subport := map[string]any{"port_id": port["id"], "segmentation_id": float64(m.vlanOf(port))}
		m.changeSubports(m.find("v2.0/trunks", "port_id", vif["id"]), true, []any{subport})
	}
	m.attach(m.node(name), bond, vif)
}

func onTrunkedModel(t *testing.T, o sim.Options, test func(t *testing.T, m *model)) {
	synctest.Test(t, func(t *testing.T) {
		m := newModel(t, o)
		m.addTrunkedNode("n1", "web")
		test(t, m)
	})
}

// warmClient has agreed on a version with Ironic, and the model has forgotten that request.
func (m *model) warmClient() *ironic.Client {
	client := m.newClient()
	_, err := client.Nodes.List(m.t.Context(), nil)
	require.NoError(m.t, err)
	m.ClearRequests()
	return client
}

func TestAttachAndDetachOnTheUsualNode(t *testing.T) {
	onModel(t, func(t *testing.T, m *model, management doc) {
		links := m.linksOf(m.node("n1"))
		m.detach(links[0])
		links[1]["portgroup_uuid"], links[2]["portgroup_uuid"] = nil, nil
		m.attach(m.node("n1"), links[1], management)

		_, err := m.attachVLAN("", ironic.VLANSpec{Network: "web"}, nil)
		require.ErrorContains(t, err, "set DropLinks")
		for _, c := range []struct {
			port, network, onSwitch string
			dropLinks               bool
		}{{"", "web", "10 +100, -", true}, {"", "200", "10 +100 +200, -", false}, {"eth1", "web", "10 +100 +200, 100", false}} {
			result, err := m.attachVLAN(c.port, ironic.VLANSpec{Network: c.network}, &ironic.ConvertOptions{DropLinks: c.dropLinks})
			require.NoError(t, err)
			assert.Equal(t, c.onSwitch, m.onSwitch("n1"))
			assert.Equal(t, m.get(), result.Node)
		}
		_, err = m.newClient().Nodes.DetachVLAN(t.Context(), "n1", "", "web", nil)
		require.NoError(t, err)
		assert.Equal(t, "10 +200, -", m.onSwitch("n1"))
		assert.Len(t, m.ourPorts(), 1)
	})
}

func TestOneMoreVLANTakesFewRequests(t *testing.T) {
	onTrunkedModel(t, sim.Options{}, func(t *testing.T, m *model) {
		client, start := m.warmClient(), time.Now()
		_, err := client.Nodes.AttachVLAN(t.Context(), "n1", "", ironic.VLANSpec{Network: "200"}, nil)
		require.NoError(t, err)
		assert.LessOrEqual(t, len(m.Requests()), 16)
		assert.Equal(t, "theirs", m.objects["v2.0/trunks"][0]["description"])

		m.ClearRequests()
		_, err = client.Nodes.ConvertNetworkType(t.Context(), "n1", hybridBonded.Type, new(tagged("web", "db", "backup")))
		require.NoError(t, err)
		assert.LessOrEqual(t, len(m.Requests()), 16)
		assert.Equal(t, "10 +100 +200 +300, 10 +100 +200 +300", m.onSwitch("n1"))

		m.ClearRequests()
		_, err = client.Nodes.Get(t.Context(), "n1", &ironic.GetOptions{ManagementNetwork: "management"})
		require.NoError(t, err)
		assert.LessOrEqual(t, len(m.Requests()), 8)
		assert.Zero(t, time.Since(start))
	})
}

func TestOneVLANOnFortyNodes(t *testing.T) {
	for _, isSilent := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			m := newModel(t, sim.Options{})
			names := m.addTrunkedFleet(40)
			m.silent = isSilent
			options := &ironic.FleetOptions{ConvertOptions: ironic.ConvertOptions{TrustDriver: isSilent, DryRun: true}}
			client, db := m.newClient(), ironic.VLANSpec{Network: "db"}
			planned, err := client.Nodes.AttachVLANFleet(t.Context(), names, "", db, options)
			require.NoError(t, err)
			options.DryRun, options.Approved = false, planned
			results, err := client.Nodes.AttachVLANFleet(t.Context(), names, "", db, options)
			require.NoError(t, err)
			assert.LessOrEqual(t, len(m.Requests()), 8*len(names))
			for _, result := range results {
				assert.False(t, dropsLink(result.Conversion))
				assert.Equal(t, "10 +100 +200, 10 +100 +200", m.onSwitch(result.Node))
			}
		})
	}
}

func (m *model) addTrunkedFleet(size int) []string {
	var names []string
	for i := range size {
		names = append(names, fmt.Sprint("n", i))
		m.addTrunkedNode(names[i], "web")
	}
	return names
}

func TestVLANTakesAnAddressATagOrAPort(t *testing.T) {
	onTrunkedModel(t, sim.Options{}, func(t *testing.T, m *model) {
		m.createPort(doc{"network_id": m.network("db")["id"], "fixed_ips": []doc{{"ip_address": "10.20.0.9"}}})
		for want, vlan := range map[string]ironic.VLANSpec{
			"is in use on":       {Network: "db", Addresses: []string{"10.20.0.9"}},
			"translates no tag":  {Network: "db", Tag: 7},
			"is in no subnet of": {Network: "db", Addresses: []string{"10.30.0.5"}},
			"has no port with":   {Network: "db", NeutronPort: "mine"},
		} {
			_, err := m.attachVLAN("", vlan, nil)
			require.ErrorIs(t, err, steady.ErrInvalid)
			assert.ErrorContains(t, err, want)
		}
		require.Empty(t, m.Writes())

		m.objects["v2.0/ports"][0]["binding:vif_details"] = doc{"bound_drivers": doc{"0": "another"}}
		mine := m.createPort(doc{"network_id": m.network("backup")["id"], "name": "mine"})
		for _, vlan := range []ironic.VLANSpec{
			{Network: "db", Tag: 7, Addresses: []string{"10.20.0.5"}}, {Network: "db", Addresses: []string{"10.20.0.6"}}, {Network: "backup", NeutronPort: "mine"},
		} {
			_, err := m.attachVLAN("", vlan, nil)
			require.NoError(t, err)
		}
		assert.Equal(t, "10 +7 +100 +300, 10 +7 +100 +300", m.onSwitch("n1"))
		tagged := m.get().Port("bond0").Tagged
		assert.Equal(t, []string{"10.20.0.5", "10.20.0.6"}, tagged[0].Addresses)
		assert.Equal(t, mine["id"], tagged[2].NeutronPort)

		_, err := m.newClient().Nodes.DetachVLAN(t.Context(), "n1", "", "backup", nil)
		require.NoError(t, err)
		assert.Empty(t, m.find("v2.0/ports", "id", mine["id"])["tags"], "it is kept, with no mark")
	})
}

// One job attaches the link again, two add the same VLAN, and one adds another.
func TestJobsWithAndWithoutALeasePortTakeTurns(t *testing.T) {
	for seed := range uint64(25) {
		onTrunkedModel(t, sim.Options{Seed: seed, Latency: 20 * time.Millisecond}, func(t *testing.T, m *model) {
			var changing atomic.Int32
			options := ironic.ConvertOptions{OnStep: func(ironic.Step) {
				assert.EqualValues(t, 1, changing.Add(1))
				time.Sleep(time.Second)
				changing.Add(-1)
			}}
			rebind := options
			rebind.Rebind = true
			var jobs sync.WaitGroup
			for i, job := range []func(*ironic.NodeService) (*ironic.Conversion, error){
				func(s *ironic.NodeService) (*ironic.Conversion, error) {
					return s.ConvertNetworkType(t.Context(), "n1", hybridBonded.Type, &rebind)
				},
				func(s *ironic.NodeService) (*ironic.Conversion, error) {
					return s.AttachVLAN(t.Context(), "n1", "", ironic.VLANSpec{Network: "db"}, &options)
				},
				func(s *ironic.NodeService) (*ironic.Conversion, error) {
					return s.AttachVLAN(t.Context(), "n1", "", ironic.VLANSpec{Network: "db"}, &options)
				},
				func(s *ironic.NodeService) (*ironic.Conversion, error) {
					return s.AttachVLAN(t.Context(), "n1", "", ironic.VLANSpec{Network: "backup"}, &options)
				},
			} {
				jobs.Go(func() {
					time.Sleep(time.Duration(uint64(min(i, 1))*seed*20) * time.Millisecond)
					_, err := job(m.newClient().Nodes)
					assert.NoError(t, err, "seed %d, job %d", seed, i)
				})
			}
			jobs.Wait()
			assert.Equal(t, "10 +100 +200 +300, 10 +100 +200 +300", m.onSwitch("n1"))
			assert.Len(t, m.ourPorts(), 2)
			assert.Equal(t, "theirs", m.objects["v2.0/trunks"][0]["description"])
		})
	}
}

func TestPlanFromAnOldReadingLosesNoChange(t *testing.T) {
	onTrunkedModel(t, sim.Options{}, func(t *testing.T, m *model) {
		options := tagged("db")
		options.Approve = func(_ *ironic.Node, plan []ironic.Step) error {
			if len(m.ourPorts()) > 0 {
				return fmt.Errorf("it has grown to %q", plan)
			}
			_, err := m.attachVLAN("", ironic.VLANSpec{Network: "backup"}, nil)
			return err
		}
		_, err := m.convert(hybridBonded.Type, options)
		assert.ErrorContains(t, err, "remove tagged VLANs 100, 300")
		assert.Equal(t, "10 +100 +300, 10 +100 +300", m.onSwitch("n1"))
	})
}

func TestHoldOfADeadJobEnds(t *testing.T) {
	onTrunkedModel(t, sim.Options{}, func(t *testing.T, m *model) {
		var killed atomic.Bool
		db, start := ironic.VLANSpec{Network: "db"}, time.Now()
		_, err := m.cutOffClient(&killed).Nodes.AttachVLAN(t.Context(), "n1", "", db, &ironic.ConvertOptions{OnStep: func(ironic.Step) { killed.Store(true) }})
		require.Error(t, err)

		_, err = m.attachVLAN("", db, &ironic.ConvertOptions{OnStep: func(ironic.Step) { assert.Greater(t, time.Since(start), time.Minute) }})
		require.NoError(t, err)
		assert.Equal(t, "10 +100 +200, 10 +100 +200", m.onSwitch("n1"))
		assert.Len(t, m.ourPorts(), 1)
		assert.Equal(t, "theirs", m.objects["v2.0/trunks"][0]["description"])
	})
}

func TestSlowJobKeepsItsHoldAlthoughRepliesAreLost(t *testing.T) {
	onTrunkedModel(t, sim.Options{}, func(t *testing.T, m *model) {
		client := m.newClient(through(func(req *http.Request) (*http.Response, error) {
			resp, err := m.Client().Transport.RoundTrip(req)
			if err == nil && req.Header.Get("If-Match") != "" && resp.StatusCode == http.StatusOK {
				return nil, errors.Join(errors.New("the reply was lost"), resp.Body.Close())
			}
			return resp, err
		}))
		options := &ironic.ConvertOptions{OnStep: func(ironic.Step) {
			_, err := m.attachVLAN("", ironic.VLANSpec{Network: "backup"}, nil)
			assert.ErrorIs(t, err, steady.ErrConflict)
		}}
		_, err := client.Nodes.AttachVLAN(t.Context(), "n1", "", ironic.VLANSpec{Network: "db"}, options)
		require.NoError(t, err)
		assert.Equal(t, "theirs", m.objects["v2.0/trunks"][0]["description"])
	})
}

func TestFailedAttachUndoesOnlyItsOwnWork(t *testing.T) {
	onTrunkedModel(t, sim.Options{}, func(t *testing.T, m *model) {
		result, err := m.attachVLAN("", ironic.VLANSpec{Network: "db"}, &ironic.ConvertOptions{Verify: func(context.Context, *ironic.Node) error {
			port := m.createPort(doc{"network_id": m.network("backup")["id"]})
			m.changeSubports(m.objects["v2.0/trunks"][0], true, []any{map[string]any{"port_id": port["id"], "segmentation_id": 300.0}})
			return errors.New("no ping")
		}})
		require.ErrorIs(t, err, ironic.ErrVerifyFailed)
		assert.True(t, result.RolledBack, "%v", err)
		assert.Equal(t, "10 +100 +300, 10 +100 +300", m.onSwitch("n1"))
		assert.Empty(t, m.ourPorts())
	})
}

func TestAttachToALinkThatHasGoneSinceItsReadingFails(t *testing.T) {
	onTrunkedModel(t, sim.Options{}, func(t *testing.T, m *model) {
		options := &ironic.ConvertOptions{TrustDriver: true, Approve: func(*ironic.Node, []ironic.Step) error {
			m.detach(m.linksOf(m.node("n1"))[0])
			m.node("n1")["provision_state"] = "available"
			return nil
		}}
		_, err := m.attachVLAN("", ironic.VLANSpec{Network: "db"}, options)
		assert.ErrorContains(t, err, "it is not deployed")
		assert.Equal(t, "-, -", m.onSwitch("n1"))
	})
}

func TestVIFThatHasMovedToAnotherNodeIsLeftAsItWas(t *testing.T) {
	for _, isAttach := range []bool{true, false} {
		onTrunkedModel(t, sim.Options{}, func(t *testing.T, m *model) {
			vif := m.objects["v2.0/ports"][0]
			m.addNode("n2")
			options := &ironic.ConvertOptions{Approve: func(*ironic.Node, []ironic.Step) error {
				m.detach(m.linksOf(m.node("n1"))[0])
				m.detach(m.linksOf(m.node("n2"))[0])
				m.attach(m.node("n2"), m.linksOf(m.node("n2"))[0], vif)
				time.Sleep(time.Minute)
				return nil
			}}
			var err error
			if isAttach {
				_, err = m.attachVLAN("", ironic.VLANSpec{Network: "db"}, options)
			} else {
				_, err = m.newClient().Nodes.DetachVLAN(t.Context(), "n1", "", "web", options)
			}
			assert.ErrorIs(t, err, steady.ErrConflict)
			assert.Equal(t, "10 +100, 10 +100", m.onSwitch("n2"))
			assert.Empty(t, m.ourPorts())
		})
	}
}

// Each call is a new process with default settings. After a nil the wire must be as asked, and stay so.
func TestFaultsNeverLoseOrDoubleAVLAN(t *testing.T) {
	seeds := uint64(30)
	if *long {
		seeds = 500
	}
	for seed := range seeds {
		onTrunkedModel(t, sim.Options{Seed: seed}, func(t *testing.T, m *model) {
			attach := func() (*ironic.Conversion, error) { return m.attachVLAN("", ironic.VLANSpec{Network: "db"}, nil) }
			detach := func() (*ironic.Conversion, error) {
				return m.newClient().Nodes.DetachVLAN(t.Context(), "n1", "", "db", nil)
			}
			for i, call := range []func() (*ironic.Conversion, error){attach, detach, attach} {
				m.Inject(sim.Fault{Kind: sim.Random, Kinds: sim.ProxyFaults(), Rate: 0.15, Delay: 50 * time.Second})
				_, err := call()
				m.ClearFaults()
				require.NotErrorIs(t, err, steady.ErrNotFound)
				if err != nil {
					_, err = call()
				}
				require.NoError(t, err, "seed %d", seed)
				time.Sleep(2 * time.Minute)
				m.Advance(0)
				require.Equal(t, []string{"10 +100 +200, 10 +100 +200", "10 +100, 10 +100"}[i%2], m.onSwitch("n1"), "seed %d", seed)
				require.Len(t, m.ourPorts(), 1-i%2, "seed %d", seed)
			}
		})
	}
}
