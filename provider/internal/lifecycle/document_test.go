package lifecycle

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
)

func at(path ...string) Field { return Field{Path: path} }

func TestOverlayChangesOnlyManagedFields(t *testing.T) {
	plan := Plan[json.RawMessage]{
		Document: map[string]any{"name": "new", "spec": map[string]any{"size": 0}, "added": map[string]any{"a": 1}},
		Managed:  []Field{at("name"), at("removed"), at("spec", "size"), at("spec", "zone"), at("added", "a"), at("absent", "a")},
	}
	got, err := plan.overlay(json.RawMessage(`{"id": 9007199254740993, "name": "old", "removed": 1, "spec": {"size": 5, "zone": "a", "kept": true}}`))
	require.NoError(t, err)
	require.Equal(t, `{"added":{"a":1},"id":9007199254740993,"name":"new","spec":{"kept":true,"size":0}}`, string(got))
}

func TestOverlayKeepsTheUnlistedPartsOfANestedObject(t *testing.T) {
	parts := []Field{at("port"), at("path")}
	plan := Plan[json.RawMessage]{
		Document: map[string]any{"check": map[string]any{"port": 81}},
		Managed:  []Field{{Path: []string{"check"}, Fields: parts}, {Path: []string{"removed"}, Fields: parts}},
	}
	got, err := plan.overlay(json.RawMessage(`{"check": {"port": 80, "path": "/", "tls": true}, "removed": {"port": 80, "tls": true}}`))
	require.NoError(t, err)
	require.JSONEq(t, `{"check": {"port": 81, "tls": true}}`, string(got))
}
