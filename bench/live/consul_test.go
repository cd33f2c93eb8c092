package live

import (
	"context"
	"net/http"
	"strings"

	consul "github.com/hashicorp/consul/api"

	"github.com/steady-sdk/steady/bench/internal/servers"
)

func consulClient(cluster servers.Consul, transport http.RoundTripper) *consul.Client {
	client, err := consul.NewClient(&consul.Config{Address: cluster.Leader, Token: cluster.Token, HttpClient: &http.Client{Transport: transport}})
	if err != nil {
		panic(err) // The address is well formed.
	}
	return client
}

func query(ctx context.Context) *consul.QueryOptions {
	return new(consul.QueryOptions).WithContext(ctx)
}
func write(ctx context.Context) *consul.WriteOptions {
	return new(consul.WriteOptions).WithContext(ctx)
}

// consulTokens are made by a PUT, and the server chooses their ids. The description holds the name, the key and the value.
func consulTokens(cluster servers.Consul) func(transports) calls {
	return func(transports transports) calls {
		acl := consulClient(cluster, transports.shared).ACL()
		describe := func(o object) string { return o.name + " " + o.key + " " + o.value }
		parse := func(id, description string) *object {
			name, rest, _ := strings.Cut(description, " ")
			key, value, _ := strings.Cut(rest, " ")
			return &object{id: id, name: name, key: key, value: value}
		}
		return calls{
			create: func(ctx context.Context, o object) (*object, error) {
				token, _, err := acl.TokenCreate(&consul.ACLToken{Description: describe(o)}, write(ctx))
				if err != nil {
					return nil, err
				}
				return parse(token.AccessorID, token.Description), nil
			},
			list: func(ctx context.Context) ([]*object, error) {
				tokens, _, err := acl.TokenList(query(ctx))
				var all []*object
				for _, token := range tokens {
					all = append(all, parse(token.AccessorID, token.Description))
				}
				return all, err
			},
			get: func(ctx context.Context, id string) (*object, error) {
				token, _, err := acl.TokenRead(id, query(ctx))
				if err != nil && strings.Contains(err.Error(), "ACL not found") {
					// Consul says the same of the caller's own token.
					_, _, err = acl.TokenReadSelf(query(ctx))
					return nil, err
				}
				if err != nil {
					return nil, err
				}
				return parse(token.AccessorID, token.Description), nil
			},
			update: func(ctx context.Context, o object) error {
				_, _, err := acl.TokenUpdate(&consul.ACLToken{AccessorID: o.id, Description: describe(o)}, write(ctx))
				return err
			},
			remove: func(ctx context.Context, id string) error {
				_, err := acl.TokenDelete(id, write(ctx))
				return err
			},
		}
	}
}

// consulKeys are read with stale data allowed, and a missing one is nil and nil.
func consulKeys(cluster servers.Consul) func(transports) calls {
	return func(transports transports) calls {
		kv := consulClient(cluster, transports.shared).KV()
		put := func(ctx context.Context, o object) error {
			_, err := kv.Put(&consul.KVPair{Key: "runs/" + o.name, Value: []byte(o.value)}, write(ctx))
			return err
		}
		parse := func(pair *consul.KVPair) *object {
			name := strings.TrimPrefix(pair.Key, "runs/")
			return &object{id: name, name: name, value: string(pair.Value)}
		}
		return calls{
			list: func(ctx context.Context) ([]*object, error) {
				pairs, _, err := kv.List("runs/", query(ctx))
				var all []*object
				for _, pair := range pairs {
					all = append(all, parse(pair))
				}
				return all, err
			},
			get: func(ctx context.Context, id string) (*object, error) {
				options := query(ctx)
				options.AllowStale = true
				pair, _, err := kv.Get("runs/"+id, options)
				if pair == nil {
					return nil, err
				}
				return parse(pair), nil
			},
			update: put,
			remove: func(ctx context.Context, id string) error {
				_, err := kv.Delete("runs/"+id, write(ctx))
				return err
			},
		}
	}
}
