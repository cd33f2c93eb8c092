package ionosconfig

import (
	"bytes"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
)

// TLS returns the endpoint's certificate settings, or nil if it has none.
func (e Endpoint) TLS() (*tls.Config, error) {
	if e.SkipTLSVerify {
		return &tls.Config{InsecureSkipVerify: true}, nil
	}
	if e.CertificateAuthority == "" {
		return nil, nil
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	if !roots.AppendCertsFromPEM([]byte(e.CertificateAuthority)) {
		return nil, errors.New("its certificateAuthData holds no PEM certificate")
	}
	return &tls.Config{RootCAs: roots}, nil
}

// Pin returns a configuration that trusts only the certificate with a SHA-256
// fingerprint, whoever signed it. It takes the fingerprint as browsers and openssl print it.
func Pin(fingerprint string) (*tls.Config, error) {
	digits := fingerprint[strings.LastIndex(fingerprint, "=")+1:]
	digits = strings.Join(strings.Fields(strings.ReplaceAll(digits, ":", " ")), "")
	want, err := hex.DecodeString(digits)
	if err != nil || len(want) != sha256.Size {
		return nil, errors.New("want a SHA-256 fingerprint of 64 hexadecimal digits")
	}
	verify := func(state tls.ConnectionState) error {
		// Only the first certificate counts: the server has proved that it holds that one's key, and no other's.
		got := sha256.Sum256(state.PeerCertificates[0].Raw)
		if bytes.Equal(got[:], want) {
			return nil
		}
		return &tls.CertificateVerificationError{
			UnverifiedCertificates: state.PeerCertificates,
			Err:                    fmt.Errorf("the server's certificate has the fingerprint %x, which is not the pinned one", got),
		}
	}
	return &tls.Config{InsecureSkipVerify: true, VerifyConnection: verify}, nil
}
