package ironic_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/ironic"
	"github.com/steady-sdk/steady/sim"
)

func TestRefusedLinkRollsBack(t *testing.T) {
	onModel(t, func(t *testing.T, m *model, _ doc) {
		m.trunked("10 +100", "web")
		before := m.get()
		options := hybrid.options()
		options.OnStep = func(step ironic.Step) { m.refusedPorts["n1/eth1"] = step.Kind == ironic.StepAttach }
		result, err := m.convert(hybrid.Type, *options)
		require.ErrorIs(t, err, ironic.ErrLinkRefused)
		assert.True(t, result.RolledBack, "%v", err)
		assert.Equal(t, "10 +100, 10 +100", m.onSwitch("n1"))
		assert.Equal(t, before, m.get())
		assert.Len(t, m.ourPorts(), 1)
	})
}

func TestAttachThatFailsOnTheSwitchIsNotWaitedFor(t *testing.T) {
	onModel(t, func(t *testing.T, m *model, _ doc) {
		m.mustConvert(hybrid.Type, ironic.ConvertOptions{ChangeBonds: true}, "10, -")
		m.unreachable = true
		result, err := m.convert(hybrid.Type, *hybrid.options())
		require.ErrorIs(t, err, ironic.ErrLinkRefused)
		assert.True(t, result.RolledBack)
	})
}

func TestRefusedMACIsNotWaitedFor(t *testing.T) {
	onModel(t, func(t *testing.T, m *model, _ doc) {
		m.Inject(sim.Fault{Kind: sim.ErrorBefore, Route: "POST /vifs", Times: 1, Status: 500, Message: "Ironic can not update Neutron port 1 MAC address"})
		start := time.Now()
		_, err := m.convert(hybrid.Type, *hybrid.options())
		require.ErrorContains(t, err, "MAC address")
		assert.Equal(t, "10, 10", m.onSwitch("n1"))
		assert.Zero(t, time.Since(start))
	})
}

func TestVerifyFailureRollsBack(t *testing.T) {
	for _, to := range []layout{hybrid, hybridBonded, layer2Bonded, individual} {
		t.Run(string(to.Type), func(t *testing.T) {
			onModel(t, func(t *testing.T, m *model, _ doc) {
				m.trunked("10 +300", "backup")
				before, noPing := m.get(), fmt.Errorf("no ping: %w", steady.ErrNotFound)
				options := to.options()
				options.Verify = func(_ context.Context, node *ironic.Node) error {
					assert.Equal(t, to.Type, node.NetworkType)
					return noPing
				}
				result, err := m.convert(to.Type, *options)
				require.ErrorIs(t, err, ironic.ErrVerifyFailed)
				assert.NotErrorIs(t, err, steady.ErrNotFound)
				assert.True(t, result.RolledBack, "%v", err)
				assert.Equal(t, "10 +300, 10 +300", m.onSwitch("n1"))
				assert.Equal(t, before, m.get())
				assert.Len(t, m.ourPorts(), 1)
			})
		})
	}
}

func TestVerifyRunsWithNothingToDo(t *testing.T) {
	onModel(t, func(t *testing.T, m *model, _ doc) {
		noPing := errors.New("no ping")
		_, err := m.convert(layer3.Type, ironic.ConvertOptions{Verify: func(context.Context, *ironic.Node) error { return noPing }})
		assert.ErrorIs(t, err, noPing)
		assert.Empty(t, m.Writes())
	})
}

func TestInterruptLeavesNoLinkDown(t *testing.T) {
	for stopAfter, finished := 1, false; !finished; stopAfter++ {
		onModel(t, func(t *testing.T, m *model, _ doc) {
			m.trunked("10 +100", "web")
			ctx, interrupt := context.WithCancel(t.Context())
			defer interrupt()
			options, steps := hybrid.options(), 0
			options.OnStep = func(ironic.Step) {
				steps++
				if steps == stopAfter {
					interrupt()
				}
			}
			result, err := m.newClient().Nodes.ConvertNetworkType(ctx, "n1", hybrid.Type, options)
			assert.Empty(t, result.Rollback, "the link is finished, and not put back")
			finished = steps < stopAfter
			require.Equal(t, !finished, errors.Is(err, context.Canceled), "%v", err)
			assert.Contains(t, []string{"10 +100, 10 +100", "10, 200"}, m.onSwitch("n1"), "after step %d", stopAfter)
			assert.False(t, m.get().Maintenance)
			m.mustConvert(hybrid.Type, *hybrid.options(), "10, 200")
			assert.Len(t, m.ourPorts(), 1)
		})
	}
}

func TestResumedCallThatFailsKeepsManagementUp(t *testing.T) {
	onModel(t, func(t *testing.T, m *model, _ doc) {
		m.convertUntilKilled(hybrid, func(step ironic.Step) bool { return step.Kind == ironic.StepDetach })
		require.Equal(t, "-, -", m.onSwitch("n1"))
		m.refusedPorts["n1/eth1"] = true
		result, err := m.convert(hybrid.Type, *hybrid.options())
		require.ErrorIs(t, err, ironic.ErrLinkRefused)
		assert.False(t, result.RolledBack)
		assert.Equal(t, "10, -", m.onSwitch("n1"))
	})
}
