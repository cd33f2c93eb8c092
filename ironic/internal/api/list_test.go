package api

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/internal/rest"
)

func TestListingKeepsItsFilterAndSurvivesADeletedMarker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ids := []string{"a", "b", "c", "d", "e"}
		cloud := cloudOf(t, func(w http.ResponseWriter, req *http.Request) {
			assert.Equal(t, "web", req.FormValue("network_id"))
			marker := req.FormValue("marker")
			start := slices.Index(ids, marker) + 1
			if marker != "" && start == 0 {
				http.Error(w, `{"NeutronError": {"message": "no such marker"}}`, http.StatusNotFound)
				return
			}
			end := min(start+2, len(ids))
			reply := map[string][]map[string]string{"subnets": {}}
			for _, id := range ids[start:end] {
				reply["subnets"] = append(reply["subnets"], map[string]string{"id": id})
			}
			if end < len(ids) {
				reply["subnets_links"] = []map[string]string{{"rel": "next", "href": "/v2.0/subnets?marker=" + ids[end-1]}}
			}
			_ = json.NewEncoder(w).Encode(reply)
			ids = []string{"a", "c", "d", "e"}
		})
		subnets, err := rest.Collect(list[Subnet](t.Context(), cloud.neutron, "subnets", url.Values{"network_id": {"web"}}))
		require.NoError(t, err)
		assert.Equal(t, []Subnet{{ID: "a"}, {ID: "b"}, {ID: "c"}, {ID: "d"}, {ID: "e"}}, subnets)
	})
}

func TestManyValuesAreAskedForInShortURLs(t *testing.T) {
	var wanted, asked []string
	for i := range 500 {
		wanted = append(wanted, fmt.Sprintf("%036d", i))
	}
	cloud := cloudOf(t, func(w http.ResponseWriter, req *http.Request) {
		assert.Less(t, len(req.URL.RawQuery), 4096)
		asked = append(asked, req.URL.Query()["id"]...)
		_, _ = w.Write([]byte(`{"subnets": []}`))
	})
	_, err := listWhere[Subnet](t.Context(), cloud.neutron, "subnets", nil, "id")
	require.NoError(t, err)
	_, err = listWhere[Subnet](t.Context(), cloud.neutron, "subnets", nil, "id", slices.Concat(wanted, wanted)...)
	require.NoError(t, err)
	assert.Equal(t, wanted, asked)
}
