package api

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLeasesAreJudgedByNeutronsClock(t *testing.T) {
	now := time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC)
	lease := func(id string, seconds int, age time.Duration) map[string]any {
		return map[string]any{
			"id": id, "name": leaseNameFor("node"), "description": fmt.Sprintf(leaseFormat, seconds, "key", 0),
			"created_at": now.Add(-age), "updated_at": now.Add(-age),
		}
	}
	ports := []any{lease("first", 90, 89*time.Second), lease("second", 90, time.Second), lease("long", 600, 0)}
	cloud := cloudOf(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Date", now.Format(http.TimeFormat))
		_ = json.NewEncoder(w).Encode(map[string]any{"ports": ports})
	})
	for ownID, givesWay := range map[string]bool{"first": false, "second": true} {
		found, err := cloud.readLeases(t.Context(), "node", ownID)
		require.NoError(t, err)
		assert.False(t, found.isAlone())
		assert.Equal(t, givesWay, found.mustGiveWay(), ownID)
	}

	now = now.Add(5 * time.Minute)
	found, err := cloud.readLeases(t.Context(), "node", "")
	require.NoError(t, err)
	require.Len(t, found.others, 1)
	assert.Equal(t, "long", found.others[0].ID, "each lease lasts as long as its own holder says")

	_, err = cloud.readLeases(t.Context(), "another-node", "")
	assert.Equal(t, errIgnoredFilter("name"), err)
}
