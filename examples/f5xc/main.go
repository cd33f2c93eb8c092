// Command f5xc shows, against the simulator with its stale cache on, that what
// the server fills into a load balancer is no change and that another pool is.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/steady-sdk/steady/f5xc"
	"github.com/steady-sdk/steady/sim"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func loadBalancer(pool string) f5xc.Object {
	return f5xc.Object{
		Metadata: f5xc.Metadata{Name: "shop", Namespace: "prod"},
		Spec: map[string]any{
			"domains":             []string{"shop.example"},
			"default_route_pools": []any{map[string]any{"pool": map[string]any{"name": pool}, "weight": 1}},
		},
	}
}

func run(ctx context.Context) error {
	server := sim.New(sim.Options{Cache: &sim.Cache{}})
	// For the real API, pass https://TENANT.console.ves.volterra.io/api/config and nil.
	client, err := f5xc.NewClient(server.F5XC.URL(), server.Client(), f5xc.WithAPIToken(server.Token()))
	if err != nil {
		return err
	}
	stored, err := client.LoadBalancers.Create(ctx, loadBalancer("blue"))
	if err != nil {
		return err
	}
	fmt.Println("stored:", stored.Spec["default_route_pools"])

	for _, pool := range []string{"blue", "green"} {
		plan, err := client.LoadBalancers.Diff(ctx, loadBalancer(pool), stored)
		if err != nil {
			return err
		}
		fmt.Printf("pool %s: %v\n", pool, plan)
		stored, err = client.LoadBalancers.Apply(ctx, loadBalancer(pool))
		if err != nil {
			return err
		}
		fmt.Println("writes so far:", len(server.Writes()))
	}
	return nil
}
