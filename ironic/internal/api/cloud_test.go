package api

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
	"github.com/steady-sdk/steady/sim"
)

// cloudOf returns a cloud whose requests, to both services, reach the handler in memory.
func cloudOf(t *testing.T, handler http.HandlerFunc) *Cloud {
	server := sim.Wrap(handler, sim.Options{})
	config := rest.Config{Settings: rest.Settings{HTTPClient: server.Client()}, BaseURL: server.URL()}
	cloud, err := New(config, config)
	require.NoError(t, err)
	return cloud
}

func TestVersionIsTheNewestThatBothSidesKnow(t *testing.T) {
	for offered, want := range map[string]string{"1.66": "", "1.67": "1.67", "1.100": "1.100", "1.999": "1.115"} {
		cloud := cloudOf(t, func(w http.ResponseWriter, _ *http.Request) {
			_, _ = fmt.Fprintf(w, `{"default_version": {"version": %q}}`, offered)
		})
		err := cloud.AgreeOnVersion(t.Context())
		if want == "" {
			assert.ErrorIs(t, err, resilient.ErrInvalid)
			continue
		}
		require.NoError(t, err)
		assert.Equal(t, want, cloud.ironic.request(http.MethodGet, nil).Header.Get("X-OpenStack-Ironic-API-Version"))
	}
}
