package provider

import (
	"cmp"
	"context"
	"maps"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"

	"github.com/steady-sdk/steady/provider/internal/lifecycle"
	"github.com/steady-sdk/steady/provider/steadytf"
)

// dataSource is all that differs between data sources.
type dataSource struct {
	name, doc string
	api       api
	schema    schemas
	// read gets the configuration, and returns the attributes that it leaves open.
	read func(context.Context, *steadytf.Call[*clients]) (steadytf.Attributes, error)
}

const dataSourceTimeout = 10 * time.Minute

// dataSourceRunner gives a dataSource the framework's methods.
type dataSourceRunner struct {
	dataSource
	clients *clients
}

func (r *dataSourceRunner) Metadata(_ context.Context, req datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_" + r.name
}

func (r *dataSourceRunner) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = schema.Schema{MarkdownDescription: r.doc, Attributes: map[string]schema.Attribute{}}
	for name, attribute := range r.schema {
		resp.Schema.Attributes[name] = attribute
	}
}

func (r *dataSourceRunner) Configure(_ context.Context, req datasource.ConfigureRequest, _ *datasource.ConfigureResponse) {
	if c, ok := req.ProviderData.(*clients); ok {
		r.clients = c
	}
}

func (r *dataSourceRunner) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	if err := r.lookUp(ctx, req, resp); err != nil {
		resp.Diagnostics.AddError("Cannot find the "+r.name, err.Error())
	}
}

func (r *dataSourceRunner) lookUp(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) error {
	config, configErr := steadytf.AttributesOf(req.Config.Raw)
	if err := cmp.Or(configErr, r.clients.unusable[r.api]); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(lifecycle.LogWaits(ctx), dataSourceTimeout)
	defer cancel()
	read, err := r.read(ctx, &steadytf.Call[*clients]{Client: r.clients, Attributes: config, Config: config, Diagnostics: &resp.Diagnostics})
	if err != nil {
		return err
	}
	// What the configuration sets keeps its spelling.
	state := steadytf.Attributes{}
	maps.Copy(state, read)
	for name, v := range config {
		if v != nil {
			state[name] = v
		}
	}
	raw, err := state.Value(req.Config.Raw.Type())
	if err != nil {
		return err
	}
	resp.State.Raw = raw
	return nil
}
