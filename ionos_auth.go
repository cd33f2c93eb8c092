package steady

import (
	"context"
	"encoding/base64"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// ionosAuth puts the credentials on requests, and renews a token.
type ionosAuth struct {
	source   func(context.Context) (string, error)
	contract int
	header   atomic.Pointer[string] // of Authorization; nil until source has been asked
	renewal  resilient.Locks
}

func newIONOSAuth(c ionosConfig) *ionosAuth {
	a := &ionosAuth{source: c.source, contract: c.contract}
	if c.token != "" {
		a.header.Store(new("Bearer " + c.token))
	} else if c.source == nil {
		a.header.Store(new("Basic " + base64.StdEncoding.EncodeToString([]byte(c.username+":"+c.password))))
	}
	return a
}

type ionosHeaderKey struct{}

// forRequest remembers which credential is current as a request starts, so that
// a refusal renews it only if no other request has done so since.
func (a *ionosAuth) forRequest(ctx context.Context) context.Context {
	if a.source == nil {
		return ctx
	}
	return context.WithValue(ctx, ionosHeaderKey{}, new(a.header.Load()))
}

func (a *ionosAuth) authorize(ctx context.Context, h http.Header, rejected bool) error {
	header := a.header.Load()
	if used, renewable := ctx.Value(ionosHeaderKey{}).(**string); renewable && a.source != nil {
		if header == nil || rejected {
			var err error
			if header, err = a.renew(ctx, *used); err != nil {
				return err
			}
		}
		*used = header
	}
	h.Set("Authorization", *header)
	if a.contract != 0 {
		h.Set("X-Contract-Number", strconv.Itoa(a.contract))
	}
	return nil
}

func (a *ionosAuth) renew(ctx context.Context, stale *string) (*string, error) {
	unlock, err := a.renewal.Lock(ctx, "")
	if err != nil {
		return nil, err
	}
	defer unlock()
	if header := a.header.Load(); header != stale {
		return header, nil
	}
	token, err := a.source(ctx)
	if err != nil {
		return nil, err
	}
	if token = strings.TrimSpace(token); token == "" {
		return nil, rest.Invalid("IONOS token", "the token source returned an empty one")
	}
	if err := rest.CheckHeaderValue("IONOS token", token); err != nil {
		return nil, err
	}
	header := "Bearer " + token
	a.header.Store(&header)
	return &header, nil
}

// printable makes the server's text safe to show, without the credential if it echoes that.
func (a *ionosAuth) printable(s string) string {
	if header := a.header.Load(); header != nil {
		if _, secret, _ := strings.Cut(*header, " "); len(secret) >= 6 {
			s = strings.ReplaceAll(s, secret, "[redacted]")
		}
	}
	return rest.Printable(s)
}
