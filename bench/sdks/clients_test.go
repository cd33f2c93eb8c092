package sdks

import (
	"context"
	"net/http"

	"github.com/digitalocean/godo"
	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/steady-sdk/steady/bench/sdks/digitalocean"
	"github.com/steady-sdk/steady/bench/sdks/hetzner"
)

// hetznerURL is never dialled: the transports of sim.Wrap and Explore work in memory.
const hetznerURL = "http://hetzner.test/v1"

// calls is one way to use one SDK.
type calls struct {
	create func(ctx context.Context, name string) (id int, err error)
	// rename returns the name that the caller then reads.
	rename func(ctx context.Context, id int, name string) (string, error)
}

var contenders = []struct {
	name     string
	onSteady bool
	connect  func(http.RoundTripper) calls
}{
	{"hcloud-go alone", false, hcloudAlone},
	{"hcloud-go on steady", true, hcloudOnSteady},
	{"godo alone", false, godoAlone},
	{"godo on steady", true, godoOnSteady},
}

func hcloudAlone(transport http.RoundTripper) calls {
	c := hcloud.NewClient(hcloud.WithEndpoint(hetznerURL), hcloud.WithToken("token"), hcloud.WithHTTPClient(&http.Client{Transport: transport}))
	return calls{
		create: func(ctx context.Context, name string) (int, error) {
			made, _, err := c.Firewall.Create(ctx, hcloud.FirewallCreateOpts{Name: name})
			if err != nil {
				return 0, err
			}
			return int(made.Firewall.ID), nil
		},
		rename: func(ctx context.Context, id int, name string) (string, error) {
			_, _, err := c.Firewall.Update(ctx, &hcloud.Firewall{ID: int64(id)}, hcloud.FirewallUpdateOpts{Name: name})
			if err != nil {
				return "", err
			}
			got, _, err := c.Firewall.GetByID(ctx, int64(id))
			if err != nil {
				return "", err
			}
			return got.Name, nil
		},
	}
}

func hcloudOnSteady(transport http.RoundTripper) calls {
	c := hetzner.NewClient(hetznerURL, "token", transport)
	return calls{
		create: func(ctx context.Context, name string) (int, error) {
			made, err := hetzner.Create(ctx, c, name)
			if err != nil {
				return 0, err
			}
			return int(made.ID), nil
		},
		rename: func(ctx context.Context, id int, name string) (string, error) {
			got, err := hetzner.Rename(ctx, c, int64(id), name)
			if err != nil {
				return "", err
			}
			return got.Name, nil
		},
	}
}

func godoAlone(transport http.RoundTripper) calls {
	c := godo.NewFromToken("token")
	c.BaseURL.Host = "digitalocean.test"
	digitalocean.SetTransport(c, transport)
	return calls{
		create: func(ctx context.Context, name string) (int, error) {
			made, _, err := c.Droplets.Create(ctx, &godo.DropletCreateRequest{Name: name})
			if err != nil {
				return 0, err
			}
			return made.ID, nil
		},
		rename: func(ctx context.Context, id int, name string) (string, error) {
			_, _, err := c.DropletActions.Rename(ctx, id, name)
			if err != nil {
				return "", err
			}
			got, _, err := c.Droplets.Get(ctx, id)
			if err != nil {
				return "", err
			}
			return got.Name, nil
		},
	}
}

func godoOnSteady(transport http.RoundTripper) calls {
	c := digitalocean.NewClient("token", transport)
	c.BaseURL.Host = "digitalocean.test"
	return calls{
		create: func(ctx context.Context, name string) (int, error) {
			made, err := digitalocean.Create(ctx, c, name)
			return made.ID, err
		},
		rename: func(ctx context.Context, id int, name string) (string, error) {
			got, err := digitalocean.Rename(ctx, c, id, name)
			if err != nil {
				return "", err
			}
			return got.Name, nil
		},
	}
}
