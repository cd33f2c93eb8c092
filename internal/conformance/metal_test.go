package conformance

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/sim"
)

func metalRows() []row {
	return slices.Concat(deviceRows(), deviceActionRows(), vlanRows(), portRows(), conversionRows())
}

func (w *world) hostnames() (names []string) {
	for _, d := range w.sim.Metal.Devices(sim.MetalProject) {
		names = append(names, d.Hostname)
	}
	return names
}

func (w *world) createDevice(ctx context.Context, key string) (*steady.Device, error) {
	d, _, err := w.steady.Devices.Create(ctx, sim.MetalProject, steady.DeviceCreateRequest{
		Hostname: "web", Plan: "c3.small.x86", Metro: "da", OS: "ubuntu_24_04", CreateKey: key,
	})
	return d, err
}

func deviceRows() []row {
	bystander := []string{"db"}
	seed := func(w *world, hostname string) string {
		return w.sim.Metal.AddDevice(sim.MetalDevice{Hostname: hostname}).ID
	}
	// The tags show whether an update has dropped the create key.
	tagged := func(w *world, locked bool) (id string, state func() string) {
		id = w.sim.Metal.AddDevice(sim.MetalDevice{Hostname: "old", Locked: locked, Tags: []string{"old", "steady-create-key:k"}}).ID
		return id, func() string {
			d := w.sim.Metal.Device(id)
			return fmt.Sprint(d.Hostname, " ", list(d.Tags), " locked=", d.Locked)
		}
	}
	return []row{
		{"device-create", "steady.Devices.Create", func(w *world) scenario {
			seed(w, "db")
			return setOf(w.hostnames, bystander, w.keyed("db web", func(ctx context.Context, key string) error {
				return errOf(w.createDevice(ctx, key))
			}))
		}},
		{"device-create-twice-by-key", "steady.Devices.Create", func(w *world) scenario {
			seed(w, "db")
			create := step{want: "db web", call: func(ctx context.Context) error { return errOf(w.createDevice(ctx, w.key("web-1"))) }}
			return setOf(w.hostnames, bystander, create, create)
		}},
		{"device-create-and-wait", "steady.Devices.Create", func(w *world) scenario {
			states := func() (states []string) {
				for _, d := range w.sim.Metal.Devices(sim.MetalProject) {
					states = append(states, d.State)
				}
				return states
			}
			return scenario{state: func() string { return list(states()) }, invariant: eachOnce(w.hostnames), steps: []step{{
				want: "active",
				call: func(ctx context.Context) error {
					d, err := w.createDevice(ctx, w.key("web-1"))
					if err != nil {
						return err
					}
					return errOf(w.steady.Devices.WaitUntilActive(ctx, d.ID, nil))
				},
			}}}
		}},
		{"device-update-and-wait", "steady.Devices.UpdateAndWait", func(w *world) scenario {
			id, state := tagged(w, false)
			return scenario{state: state, steps: blueGreenBlue("COLOR COLOR steady-create-key:k locked=false", func(ctx context.Context, color string) error {
				return errOf(w.steady.Devices.UpdateAndWait(ctx, id, steady.DeviceUpdateRequest{Hostname: &color, Tags: []string{color}}))
			})}
		}},
		{"device-update", "steady.Devices.Update", func(w *world) scenario {
			id, state := tagged(w, false)
			return plain(state, "old new steady-create-key:k locked=false", func(ctx context.Context) error {
				return errOf3(w.steady.Devices.Update(ctx, id, steady.DeviceUpdateRequest{Tags: []string{"new"}}))
			})
		}},
		{"device-lock", "steady.Devices.Lock", func(w *world) scenario {
			id, state := tagged(w, false)
			return plain(state, "old old steady-create-key:k locked=true", func(ctx context.Context) error { return errOf3(w.steady.Devices.Lock(ctx, id)) })
		}},
		{"device-unlock", "steady.Devices.Unlock", func(w *world) scenario {
			id, state := tagged(w, true)
			return plain(state, "old old steady-create-key:k locked=false", func(ctx context.Context) error { return errOf3(w.steady.Devices.Unlock(ctx, id)) })
		}},
		{"device-delete", "steady.Devices.Delete", func(w *world) scenario {
			seed(w, "db")
			id := seed(w, "web")
			return setOf(w.hostnames, bystander, step{want: "db", unconfirmed: true, call: func(ctx context.Context) error {
				return errOf(w.steady.Devices.Delete(ctx, id, nil))
			}})
		}},
		{"device-delete-and-wait", "steady.Devices.DeleteAndWait", func(w *world) scenario {
			seed(w, "db")
			id := seed(w, "web")
			return setOf(w.hostnames, bystander, step{want: "db", call: func(ctx context.Context) error {
				return w.steady.Devices.DeleteAndWait(ctx, id, nil, nil)
			}})
		}},
		{"device-create-then-delete", "steady.Devices.DeleteAndWait", func(w *world) scenario {
			seed(w, "db")
			w.sim.Metal.Configure(sim.MetalOptions{ProvisionTime: time.Nanosecond})
			return setOf(w.hostnames, bystander,
				step{want: "db web", call: func(ctx context.Context) error { return errOf(w.createDevice(ctx, w.key("web-1"))) }},
				step{want: "db", call: w.onNewest(w.deviceIDs, func(ctx context.Context, id string) error {
					time.Sleep(time.Millisecond) // The API deletes no device that is still provisioning.
					return w.steady.Devices.DeleteAndWait(ctx, id, nil, nil)
				})})
		}},
	}
}

