package google

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/gce"
)

func TestGooglesClientListsARoutersOperations(t *testing.T) {
	ours, theirs := connect(t)
	_, err := ours.Peers.Create(t.Context(), edge, gce.Peer{Name: "office", InterfaceName: "tunnel-1", PeerASN: 65001})
	require.NoError(t, err)

	list, err := theirs.RegionOperations.List(project, region).Filter(`targetLink eq ".*/routers/edge"`).Do()
	require.NoError(t, err)
	require.Len(t, list.Items, 1)
	assert.Equal(t, "DONE", list.Items[0].Status)
	assert.Regexp(t, `^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$`, list.Items[0].ClientOperationId)

	list, err = theirs.RegionOperations.List(project, region).Filter(`targetLink eq ".*/routers/other"`).Do()
	require.NoError(t, err)
	assert.Empty(t, list.Items)
}
