package gce_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/gce"
	"github.com/steady-sdk/steady/resilient"
	"github.com/steady-sdk/steady/sim"
)

func keyedPeer(name, keyName, key string) gce.Peer {
	p := peer(name, 65001)
	p.MD5AuthenticationKeyName = keyName
	p.MD5AuthenticationKey = key
	return p
}

func (w world) key(name string) string {
	return w.sim.GCE.MD5Key(edge.Project, edge.Region, edge.Name, name)
}

func TestPeerKeyIsAddedKeptRotatedAndRemoved(t *testing.T) {
	inWorld(t, sim.Options{}, func(t *testing.T, w world) {
		update := func(p gce.Peer) {
			_, err := w.Peers.Update(t.Context(), edge, p)
			require.NoError(t, err)
		}
		made := w.create(t, keyedPeer("a", "key-a", "first"))
		assert.Empty(t, made.MD5AuthenticationKey)
		w.create(t, keyedPeer("b", "key-b", "other"))
		update(keyedPeer("a", "key-a", ""))
		assert.Len(t, w.sim.Writes(), 2)
		assert.Equal(t, "first", w.key("key-a"))

		update(keyedPeer("a", "key-a", "second"))
		assert.Equal(t, "second", w.key("key-a"))
		update(keyedPeer("a", "renamed", "third"))
		assert.Equal(t, []string{"", "third"}, []string{w.key("key-a"), w.key("renamed")})
		update(peer("a", 65001))
		assert.Equal(t, []string{"", "other"}, []string{w.key("renamed"), w.key("key-b")})
	})
}

func TestLostRotationIsNoSuccess(t *testing.T) {
	inWorld(t, sim.Options{}, func(t *testing.T, w world) {
		w.create(t, keyedPeer("a", "key-a", "first"))
		w.sim.Inject(sim.Fault{Kind: sim.DropBefore, Route: "PATCH"})
		_, err := w.Peers.Update(t.Context(), edge, keyedPeer("a", "key-a", "second"))
		require.ErrorIs(t, err, resilient.ErrOutcomeUnknown)
		assert.Equal(t, "first", w.key("key-a"))
	})
}

func TestUnusableKeysAreRefusedBeforeAnyWrite(t *testing.T) {
	inWorld(t, sim.Options{}, func(t *testing.T, w world) {
		w.create(t, keyedPeer("a", "key-a", "first"))
		for _, p := range []gce.Peer{
			keyedPeer("b", "key-a", "hunter2"), keyedPeer("b", "key-b", ""), keyedPeer("b", "", "hunter2"), keyedPeer("b", "key-b", "hunter2\n"),
		} {
			_, err := w.Peers.Create(t.Context(), edge, p)
			require.ErrorIs(t, err, resilient.ErrInvalid)
			assert.NotContains(t, err.Error(), "hunter2")
		}
		assert.Len(t, w.sim.Writes(), 1)
	})
}

func TestEchoedKeyIsMasked(t *testing.T) {
	inWorld(t, sim.Options{}, func(t *testing.T, w world) {
		c := w.behind(t, func(req *http.Request) *http.Response {
			if req.Method != http.MethodPatch {
				return nil
			}
			return errorReply(http.StatusBadRequest, "invalid", "Invalid value for field 'key': 'hunter2'.")
		})
		_, err := c.Peers.Create(t.Context(), edge, keyedPeer("a", "key-a", "hunter2"))
		require.ErrorContains(t, err, "'[redacted]'")
	})
}
