package conformance

import (
	"context"
	"strings"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/sim"
)

// network is a device, and the VLANs a, b and c.
type network struct {
	metal  *sim.Metal
	device string
	vlan   map[string]string // It holds the ids by name.
}

// seedNetwork puts the named VLANs on the port. A name with a * is the native one.
func (w *world) seedNetwork(networkType, port string, vlans ...string) network {
	n := network{metal: w.sim.Metal, vlan: map[string]string{}}
	for _, name := range []string{"a", "b", "c"} {
		n.vlan[name] = n.metal.AddVLAN(sim.MetalVLAN{Description: name}).ID
	}
	n.device = n.metal.AddDevice(sim.MetalDevice{}, func(d *sim.MetalDevice) {
		d.SetNetworkType(networkType)
		for _, name := range vlans {
			name, isNative := strings.CutSuffix(name, "*")
			d.Port(port).VLANs = append(d.Port(port).VLANs, n.vlan[name])
			if isNative {
				d.Port(port).Native = n.vlan[name]
			}
		}
	}).ID
	return n
}

func (n network) port(name string) string { return n.metal.Device(n.device).Port(name).ID }

// attachments reads like "eth1:a", with a * after a native VLAN.
func (n network) attachments() (all []string) {
	names := map[string]string{}
	for name, id := range n.vlan {
		names[id] = name
	}
	for _, port := range n.metal.Device(n.device).Ports {
		for _, id := range port.VLANs {
			attachment := port.Name + ":" + names[id]
			if port.Native == id {
				attachment += "*"
			}
			all = append(all, attachment)
		}
	}
	return all
}

func (n network) state() string {
	return strings.TrimSpace(n.metal.Device(n.device).NetworkType() + " " + list(n.attachments()))
}

func (n network) keeps(attachments ...string) func() *violation {
	return eachOnce(n.attachments, attachments...)
}

func portRows() []row {
	type portCall func(ctx context.Context, ports *steady.PortService, id string, vlan map[string]string) error
	single := func(method, from, port, vlans, want string, do portCall) row {
		return row{"port-" + strings.ToLower(method), "steady.Ports." + method, func(w *world) scenario {
			n := w.seedNetwork(from, port, strings.Fields(vlans)...)
			return scenario{state: n.state, steps: []step{{want: want, unconfirmed: true, once: true, call: func(ctx context.Context) error {
				return do(ctx, w.steady.Ports, n.port(port), n.vlan)
			}}}}
		}}
	}
	return []row{
		single("Bond", "hybrid", "eth1", "", "layer3", func(ctx context.Context, p *steady.PortService, id string, _ map[string]string) error {
			return errOf3(p.Bond(ctx, id, nil))
		}),
		single("Disbond", "layer3", "eth1", "", "hybrid", func(ctx context.Context, p *steady.PortService, id string, _ map[string]string) error {
			return errOf3(p.Disbond(ctx, id, nil))
		}),
		single("ConvertToLayer2", "layer3", "bond0", "", "layer2-bonded", func(ctx context.Context, p *steady.PortService, id string, _ map[string]string) error {
			return errOf3(p.ConvertToLayer2(ctx, id))
		}),
		single("ConvertToLayer3", "layer2-bonded", "bond0", "", "layer3", func(ctx context.Context, p *steady.PortService, id string, _ map[string]string) error {
			return errOf3(p.ConvertToLayer3(ctx, id, nil))
		}),
		single("Assign", "hybrid", "eth1", "a", "hybrid eth1:a eth1:b", func(ctx context.Context, p *steady.PortService, id string, vlan map[string]string) error {
			return errOf3(p.Assign(ctx, id, vlan["b"]))
		}),
		single("Unassign", "hybrid", "eth1", "a b", "hybrid eth1:a", func(ctx context.Context, p *steady.PortService, id string, vlan map[string]string) error {
			return errOf3(p.Unassign(ctx, id, vlan["b"]))
		}),
		single("SetNativeVLAN", "hybrid", "eth1", "a b", "hybrid eth1:a eth1:b*", func(ctx context.Context, p *steady.PortService, id string, vlan map[string]string) error {
			return errOf3(p.SetNativeVLAN(ctx, id, vlan["b"]))
		}),
		single("ClearNativeVLAN", "hybrid", "eth1", "a b*", "hybrid eth1:a eth1:b", func(ctx context.Context, p *steady.PortService, id string, _ map[string]string) error {
			return errOf3(p.ClearNativeVLAN(ctx, id))
		}),
		{"port-batch", "steady.Ports.ApplyBatch", func(w *world) scenario {
			n := w.seedNetwork("hybrid", "eth1", "a", "b")
			swap := func(off, on string) step {
				return step{want: "hybrid eth1:a eth1:" + on, call: func(ctx context.Context) error {
					return errOf(w.steady.Ports.ApplyBatch(ctx, n.port("eth1"), []steady.VLANAssignment{{VLAN: n.vlan[off], Unassign: true}, {VLAN: n.vlan[on]}}))
				}}
			}
			return scenario{state: n.state, invariant: n.keeps("eth1:a"), steps: []step{swap("b", "c"), swap("c", "b")}}
		}},
	}
}

