package steady_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
)

func TestAttachingAMissingGroupIsNotTheMembersAbsence(t *testing.T) {
	inFakeTime(t, func(t *testing.T, e *env) {
		_, err := e.AttachSecurityGroups(t.Context(), e.nic, "missing")
		require.Error(t, err)
		assert.NotErrorIs(t, err, steady.ErrNotFound)

		e.sim.ClearRequests()
		_, err = e.SyncNIC(t.Context(), e.nic, steady.NICFirewall{Rules: []ruleSpec{ruleTCP("", 22)}, SecurityGroupIDs: steady.Some([]string{"missing"})}, nil)
		require.ErrorContains(t, err, `no security group has the name or id "missing"`)
		assert.NotErrorIs(t, err, steady.ErrNotFound)
		_, err = e.DetachSecurityGroups(t.Context(), e.nic, "missing")
		assert.NoError(t, err)
		_, err = e.AttachSecurityGroups(t.Context(), (*steady.Server)(nil), "g")
		assert.ErrorIs(t, err, steady.ErrInvalid)
		assert.Empty(t, e.sim.Writes())
	})
}
