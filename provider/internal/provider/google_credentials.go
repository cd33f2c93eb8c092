package provider

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/jwt"

	"github.com/steady-sdk/steady/gce"
	"github.com/steady-sdk/steady/resilient"
)

// This file does not use golang.org/x/oauth2/google, which also searches
// gcloud's files and the metadata server, and can run commands that a file names.

const (
	googleTokenURL     = "https://oauth2.googleapis.com/token"
	computeScope       = "https://www.googleapis.com/auth/compute"
	maxCredentialsSize = 1 << 20
)

// gceLogin returns the option that gives the client its token, and the HTTP client to use, which
// is nil unless it must name a quota project. The provider block wins over the environment.
func (s *settings) gceLogin(retry resilient.RetryPolicy) (gce.Option, *http.Client, error) {
	if err := checkGoogleEnvironment(); err != nil {
		return nil, nil, err
	}
	token, credentials := s.GCEToken.ValueString(), s.GCECredentials.ValueString()
	if token == "" && credentials == "" {
		token = os.Getenv("GOOGLE_OAUTH_ACCESS_TOKEN")
		credentials = setting(s.GCECredentials, "GOOGLE_CREDENTIALS", "GOOGLE_CLOUD_KEYFILE_JSON", "GCLOUD_KEYFILE_JSON", "GOOGLE_APPLICATION_CREDENTIALS")
	}
	if token != "" {
		return gce.WithToken(token), quotaClient(""), nil
	}
	if credentials == "" {
		return nil, nil, errors.New("set gce_credentials or gce_token in the provider block, or GOOGLE_APPLICATION_CREDENTIALS or GOOGLE_OAUTH_ACCESS_TOKEN")
	}
	parsed, err := readGoogleCredentials(credentials)
	if err != nil {
		return nil, nil, fmt.Errorf("gce_credentials: %w", err)
	}
	source := func(ctx context.Context) (string, error) { return parsed.fetchToken(ctx, retry) }
	return gce.WithTokenSource(source), quotaClient(parsed.QuotaProject), nil
}

// googleCredentials is a service account's key, or a user's refresh token as gcloud saves it.
type googleCredentials struct {
	Type     string `json:"type"`
	TokenURL string `json:"token_uri"`

	QuotaProject     string `json:"quota_project_id"`
	UniverseDomain   string `json:"universe_domain"`
	ImpersonationURL string `json:"service_account_impersonation_url"`

	ClientEmail  string `json:"client_email"`
	PrivateKey   string `json:"private_key"`
	PrivateKeyID string `json:"private_key_id"`

	ClientID     string `json:"client_id"`
	ClientSecret string `json:"client_secret"`
	RefreshToken string `json:"refresh_token"`
}

// readGoogleCredentials takes JSON, or the path of a file that holds it. Its errors quote
// neither, since a key that is pasted wrongly would pass for a path.
func readGoogleCredentials(pathOrJSON string) (*googleCredentials, error) {
	text, err := decodeText(pathOrJSON)
	if err != nil {
		return nil, err
	}
	text = strings.TrimSpace(text)
	if !strings.HasPrefix(text, "{") {
		text, err = readCredentialsFile(text)
		if failure, ok := errors.AsType[*os.PathError](err); ok {
			err = failure.Err
		}
		if err != nil {
			return nil, fmt.Errorf("it is neither JSON nor a file that can be read: %w", err)
		}
	}
	var c googleCredentials
	if json.Unmarshal([]byte(text), &c) != nil {
		return nil, errors.New("it is not a JSON object in UTF-8")
	}
	c.TokenURL = cmp.Or(c.TokenURL, googleTokenURL)
	return &c, c.check()
}

func readCredentialsFile(path string) (string, error) {
	if rest, inHome := strings.CutPrefix(path, "~/"); inHome {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", err
		}
		path = filepath.Join(home, rest)
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(io.LimitReader(file, maxCredentialsSize+1))
	if len(text) > maxCredentialsSize {
		return "", errors.New("the file is larger than 1 MiB")
	}
	if err != nil {
		return "", err
	}
	return decodeText(string(text))
}

func (c *googleCredentials) check() error {
	switch {
	case c.Type != "service_account" && c.Type != "authorized_user":
		return fmt.Errorf("the type is %.40q, and only service_account and authorized_user are supported: for others, set gce_token", c.Type)
	case c.ImpersonationURL != "":
		return errors.New("service_account_impersonation_url is not supported: set gce_token to a token of that account")
	case c.UniverseDomain != "" && c.UniverseDomain != googleUniverse:
		return errors.New("a universe_domain other than " + googleUniverse + " is not supported: set gce_token and gce_url")
	case c.Type == "service_account" && (c.ClientEmail == "" || c.PrivateKey == ""):
		return errors.New("a service account needs client_email and private_key")
	case c.Type == "authorized_user" && (c.ClientID == "" || c.RefreshToken == ""):
		return errors.New("a user needs client_id and refresh_token")
	}
	endpoint, err := url.Parse(c.TokenURL)
	if err != nil {
		return errors.New("token_uri is not a URL")
	}
	ip, _ := netip.ParseAddr(endpoint.Hostname()) // A host name gives the zero address, which is not loopback.
	isLocal := ip.IsLoopback() || endpoint.Hostname() == "localhost"
	if endpoint.Scheme == "https" || (endpoint.Scheme == "http" && isLocal) {
		return nil
	}
	return errors.New("token_uri must use https")
}

// fetchToken always gets a new token. The client keeps it, and asks again once the API refuses it.
func (c *googleCredentials) fetchToken(ctx context.Context, retry resilient.RetryPolicy) (string, error) {
	// Asking twice for a token is harmless, so a server error is tried again.
	transport := &resilient.Transport{Retry: retry, Classify: func(resp *http.Response) (outcome resilient.Outcome) {
		if resp.StatusCode >= http.StatusInternalServerError {
			outcome = resilient.Refused
		}
		return outcome
	}}
	ctx = context.WithValue(ctx, oauth2.HTTPClient, &http.Client{
		Transport: transport, Timeout: time.Minute,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	})
	token, err := c.tokenSource(ctx).Token()
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		// The rest of the reply is left out, since it may echo the request.
		var reply struct{ Error string }
		_ = json.Unmarshal(refusal.Body, &reply)
		err = fmt.Errorf("the token endpoint answered %d %.40q", refusal.Response.StatusCode, reply.Error)
	}
	if err != nil {
		return "", fmt.Errorf("gce_credentials: %w", err)
	}
	return token.AccessToken, nil
}

func (c *googleCredentials) tokenSource(ctx context.Context) oauth2.TokenSource {
	if c.Type == "service_account" {
		config := jwt.Config{
			Email: c.ClientEmail, PrivateKey: []byte(c.PrivateKey), PrivateKeyID: c.PrivateKeyID,
			Scopes: []string{computeScope}, TokenURL: c.TokenURL,
		}
		return config.TokenSource(ctx)
	}
	config := oauth2.Config{
		ClientID: c.ClientID, ClientSecret: c.ClientSecret,
		Endpoint: oauth2.Endpoint{TokenURL: c.TokenURL, AuthStyle: oauth2.AuthStyleInParams},
	}
	return config.TokenSource(ctx, &oauth2.Token{RefreshToken: c.RefreshToken})
}
