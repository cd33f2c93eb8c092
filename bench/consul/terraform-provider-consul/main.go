// Terraform-provider-consul manages Consul's ACL tokens. docs/your-api.md walks through it.
package main

import (
	"context"
	"io"
	"log"
	"net/http"
	"strings"

	"github.com/hashicorp/consul/api"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/provider/steadytf"
	"github.com/steady-sdk/steady/resilient"
)

func main() {
	provider := steadytf.Provider[*api.Client]{Name: "consul", Schema: providerSchema, Connect: connect}
	if err := provider.Serve("example.test/acme/consul", tokenResource); err != nil {
		log.Fatal(err)
	}
}

func connect(_ context.Context, settings steadytf.Attributes) (*api.Client, error) {
	httpClient := &http.Client{Transport: &resilient.Transport{Classify: classify}}
	return api.NewClient(&api.Config{Address: settings.Text("address"), Token: settings.Text("token"), HttpClient: httpClient})
}

// classify knows that Consul refuses an unknown policy or role with a 500, which leaves no doubt.
func classify(resp *http.Response) resilient.Outcome {
	body, _ := io.ReadAll(resp.Body)
	if strings.Contains(string(body), "No such ACL") {
		return resilient.Final
	}
	return 0
}

var tokenRules = drift.MustCompile(
	drift.Rule{Path: "Description", OmitEmpty: true},
	drift.Rule{Path: "Local", Replace: drift.Always},
	drift.Rule{Path: "Policies", OmitEmpty: true, Unordered: true},
	drift.Rule{Path: "Roles", OmitEmpty: true, Unordered: true},
)

var tokenResource = steadytf.Resource[*api.Client]{
	Name:   "acl_token",
	Schema: tokenSchema,
	Fields: steadytf.FixedFields(steadytf.Fields{
		"description": {API: "Description"},
		"local":       {API: "Local", Default: false},
		"policy":      {API: "Policies", Fields: steadytf.Fields{"name": {API: "Name"}}},
		"role":        {API: "Roles", Fields: steadytf.Fields{"name": {API: "Name"}}},
		"secret_id":   {API: "SecretID", ReadOnly: true},
	}),
	Rules: steadytf.FixedRules[*api.Client](tokenRules),
	Requests: steadytf.Requests[*api.Client, *api.ACLToken]{
		Create: createToken, Find: findToken, Read: readToken, Update: updateToken, Delete: deleteToken,
		ID: func(token *api.ACLToken) string { return token.AccessorID },
	},
}

type call = steadytf.Call[*api.Client]

func createToken(ctx context.Context, c *call, want *api.ACLToken, key string) (*api.ACLToken, error) {
	want.AccessorID = key // A token has no tags, but its creator may choose its id.
	token, _, err := c.Client.ACL().TokenCreate(want, new(api.WriteOptions).WithContext(ctx))
	return token, err
}

func findToken(ctx context.Context, c *call, key string) ([]*api.ACLToken, error) {
	token, err := readToken(ctx, c, key)
	return []*api.ACLToken{token}, err
}

func readToken(ctx context.Context, c *call, id string) (*api.ACLToken, error) {
	options := new(api.QueryOptions).WithContext(ctx)
	token, _, err := c.Client.ACL().TokenRead(id, options)
	if err == nil || !strings.Contains(err.Error(), "ACL not found") {
		return token, err
	}
	// Consul gives the same answer if it does not know the provider's own token.
	if _, _, err := c.Client.ACL().TokenReadSelf(options); err != nil {
		return nil, err
	}
	return nil, resilient.ErrNotFound
}

func updateToken(ctx context.Context, c *call, _ string, want *api.ACLToken) error {
	_, _, err := c.Client.ACL().TokenUpdate(want, new(api.WriteOptions).WithContext(ctx))
	return err
}

func deleteToken(ctx context.Context, c *call, id string) error {
	_, err := c.Client.ACL().TokenDelete(id, new(api.WriteOptions).WithContext(ctx))
	return err
}