func (w *world) deviceIDs() (ids []string) {
	for _, d := range w.sim.Metal.Devices(sim.MetalProject) {
		ids = append(ids, d.ID)
	}
	return ids
}

// onNewest makes a call about the object that an earlier step has made.
func (w *world) onNewest(ids func() []string, do func(ctx context.Context, id string) error) call {
	var id string
	return func(ctx context.Context) error {
		if id == "" {
			all := ids()
			id = all[len(all)-1]
		}
		return do(ctx, id)
	}
}

// plain is a scenario of one call that does not read its write back.
func plain(state func() string, want string, do call) scenario {
	return scenario{state: state, steps: []step{{call: do, want: want, unconfirmed: true}}}
}

// deviceActionRows count the actions that the API has accepted, since a reboot leaves no state behind.
func deviceActionRows() (rows []row) {
	type action func(*steady.DeviceService, context.Context, string) (*steady.Response, error)
	reinstall := func(s *steady.DeviceService, ctx context.Context, id string) (*steady.Response, error) {
		return s.Reinstall(ctx, id, nil)
	}
	for _, a := range []struct {
		method, from string
		do           action
	}{
		{"PowerOn", "inactive", (*steady.DeviceService).PowerOn},
		{"PowerOff", "active", (*steady.DeviceService).PowerOff},
		{"Reboot", "active", (*steady.DeviceService).Reboot},
		{"Rescue", "active", (*steady.DeviceService).Rescue},
		{"Reinstall", "active", reinstall},
	} {
		rows = append(rows, row{"device-" + strings.ToLower(a.method), "steady.Devices." + a.method, func(w *world) scenario {
			id := w.sim.Metal.AddDevice(sim.MetalDevice{State: a.from}).ID
			accepted := func() (actions []string) {
				for _, r := range w.sim.Requests("POST /devices/*/actions") {
					if r.Applied {
						actions = append(actions, "accepted")
					}
				}
				return actions
			}
			return setOf(accepted, nil, step{want: "accepted", unconfirmed: true, once: true, call: func(ctx context.Context) error {
				return errOf(a.do(w.steady.Devices, ctx, id))
			}})
		}})
	}
	return rows
}

