package ionos_test

import (
	"cmp"
	"errors"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/internal/ionos"
	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
	"github.com/steady-sdk/steady/sim"
)

type thing = ionos.Envelope[struct{}]

// clientOf returns a client whose requests reach the handler in memory.
func clientOf(t *testing.T, handler http.HandlerFunc) *ionos.Client {
	api := sim.Wrap(handler, sim.Options{})
	client, err := ionos.New(ionos.Config{
		Settings: rest.Settings{HTTPClient: api.Client()}, BaseURL: api.URL(), Token: "token",
		RequestError: func(o ionos.Outcome) error { return outcomeError{o} },
	})
	require.NoError(t, err)
	return client
}

type outcomeError struct{ ionos.Outcome }

func (e outcomeError) Error() string { return e.Status }
func (e outcomeError) Unwrap() error { return cmp.Or(e.Err, ionos.ErrRequestFailed) }

func answering(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = w.Write([]byte(body))
	}
}

func TestOnlyTheAPIsOwn404MeansGone(t *testing.T) {
	for body, isGone := range map[string]bool{
		`{"httpStatus": 404, "messages": [{"message": "no such thing"}]}`: true,
		`{"message": "no route"}`: false,
		`<html>Not Found</html>`:  false,
	} {
		_, _, err := ionos.Get[thing](t.Context(), clientOf(t, answering(http.StatusNotFound, body)), ionos.Path{"things", "a"}, nil)
		require.Error(t, err)
		assert.Equal(t, isGone, errors.Is(err, resilient.ErrNotFound), body)
	}
}
