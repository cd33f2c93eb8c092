package cli_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/cmd/steady/internal/cli"
	"github.com/steady-sdk/steady/cmd/steady/internal/console"
)

// startProxy runs "steady proxy". It returns the base URL, and a function that stops it and returns its log.
func startProxy(t *testing.T, args ...string) (baseURL string, stop func() string) {
	ctx, cancel := context.WithCancel(t.Context())
	read, write := io.Pipe()
	var log bytes.Buffer
	stderr := &console.Stream{Writer: &log}
	code := make(chan int, 1)
	go func() {
		code <- cli.Run(ctx, cli.Process{
			Args:   append([]string{"proxy", "--json", "--listen", "localhost:0"}, args...),
			Stdout: &console.Stream{Writer: write}, Stderr: stderr,
		})
		_ = write.Close()
	}()
	stop = sync.OnceValue(func() string {
		cancel()
		assert.Equal(t, 0, <-code)
		assert.NoError(t, stderr.Err())
		return log.String()
	})
	t.Cleanup(func() { stop() })
	var announced struct{ URL string }
	require.NoError(t, json.NewDecoder(read).Decode(&announced))
	return announced.URL, stop
}

// throughProxy makes one request on a connection of its own, and follows no redirect. Its status is 0 if it fails.
func throughProxy(transport *http.Transport, method, url string) (status int, location string) {
	defer transport.CloseIdleConnections()
	req, _ := http.NewRequest(method, url, strings.NewReader("body-secret"))
	req.Header.Set("Authorization", "Bearer header-secret")
	resp, err := transport.RoundTrip(req)
	if err != nil {
		return 0, ""
	}
	_ = resp.Body.Close()
	return resp.StatusCode, resp.Header.Get("Location")
}

func TestProxyInjectsFaultsAndLogsNoSecret(t *testing.T) {
	var arrived atomic.Int32
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		arrived.Add(1)
		assert.Equal(t, "Bearer header-secret", r.Header.Get("Authorization"))
		assert.Equal(t, "/v1/things?key=query-secret", r.RequestURI)
		w.Header().Set("Location", "http://"+r.Host+"/v1/things/1")
	}))
	defer api.Close()
	base, stop := startProxy(t, api.URL+"/v1", "--cache", "--fault", "drop-after,route=POST /things,times=1")

	var statuses []int
	for _, method := range []string{"POST", "POST", "GET", "GET"} {
		status, location := throughProxy(&http.Transport{}, method, base+"/things?key=query-secret")
		statuses = append(statuses, status)
		if status != 0 {
			assert.Equal(t, base+"/things/1", location)
		}
	}
	assert.Equal(t, []int{0, 200, 200, 200}, statuses)
	assert.EqualValues(t, 3, arrived.Load())

	api.Close()
	status, _ := throughProxy(&http.Transport{}, "PUT", base+"/things?key=query-secret")
	assert.Equal(t, http.StatusBadGateway, status)
	log := stop()
	assert.Contains(t, log, "POST /v1/things no reply (drop-after, applied)\nPOST /v1/things 200\nGET /v1/things 200\nGET /v1/things 200 (cached)\n")
	assert.Contains(t, log, "did not answer")
	assert.NotContains(t, log, "secret")
}

func TestProxyKeepsCredentialsWithTheirHost(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("another host was called") }))
	defer other.Close()
	api := httptest.NewServer(http.RedirectHandler(other.URL+"/", http.StatusTemporaryRedirect))
	defer api.Close()
	base, _ := startProxy(t, api.URL)

	status, location := throughProxy(&http.Transport{}, "GET", base+"/things")
	assert.Equal(t, http.StatusTemporaryRedirect, status)
	assert.Equal(t, other.URL+"/", location)

	asHTTPProxy := &http.Transport{Proxy: func(*http.Request) (*url.URL, error) { return url.Parse(base) }}
	status, _ = throughProxy(asHTTPProxy, "GET", other.URL+"/things")
	assert.Equal(t, http.StatusBadRequest, status)
}

func TestProxyRefusesBadArguments(t *testing.T) {
	api := httptest.NewServer(http.NotFoundHandler())
	defer api.Close()
	host := api.Listener.Addr().String()
	for args, want := range map[string]string{
		host:                             "base URL",
		"ftp://" + host:                  "base URL",
		"http://me:url-secret@" + host:   "no user",
		api.URL + "?key=url-secret":      "no user, query",
		api.URL + " --listen :0":         "loopback",
		api.URL + " --listen 127.0.0.1":  "and a port",
		api.URL + " --fault no-effect":   "needs a simulated API",
		api.URL + " --fault slow,rate=2": "up to 1",
		api.URL + " --lag-jitter":        "needs --lag",
	} {
		var stderr bytes.Buffer
		code := cli.Run(t.Context(), cli.Process{
			Args:   strings.Fields("proxy " + args),
			Stdout: &console.Stream{Writer: io.Discard}, Stderr: &console.Stream{Writer: &stderr},
		})
		assert.Equal(t, 2, code, args)
		assert.Contains(t, stderr.String(), want)
		assert.NotContains(t, stderr.String(), "url-secret")
	}
}