func (w *world) vlanNames() (names []string) {
	for _, v := range w.sim.Metal.VLANs(sim.MetalProject) {
		names = append(names, v.Description)
	}
	return names
}

func vlanRows() []row {
	bystander := []string{"a"}
	seed := func(w *world, name string) string { return w.sim.Metal.AddVLAN(sim.MetalVLAN{Description: name}).ID }
	create := func(ctx context.Context, w *world, key string) error {
		return errOf3(w.steady.VLANs.Create(ctx, sim.MetalProject, steady.VLANCreateRequest{Metro: "da", Description: "new", CreateKey: key}))
	}
	ids := func(w *world) func() []string {
		return func() (ids []string) {
			for _, v := range w.sim.Metal.VLANs(sim.MetalProject) {
				ids = append(ids, v.ID)
			}
			return ids
		}
	}
	return []row{
		{"vlan-create", "steady.VLANs.Create", func(w *world) scenario {
			seed(w, "a")
			return setOf(w.vlanNames, bystander, w.keyed("a new", func(ctx context.Context, key string) error { return create(ctx, w, key) }))
		}},
		{"vlan-create-delete-create", "steady.VLANs.Create steady.VLANs.DeleteAndWait", func(w *world) scenario {
			seed(w, "a")
			byKey := step{want: "a new", call: func(ctx context.Context) error { return create(ctx, w, w.key("storage")) }}
			remove := step{want: "a", call: w.onNewest(ids(w), func(ctx context.Context, id string) error {
				return w.steady.VLANs.DeleteAndWait(ctx, id, nil)
			})}
			return setOf(w.vlanNames, bystander, byKey, byKey, remove, byKey)
		}},
		{"raw-metal", "steady.DoMetal", func(w *world) scenario {
			seed(w, "a")
			return setOf(w.vlanNames, bystander, step{want: "a new", unconfirmed: true, once: true, call: func(ctx context.Context) error {
				body := map[string]string{"metro": "da", "description": "new"}
				return errOf(w.steady.DoMetal(ctx, http.MethodPost, "/projects/"+sim.MetalProject+"/virtual-networks", body, nil))
			}})
		}},
		{"vlan-update", "steady.VLANs.Update", func(w *world) scenario {
			id := seed(w, "old")
			return plain(func() string { return list(w.vlanNames()) }, "new", func(ctx context.Context) error {
				return errOf3(w.steady.VLANs.Update(ctx, id, steady.VLANUpdateRequest{Description: new("new")}))
			})
		}},
		{"vlan-update-and-wait", "steady.VLANs.UpdateAndWait", func(w *world) scenario {
			seed(w, "a")
			id := seed(w, "old")
			return setOf(w.vlanNames, bystander, blueGreenBlue("a COLOR", func(ctx context.Context, color string) error {
				return errOf(w.steady.VLANs.UpdateAndWait(ctx, id, steady.VLANUpdateRequest{Description: &color}))
			})...)
		}},
		{"vlan-delete", "steady.VLANs.Delete", func(w *world) scenario {
			seed(w, "a")
			id := seed(w, "old")
			return setOf(w.vlanNames, bystander, step{want: "a", unconfirmed: true, call: func(ctx context.Context) error {
				return errOf(w.steady.VLANs.Delete(ctx, id))
			}})
		}},
		{"vlan-detach-and-delete", "steady.VLANs.DeleteAndWait", func(w *world) scenario {
			n := w.seedNetwork("hybrid", "eth1", "a", "b")
			state := func() string { return list(w.vlanNames()) + "; " + n.state() }
			return scenario{state: state, invariant: n.keeps("eth1:a"), steps: []step{{want: "a c; hybrid eth1:a", call: func(ctx context.Context) error {
				return w.steady.VLANs.DeleteAndWait(ctx, n.vlan["b"], &steady.VLANDeleteOptions{Detach: true})
			}}}}
		}},
	}
}
