// Package digitalocean is all the glue that godo needs to create a droplet once
// and to read a change back.
package digitalocean

import (
	"context"
	"net/http"
	"strconv"

	"github.com/digitalocean/godo"
	"github.com/hashicorp/go-retryablehttp"
	"golang.org/x/oauth2"

	"github.com/steady-sdk/steady/resilient"
)

// NewClient puts a resilient transport under the SDK. base may be nil.
func NewClient(token string, base http.RoundTripper) *godo.Client {
	c := godo.NewFromToken(token)
	SetTransport(c, &resilient.Transport{Base: base, CacheBuster: resilient.QueryNonce("nocache")})
	return c
}

// SetTransport reaches below godo's retries, which discard the transport that godo.New is given.
func SetTransport(c *godo.Client, transport http.RoundTripper) {
	retries := c.HTTPClient.Transport.(*oauth2.Transport).Base.(*retryablehttp.RoundTripper)
	retries.Client.HTTPClient.Transport = transport
}

// Create makes one droplet, and finds it by a tag if the reply is lost.
func Create(ctx context.Context, c *godo.Client, name string) (godo.Droplet, error) {
	return resilient.CreateOnce(ctx, resilient.Creation[godo.Droplet]{
		Create: func(ctx context.Context, key string) (godo.Droplet, error) {
			made, _, err := c.Droplets.Create(ctx, &godo.DropletCreateRequest{Name: name, Tags: []string{key}})
			if err != nil {
				return godo.Droplet{}, err
			}
			return *made, nil
		},
		Find: func(ctx context.Context, key string) ([]godo.Droplet, error) {
			found, _, err := c.Droplets.ListByTag(ctx, key, nil)
			return found, err
		},
		ID: func(d godo.Droplet) string { return strconv.Itoa(d.ID) },
	})
}

// Rename returns the droplet once reads show its new name.
func Rename(ctx context.Context, c *godo.Client, id int, name string) (*godo.Droplet, error) {
	return resilient.Ensure(ctx, resilient.Write[*godo.Droplet]{
		Send: func(ctx context.Context) (resilient.Sent, error) {
			_, _, err := c.DropletActions.Rename(ctx, id, name)
			return resilient.Sent{}, err
		},
		Read: func(ctx context.Context) (*godo.Droplet, error) {
			droplet, _, err := c.Droplets.Get(ctx, id)
			return droplet, err
		},
		Check:      func(d *godo.Droplet) (resilient.Progress, error) { return resilient.DoneIf(d.Name == name), nil },
		Repeatable: true,
	})
}
