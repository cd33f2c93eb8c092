package metal

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/internal/rest"
)

// newClient returns a client for tests that send nothing.
func newClient(t *testing.T) *Client {
	c, err := New(rest.Settings{}, Config{BaseURL: "https://metal.invalid/v1", Token: "token"})
	require.NoError(t, err)
	return c
}

func TestTheAPIsOwnErrorIsToldFromAGateways(t *testing.T) {
	for body, want := range map[string]bool{
		`{"errors": ["Not found"]}`:             true,
		`{"error": "Not found"}`:                true,
		`{"error": "Not Found", "status": 404}`: false,
		`{"message": "no Route matched"}`:       false,
		`<html><body>Not Found</body></html>`:   false,
	} {
		assert.Equal(t, want, isOwnError([]byte(body)), body)
	}
}
