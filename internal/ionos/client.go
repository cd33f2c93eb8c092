// Package ionos speaks IONOS Cloud API v6: its envelopes, its pages and its
// asynchronous requests. It knows nothing of what the objects mean. Callers
// describe each type of object with a [Kind].
package ionos

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// Config describes an IONOS account.
type Config struct {
	rest.Settings
	BaseURL string
	// Token and TokenSource take precedence over Username and Password.
	Token              string
	TokenSource        func(context.Context) (string, error)
	Username, Password string
	Contract           int
	TLS                *tls.Config
	// CacheBuster changes the query of each read. The default adds a random parameter.
	CacheBuster func(url.Values)
	// RequestError makes the error for a request that was not seen to be DONE. The
	// error must match ErrRequestFailed if Err is nil, and ErrOutcomeUnknown otherwise.
	RequestError func(Outcome) error
}

func (c Config) credential() (*rest.Token, error) {
	token := rest.TokenConfig{Name: "IONOS token", Scheme: "Bearer", Value: c.Token, Source: c.TokenSource}
	if c.Token == "" && c.TokenSource == nil {
		token.Scheme = "Basic"
		token.Value = base64.StdEncoding.EncodeToString([]byte(c.Username + ":" + c.Password))
	}
	return rest.NewToken(token)
}

// Client is safe for concurrent use.
type Client struct {
	api          *rest.Client
	requestError func(Outcome) error
	written      *writtenObjects
	hasReadLog   atomic.Bool
}

// New checks cfg and makes no request.
func New(cfg Config) (*Client, error) {
	token, err := cfg.credential()
	if err != nil {
		return nil, err
	}
	header := http.Header{}
	if cfg.Contract != 0 {
		header.Set("X-Contract-Number", strconv.Itoa(cfg.Contract))
	}
	bust := resilient.QueryNonce("_")
	if cfg.CacheBuster != nil {
		bust = rest.EditQuery(cfg.CacheBuster)
	}
	api, err := rest.New(rest.Config{
		Settings: cfg.Settings, BaseURL: cfg.BaseURL, Token: token, Header: header,
		CacheBuster: bust, NotFound: isErrorBody, TLS: cfg.TLS,
	})
	if err != nil {
		return nil, err
	}
	return &Client{api: api, requestError: cfg.RequestError, written: newWrittenObjects()}, nil
}

// isErrorBody reports whether IONOS itself wrote the body of a 404, and not a gateway.
func isErrorBody(body []byte) bool {
	var reply struct {
		HTTPStatus int
		Messages   []json.RawMessage
	}
	err := json.Unmarshal(body, &reply)
	return err == nil && reply.HTTPStatus == http.StatusNotFound && reply.Messages != nil
}

// REST returns the request path, for calls that this package does not shape.
func (c *Client) REST() *rest.Client { return c.api }

// Poll returns the client's polling policy, with its defaults filled in.
func (c *Client) Poll() resilient.PollPolicy { return c.api.Poll }

// SingleRead returns the policy for a read that needs an answer, but not a confirmed one.
func (c *Client) SingleRead() resilient.PollPolicy { return c.api.SingleRead() }

// readsAreCertain reports whether a read can prove that a write had no effect.
func (c *Client) readsAreCertain() bool { return c.api.Poll.MaxStaleness > 0 }

// Lock makes the caller this process's only writer at path. Defer the call of unlock.
func (c *Client) Lock(ctx context.Context, path Path) (unlock func(), err error) {
	return c.api.Lock(ctx, path.key())
}

// Path is a route below the base URL, as unescaped segments.
type Path []string

// Child returns the path with more segments at its end.
func (p Path) Child(segments ...string) Path { return append(slices.Clip(p), segments...) }

// Parent returns the path without its last segment.
func (p Path) Parent() Path { return p[:len(p)-1] }

// ID returns the last segment.
func (p Path) ID() string { return p[len(p)-1] }

// String returns the path as it appears in a URL.
func (p Path) String() string { return (&url.URL{Path: "/" + strings.Join(p, "/")}).EscapedPath() }

// key names the path in maps. The API's ids are UUIDs, whose letter case means nothing.
func (p Path) key() string { return strings.ToLower(strings.Join(p, "/")) }
