package main

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/stretchr/testify/require"
)

// oldProvider stands in for a provider that state is moved away from.
// Terraform starts it because the state names it, and asks it nothing else.
type oldProvider string

func (p oldProvider) new() provider.Provider { return p }

func (p oldProvider) Metadata(_ context.Context, _ provider.MetadataRequest, resp *provider.MetadataResponse) {
	resp.TypeName = string(p)
}
func (oldProvider) Schema(context.Context, provider.SchemaRequest, *provider.SchemaResponse) {}
func (oldProvider) Configure(context.Context, provider.ConfigureRequest, *provider.ConfigureResponse) {
}
func (oldProvider) DataSources(context.Context) []func() datasource.DataSource { return nil }
func (oldProvider) Resources(context.Context) []func() resource.Resource       { return nil }

// writeOldState stores resources, by address, at schema version 0 with their attributes as given in JSON.
func (w *workspace) writeOldState(resources map[string]string) {
	var list []any
	for address, attributes := range resources {
		typeName, name, _ := strings.Cut(address, ".")
		owner, _, _ := strings.Cut(typeName, "_")
		source := "example.test/old/" + owner
		if owner == "steady" {
			source = "steady-sdk/steady"
		}
		list = append(list, map[string]any{
			"mode": "managed", "type": typeName, "name": name, "provider": fmt.Sprintf("provider[%q]", source),
			"instances": []any{map[string]any{"schema_version": 0, "attributes": json.RawMessage(attributes)}},
		})
	}
	text, err := json.Marshal(map[string]any{"version": 4, "serial": 1, "lineage": "old", "resources": list})
	require.NoError(w.t, err)
	w.write("terraform.tfstate", string(text))
}

func moved(from, to string) string {
	return fmt.Sprintf("\nmoved {\n  from = %s\n  to = %s\n}\n", from, to)
}
