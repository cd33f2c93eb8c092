package lifecycle

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOverlayChangesOnlyManagedFields(t *testing.T) {
	plan := Plan[json.RawMessage]{
		Document: map[string]any{"name": "new", "spec": map[string]any{"size": 0}, "added": map[string]any{"a": 1}},
		Managed:  [][]string{{"name"}, {"removed"}, {"spec", "size"}, {"spec", "zone"}, {"added", "a"}, {"absent", "a"}},
	}
	got, err := plan.overlay(json.RawMessage(`{"id": 9007199254740993, "name": "old", "removed": 1, "spec": {"size": 5, "zone": "a", "kept": true}}`))
	require.NoError(t, err)
	require.Equal(t, `{"added":{"a":1},"id":9007199254740993,"name":"new","spec":{"kept":true,"size":0}}`, string(got))
}
