package steady_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/steady-sdk/steady"
)

func TestAmbiguousNameListsTwentyCandidates(t *testing.T) {
	err := &steady.AmbiguousNameError{Kind: "device", Name: "web", Candidates: slices.Repeat([]string{"twin\x1b"}, 23)}
	assert.ErrorIs(t, err, steady.ErrInvalid)
	assert.ErrorContains(t, err, "; and 3 more")
	assert.Equal(t, 20, strings.Count(err.Error(), "twin"))
	assert.NotContains(t, err.Error(), "\x1b")
}
