package drift_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/drift"
)

func TestOptionalKeepsItsStatesApart(t *testing.T) {
	type rule struct {
		Type drift.Optional[int] `json:"type,omitzero"`
	}
	states := []struct {
		value            drift.Optional[int]
		wire, text, code string
	}{
		{drift.Optional[int]{}, `{}`, "<absent>", "drift.Optional[int]{}"},
		{drift.Null[int](), `{"type":null}`, "<null>", "drift.Null[int]()"},
		{drift.Some(0), `{"type":0}`, "0", "drift.Some[int](0)"},
		{drift.Some(8), `{"type":8}`, "8", "drift.Some[int](8)"},
	}
	for i, s := range states {
		wire, err := json.Marshal(rule{s.value})
		require.NoError(t, err)
		assert.Equal(t, s.wire, string(wire))

		var back rule
		require.NoError(t, json.Unmarshal(wire, &back))
		assert.Equal(t, s.value, back.Type)

		for _, verb := range []string{"%v", "%d", "%s"} {
			assert.Equal(t, s.text, fmt.Sprintf(verb, s.value))
		}
		assert.Equal(t, s.code, fmt.Sprintf("%#v", s.value))

		for j, other := range states {
			assert.Equal(t, i == j, s.value.Equal(other.value))
			assert.Equal(t, i == j, s.value == other.value)
		}
	}
}

func TestOptionalConversions(t *testing.T) {
	assert.Equal(t, drift.Some(0), drift.FromPtr(new(0)))
	assert.True(t, drift.FromPtr[int](nil).IsZero())
	assert.True(t, drift.FromPtr[int](nil).OrNull().IsNull())
	assert.Equal(t, drift.Some(0), drift.Some(0).OrNull())
	assert.Equal(t, new(0), drift.Some(0).Ptr())
	assert.Nil(t, drift.Null[int]().Ptr())
	assert.Equal(t, 0, drift.Some(0).Or(100))
	assert.Equal(t, 100, drift.Null[int]().Or(100))
	_, ok := drift.Null[int]().Get()
	assert.False(t, ok)
}

func TestOptionalKeepsItsValueOnBadJSON(t *testing.T) {
	o := drift.Some(3)
	require.Error(t, json.Unmarshal([]byte(`"3"`), &o))
	assert.Equal(t, drift.Some(3), o)
}
