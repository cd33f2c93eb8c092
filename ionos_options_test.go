package steady_test

import (
	"context"
	"net"
	"net/http"
	"net/url"
	"syscall"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/sim"
)

func TestIONOSCacheBuster(t *testing.T) {
	for name, c := range map[string]struct {
		option steady.Option
		query  string
	}{
		"the default": {nil, `^depth=1&limit=1000&offset=0&pretty=false&_=nocache_\w+$`},
		"another":     {steady.WithIONOSCacheBuster(func(query url.Values) { query.Set("own", "1") }), `^depth=1&limit=1000&offset=0&own=1&pretty=false$`},
		"none":        {steady.WithIONOSCacheBuster(nil), `^depth=1&limit=1000&offset=0&pretty=false$`},
	} {
		var query string
		api := sim.Wrap(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			query = req.URL.RawQuery
			_, _ = w.Write([]byte(`{"items": []}`))
		}), sim.Options{})
		client, err := steady.NewClient(steady.WithIONOS(api.URL(), "token"), steady.WithHTTPClient(api.Client()), c.option)
		require.NoError(t, err)
		_, err = client.Firewall.ListDatacenters(t.Context())
		require.NoError(t, err)
		assert.Regexp(t, c.query, query, name)
	}
}

func TestIONOSURLThatRefusesConnectionsGetsFiveAttempts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dials := 0
		refuse := func(context.Context, string, string) (net.Conn, error) {
			dials++
			return nil, &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}
		}
		httpClient := &http.Client{Transport: &http.Transport{DialContext: refuse}}
		client, err := steady.NewClient(steady.WithIONOS("http://ionos.invalid", "token"), steady.WithHTTPClient(httpClient))
		require.NoError(t, err)
		_, err = client.Firewall.ListDatacenters(t.Context())
		require.ErrorIs(t, err, syscall.ECONNREFUSED)
		assert.Equal(t, 5, dials)
	})
}
