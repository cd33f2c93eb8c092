package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/steady-sdk/steady/sim"
)

const p12Password = "open-sesame"

// f5xcProxy passes requests on to the simulator.
func (w *workspace) f5xcProxy() *httputil.ReverseProxy {
	target, err := url.Parse(w.URL())
	require.NoError(w.t, err)
	return httputil.NewSingleHostReverseProxy(target)
}

// requireF5Certificate puts a server before the simulator that admits one client certificate and no token. It writes
// that to cert.pem, key.pem and login.p12, and the server's to ca.pem. It returns the bundle.
func (w *workspace) requireF5Certificate() []byte {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(w.t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(w.t, err)
	cert, err := x509.ParseCertificate(der)
	require.NoError(w.t, err)

	proxy := w.f5xcProxy()
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(reply http.ResponseWriter, req *http.Request) {
		if req.Header.Get("Authorization") != "" {
			http.Error(reply, "a token beside the certificate", http.StatusForbidden)
			return
		}
		req.Header.Set("Authorization", "APIToken "+w.Token())
		proxy.ServeHTTP(reply, req)
	}))
	server.TLS = &tls.Config{ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: x509.NewCertPool()}
	server.TLS.ClientCAs.AddCert(cert)
	server.StartTLS()
	w.t.Cleanup(server.Close)

	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(w.t, err)
	// It has the old ciphers, and another certificate before the key's own.
	bundle, err := pkcs12.LegacyRC2.Encode(key, server.Certificate(), []*x509.Certificate{cert}, p12Password)
	require.NoError(w.t, err)
	w.write("login.p12", string(bundle))
	w.write("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})))
	w.write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})))
	w.write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	w.env = slices.DeleteFunc(w.env, func(variable string) bool { return strings.HasPrefix(variable, "F5XC_") })
	w.env = append(w.env, "VOLT_API_URL="+server.URL+"/api")
	return bundle
}

func TestF5Logins(t *testing.T) {
	const (
		trust    = "VOLT_API_CA_CERT=ca.pem "
		password = "VES_P12_PASSWORD=" + p12Password
	)
	for name, c := range map[string]struct{ env, settings, refusal string }{
		"P12 file":    {env: trust + "VOLT_API_P12_FILE=login.p12 " + password},
		"P12 content": {env: trust + "VES_P12_CONTENT=BUNDLE " + password},
		"certificate": {env: trust + "VOLT_API_CERT=cert.pem VOLT_API_KEY=key.pem"},
		"P12 in the block, over a token": {env: "F5XC_API_TOKEN=other",
			settings: fmt.Sprintf(`f5xc_p12_file = "login.p12"; f5xc_p12_password = %q; f5xc_ca_cert = "ca.pem"`, p12Password)},
		"certificate in the block": {env: trust + "VOLT_API_P12_FILE=other", settings: `f5xc_cert = "cert.pem"; f5xc_key = "key.pem"`},

		"wrong password":        {env: "VOLT_API_P12_FILE=login.p12 VES_P12_PASSWORD=wrong", refusal: "needs another password"},
		"two logins":            {env: "VOLT_API_P12_FILE=login.p12 VOLTERRA_TOKEN=t", refusal: "VOLTERRA_TOKEN and VOLT_API_P12_FILE are each a login"},
		"key beside a token":    {env: "VOLT_API_KEY=key.pem VOLTERRA_TOKEN=t", refusal: "set f5xc_cert and f5xc_key together"},
		"password of no bundle": {settings: `f5xc_token = "t"; f5xc_p12_password = "p"`, refusal: "the login is f5xc_token"},
		"F5's internal login":   {env: "VOLT_VESENV=true VOLTERRA_TOKEN=t", refusal: "VOLT_VESENV selects a login"},
		"content for a path":    {env: "VOLT_API_P12_FILE=BUNDLE", refusal: "must be the path of a file"},
		"no TLS":                {env: "VOLT_API_P12_FILE=login.p12", settings: `f5xc_url = "http://127.0.0.1:1"`, refusal: "must be https"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorkspace(t)
			bundle := base64.StdEncoding.EncodeToString(w.requireF5Certificate())
			w.env = append(w.env, strings.Fields(strings.Replace(c.env, "BUNDLE", bundle, 1))...)
			w.settings += "\n" + multiline(c.settings)
			w.configure(poolConfig())
			if c.refusal == "" {
				w.apply()
				require.NotNil(t, w.F5XC.Object(sim.F5XCOriginPools, "shop", "web"))
				return
			}
			failure := w.applyFails()
			require.Contains(t, failure, c.refusal)
			require.NotContains(t, failure, bundle[:40])
			require.Empty(t, w.Requests())
		})
	}
}
