package main

import (
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	providerschema "github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
)

var notEmpty = []validator.String{stringvalidator.LengthAtLeast(1)}

var providerSchema = providerschema.Schema{Attributes: map[string]providerschema.Attribute{
	"address": providerschema.StringAttribute{Required: true, Validators: notEmpty, Description: "The URL of Consul's HTTP API."},
	"token":   providerschema.StringAttribute{Optional: true, Sensitive: true, Description: "Default: CONSUL_HTTP_TOKEN."},
}}

var byName = schema.NestedBlockObject{Attributes: map[string]schema.Attribute{
	"name": schema.StringAttribute{Required: true, Validators: notEmpty},
}}

var tokenSchema = schema.Schema{
	Attributes: map[string]schema.Attribute{
		"id":          schema.StringAttribute{Computed: true, Description: "The accessor id."},
		"description": schema.StringAttribute{Optional: true},
		"local":       schema.BoolAttribute{Optional: true, Computed: true, Description: "Keeps the token in one data center."},
		"secret_id":   schema.StringAttribute{Computed: true, Sensitive: true},
	},
	Blocks: map[string]schema.Block{
		"policy": schema.SetNestedBlock{NestedObject: byName},
		"role":   schema.SetNestedBlock{NestedObject: byName},
	},
}
