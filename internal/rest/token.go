package rest

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/steady-sdk/steady/resilient"
)

// Token is a credential that travels in one header, and may be renewed.
type Token struct {
	name   string
	header string
	scheme string
	source func(context.Context) (string, error)

	value   atomic.Pointer[string] // It is nil until source has been asked.
	renewal resilient.Locks
}

// TokenConfig describes a [Token].
type TokenConfig struct {
	Name   string // It names the token in errors, as in "IONOS token".
	Header string // The default is Authorization.
	Scheme string // It comes before the token, as "Bearer" does. It may be empty.
	Value  string // It may be empty if there is a Source.
	// Source, if it is set, is asked when there is no Value, and after a 401.
	Source func(context.Context) (string, error)
}

// NewToken returns nil if cfg has neither a Value nor a Source. Space around a
// token is dropped, since one that is read from a file ends in a line break.
func NewToken(cfg TokenConfig) (*Token, error) {
	value := strings.TrimSpace(cfg.Value)
	if value == "" && cfg.Source == nil {
		return nil, nil
	}
	if err := CheckHeaderValue(cfg.Name, value); err != nil {
		return nil, err
	}
	t := &Token{name: cfg.Name, header: cfg.Header, scheme: cfg.Scheme, source: cfg.Source}
	if t.header == "" {
		t.header = "Authorization"
	}
	if value != "" {
		t.value.Store(&value)
	}
	return t, nil
}

// authorize puts the token on h and returns it. If the API has refused a token,
// pass that as rejected: it is renewed, unless another request has done so since.
func (t *Token) authorize(ctx context.Context, h http.Header, rejected *string) (*string, error) {
	value := t.value.Load()
	if t.source != nil && (value == nil || value == rejected) {
		var err error
		value, err = t.renew(ctx, value)
		if err != nil {
			return nil, err
		}
	}
	h.Set(t.header, strings.TrimSpace(t.scheme+" "+*value))
	return value, nil
}

func (t *Token) renew(ctx context.Context, old *string) (*string, error) {
	unlock, err := t.renewal.Lock(ctx, "")
	if err != nil {
		return nil, err
	}
	defer unlock()
	if current := t.value.Load(); current != old {
		return current, nil
	}
	value, err := t.source(ctx)
	if err != nil {
		return nil, resilient.HideNotFound(err)
	}
	value = strings.TrimSpace(value)
	if value == "" {
		return nil, Invalid(t.name, "the token source returned an empty one")
	}
	if err := CheckHeaderValue(t.name, value); err != nil {
		return nil, err
	}
	t.value.Store(&value)
	return &value, nil
}

// minSecretLength keeps a very short token from garbling the text that it is masked in.
const minSecretLength = 6

// Printable is the package's [Printable], with the client's token masked if the server echoes it.
func (c *Client) Printable(s string) string {
	if c.token == nil {
		return Printable(s)
	}
	if value := c.token.value.Load(); value != nil && len(*value) >= minSecretLength {
		s = strings.ReplaceAll(s, *value, "[redacted]")
	}
	return Printable(s)
}
