package steadytf_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/provider/steadytf"
	"github.com/steady-sdk/steady/resilient"
)

// bucket and bucketAPI stand for a vendor's SDK. The server lowers the case of
// the region, and chooses a tier if none is given.
type bucket struct {
	Name   string `json:"name"`
	Region string `json:"location"`
	Tier   string `json:"storageTier,omitempty"`
}

type bucketAPI map[string]bucket

func (api bucketAPI) Put(b bucket) bucket {
	b.Region = strings.ToLower(b.Region)
	if b.Tier == "" {
		b.Tier = "standard"
	}
	api[b.Name] = b
	return b
}

func bucketResource() steadytf.Resource[bucketAPI] {
	rules := drift.MustCompile(
		drift.Rule{Path: "name", Replace: drift.Always},
		drift.Rule{Path: "location", Canon: drift.Strings(strings.ToLower), Replace: drift.Always},
		drift.Rule{Path: "storageTier", Mode: drift.Assigned},
	)
	put := func(_ context.Context, c *steadytf.Call[bucketAPI]) (*steadytf.Object, error) {
		var want bucket
		if err := c.Decode(&want); err != nil {
			return nil, err
		}
		return &steadytf.Object{Document: c.Client.Put(want)}, nil
	}
	return steadytf.Resource[bucketAPI]{
		Name: "bucket",
		Schema: schema.Schema{Attributes: map[string]schema.Attribute{
			"name":   schema.StringAttribute{Required: true},
			"region": schema.StringAttribute{Required: true},
			"tier":   schema.StringAttribute{Optional: true, Computed: true},
		}},
		Fields: func(steadytf.Attributes) steadytf.Fields {
			return steadytf.Fields{"name": {}, "region": {API: "location"}, "tier": {API: "storageTier"}}
		},
		Rules:  func(bucketAPI, steadytf.Attributes) *drift.Rules { return rules },
		Create: put,
		Update: put,
		Read: func(_ context.Context, c *steadytf.Call[bucketAPI]) (*steadytf.Object, error) {
			b, ok := c.Client[c.Text("name")]
			if !ok {
				return nil, resilient.ErrNotFound
			}
			return &steadytf.Object{Document: b}, nil
		},
		Delete: func(_ context.Context, c *steadytf.Call[bucketAPI]) error {
			delete(c.Client, c.Text("name"))
			return nil
		},
		Import: func(id string) (steadytf.Attributes, error) { return steadytf.Attributes{"name": id}, nil },
	}
}

// A provider returns bucketResource().Factory() from its Resources method, and
// stores its client in ResourceData. Here the example plays Terraform's part.
func ExampleResource() {
	ctx := context.Background()
	r := bucketResource().Factory()()
	var described resource.SchemaResponse
	r.Schema(ctx, resource.SchemaRequest{}, &described)
	r.(resource.ResourceWithConfigure).Configure(ctx, resource.ConfigureRequest{ProviderData: bucketAPI{}}, &resource.ConfigureResponse{})

	state := tfsdk.State{Schema: described.Schema}
	plan := func(region string) resource.ModifyPlanResponse {
		raw, err := steadytf.Attributes{"name": "logs", "region": region}.Value(described.Schema.Type().TerraformType(ctx))
		if err != nil {
			log.Fatal(err)
		}
		config := tfsdk.Plan{Schema: described.Schema, Raw: raw}
		resp := resource.ModifyPlanResponse{Plan: config}
		r.(resource.ResourceWithModifyPlan).ModifyPlan(ctx, resource.ModifyPlanRequest{Config: tfsdk.Config(config), Plan: config, State: state}, &resp)
		return resp
	}

	created := resource.CreateResponse{State: state}
	r.Create(ctx, resource.CreateRequest{Plan: plan("EU").Plan}, &created)
	state = created.State
	stored, _ := steadytf.AttributesOf(state.Raw)
	fmt.Println("stored:", stored["region"], stored["tier"])
	fmt.Println("eu plans nothing:", plan("eu").Plan.Raw.Equal(state.Raw))
	fmt.Println("us replaces:", plan("us").RequiresReplace)
	// Output:
	// stored: EU standard
	// eu plans nothing: true
	// us replaces: [region]
}
