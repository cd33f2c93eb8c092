package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/hashicorp/consul/api"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/provider/lifecycletest"
)

func (l *lab) runLifeCycles(t *testing.T) {
	lifecycletest.Run(t, lifecycletest.Test{
		Source: "example.test/acme/consul", Provider: filepath.Join(l.plugins, "terraform-provider-consul"), Address: "consul_acl_token.x",
		SetUp: l.newCase,
	})
}

func (l *lab) newCase(t *testing.T) lifecycletest.Case {
	name := uuid.NewString()
	config := func(policy string) string {
		return fmt.Sprintf("resource \"consul_acl_token\" \"x\" {\n description = %q\n policy { name = %s }\n}", name, policy)
	}
	return lifecycletest.Case{
		URL:     l.cluster.Follower,
		Prelude: func(proxyURL string) string { return fmt.Sprintf(`provider "consul" { address = %q }`, proxyURL) },
		Env: func(string) []string {
			return []string{"CONSUL_HTTP_TOKEN=" + l.cluster.Token, "GOCOVERDIR=" + t.TempDir()}
		},
		Inputs: `{ policy = "web" }`,
		First:  lifecycletest.Config{Text: config("local.inputs.policy"), Truth: "[web]"},
		Second: lifecycletest.Config{Text: config(`"db"`), Truth: "[db]"},
		Truth: func() string {
			var tokens []string
			for _, token := range tokensOf(t, l.admin, name) {
				tokens = append(tokens, fmt.Sprint(names(token.Policies)))
			}
			return strings.Join(tokens, " ")
		},
		Drift: func(id string) {
			_, _, err := l.admin.TokenUpdate(&api.ACLToken{AccessorID: id, Description: name}, nil)
			require.NoError(t, err)
		},
		Remove: func(id string) {
			_, err := l.admin.TokenDelete(id, nil)
			require.NoError(t, err)
		},
	}
}
