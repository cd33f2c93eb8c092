package steadytf

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/steady-sdk/steady/provider/internal/journal"
)

// Provider is a whole provider whose resources are each a [Resource]. For one that has
// data sources or other kinds of resource, use [Resource.Factory] in a provider of your own.
type Provider[C any] struct {
	// Name is the prefix of the resources' types, such as "consul".
	Name string
	// Schema describes the provider block.
	Schema schema.Schema
	// Connect makes the client from the provider block. It is not called while the block
	// holds a value that is unknown until apply. Only new objects can be planned then.
	Connect func(ctx context.Context, settings Attributes) (C, error)
}

// Serve answers Terraform until that ends the process. address is the provider's
// source, such as "registry.terraform.io/acme/consul".
func (p Provider[C]) Serve(address string, resources ...Resource[C]) error {
	factory := func() provider.Provider { return p.New(resources...) }
	return Serve(context.Background(), factory, providerserver.ServeOpts{Address: address})
}

// Serve is [providerserver.Serve] for any provider that has a [Resource]. Since it knows when the
// process ends in good order, a kill does not lose a create that had finished and was not yet saved.
func Serve(ctx context.Context, factory func() provider.Provider, opts providerserver.ServeOpts) error {
	journal.OfProcess().KeepUntilClose()
	defer journal.OfProcess().Close()
	return providerserver.Serve(ctx, factory, opts)
}

// New returns the provider in the framework's form, as its test packages take it.
func (p Provider[C]) New(resources ...Resource[C]) provider.Provider {
	return providerRunner[C]{def: p, resources: resources}
}

// providerRunner gives a Provider the framework's methods.
type providerRunner[C any] struct {
	def       Provider[C]
	resources []Resource[C]
}

func (p providerRunner[C]) Metadata(_ context.Context, _ provider.MetadataRequest, resp *provider.MetadataResponse) {
	resp.TypeName = p.def.Name
}

func (p providerRunner[C]) Schema(_ context.Context, _ provider.SchemaRequest, resp *provider.SchemaResponse) {
	if p.def.Name == "" || p.def.Connect == nil {
		resp.Diagnostics.AddError("The provider is defined wrongly", "steadytf: a Provider needs a Name and Connect")
		return
	}
	resp.Schema = p.def.Schema
}

func (p providerRunner[C]) Configure(ctx context.Context, req provider.ConfigureRequest, resp *provider.ConfigureResponse) {
	if !req.Config.Raw.IsFullyKnown() {
		return
	}
	settings, err := AttributesOf(req.Config.Raw)
	if err != nil {
		resp.Diagnostics.AddError("Cannot read the provider block", err.Error())
		return
	}
	client, err := p.def.Connect(ctx, settings)
	if err != nil {
		resp.Diagnostics.AddError("Cannot configure the provider", err.Error())
		return
	}
	resp.ResourceData = client
}

func (p providerRunner[C]) DataSources(context.Context) []func() datasource.DataSource { return nil }

func (p providerRunner[C]) Resources(context.Context) []func() resource.Resource {
	var factories []func() resource.Resource
	for _, r := range p.resources {
		factories = append(factories, r.Factory())
	}
	return factories
}
