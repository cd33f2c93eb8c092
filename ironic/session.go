package ironic

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack"
	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/tokens"

	"github.com/steady-sdk/steady/internal/osconfig"
	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/ironic/internal/api"
	"github.com/steady-sdk/steady/resilient"
)

// session logs in when it is first needed, and then holds the way to the two services.
type session struct {
	config
	env      osconfig.Cloud // It has no Login if the endpoints are given, and a token if any.
	keystone *rest.Client

	connecting resilient.Locks
	cloud      atomic.Pointer[api.Cloud]
}

func newSession(cfg config) (*session, error) {
	if err := cfg.settings.Validate(); err != nil {
		return nil, err
	}
	s := &session{config: cfg}
	if cfg.fromEnv {
		if err := s.readEnv(); err != nil {
			return nil, err
		}
	}
	hasToken := strings.TrimSpace(cfg.token) != "" || cfg.tokenSource != nil
	switch {
	case s.env.Login != nil && hasToken:
		return nil, rest.Invalid("token", "give either a token or credentials to log in with, not both")
	case s.env.Login == nil && !hasToken && s.ironicURL == "" && s.neutronURL == "":
		return nil, ErrNoCredentials
	case s.env.Login == nil && (s.ironicURL == "" || s.neutronURL == ""):
		return nil, rest.Invalid("endpoints", "without a login there is no catalog, so the URLs of both Ironic and Neutron are needed: "+
			"baremetal_endpoint_override and network_endpoint_override, in clouds.yaml or as OS_* variables")
	}
	// This checks the token and the given URLs now. The catalog's are not known yet.
	const unknown = "http://catalog.invalid"
	_, err := s.newCloud(cmp.Or(s.ironicURL, unknown), cmp.Or(s.neutronURL, unknown), s.token)
	return s, err
}

func (s *session) readEnv() (err error) {
	s.env, err = osconfig.Load(s.cloudName)
	if err != nil {
		return err
	}
	s.ironicURL = cmp.Or(s.ironicURL, s.env.Ironic.URL)
	s.neutronURL = cmp.Or(s.neutronURL, s.env.Neutron.URL)
	if s.env.Login == nil {
		return nil
	}
	s.keystone, err = rest.New(s.restConfig(s.env.Login.AuthURL, "/v3"))
	if err != nil {
		return fmt.Errorf("auth_url: %w", err)
	}
	return nil
}

// restConfig describes one service. Catalogs list a URL with its version or without, so the version is cut off.
func (s *session) restConfig(baseURL, version string) rest.Config {
	baseURL = strings.TrimSuffix(strings.TrimRight(strings.TrimSpace(baseURL), "/"), version)
	cfg := rest.Config{Settings: s.settings, BaseURL: baseURL}
	if strings.HasPrefix(strings.ToLower(baseURL), "https:") {
		cfg.TLS = s.env.TLS
	}
	return cfg
}

func (s *session) newCloud(ironicURL, neutronURL, firstToken string) (*api.Cloud, error) {
	source := s.tokenSource
	if s.env.Login != nil {
		source = func(ctx context.Context) (string, error) {
			token, _, err := s.logIn(ctx)
			return token, err
		}
	}
	token, err := rest.NewToken(rest.TokenConfig{Name: "OpenStack token", Header: "X-Auth-Token", Value: firstToken, Source: source})
	if err != nil {
		return nil, err
	}
	ironic, neutron := s.restConfig(ironicURL, "/v1"), s.restConfig(neutronURL, "/v2.0")
	ironic.Token, neutron.Token = token, token
	return api.New(ironic, neutron)
}

