package live

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/hashicorp/go-retryablehttp"

	"github.com/steady-sdk/steady/resilient"
)

// object is a token, a key or a policy, as far as the table needs one.
type object struct{ id, name, key, value string }

// calls are one SDK's plain calls for one kind of object.
type calls struct {
	// create is nil where the caller names the object, so that update makes it and the name is its id.
	create func(context.Context, object) (*object, error)
	list   func(context.Context) ([]*object, error)
	// get returns nil and nil for an object that it takes for missing.
	get    func(ctx context.Context, id string) (*object, error)
	update func(context.Context, object) error
	remove func(ctx context.Context, id string) error
}

// transports is what an SDK is built on: shared if its calls take a context, and otherwise bind.
type transports struct {
	shared http.RoundTripper
	bind   func(context.Context) http.RoundTripper
}

func unbound(transport http.RoundTripper) transports {
	return transports{shared: transport, bind: func(context.Context) http.RoundTripper { return transport }}
}

// contender returns calls that are fit for use, with a create in any case. All have default settings.
type contender struct {
	name    string
	connect func(sdk func(transports) calls, network http.RoundTripper) calls
}

var contenders = []contender{{"alone", alone}, {"go-retryablehttp", onRetryableHTTP}, {"steady", onSteady}}

func alone(sdk func(transports) calls, network http.RoundTripper) calls {
	c := sdk(unbound(network))
	if c.create == nil {
		c.create = func(ctx context.Context, o object) (*object, error) {
			o.id = o.name
			return &o, c.update(ctx, o)
		}
	}
	return c
}

func onRetryableHTTP(sdk func(transports) calls, network http.RoundTripper) calls {
	client := retryablehttp.NewClient()
	client.HTTPClient.Transport, client.Logger = network, nil
	return alone(sdk, &retryablehttp.RoundTripper{Client: client})
}

func onSteady(sdk func(transports) calls, network http.RoundTripper) calls {
	transport := &resilient.Transport{Base: network}
	plain := sdk(transports{shared: transport, bind: transport.Bind})
	reader := func(id string) func(context.Context) (*object, error) {
		return func(ctx context.Context) (*object, error) { return plain.get(ctx, id) }
	}
	put := func(ctx context.Context, kind resilient.WriteKind, o object) (*object, error) {
		return resilient.Ensure(ctx, resilient.Write[*object]{
			Kind:       kind,
			Send:       func(ctx context.Context) (resilient.Sent, error) { return resilient.Sent{}, plain.update(ctx, o) },
			Read:       reader(o.id),
			Check:      func(got *object) (resilient.Progress, error) { return resilient.DoneIf(got.value == o.value), nil },
			Repeatable: true,
		})
	}
	return calls{
		create: func(ctx context.Context, o object) (*object, error) {
			if plain.create == nil {
				o.id = o.name
				return put(ctx, resilient.Create, o)
			}
			return createOnce(ctx, plain, o)
		},
		get: func(ctx context.Context, id string) (*object, error) {
			got, err := resilient.ReadConsistent(ctx, resilient.PollPolicy{}, reader(id), func(a, b *object) bool { return *a == *b })
			if errors.Is(err, resilient.ErrNotFound) {
				return nil, nil
			}
			return got, err
		},
		update: func(ctx context.Context, o object) error {
			_, err := put(ctx, resilient.Update, o)
			return err
		},
		remove: func(ctx context.Context, id string) error {
			_, err := resilient.Ensure(ctx, resilient.Write[*object]{
				Kind:       resilient.Delete,
				Send:       func(ctx context.Context) (resilient.Sent, error) { return resilient.Sent{}, plain.remove(ctx, id) },
				Read:       reader(id),
				Repeatable: true,
			})
			return err
		},
	}
}

func createOnce(ctx context.Context, plain calls, o object) (*object, error) {
	return resilient.CreateOnce(ctx, resilient.Creation[*object]{
		Create: func(ctx context.Context, key string) (*object, error) {
			o.key = key
			return plain.create(ctx, o)
		},
		Find: func(ctx context.Context, key string) ([]*object, error) {
			all, err := plain.list(ctx)
			return slices.DeleteFunc(all, func(found *object) bool { return found.key != key }), err
		},
		ID:       func(made *object) string { return made.id },
		Get:      plain.get,
		ReadBack: true,
	})
}
