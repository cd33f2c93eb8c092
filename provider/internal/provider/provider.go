// Package provider is the Terraform provider. Each resource is a [steadytf.Resource]:
// a schema, where its attributes lie in the API's document, and one SDK call
// for each operation.
package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/provider/steadytf"
)

// New returns the provider.
func New() provider.Provider { return steadyProvider{} }

type steadyProvider struct{}

func (steadyProvider) Metadata(_ context.Context, _ provider.MetadataRequest, resp *provider.MetadataResponse) {
	resp.TypeName, resp.Version = "steady", steady.Version
}

func (steadyProvider) Schema(_ context.Context, _ provider.SchemaRequest, resp *provider.SchemaResponse) {
	resp.Schema = settingsSchema()
}

func (steadyProvider) Configure(ctx context.Context, req provider.ConfigureRequest, resp *provider.ConfigureResponse) {
	if !req.Config.Raw.IsFullyKnown() {
		resp.ResourceData = unconfigured() // New objects can still be planned.
		resp.DataSourceData = resp.ResourceData
		return
	}
	var s settings
	resp.Diagnostics.Append(req.Config.Get(ctx, &s)...)
	if resp.Diagnostics.HasError() {
		return
	}
	c, err := s.connect("terraform-provider-steady/" + steady.Version + " Terraform/" + req.TerraformVersion)
	if err != nil {
		resp.Diagnostics.AddError("Cannot configure the provider", err.Error())
		return
	}
	resp.ResourceData, resp.DataSourceData = c, c
}

func (steadyProvider) DataSources(context.Context) []func() datasource.DataSource {
	var sources []func() datasource.DataSource
	for _, d := range []dataSource{
		deviceDataSource(), vlanDataSource(),
		nodesDataSource(), nodeConfigDataSource(),
		datacenterDataSource(), serverDataSource(), nicDataSource(), securityGroupDataSource(),
	} {
		sources = append(sources, func() datasource.DataSource { return &dataSourceRunner{dataSource: d, clients: unconfigured()} })
	}
	return sources
}

func (steadyProvider) Resources(context.Context) []func() resource.Resource {
	var resources []func() resource.Resource
	for _, r := range []steadytf.Resource[*clients]{
		device(), deviceNetworkType(), vlan(), portVLANAttachment(),
		nodeNetwork(), nodeVLANAttachment(),
		firewallRule(), nicFirewall(), securityGroup(), securityGroupAttachment(),
		routerBGPPeer(), instanceTemplate(),
		originPool(), httpLoadBalancer(),
	} {
		resources = append(resources, r.Factory())
	}
	return resources
}
