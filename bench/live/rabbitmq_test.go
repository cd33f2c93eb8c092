package live

import (
	"context"
	"errors"
	"net/http"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"

	"github.com/steady-sdk/steady/bench/internal/servers"
)

// rabbitPolicies are reached by an SDK whose calls take no context. A policy's pattern holds the value.
func rabbitPolicies(node servers.RabbitMQ) func(transports) calls {
	return func(transports transports) calls {
		client := func(ctx context.Context) *rabbithole.Client {
			c, err := rabbithole.NewTLSClient(node.URL, node.User, node.Password, transports.bind(ctx))
			if err != nil {
				panic(err) // The URL is well formed.
			}
			return c
		}
		parse := func(p rabbithole.Policy) *object { return &object{id: p.Name, name: p.Name, value: p.Pattern} }
		return calls{
			list: func(ctx context.Context) ([]*object, error) {
				policies, err := client(ctx).ListPolicies()
				var all []*object
				for _, policy := range policies {
					all = append(all, parse(policy))
				}
				return all, err
			},
			get: func(ctx context.Context, id string) (*object, error) {
				policy, err := client(ctx).GetPolicy("/", id)
				if reply, ok := errors.AsType[rabbithole.ErrorResponse](err); ok && reply.StatusCode == http.StatusNotFound {
					return nil, nil
				}
				if err != nil {
					return nil, err
				}
				return parse(*policy), nil
			},
			update: func(ctx context.Context, o object) error {
				policy := rabbithole.Policy{Pattern: o.value, ApplyTo: "queues", Definition: rabbithole.PolicyDefinition{"max-length": 10}}
				resp, err := client(ctx).PutPolicy("/", o.name, policy)
				if err != nil {
					return err
				}
				return resp.Body.Close()
			},
			remove: func(ctx context.Context, id string) error {
				resp, err := client(ctx).DeletePolicy("/", id)
				if err != nil {
					return err
				}
				return resp.Body.Close()
			},
		}
	}
}
