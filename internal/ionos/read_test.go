package ionos_test

import (
	"encoding/json"
	"net/http"
	"strconv"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/internal/ionos"
	"github.com/steady-sdk/steady/resilient"
)

// pagedThings lists ids by offset and limit, and calls afterPage once it has served a page.
func pagedThings(ids *[]string, afterPage func()) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		offset, _ := strconv.Atoi(req.FormValue("offset"))
		limit, _ := strconv.Atoi(req.FormValue("limit"))
		items := []thing{}
		for _, id := range (*ids)[min(offset, len(*ids)):min(offset+limit, len(*ids))] {
			items = append(items, thing{ID: id, Properties: &struct{}{}})
		}
		_ = json.NewEncoder(w).Encode(map[string]any{"items": items})
		afterPage()
	}
}

func listIDs(t *testing.T, handler http.HandlerFunc) ([]string, error) {
	var ids []string
	listing := ionos.Listing{Path: ionos.Path{"owners", "o", "things"}, Query: ionos.Depth(1), Limit: 2}
	for item, err := range ionos.All[thing](t.Context(), clientOf(t, handler), listing) {
		if err != nil {
			return nil, err
		}
		ids = append(ids, item.ID)
	}
	return ids, nil
}

func TestListingMissesNothingWhenEarlierItemsAreDeleted(t *testing.T) {
	for deleted := range 3 {
		synctest.Test(t, func(t *testing.T) {
			all := []string{"a", "b", "c", "d", "e"}
			stored := all
			listed, err := listIDs(t, pagedThings(&stored, func() { stored = all[deleted:] }))
			require.NoError(t, err)
			assert.ElementsMatch(t, all, listed, "%d deleted", deleted)
		})
	}
}

func TestListingEndsIfTheServerIgnoresTheOffset(t *testing.T) {
	const whole = `{"items": [{"id": "a", "properties": {}}, {"id": "b", "properties": {}}, {"id": "c", "properties": {}}]}`
	listed, err := listIDs(t, answering(http.StatusOK, whole))
	require.NoError(t, err)
	assert.Equal(t, []string{"a", "b", "c"}, listed)
}

func TestPageThatCannotBeTrustedIsRefused(t *testing.T) {
	for name, body := range map[string]string{
		"no items, as at too low a depth": `{"id": "o/things"}`,
		"an item without properties":      `{"items": [{"id": "a"}]}`,
		"an id that would leave its path": `{"items": [{"id": "../a", "properties": {}}]}`,
		"another page":                    `{"offset": 2, "items": []}`,
		"another owner's":                 `{"id": "other/things", "items": []}`,
	} {
		_, err := listIDs(t, answering(http.StatusOK, body))
		assert.ErrorIs(t, err, resilient.ErrBadReply, name)
	}
}

func TestReplyAboutAnotherObjectIsRefused(t *testing.T) {
	client := clientOf(t, answering(http.StatusOK, `{"id": "a", "properties": {}}`))
	_, _, err := ionos.Get[thing](t.Context(), client, ionos.Path{"things", "a"}, nil)
	require.NoError(t, err)
	_, _, err = ionos.Get[thing](t.Context(), client, ionos.Path{"things", "b"}, nil)
	assert.ErrorIs(t, err, resilient.ErrBadReply)
}
