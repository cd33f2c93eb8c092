package steady_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
)

func TestAuditRefusesABadQueryBeforeAnyRequest(t *testing.T) {
	inFakeTime(t, func(t *testing.T, e *env) {
		for _, query := range []steady.AuditQuery{
			{Port: -1}, {Port: 65536}, {Protocol: "SSH"}, {Protocol: "ICMP", Port: 22},
			{From: "office"}, {From: "::ffff:10.0.0.1"}, {Protocol: "ICMPv6", From: "10.0.0.1"},
		} {
			_, err := e.Audit(t.Context(), query)
			assert.ErrorIs(t, err, steady.ErrInvalid, query)
		}
		assert.Empty(t, e.sim.Requests())
	})
}

func TestAuditOfWhatIsOpenToTheWorld(t *testing.T) {
	onDemo(t, func(t *testing.T, e *env) {
		open := func(port int) (paths []string) {
			report, err := e.Audit(t.Context(), steady.AuditQuery{Port: port, World: true})
			require.NoError(t, err)
			assert.Empty(t, report.Findings)
			for _, nic := range report.Open {
				paths = append(paths, fmt.Sprint(nic.ServerName, " ", len(nic.AllowedBy)))
			}
			return paths
		}
		assert.Equal(t, []string{"bastion 1", "backup 0"}, open(22), "the NICs on a private LAN, and those open to one block, are not listed")

		for _, half := range []string{"0.0.0.0/1", "128.0.0.0/1"} {
			assert.Equal(t, []string{"backup 0"}, open(3389))
			rule := ruleTCP("", 3389)
			rule.SourceIP = steady.Some(half)
			e.seed(t, rule)
		}
		assert.Equal(t, []string{"web-1 2", "backup 0"}, open(3389), "two halves are the whole")

		_, err := e.Audit(t.Context(), steady.AuditQuery{Port: 22, World: true, From: "192.0.2.1"})
		assert.ErrorIs(t, err, steady.ErrInvalid)
	})
}
