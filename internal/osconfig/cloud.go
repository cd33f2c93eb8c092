package osconfig

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Cloud says how to reach Ironic and Neutron.
type Cloud struct {
	Login           *Login      // It is nil for a cloud with no Keystone.
	TLS             *tls.Config // It is nil if the defaults apply.
	Ironic, Neutron Service
}

// Service gives a service's URL, or else picks it from the catalog.
type Service struct {
	URL                string
	Type, Name, Region string // An empty name or region matches any.
	Interface          string // It is public, internal or admin.
}

func newCloud(s settings) (Cloud, error) {
	if err := s.checkShapes(); err != nil {
		return Cloud{}, err
	}
	var cloud Cloud
	var err error
	cloud.Login, err = newLogin(s)
	if err != nil {
		return Cloud{}, err
	}
	cloud.TLS, err = newTLS(s)
	if err != nil {
		return Cloud{}, err
	}
	cloud.Ironic, err = newService(s, "baremetal")
	if err != nil {
		return Cloud{}, err
	}
	cloud.Neutron, err = newService(s, "network")
	if err != nil {
		return Cloud{}, err
	}
	if cloud.Login == nil {
		cloud.Ironic.URL = cmp.Or(cloud.Ironic.URL, s.url("endpoint"))
	}
	return cloud, nil
}

func newService(s settings, kind string) (Service, error) {
	given := cmp.Or(s.text(kind+"_interface", "interface"), "public")
	service := Service{
		URL:       s.url(kind+"_endpoint_override", kind+"_endpoint"),
		Type:      cmp.Or(s.text(kind+"_service_type"), kind),
		Name:      s.text(kind + "_service_name"),
		Region:    s.text(kind+"_region_name", "region_name"),
		Interface: strings.TrimSuffix(given, "URL"),
	}
	if !slices.Contains([]string{"public", "internal", "admin"}, service.Interface) {
		return Service{}, fmt.Errorf("interface must be public, internal or admin, not %q", given)
	}
	return service, nil
}

func newTLS(s settings) (*tls.Config, error) {
	insecure, insecureErr := s.flag("insecure", false)
	verify, verifyErr := s.flag("verify", true)
	if err := errors.Join(insecureErr, verifyErr); err != nil {
		return nil, err
	}
	config := &tls.Config{InsecureSkipVerify: insecure || !verify}
	if !config.InsecureSkipVerify && s.text("cacert", "cert", "key") == "" {
		return nil, nil
	}

	if path := s.text("cacert"); path != "" && !config.InsecureSkipVerify {
		authorities, err := readPEM(path)
		if err != nil {
			return nil, fmt.Errorf("cacert: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, fmt.Errorf("cacert: %s holds no certificate in PEM form", path)
		}
	}
	if s.text("cert", "key") != "" {
		pair, err := readKeyPair(s.text("cert"), s.text("key", "cert")) // One file may hold both.
		if err != nil {
			return nil, fmt.Errorf("cert and key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

func readKeyPair(certPath, keyPath string) (tls.Certificate, error) {
	if certPath == "" {
		return tls.Certificate{}, errors.New("there is a key and no cert")
	}
	cert, err := readPEM(certPath)
	if err != nil {
		return tls.Certificate{}, err
	}
	key, err := readPEM(keyPath)
	if err != nil {
		return tls.Certificate{}, err
	}
	return tls.X509KeyPair(cert, key)
}

// readPEM reads a file whose path may start with ~/.
func readPEM(path string) ([]byte, error) {
	if strings.Contains(path, "-----BEGIN") {
		return nil, errors.New("it must be the path of a file, not the file's text") // An error from Open would quote the key.
	}
	below, isInHome := strings.CutPrefix(path, "~/")
	if !isInHome {
		return readFile(path)
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return nil, err
	}
	return readFile(filepath.Join(home, below))
}
