package firewall_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/sim"
)

// mixedUp returns a client behind a cache that answers for one id with the reply for another.
func (e *env) mixedUp(t *testing.T, asked, answered string) *steady.FirewallService {
	return e.through(t, func(req *http.Request, next roundTripper) (*http.Response, error) {
		req = req.Clone(req.Context())
		req.URL.Path = strings.Replace(req.URL.Path, asked, answered, 1)
		return next(req)
	})
}

func TestReplyAboutAnotherObjectIsRefused(t *testing.T) {
	subtest(t, "the rules of another NIC", func(t *testing.T, e *env) {
		other := e.sim.IONOS.AddNIC(sim.IONOSNIC{DatacenterID: e.nic.DatacenterID, ServerID: e.nic.ServerID}, sim.IONOSRule{Protocol: "ANY"})
		_, err := e.mixedUp(t, e.nic.NICID, other.NICID).ListConsistent(t.Context(), e.nic)
		assert.ErrorIs(t, err, steady.ErrBadReply)
	})
	subtest(t, "the status of another request", func(t *testing.T, e *env) {
		done, _, err := e.StartCreate(t.Context(), e.nic, ruleTCP("ssh", 22))
		require.NoError(t, err)
		err = e.mixedUp(t, "mine", done.RequestID).WaitRequest(t.Context(), "mine", nil)
		assert.ErrorIs(t, err, steady.ErrBadReply)
	})
}