func conversionRows() []row {
	convert := func(w *world, n network, to steady.NetworkType, o *steady.ConvertOptions, want string) step {
		return step{want: want, call: func(ctx context.Context) error {
			return errOf(w.steady.Devices.ConvertNetworkType(ctx, n.device, to, o))
		}}
	}
	return []row{
		{"convert-there-and-back", "steady.Devices.ConvertNetworkType", func(w *world) scenario {
			n := w.seedNetwork("layer3", "")
			var steps []step
			for _, to := range []steady.NetworkType{"hybrid", "layer2-individual", "layer3"} {
				steps = append(steps, convert(w, n, to, nil, string(to)))
			}
			return scenario{state: n.state, steps: steps}
		}},
		{"convert-with-vlans", "steady.Devices.ConvertNetworkType", func(w *world) scenario {
			n := w.seedNetwork("layer2-individual", "eth1", "a")
			options := &steady.ConvertOptions{
				VLANs: map[string][]string{"eth1": {n.vlan["a"], n.vlan["b"]}}, NativeVLANs: map[string]string{"eth1": n.vlan["b"]},
			}
			return scenario{state: n.state, steps: []step{convert(w, n, "hybrid", options, "hybrid eth1:a eth1:b*")}}
		}},
		{"convert-base-type", "steady.Devices.ConvertBaseType", func(w *world) scenario {
			n := w.seedNetwork("layer2-bonded", "")
			return scenario{state: n.state, steps: []step{{want: "layer3", call: func(ctx context.Context) error {
				return errOf(w.steady.Devices.ConvertBaseType(ctx, n.device, "hybrid-bonded", nil))
			}}}}
		}},
		{"attach-detach-attach", "steady.Devices.AttachVLAN steady.Devices.DetachVLAN", func(w *world) scenario {
			n := w.seedNetwork("hybrid", "eth1", "a")
			b := steady.Attachment{Port: "eth1", VLANID: n.vlan["b"]}
			attach := step{want: "hybrid eth1:a eth1:b", call: func(ctx context.Context) error { return errOf(w.steady.Devices.AttachVLAN(ctx, n.device, b)) }}
			detach := step{want: "hybrid eth1:a", call: func(ctx context.Context) error { return errOf(w.steady.Devices.DetachVLAN(ctx, n.device, b)) }}
			return scenario{state: n.state, invariant: n.keeps("eth1:a"), steps: []step{attach, detach, attach}}
		}},
		{"convert-fleet", "steady.Devices.ConvertFleet", func(w *world) scenario {
			ids := []string{w.seedNetwork("layer3", "").device, w.seedNetwork("layer2-bonded", "").device, w.seedNetwork("hybrid", "").device}
			state := func() string {
				var types []string
				for _, id := range ids {
					types = append(types, w.sim.Metal.Device(id).NetworkType())
				}
				return list(types)
			}
			return scenario{state: state, steps: []step{{want: "hybrid hybrid hybrid", call: func(ctx context.Context) error {
				return errOf(w.steady.Devices.ConvertFleet(ctx, ids, "hybrid", nil))
			}}}}
		}},
	}
}
