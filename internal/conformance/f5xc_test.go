package conformance

import (
	"context"
	"fmt"
	"strings"

	"github.com/steady-sdk/steady/f5xc"
	"github.com/steady-sdk/steady/sim"
)

func f5xcRows() []row {
	loadBalancer := map[string]any{"domains": []any{"shop.example"}, "http": map[string]any{"port": 80}}
	pool := map[string]any{"port": 80, "origin_servers": []any{map[string]any{"public_name": map[string]any{"dns_name": "origin.example"}}}}
	return append(
		f5xcKindRows("LoadBalancers", sim.F5XCLoadBalancers, loadBalancer, func(c *f5xc.Client) *f5xc.Service { return c.LoadBalancers }),
		f5xcKindRows("OriginPools", sim.F5XCOriginPools, pool, func(c *f5xc.Client) *f5xc.Service { return c.OriginPools })...)
}

func f5xcKindRows(field, collection string, spec map[string]any, service func(*f5xc.Client) *f5xc.Service) []row {
	object := func(description string) f5xc.Object {
		return f5xc.Object{Metadata: f5xc.Metadata{Name: "web", Namespace: "shop", Description: description}, Spec: spec}
	}
	// Each scenario starts by creating the object.
	on := func(method string, then func(w *world) []step) row {
		prefix := "f5xc." + field + "."
		return row{collection + "-create-" + strings.ToLower(method), prefix + "Create " + prefix + method, func(w *world) scenario {
			state := func() string {
				metadata, _ := w.sim.F5XC.Object(collection, "shop", "web")["metadata"].(map[string]any)
				return fmt.Sprint(metadata["description"])
			}
			create := step{
				want:   "new",
				call:   func(ctx context.Context) error { return errOf(service(w.f5xc).Create(ctx, object("new"))) },
				finish: func(ctx context.Context) error { return errOf(service(w.f5xc).Apply(ctx, object("new"))) },
			}
			return scenario{state: state, steps: append([]step{create}, then(w)...)}
		}}
	}
	return []row{
		on("Apply", func(w *world) []step {
			return blueGreenBlue("COLOR", func(ctx context.Context, color string) error { return errOf(service(w.f5xc).Apply(ctx, object(color))) })
		}),
		on("Replace", func(w *world) []step {
			return blueGreenBlue("COLOR", func(ctx context.Context, color string) error {
				return errOf(service(w.f5xc).Replace(ctx, object(color)))
			})
		}),
		on("Delete", func(w *world) []step {
			return []step{
				{want: "<nil>", call: func(ctx context.Context) error { return service(w.f5xc).Delete(ctx, "shop", "web") }},
				{want: "new", call: func(ctx context.Context) error { return errOf(service(w.f5xc).Apply(ctx, object("new"))) }},
			}
		}),
	}
}
