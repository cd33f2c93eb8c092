package steady_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/sim"
)

// The simulator stands in for the API here, behind a cache that never expires.
func Example() {
	api, err := sim.Start(sim.Options{Cache: &sim.Cache{}})
	if err != nil {
		log.Fatal(err)
	}
	defer api.Close()
	id := api.Metal.AddDevice(sim.MetalDevice{}).ID
	api.Metal.AddVLAN(sim.MetalVLAN{ID: "storage"})

	client, err := steady.NewClient(steady.WithMetal(api.Metal.URL(), api.Token()))
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	done, err := client.Devices.ConvertNetworkType(context.Background(), id, steady.NetworkTypeHybrid, &steady.ConvertOptions{
		VLANs:  map[string][]string{"eth1": {"storage"}},
		OnStep: func(s steady.Step) { fmt.Println(s) },
	})
	fmt.Println(done.Device.NetworkType(), err)
	// Output:
	// disbond eth1
	// assign VLAN storage to eth1
	// hybrid <nil>
}

// A process that restarts with the same key adopts the server that it ordered before.
func ExampleDeviceService_Create() {
	api := sim.New(sim.Options{})
	api.Inject(sim.Fault{Kind: sim.DropAfter, Route: "POST"})
	order := steady.DeviceCreateRequest{Hostname: "db-1", Plan: "c3.small.x86", Metro: "da", OS: "debian_12", CreateKey: "prod/db-1"}

	for range 2 {
		client, err := steady.NewClient(steady.WithMetal(api.Metal.URL(), api.Token()), steady.WithHTTPClient(api.Client()))
		if err != nil {
			log.Fatal(err)
		}
		device, _, err := client.Devices.Create(context.Background(), sim.MetalProject, order)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(device.Hostname, len(api.Metal.Devices(sim.MetalProject)))
	}
	// Output:
	// db-1 1
	// db-1 1
}

func ExamplePlanConversion() {
	bond := steady.PortBond{Name: "bond0"}
	device := &steady.Device{
		State:       steady.DeviceActive,
		IPAddresses: []steady.IPAddress{{Address: "192.0.2.7", Management: true}},
		NetworkPorts: []steady.Port{
			{ID: "1", Name: "bond0", Data: steady.PortData{Bonded: true}},
			{ID: "2", Name: "eth0", Bond: bond, Data: steady.PortData{Bonded: true}},
			{ID: "3", Name: "eth1", Bond: bond, VLANs: []steady.VLAN{{ID: "storage"}}},
		},
	}
	_, err := steady.PlanConversion(device, steady.NetworkTypeLayer2Bonded, nil)
	fmt.Println(device.NetworkType(), errors.Is(err, steady.ErrInvalid))

	steps, _ := steady.PlanConversion(device, steady.NetworkTypeLayer2Bonded, &steady.ConvertOptions{DetachVLANs: true})
	for _, step := range steps {
		fmt.Println(step)
	}
	// Output:
	// hybrid true
	// unassign VLAN storage from eth1
	// bond eth1
	// convert bond0 to layer 2 (releases IP addresses 192.0.2.7)
}
