// Command gce shows, against the simulator with its stale cache on, that another
// spelling of an image is no change and that a BGP peer's ASN updates in place.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/steady-sdk/steady/gce"
	"github.com/steady-sdk/steady/sim"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	server := sim.New(sim.Options{Cache: &sim.Cache{}})
	server.GCE.SeedExamples()
	// For the real API, pass gce.DefaultBaseURL and an OAuth2 http.Client.
	client, err := gce.NewClient(server.GCE.URL(), server.GCE.Client())
	if err != nil {
		return err
	}
	if err := compareImages(ctx, client); err != nil {
		return err
	}
	return changeASN(ctx, client)
}

func template(image string) gce.InstanceTemplate {
	return gce.InstanceTemplate{Name: "web", Properties: gce.InstanceProperties{
		MachineType: "e2-small",
		Disks:       []gce.AttachedDisk{{Boot: true, InitializeParams: gce.InitializeParams{SourceImage: image}}},
	}}
}

func compareImages(ctx context.Context, client *gce.Client) error {
	stored, err := client.Templates.Create(ctx, sim.GCEProject, template("debian-cloud/debian-12"))
	if err != nil {
		return err
	}
	fmt.Println("stored image:", stored.Properties.Disks[0].InitializeParams.SourceImage)
	for _, image := range []string{"debian-12", "family/debian-12", "debian-11", "debian-12-bookworm-v20240213"} {
		plan, err := client.Templates.Rules(sim.GCEProject).Diff(ctx, template(image), stored)
		if err != nil {
			return err
		}
		fmt.Printf("  %s: %s\n", image, plan.Action)
	}
	return nil
}

func changeASN(ctx context.Context, client *gce.Client) error {
	router := gce.RouterRef{Project: sim.GCEProject, Region: sim.GCERegion, Name: sim.GCERouter}
	peer := gce.Peer{Name: "office", InterfaceName: "tunnel-1", PeerASN: 65001}
	stored, err := client.Peers.Create(ctx, router, peer)
	if err != nil {
		return err
	}

	peer.PeerASN = 65002
	plan, err := gce.PeerRules().Diff(ctx, peer, stored)
	if err != nil {
		return err
	}
	fmt.Println("peer plan:", plan)

	updated, err := client.Peers.Update(ctx, router, peer)
	if err != nil {
		return err
	}
	fmt.Printf("ASN is %d; address was %s and is %s\n", updated.PeerASN, stored.IPAddress, updated.IPAddress)
	return nil
}
