package steadysdkv2_test

import (
	"fmt"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/hashicorp/terraform-plugin-sdk/v2/terraform"

	"github.com/steady-sdk/steady/provider/steadysdkv2"
)

func ExampleOptional() {
	resource := &schema.Resource{Schema: map[string]*schema.Schema{
		"icmp_type": {Type: schema.TypeInt, Optional: true},
		"icmp_code": {Type: schema.TypeInt, Optional: true},
	}}
	// This is what a create function gets for the configuration "icmp_type = 0".
	d := resource.Data(&terraform.InstanceState{RawConfig: cty.ObjectVal(map[string]cty.Value{
		"icmp_type": cty.NumberIntVal(0),
		"icmp_code": cty.NullVal(cty.Number),
	})})

	for _, key := range []string{"icmp_type", "icmp_code"} {
		value, err := steadysdkv2.Optional[int](d, key)
		if err != nil {
			fmt.Println(err)
			return
		}
		fmt.Println(key, "is", d.Get(key), "to Get, and", value, "to Optional")
	}
	// Output:
	// icmp_type is 0 to Get, and 0 to Optional
	// icmp_code is 0 to Get, and <null> to Optional
}
