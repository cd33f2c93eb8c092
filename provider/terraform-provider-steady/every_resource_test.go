//go:build unix

package main

import (
	"fmt"
	"os"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/provider/lifecycletest"
	"github.com/steady-sdk/steady/sim"
)

// drifts change the object of each life cycle's first configuration.
var drifts = map[string]func(w *workspace, id string){
	"steady_device": func(w *workspace, id string) {
		w.Metal.EditDevice(id, func(d *sim.MetalDevice) { d.Hostname = "edited" })
	},
	"steady_device_network_type": func(w *workspace, id string) {
		w.Metal.EditDevice(id, func(d *sim.MetalDevice) { d.Port("eth0").Bonded = true })
	},
	"steady_vlan": func(w *workspace, id string) {
		w.call("PUT", "/metal/v1/virtual-networks/"+id, `{"description": "edited"}`)
	},
	"steady_port_vlan_attachment": func(w *workspace, _ string) {
		w.Metal.EditDevice(hybridDevice, func(d *sim.MetalDevice) { d.Port("eth1").VLANs = d.Port("eth1").VLANs[:1] })
	},
	"steady_firewall_rule": func(w *workspace, id string) {
		w.IONOS.SetRule(sim.DemoNIC, sim.IONOSRule{ID: id, Name: "edited", Protocol: "ICMP"})
	},
	"steady_nic_firewall": func(w *workspace, _ string) {
		w.IONOS.AddRule(sim.DemoNIC, sim.IONOSRule{Name: "by-hand", Protocol: "ANY"})
	},
	"steady_security_group": func(w *workspace, id string) {
		w.IONOS.AddRule(id, sim.IONOSRule{Name: "by-hand", Protocol: "ANY"})
	},
	"steady_security_group_attachment": func(w *workspace, _ string) { w.IONOS.SetAttachedGroups(sim.DemoNIC) },
	"steady_router_bgp_peer": func(w *workspace, _ string) {
		w.GCE.Edit("projects/demo/regions/us-east1/routers/edge", func(router map[string]any) {
			for _, peer := range router["bgpPeers"].([]any) {
				peer.(map[string]any)["peerAsn"] = 64999
			}
		})
	},
	// A template cannot be changed, so it has none.
	"steady_origin_pool": func(w *workspace, _ string) {
		w.F5XC.Edit(sim.F5XCOriginPools, "shop", "web", func(spec map[string]any) { spec["port"] = 8080 })
	},
	"steady_http_load_balancer": func(w *workspace, _ string) {
		w.F5XC.Edit(sim.F5XCLoadBalancers, "shop", "front", func(spec map[string]any) {
			spec["app_firewall"].(map[string]any)["namespace"] = "lab"
		})
	},
}

// The provider has default settings. It then waits a minute before it believes that a new object
// is gone, so all resources run at once, whatever -parallel says.
func TestEveryLifeCycleOfEveryResource(t *testing.T) {
	self, err := os.Executable()
	require.NoError(t, err)
	var resources sync.WaitGroup
	defer resources.Wait()
	for name, l := range lifecycles {
		test := lifecycletest.Test{
			Source: "steady-sdk/steady", Provider: self, Address: name + ".x",
			SetUp: func(t *testing.T) lifecycletest.Case { return l.newCase(t, name) },
		}
		if l.outlivesDestroy {
			test.Skip = map[string]string{"sigterm_then_destroy": "a destroy leaves the ports as they are"}
		}
		resources.Go(func() { t.Run(name, func(t *testing.T) { lifecycletest.Run(t, test) }) })
	}
}

func (l lifecycle) newCase(t *testing.T, name string) lifecycletest.Case {
	server, err := sim.Start(sim.Options{Cache: &sim.Cache{}})
	require.NoError(t, err)
	t.Cleanup(server.Close)
	server.SeedDemo()
	w := &workspace{Server: server, t: t}

	c := lifecycletest.Case{
		URL:       server.URL(),
		Prelude:   func(url string) string { return fmt.Sprintf(simulatorPrelude, url, server.Token()) },
		Env:       func(string) []string { return cheapProcesses },
		Inputs:    "{\n" + demoIDs + "\n}",
		First:     lifecycletest.Config{Text: l.before, Truth: fmt.Sprint(l.wantBefore)},
		Second:    lifecycletest.Config{Text: l.after, Truth: fmt.Sprint(l.wantAfter)},
		Destroyed: fmt.Sprint(l.wantAtEnd),
		Truth:     func() string { return fmt.Sprint(l.truth(w)) },
		Remove:    func(id string) { l.remove(w, id) },
		ImportID:  func(id string) string { return l.importPrefix + id },
	}
	if l.outlivesDestroy {
		c.Destroyed = c.First.Truth
	}
	if drift := drifts[name]; drift != nil {
		c.Drift = func(id string) { drift(w, id) }
	}
	return c
}

const simulatorPrelude = `
provider "steady" {
  metal_url   = "%[1]s/metal/v1"
  ionos_url   = "%[1]s/cloudapi/v6"
  gce_url     = "%[1]s/compute/v1"
  f5xc_url    = "%[1]s/api/config"
  metal_token = %[2]q
  ionos_token = %[2]q
  gce_token   = %[2]q
  f5xc_token  = %[2]q
}
locals {
  project       = local.inputs.project
  device        = local.inputs.device
  hybrid_device = local.inputs.hybrid_device
  vlan          = local.inputs.vlan
  datacenter    = local.inputs.datacenter
  server        = local.inputs.server
  nic           = local.inputs.nic
  group         = local.inputs.group
}`
