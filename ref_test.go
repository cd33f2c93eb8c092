package steady_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
)

func TestRefTakesAMissingIDFromItsHref(t *testing.T) {
	for reply, want := range map[string]string{
		`{"href": "/metal/v1/projects/p"}`:     "p",
		`{"href": "/projects/p/?include=a/b"}`: "p",
		`{"id": "q", "href": "/projects/p"}`:   "q",
		`null`:                                 "",
	} {
		var ref steady.Ref
		require.NoError(t, json.Unmarshal([]byte(reply), &ref))
		assert.Equal(t, want, ref.ID, reply)
	}
}
