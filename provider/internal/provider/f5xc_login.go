package provider

import (
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/types"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/steady-sdk/steady/f5xc"
)

// f5xcSetting is a value of the provider block or the environment, with the name that it was given under.
type f5xcSetting struct{ name, value string }

func (s f5xcSetting) isSet() bool { return s.value != "" }

// lookUpF5XC returns the provider block's value, or else the first variable that is set.
func lookUpF5XC(name string, v types.String, variables ...string) f5xcSetting {
	found := f5xcSetting{name, v.ValueString()}
	for _, variable := range variables {
		if !found.isSet() {
			found = f5xcSetting{variable, os.Getenv(variable)}
		}
	}
	return found
}

// read returns the file that the setting names. Its error does not quote
// the name, since a key that is pasted there would pass for a path.
func (s f5xcSetting) read() ([]byte, error) {
	const maxSize = 1 << 20
	var content []byte
	file, err := os.Open(s.value)
	if err == nil {
		defer func() { _ = file.Close() }()
		content, err = io.ReadAll(io.LimitReader(file, maxSize))
	}
	if failure, ok := errors.AsType[*os.PathError](err); ok {
		return nil, fmt.Errorf("%s must be the path of a file that can be read: %w", s.name, failure.Err)
	}
	return content, err
}

// f5xcLogin is who the provider logs in as, and which servers it trusts.
type f5xcLogin struct {
	token, p12File, p12Content, cert, key, caCert f5xcSetting
	p12Password                                   string
}

// f5xcOptions returns the options that log the client in at url.
func (s *settings) f5xcOptions(url string) ([]f5xc.Option, error) {
	login, err := s.f5xcLogin()
	if err != nil {
		return nil, err
	}
	opts := []f5xc.Option{f5xc.WithAPIToken(login.token.value)}
	if login.token.isSet() && !login.caCert.isSet() {
		return opts, nil
	}
	if !strings.HasPrefix(strings.ToLower(url), "https://") {
		return nil, errors.New("a certificate is set for F5, so f5xc_url must be https")
	}
	config, err := login.tlsConfig()
	return append(opts, f5xc.WithTLS(config)), err
}

// f5xcLogin takes the login from the provider block if that has one, and otherwise from the environment.
func (s *settings) f5xcLogin() (f5xcLogin, error) {
	for _, variable := range []string{"VOLT_VESENV", "VOLT_API_TEST"} {
		if isOn, _ := strconv.ParseBool(os.Getenv(variable)); isOn {
			return f5xcLogin{}, fmt.Errorf("%s selects a login of F5's provider that this one does not have: unset it", variable)
		}
	}
	login := f5xcLogin{
		token:       lookUpF5XC("f5xc_token", s.F5XCToken),
		p12File:     lookUpF5XC("f5xc_p12_file", s.F5XCP12File),
		cert:        lookUpF5XC("f5xc_cert", s.F5XCCert),
		key:         lookUpF5XC("f5xc_key", s.F5XCKey),
		caCert:      lookUpF5XC("f5xc_ca_cert", s.F5XCCACert, "VOLT_API_CA_CERT"),
		p12Password: setting(s.F5XCP12Password, "VES_P12_PASSWORD"),
	}
	fromEnvironment := len(login.given()) == 0
	if fromEnvironment {
		var unset types.String
		login.token = lookUpF5XC("", unset, "F5XC_API_TOKEN", "VOLTERRA_TOKEN")
		login.p12File = lookUpF5XC("", unset, "VOLT_API_P12_FILE")
		login.p12Content = lookUpF5XC("", unset, "VES_P12_CONTENT")
		login.cert = lookUpF5XC("", unset, "VOLT_API_CERT")
	}
	if fromEnvironment || login.cert.isSet() {
		login.key = lookUpF5XC("f5xc_key", s.F5XCKey, "VOLT_API_KEY")
	}

	given := login.given()
	switch {
	case len(given) > 1:
		return login, fmt.Errorf("%s are each a login for F5: keep one", strings.Join(given, " and "))
	case login.cert.isSet() != login.key.isSet():
		return login, errors.New("set f5xc_cert and f5xc_key together, or VOLT_API_CERT and VOLT_API_KEY")
	case len(given) == 0:
		return login, errors.New("set f5xc_token, f5xc_p12_file or f5xc_cert in the provider block, or F5XC_API_TOKEN, VOLT_API_P12_FILE or VOLT_API_CERT")
	case s.F5XCP12Password.ValueString() != "" && !login.p12File.isSet() && !login.p12Content.isSet():
		return login, fmt.Errorf("f5xc_p12_password is set, but the login is %s", given[0])
	}
	return login, nil
}

