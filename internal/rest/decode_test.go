package rest_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

func listOf(item string, count int) string {
	return "[" + item + strings.Repeat(","+item, count-1) + "]"
}

// decodeSpy notes that the decoder has reached it.
type decodeSpy struct{ decoded bool }

func (s *decodeSpy) UnmarshalJSON([]byte) error {
	s.decoded = true
	return nil
}

func TestTooManyItemsAreRefusedBeforeAnyIsDecoded(t *testing.T) {
	for name, body := range map[string]string{
		"a page":          `{"devices":` + listOf("{}", 50_001) + `}`,
		"a nested list":   `{"devices":[{"ports":` + listOf("null", 50_001) + `}]}`,
		"many lists":      listOf(listOf("{}", 1000), 300),
		"members":         `{"a":0` + strings.Repeat(`,"a":0`, 50_000) + `}`,
		"after an escape": `{"a":"\\","b":` + listOf("0", 50_001) + `}`,
	} {
		var spy decodeSpy
		err := rest.Decode([]byte(body), &spy)
		assert.ErrorContains(t, err, "items", name)
		assert.True(t, resilient.IsPermanent(err), name)
		assert.False(t, spy.decoded, name)
	}
}

func TestLargeRepliesWithinTheLimitsDecode(t *testing.T) {
	for name, body := range map[string]string{
		"a full list":      listOf("{}", 50_000),
		"commas in a text": `["\"` + strings.Repeat(",", 300_000) + `"]`,
	} {
		assert.NoError(t, rest.Decode([]byte(body), new(json.RawMessage)), name)
	}
}