// connect returns the way to the two services. The first call logs in, and agrees on a version with Ironic.
func (s *session) connect(ctx context.Context) (*api.Cloud, error) {
	unlock, err := s.connecting.Lock(ctx, "")
	if err != nil {
		return nil, err
	}
	defer unlock()
	if cloud := s.cloud.Load(); cloud != nil {
		return cloud, nil
	}

	token, ironicURL, neutronURL := s.token, s.ironicURL, s.neutronURL
	if s.env.Login != nil {
		var catalog *tokens.ServiceCatalog
		token, catalog, err = s.logIn(ctx)
		if err != nil {
			return nil, err
		}
		var ironicErr, neutronErr error
		ironicURL, ironicErr = s.endpoint(ctx, catalog, s.env.Ironic, ironicURL)
		neutronURL, neutronErr = s.endpoint(ctx, catalog, s.env.Neutron, neutronURL)
		if err := errors.Join(ironicErr, neutronErr); err != nil {
			return nil, err
		}
	}
	cloud, err := s.newCloud(ironicURL, neutronURL, token)
	if err != nil {
		return nil, err
	}
	if err := cloud.AgreeOnVersion(ctx); err != nil {
		cloud.Close()
		return nil, err
	}
	s.cloud.Store(cloud)
	return cloud, nil
}

// logIn returns a new token and the catalog: POST /v3/auth/tokens.
func (s *session) logIn(ctx context.Context) (string, *tokens.ServiceCatalog, error) {
	login := s.env.Login
	body, err := loginBody(login)
	if err != nil {
		return "", nil, err
	}
	path := []string{"v3", "auth", "tokens"}
	request := rest.Request{Method: http.MethodPost, Path: path, Body: body}
	if login.Token != "" && scopeOf(login) == (gophercloud.AuthScope{}) {
		// Logging in would give a token with no scope, so the given one is looked up and used.
		request = rest.Request{Method: http.MethodGet, Path: path, Header: http.Header{"X-Auth-Token": {login.Token}, "X-Subject-Token": {login.Token}}}
	}
	type loginReply struct {
		Token tokens.ServiceCatalog `json:"token"`
	}
	// A second token does no harm, so a login may be sent again.
	reply, resp, err := rest.Do[loginReply](resilient.Idempotent(ctx), s.keystone, request)
	if doubt, ok := errors.AsType[*resilient.OutcomeUnknownError](err); ok {
		err = doubt.Err
	}
	if err != nil {
		s.maskSecrets(err)
		return "", nil, fmt.Errorf("logging in to Keystone: %w", resilient.HideNotFound(err))
	}
	token := resp.Header.Get("X-Subject-Token")
	if token == "" {
		return "", nil, fmt.Errorf("logging in to Keystone: %w: it has no X-Subject-Token", resilient.ErrBadReply)
	}
	return token, &reply.Token, nil
}

// maskSecrets covers a server that quotes the login's body in its error.
func (s *session) maskSecrets(err error) {
	failure, ok := errors.AsType[*resilient.APIError](err)
	if !ok {
		return
	}
	for i, message := range failure.Messages {
		failure.Messages[i] = strings.ReplaceAll(message, s.env.Login.Secret(), "[redacted]")
	}
}

func (s *session) endpoint(ctx context.Context, catalog *tokens.ServiceCatalog, service osconfig.Service, override string) (string, error) {
	if override != "" {
		return override, nil
	}
	wanted := gophercloud.EndpointOpts{Name: service.Name, Region: service.Region, Availability: gophercloud.Availability(service.Interface)}
	wanted.ApplyDefaults(service.Type)
	url, err := openstack.V3Endpoint(ctx, &gophercloud.ProviderClient{}, catalog, wanted) // With no version to check, it makes no request.
	if err != nil {
		return "", rest.Invalid("cloud", "its catalog has no %s endpoint of the %s service in the region %q: check the region, and that the login names a project",
			service.Interface, strings.TrimSpace(service.Type+" "+service.Name), cmp.Or(service.Region, "any"))
	}
	return url, nil
}

func (s *session) close() {
	if s.keystone != nil {
		s.keystone.Close()
	}
	if cloud := s.cloud.Load(); cloud != nil {
		cloud.Close()
	}
}