// given names the settings that each make a login.
func (l f5xcLogin) given() []string {
	var names []string
	for _, s := range []f5xcSetting{l.token, l.p12File, l.p12Content, l.cert} {
		if s.isSet() {
			names = append(names, s.name)
		}
	}
	return names
}

func (l f5xcLogin) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if l.caCert.isSet() {
		authorities, err := l.caCert.read()
		if err != nil {
			return nil, err
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, fmt.Errorf("the file of %s holds no certificate in PEM", l.caCert.name)
		}
	}
	if l.token.isSet() {
		return config, nil
	}
	certificate, err := l.certificate()
	config.Certificates = []tls.Certificate{certificate}
	return config, err
}

func (l f5xcLogin) certificate() (tls.Certificate, error) {
	switch {
	case l.p12File.isSet():
		bundle, err := l.p12File.read()
		if err != nil {
			return tls.Certificate{}, err
		}
		return l.decodeP12(l.p12File.name, bundle)
	case l.p12Content.isSet():
		bundle, err := base64.StdEncoding.DecodeString(strings.TrimSpace(l.p12Content.value))
		if err != nil {
			return tls.Certificate{}, fmt.Errorf("%s is not base64: %w", l.p12Content.name, err)
		}
		return l.decodeP12(l.p12Content.name, bundle)
	}
	cert, certErr := l.cert.read()
	key, keyErr := l.key.read()
	if err := errors.Join(certErr, keyErr); err != nil {
		return tls.Certificate{}, err
	}
	pair, err := tls.X509KeyPair(cert, key)
	if err != nil {
		return pair, fmt.Errorf("%s and %s: %w", l.cert.name, l.key.name, err)
	}
	return pair, nil
}

func (l f5xcLogin) decodeP12(name string, bundle []byte) (tls.Certificate, error) {
	key, first, others, err := pkcs12.DecodeChain(bundle, l.p12Password)
	if errors.Is(err, pkcs12.ErrIncorrectPassword) {
		return tls.Certificate{}, fmt.Errorf("%s needs another password: set f5xc_p12_password or VES_P12_PASSWORD", name)
	}
	signer, canSign := key.(crypto.Signer)
	if err != nil || !canSign {
		return tls.Certificate{}, fmt.Errorf("%s is not a PKCS #12 bundle with a key and its certificate", name)
	}
	// A bundle may have its certificates in any order, and TLS wants the key's own first.
	chain := append([]*x509.Certificate{first}, others...)
	own := slices.IndexFunc(chain, func(c *x509.Certificate) bool {
		public, ok := c.PublicKey.(interface{ Equal(crypto.PublicKey) bool })
		return ok && public.Equal(signer.Public())
	})
	if own < 0 {
		return tls.Certificate{}, fmt.Errorf("%s has no certificate for its key", name)
	}
	certificate := tls.Certificate{PrivateKey: key, Certificate: [][]byte{chain[own].Raw}}
	for _, issuer := range slices.Delete(chain, own, own+1) {
		certificate.Certificate = append(certificate.Certificate, issuer.Raw)
	}
	return certificate, nil
}
