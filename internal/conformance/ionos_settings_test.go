package conformance

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/sim"
)

// guardedNIC is a NIC whose firewall is off, and the groups a, b and c in its data center.
type guardedNIC struct {
	ionos *sim.IONOS
	ref   steady.NICRef
	group map[string]string // It holds the ids by name.
}

func (w *world) seedGuardedNIC() guardedNIC {
	n := guardedNIC{ionos: w.sim.IONOS, group: map[string]string{}}
	n.ref = steady.NICRef(n.ionos.AddNamedNIC(sim.IONOSNIC{}, sim.IONOSNICState{Name: "old"}, seededRule("admin", 22)))
	for _, name := range []string{"a", "b", "c"} {
		n.group[name] = n.ionos.AddNamedGroup(sim.IONOSGroup{DatacenterID: n.ref.DatacenterID}, name).GroupID
	}
	return n
}

func (n guardedNIC) groupsOf(memberID string) (names []string) {
	for _, attached := range n.ionos.AttachedGroups(memberID) {
		for name, id := range n.group {
			if id == attached {
				names = append(names, name)
			}
		}
	}
	return names
}

func settingsRows() []row {
	return []row{
		{"nic-update", "steady.Firewall.UpdateNIC", func(w *world) scenario {
			n := w.seedGuardedNIC()
			state := func() string {
				nic, _ := n.ionos.NIC(n.ref.NICID)
				return fmt.Sprint(nic.Name, " ", w.rulesOf(n.ref.NICID))
			}
			return scenario{state: state, steps: blueGreenBlue("COLOR [admin:22]", func(ctx context.Context, color string) error {
				return errOf3(w.steady.Firewall.UpdateNIC(ctx, n.ref, steady.NICPatch{Name: steady.Some(color)}))
			})}
		}},
		{"group-update", "steady.Firewall.UpdateSecurityGroup", func(w *world) scenario {
			group := steady.SecurityGroupRef(w.sim.IONOS.AddGroup(sim.IONOSGroup{}))
			state := func() string {
				name, exists := w.sim.IONOS.GroupName(group.GroupID)
				require.True(w.t, exists)
				return name
			}
			return scenario{state: state, steps: blueGreenBlue("COLOR", func(ctx context.Context, color string) error {
				return errOf3(w.steady.Firewall.UpdateSecurityGroup(ctx, group, steady.SecurityGroupPatch{Name: steady.Some(color)}))
			})}
		}},
		attachRow("nic", func(nic steady.NICRef) (steady.GroupMember, string) { return nic, nic.NICID }),
		attachRow("server", func(nic steady.NICRef) (steady.GroupMember, string) {
			return steady.ServerRef{DatacenterID: nic.DatacenterID, ServerID: nic.ServerID}, nic.ServerID
		}),
		{"nic-sync", "steady.Firewall.SyncNIC", func(w *world) scenario {
			n := w.seedGuardedNIC()
			rules := func() []string { return w.rulesOf(n.ref.NICID) }
			state := func() string {
				nic, _ := n.ionos.NIC(n.ref.NICID)
				return fmt.Sprint(nic.FirewallActive, " ", list(rules()), " ", list(n.groupsOf(n.ref.NICID)))
			}
			want := steady.NICFirewall{
				Active: steady.Some(true), SecurityGroupIDs: steady.Some([]string{n.group["a"]}),
				Rules: []steady.FirewallRuleSpec{tcpRule("admin", 22), tcpRule("web", 443)},
			}
			sync := step{want: "true admin:22 web:443 a", call: func(ctx context.Context) error {
				return errOf(w.steady.Firewall.SyncNIC(ctx, n.ref, want, &steady.NICSyncOptions{Prune: true}))
			}}
			return scenario{state: state, invariant: eachOnce(rules, "admin:22"), steps: []step{sync, sync}}
		}},
		{"account-sync", "steady.Firewall.SyncAll", func(w *world) scenario {
			n := w.seedGuardedNIC()
			n.ionos.SetNIC(n.ref.NICID, sim.IONOSNICState{FirewallActive: true})
			n.ionos.SetAttachedGroups(n.ref.NICID, n.group["a"])
			rules := func() []string { return slices.Concat(w.rulesOf(n.ref.NICID), w.rulesOf(n.group["a"])) }
			state := func() string { return fmt.Sprint(w.rulesOf(n.ref.NICID), " ", w.rulesOf(n.group["a"])) }
			// The rule moves from the NIC to its group, and back.
			sync := func(want string, onNIC, inGroup []steady.FirewallRuleSpec) step {
				wanted := []steady.WantedDatacenter{{
					ID:      n.ref.DatacenterID,
					Groups:  []steady.WantedGroup{{Name: "a", Rules: inGroup}},
					Servers: []steady.WantedServer{{ID: n.ref.ServerID, NICs: []steady.WantedNIC{{ID: n.ref.NICID, Rules: onNIC}}}},
				}}
				return step{want: want, call: func(ctx context.Context) error {
					return errOf(w.steady.Firewall.SyncAll(ctx, wanted, &steady.SyncAllOptions{Prune: true, AllowEmpty: true}))
				}}
			}
			admin, none := []steady.FirewallRuleSpec{tcpRule("admin", 22)}, []steady.FirewallRuleSpec{}
			somewhere := func() []string { return slices.Compact(rules()) }
			return scenario{state: state, invariant: eachOnce(somewhere, "admin:22"), steps: []step{
				sync("[] [admin:22]", none, admin), sync("[admin:22] []", admin, none),
			}}
		}},
		{"raw-ionos", "steady.DoIONOS", func(w *world) scenario {
			o := w.seedOwner("nic")
			nic := o.ref.(steady.NICRef)
			path := "/datacenters/" + nic.DatacenterID + "/servers/" + nic.ServerID + "/nics/" + nic.NICID + "/firewallrules"
			return o.scenario(step{want: "admin:22 old:80 raw:any", unconfirmed: true, once: true, call: func(ctx context.Context) error {
				body := map[string]any{"properties": map[string]string{"name": "raw", "protocol": "TCP"}}
				return errOf(w.steady.DoIONOS(ctx, http.MethodPost, path, body, nil))
			}})
		}},
	}
}

// attachRow has writes that carry the whole list, so one that starts from a stale read drops a group.
func attachRow(kind string, pick func(steady.NICRef) (member steady.GroupMember, id string)) row {
	return row{kind + "-attach-detach", "steady.Firewall.AttachSecurityGroups steady.Firewall.DetachSecurityGroups", func(w *world) scenario {
		n := w.seedGuardedNIC()
		member, id := pick(n.ref)
		n.ionos.SetAttachedGroups(id, n.group["a"])
		attach := func(name, want string) step {
			return step{want: want, call: func(ctx context.Context) error {
				return errOf(w.steady.Firewall.AttachSecurityGroups(ctx, member, n.group[name]))
			}}
		}
		detach := step{want: "a b", call: func(ctx context.Context) error {
			return errOf(w.steady.Firewall.DetachSecurityGroups(ctx, member, n.group["c"]))
		}}
		return setOf(func() []string { return n.groupsOf(id) }, []string{"a"}, attach("b", "a b"), attach("c", "a b c"), detach)
	}}
}
