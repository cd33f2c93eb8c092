package main

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	ionos "github.com/ionos-cloud/sdk-go/v6"
	"github.com/packethost/packngo"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/sim"
)

// creator makes one object on the simulator, through hc.
type creator func(api *sim.Server, hc *http.Client) error

func steadyDevice(api *sim.Server, hc *http.Client) error {
	_, _, err := newSteady(api.Metal.URL(), hc).Devices.Create(ctx, sim.MetalProject, steady.DeviceCreateRequest{Plan: "c3.small.x86", OS: "debian_12", Metro: "da"})
	return err
}

func packngoDevice(api *sim.Server, hc *http.Client) error {
	_, _, err := newPackngo(api.Metal.URL(), hc).Devices.Create(&packngo.DeviceCreateRequest{ProjectID: sim.MetalProject, Plan: "c3.small.x86", OS: "debian_12", Metro: "da"})
	return err
}

func steadyRule(api *sim.Server, hc *http.Client) error {
	c := must(steady.NewClient(steady.WithIONOS(api.IONOS.URL(), api.Token()), steady.WithHTTPClient(hc)))
	_, _, err := c.Firewall.Create(ctx, steady.NICRef(api.IONOS.AddNIC(sim.IONOSNIC{})), steady.FirewallRuleSpec{Protocol: steady.ProtocolTCP})
	return err
}

func newIONOS(url string, hc *http.Client) *ionos.APIClient {
	cfg := ionos.NewConfiguration("", "", sim.DefaultToken, url)
	cfg.HTTPClient = hc
	return ionos.NewAPIClient(cfg)
}

func ionosRule(api *sim.Server, hc *http.Client) error {
	c, nic := newIONOS(api.IONOS.URL(), hc), api.IONOS.AddNIC(sim.IONOSNIC{})
	_, resp, err := c.FirewallRulesApi.DatacentersServersNicsFirewallrulesPost(ctx, nic.DatacenterID, nic.ServerID, nic.NICID).
		Firewallrule(ionos.FirewallRule{Properties: &ionos.FirewallruleProperties{Protocol: new("TCP")}}).Execute()
	if err == nil {
		_, err = c.WaitForRequest(ctx, resp.Header.Get("Location"))
	}
	return err
}

func behindRetries(create creator) creator {
	return func(api *sim.Server, hc *http.Client) error { return create(api, retrying(hc)) }
}

func lostCreates(r *report) {
	runs := r.size(200)
	r.table("Creates whose replies get lost", fmt.Sprintf("%d creates, 10%% of replies lost", runs), "Calls that succeed", "Objects made", "Requests")
	for _, c := range []struct {
		name   string
		create creator
	}{
		{"Device: steady", steadyDevice},
		{"Device: packngo", packngoDevice},
		{"Device: packngo behind go-retryablehttp", behindRetries(packngoDevice)},
		{"Firewall rule: steady", steadyRule},
		{"Firewall rule: IONOS SDK", ionosRule},
		{"Firewall rule: IONOS SDK behind go-retryablehttp", behindRetries(ionosRule)},
	} {
		var succeeded, made, requests atomic.Int64
		together(runs, func(run int) {
			api := sim.New(sim.Options{Seed: uint64(run)})
			api.Inject(sim.Fault{Kind: sim.DropAfter, Route: "POST", Rate: 0.1})
			if c.create(api, api.Client()) == nil {
				succeeded.Add(1)
			}
			api.Advance(time.Minute)
			made.Add(int64(len(api.Metal.Devices(sim.MetalProject))))
			for _, nic := range api.IONOS.Owners() {
				made.Add(int64(len(api.IONOS.Rules(nic))))
			}
			requests.Add(int64(len(api.Requests())))
		})
		r.row(c.name, fmt.Sprint(succeeded.Load()), fmt.Sprint(made.Load()), fmt.Sprint(requests.Load()))
	}
}
