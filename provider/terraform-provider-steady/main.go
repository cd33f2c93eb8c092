// Command terraform-provider-steady is a Terraform and OpenTofu provider built
// on steady. Terraform starts it: see docs/terraform.md.
package main

import (
	"context"
	"flag"
	"log"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"

	"github.com/steady-sdk/steady/provider/internal/provider"
	"github.com/steady-sdk/steady/provider/steadytf"
)

func main() {
	debug := flag.Bool("debug", false, "run on its own, for a debugger, and print how to attach Terraform")
	flag.Parse()
	opts := providerserver.ServeOpts{Address: "registry.terraform.io/steady-sdk/steady", Debug: *debug}
	if err := steadytf.Serve(context.Background(), provider.New, opts); err != nil {
		log.Fatal(err)
	}
}
