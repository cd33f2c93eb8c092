// Package hetzner is all the glue that hcloud-go needs to create a firewall once
// and to read a change back.
package hetzner

import (
	"context"
	"net/http"
	"strconv"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/steady-sdk/steady/resilient"
)

// NewClient puts a resilient transport under the SDK. base may be nil.
func NewClient(endpoint, token string, base http.RoundTripper) *hcloud.Client {
	transport := &resilient.Transport{Base: base, CacheBuster: resilient.QueryNonce("nocache")}
	return hcloud.NewClient(hcloud.WithEndpoint(endpoint), hcloud.WithToken(token),
		hcloud.WithHTTPClient(&http.Client{Transport: transport}))
}

// Create makes one firewall, and finds it by a label if the reply is lost.
func Create(ctx context.Context, c *hcloud.Client, name string) (*hcloud.Firewall, error) {
	return resilient.CreateOnce(ctx, resilient.Creation[*hcloud.Firewall]{
		Create: func(ctx context.Context, key string) (*hcloud.Firewall, error) {
			made, _, err := c.Firewall.Create(ctx, hcloud.FirewallCreateOpts{Name: name, Labels: map[string]string{"create-key": key}})
			return made.Firewall, err
		},
		Find: func(ctx context.Context, key string) ([]*hcloud.Firewall, error) {
			return c.Firewall.AllWithOpts(ctx, hcloud.FirewallListOpts{ListOpts: hcloud.ListOpts{LabelSelector: "create-key=" + key}})
		},
		ID: func(f *hcloud.Firewall) string { return strconv.FormatInt(f.ID, 10) },
	})
}

// Rename returns the firewall once reads show its new name.
func Rename(ctx context.Context, c *hcloud.Client, id int64, name string) (*hcloud.Firewall, error) {
	return resilient.Ensure(ctx, resilient.Write[*hcloud.Firewall]{
		Send: func(ctx context.Context) (resilient.Sent, error) {
			_, _, err := c.Firewall.Update(ctx, &hcloud.Firewall{ID: id}, hcloud.FirewallUpdateOpts{Name: name})
			return resilient.Sent{}, err
		},
		Read: func(ctx context.Context) (*hcloud.Firewall, error) {
			firewall, _, err := c.Firewall.GetByID(ctx, id)
			return firewall, err
		},
		Check:      func(f *hcloud.Firewall) (resilient.Progress, error) { return resilient.DoneIf(f.Name == name), nil },
		Repeatable: true,
	})
}
