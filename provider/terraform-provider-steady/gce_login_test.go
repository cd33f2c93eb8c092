package main

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

func (w *workspace) withoutGoogleToken() {
	w.env = slices.DeleteFunc(w.env, func(variable string) bool { return strings.HasPrefix(variable, "GOOGLE_OAUTH_ACCESS_TOKEN=") })
}

func TestGoogleTokenIsRenewed(t *testing.T) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	keyPEM := string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}))
	for grant, credentials := range map[string]map[string]string{
		"urn:ietf:params:oauth:grant-type:jwt-bearer": {"type": "service_account", "client_email": "app@demo.example", "private_key": keyPEM},
		"refresh_token": {"type": "authorized_user", "client_id": "id", "client_secret": "secret", "refresh_token": "refresh"},
	} {
		t.Run(credentials["type"], func(t *testing.T) {
			w := newWorkspace(t)
			var asked atomic.Int32
			endpoint := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
				token := w.Token()
				switch n := asked.Add(1); {
				case n == 1 || r.FormValue("grant_type") != grant:
					reply.WriteHeader(http.StatusServiceUnavailable)
					return
				case n == 2:
					token = "one-that-has-expired"
				}
				reply.Header().Set("Content-Type", "application/json")
				_ = json.NewEncoder(reply).Encode(map[string]any{"access_token": token, "token_type": "Bearer", "expires_in": 3600})
			}))
			defer endpoint.Close()
			credentials["token_uri"] = endpoint.URL
			text, err := json.Marshal(credentials)
			require.NoError(t, err)
			w.write("key.json", "\uFEFF"+string(text)+"\r\n")
			w.withoutGoogleToken()
			w.settings += "\n" + `gce_credentials = "key.json"`

			w.configure(peerConfig("peer_asn = 65001")).apply()
			require.Equal(t, "65001", peerASN(w))
			require.EqualValues(t, 3, asked.Load())
		})
	}
}

func TestGoogleCredentialsAreNeverSearchedFor(t *testing.T) {
	w := newWorkspace(t)
	w.withoutGoogleToken()
	require.NoError(t, os.MkdirAll(filepath.Join(w.dir, ".config/gcloud"), 0o700))
	w.write(".config/gcloud/application_default_credentials.json",
		fmt.Sprintf(`{"type":"authorized_user", "client_id":"id", "refresh_token":"refresh", "token_uri":%q}`, w.URL()))
	w.configure(peerConfig("peer_asn = 65001"))
	require.Contains(t, w.applyFails(), "set gce_credentials or gce_token")

	for credentials, want := range map[string]string{
		`{"type":"external_account"}`:                                  "only service_account and authorized_user",
		`{"type":"authorized_user"`:                                    "not a JSON object",
		`{"type":"authorized_user", "universe_domain":"example.test"}`: "universe_domain",
		"pasted-secret":                                                "neither JSON nor a file",
		`{"type":"authorized_user", "client_id":"id", "refresh_token":"pasted-secret", "token_uri":"ftp://127.0.0.1"}`: "must use https",
	} {
		w.env = append(w.env, "GOOGLE_CREDENTIALS="+credentials)
		failure := w.applyFails()
		require.Contains(t, failure, want)
		require.NotContains(t, failure, "pasted-secret")
	}
	require.Empty(t, w.Requests())
}

func TestGoogleLoginSettingsAreNeverIgnored(t *testing.T) {
	w := newWorkspace(t)
	w.configure(peerConfig("peer_asn = 65001"))
	plain := slices.Clone(w.env)
	for _, name := range []string{"GOOGLE_IMPERSONATE_SERVICE_ACCOUNT", "GOOGLE_CLOUD_UNIVERSE_DOMAIN", "GOOGLE_API_USE_CLIENT_CERTIFICATE", "USER_PROJECT_OVERRIDE"} {
		w.env = append(slices.Clone(plain), name+"=true")
		require.Contains(t, w.applyFails(), name)
	}
	w.env = append(slices.Clone(plain), `GCLOUD_KEYFILE_JSON={"type":"external_account"}`, "GOOGLE_APPLICATION_CREDENTIALS=another.json")
	w.withoutGoogleToken()
	require.Contains(t, w.applyFails(), "external_account")
	require.Empty(t, w.Requests())

	simulator, err := url.Parse(w.URL())
	require.NoError(t, err)
	proxy := httputil.NewSingleHostReverseProxy(simulator)
	front := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Goog-User-Project") != "payer" {
			reply.WriteHeader(http.StatusForbidden)
			return
		}
		proxy.ServeHTTP(reply, r)
	}))
	defer front.Close()
	w.env = append(plain, "USER_PROJECT_OVERRIDE=true", "GOOGLE_BILLING_PROJECT=payer", "GOOGLE_COMPUTE_CUSTOM_ENDPOINT="+front.URL+"/compute/v1")
	w.apply()
	require.Equal(t, "65001", peerASN(w))
}
