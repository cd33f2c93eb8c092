package main

import (
	"context"
	"errors"
	"net/http"
	"testing"

	"github.com/google/uuid"
	"github.com/hashicorp/consul/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/bench/internal/servers"
	"github.com/steady-sdk/steady/resilient"
	"github.com/steady-sdk/steady/sim"
	"github.com/steady-sdk/steady/steadytest"
)

// This file is the code of docs/helpers.md, which needs no Terraform.

func createOnce(ctx context.Context, c *call, description string) (*api.ACLToken, error) {
	return resilient.CreateOnce(ctx, resilient.Creation[*api.ACLToken]{
		Key: uuid.NewString(),
		Create: func(ctx context.Context, key string) (*api.ACLToken, error) {
			return createToken(ctx, c, &api.ACLToken{Description: description}, key)
		},
		Find: func(ctx context.Context, key string) ([]*api.ACLToken, error) {
			tokens, err := findToken(ctx, c, key)
			if errors.Is(err, resilient.ErrNotFound) {
				return nil, nil
			}
			return tokens, err
		},
		ID: func(token *api.ACLToken) string { return token.AccessorID },
	})
}

func update(ctx context.Context, c *call, want *api.ACLToken) (*api.ACLToken, error) {
	return resilient.Ensure(ctx, resilient.Write[*api.ACLToken]{
		Send: func(ctx context.Context) (resilient.Sent, error) {
			return resilient.Sent{}, updateToken(ctx, c, want.AccessorID, want)
		},
		Read: func(ctx context.Context) (*api.ACLToken, error) { return readToken(ctx, c, want.AccessorID) },
		Check: func(token *api.ACLToken) (resilient.Progress, error) {
			return resilient.DoneIf(token.Description == want.Description), nil
		},
		Repeatable: true,
	})
}

func refresh(ctx context.Context, c *call, id string) (*api.ACLToken, error) {
	read := func(ctx context.Context) (*api.ACLToken, error) { return readToken(ctx, c, id) }
	same := func(a, b *api.ACLToken) bool { return a.ModifyIndex == b.ModifyIndex }
	return resilient.ReadConsistent(ctx, resilient.PollPolicy{}, read, same)
}

func TestUnderEveryFault(t *testing.T) {
	cluster := servers.StartConsul(t)
	live := steadytest.Live(t, cluster.Follower, steadytest.WithRealLag(0)) // A follower asks the leader.
	updated := 0
	steadytest.Explore(t, func(t *testing.T, wrap func(http.Handler) *http.Client) {
		c := &call{Client: clientOn(t, cluster, wrap(live))}
		truth := clientOn(t, cluster, sim.Wrap(live, sim.Options{}).Client()).ACL()
		name := uuid.NewString()
		t.Cleanup(func() { assert.LessOrEqual(t, len(tokensOf(t, truth, name)), 1, "nothing is doubled") })

		token, err := createOnce(t.Context(), c, name)
		if err != nil {
			return
		}
		token.Description = name + " renamed"
		_, err = update(t.Context(), c, token)
		if err == nil {
			updated++
			assert.Len(t, tokensOf(t, truth, token.Description), 1, "nil means that it is done")
		}
		_, err = refresh(t.Context(), c, token.AccessorID)
		assert.NotErrorIs(t, err, resilient.ErrNotFound, "nothing is falsely gone")
	})
	assert.Positive(t, updated)
}

// clientOn is connect, for requests that go through base.
func clientOn(t *testing.T, cluster servers.Consul, base *http.Client) *api.Client {
	httpClient := &http.Client{Transport: &resilient.Transport{Base: base.Transport, Classify: classify}}
	client, err := api.NewClient(&api.Config{Address: cluster.Follower, Token: cluster.Token, HttpClient: httpClient})
	require.NoError(t, err)
	return client
}
