package steady_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/sim"
)

func TestUpdateSecurityGroupKeepsItsNameAndRules(t *testing.T) {
	onDemo(t, func(t *testing.T, e *env) {
		ref := steady.SecurityGroupRef{DatacenterID: sim.DemoDatacenter, GroupID: demoAdminGroup}
		for _, description := range []steady.Optional[string]{steady.Some("for operators"), steady.Null[string]()} {
			_, _, err := e.UpdateSecurityGroup(t.Context(), ref, steady.SecurityGroupPatch{Description: description})
			require.NoError(t, err)
			group, err := e.client(t).GetSecurityGroupConsistent(t.Context(), ref)
			require.NoError(t, err)
			assert.Equal(t, []any{"admin", description.Or(""), 1}, []any{group.Name, group.Description, len(group.Rules)})
		}
		_, _, err := e.UpdateSecurityGroup(t.Context(), ref, steady.SecurityGroupPatch{Name: steady.Null[string]()})
		assert.ErrorIs(t, err, steady.ErrInvalid)
	})
}
