package conformance

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/sim"
)

func ionosRows() []row {
	return slices.Concat(ruleRows("nic"), ruleRows("group"), ownerRows(), settingsRows())
}

func tcpRule(name string, port int) steady.FirewallRuleSpec {
	return steady.FirewallRuleSpec{Name: name, Protocol: steady.ProtocolTCP, PortRangeStart: steady.Some(port), PortRangeEnd: steady.Some(port)}
}

func seededRule(name string, port int) sim.IONOSRule {
	return sim.IONOSRule{Name: name, Protocol: "TCP", PortRangeStart: &port, PortRangeEnd: &port}
}

// rulesOf reads like "admin:22".
func (w *world) rulesOf(ownerID string) (rules []string) {
	for _, r := range w.sim.IONOS.Rules(ownerID) {
		port := "any"
		if r.PortRangeStart != nil {
			port = fmt.Sprint(*r.PortRangeStart)
		}
		rules = append(rules, r.Name+":"+port)
	}
	return rules
}

// ruleOwner is a NIC or group with the rules admin:22 and old:80.
type ruleOwner struct {
	ref     steady.RuleOwner
	id, old string
	w       *world
}

func (w *world) seedOwner(kind string) ruleOwner {
	o := ruleOwner{w: w}
	if kind == "nic" {
		nic := w.sim.IONOS.AddNIC(sim.IONOSNIC{})
		o.ref, o.id = steady.NICRef(nic), nic.NICID
	} else {
		group := w.sim.IONOS.AddGroup(sim.IONOSGroup{})
		o.ref, o.id = steady.SecurityGroupRef(group), group.GroupID
	}
	w.sim.IONOS.AddRule(o.id, seededRule("admin", 22))
	o.old = w.sim.IONOS.AddRule(o.id, seededRule("old", 80)).ID
	return o
}

func (o ruleOwner) scenario(steps ...step) scenario {
	return setOf(func() []string { return o.w.rulesOf(o.id) }, []string{"admin:22"}, steps...)
}

func (o ruleOwner) ruleIDs() (ids []string) {
	for _, r := range o.w.sim.IONOS.Rules(o.id) {
		ids = append(ids, r.ID)
	}
	return ids
}

func ruleRows(kind string) []row {
	on := func(name, covers string, steps func(w *world, o ruleOwner) []step) row {
		return row{kind + "-rule-" + name, covers, func(w *world) scenario {
			o := w.seedOwner(kind)
			return o.scenario(steps(w, o)...)
		}}
	}
	webRule := func(key string) steady.FirewallRuleSpec {
		spec := tcpRule("web", 443)
		spec.CreateKey = key
		return spec
	}
	const withWeb = "admin:22 old:80 web:443"
	rows := []row{
		on("create", "steady.Firewall.Create", func(w *world, o ruleOwner) []step {
			var made *steady.FirewallRule
			return []step{w.keyed(withWeb, func(ctx context.Context, key string) (err error) {
				if made != nil && key == "" {
					// The rule came back beside an error, so the caller has its id and makes no other.
					err = errOf3(w.steady.Firewall.Update(ctx, o.ref, made.ID, webRule("")))
					neverCameToBe := errors.Is(err, steady.ErrNotFound) && !slices.Contains(o.ruleIDs(), made.ID)
					if !neverCameToBe {
						return err
					}
				}
				made, _, err = w.steady.Firewall.Create(ctx, o.ref, webRule(key))
				if errors.Is(err, steady.ErrRequestFailed) {
					made = nil
				}
				return err
			})}
		}),
		on("create-delete-create", "steady.Firewall.Create steady.Firewall.Delete", func(w *world, o ruleOwner) []step {
			create := step{want: withWeb, call: func(ctx context.Context) error {
				return errOf3(w.steady.Firewall.Create(ctx, o.ref, webRule(w.key("web"))))
			}}
			remove := step{want: "admin:22 old:80", call: w.onNewest(o.ruleIDs, func(ctx context.Context, id string) error {
				return errOf(w.steady.Firewall.Delete(ctx, o.ref, id))
			})}
			return []step{create, create, remove, create}
		}),
		on("update", "steady.Firewall.Update", func(w *world, o ruleOwner) []step {
			return blueGreenBlue("admin:22 COLOR:443", func(ctx context.Context, color string) error {
				return errOf3(w.steady.Firewall.Update(ctx, o.ref, o.old, tcpRule(color, 443)))
			})
		}),
		on("patch", "steady.Firewall.Patch", func(w *world, o ruleOwner) []step {
			return blueGreenBlue("admin:22 COLOR:80", func(ctx context.Context, color string) error {
				return errOf3(w.steady.Firewall.Patch(ctx, o.ref, o.old, steady.FirewallRulePatch{Name: steady.Some(color)}))
			})
		}),
		on("delete", "steady.Firewall.Delete", func(w *world, o ruleOwner) []step {
			return []step{{want: "admin:22", call: func(ctx context.Context) error { return errOf(w.steady.Firewall.Delete(ctx, o.ref, o.old)) }}}
		}),
		on("sync", "steady.Firewall.Sync", func(w *world, o ruleOwner) []step {
			sync := func(want string, rules ...steady.FirewallRuleSpec) step {
				return step{want: want, call: func(ctx context.Context) error {
					return errOf(w.steady.Firewall.Sync(ctx, o.ref, append(rules, tcpRule("admin", 22)), &steady.SyncOptions{Prune: true}))
				}}
			}
			return []step{sync("admin:22 db:5432 web:443", tcpRule("db", 5432), tcpRule("web", 443)), sync("admin:22 old:80", tcpRule("old", 80))}
		}),
	}
	if kind != "nic" {
		return rows
	}
	started := func(method, want string, start func(ctx context.Context, s *steady.FirewallService, o ruleOwner) (*steady.PendingRuleWrite, *steady.Response, error)) row {
		return on("start-"+strings.ToLower(method), "steady.Firewall.Start"+method, func(w *world, o ruleOwner) []step {
			return []step{{want: want, call: func(ctx context.Context) error {
				pending, _, err := start(ctx, w.steady.Firewall, o)
				if err != nil {
					return err
				}
				return errOf(pending.Wait(ctx, nil))
			}}}
		})
	}
	return append(rows,
		started("Create", withWeb, func(ctx context.Context, s *steady.FirewallService, o ruleOwner) (*steady.PendingRuleWrite, *steady.Response, error) {
			return s.StartCreate(ctx, o.ref, webRule(o.w.key("web")))
		}),
		started("Update", "admin:22 web:443", func(ctx context.Context, s *steady.FirewallService, o ruleOwner) (*steady.PendingRuleWrite, *steady.Response, error) {
			return s.StartUpdate(ctx, o.ref, o.old, webRule(""))
		}),
		started("Patch", "admin:22 web:80", func(ctx context.Context, s *steady.FirewallService, o ruleOwner) (*steady.PendingRuleWrite, *steady.Response, error) {
			return s.StartPatch(ctx, o.ref, o.old, steady.FirewallRulePatch{Name: steady.Some("web")})
		}),
		started("Delete", "admin:22", func(ctx context.Context, s *steady.FirewallService, o ruleOwner) (*steady.PendingRuleWrite, *steady.Response, error) {
			return s.StartDelete(ctx, o.ref, o.old)
		}),
	)
}

// owners spells each NIC and group by its rules.
func (w *world) owners() (all []string) {
	for _, id := range w.sim.IONOS.Owners() {
		all = append(all, "["+list(w.rulesOf(id))+"]")
	}
	return all
}

func ownerRows() []row {
	const bystander = "[admin:22]"
	on := func(name, covers string, steps func(w *world, nic sim.IONOSNIC) []step) row {
		return row{name, covers, func(w *world) scenario {
			nic := w.sim.IONOS.AddNIC(sim.IONOSNIC{}, seededRule("admin", 22))
			return setOf(w.owners, []string{bystander}, steps(w, nic)...)
		}}
	}
	rules := []steady.FirewallRuleSpec{tcpRule("db", 5432), tcpRule("web", 443)}
	const withNew = bystander + " [db:5432 web:443]"
	return []row{
		on("nic-create-delete", "steady.Firewall.CreateNIC steady.Firewall.DeleteNIC", func(w *world, nic sim.IONOSNIC) []step {
			create := step{want: withNew, call: func(ctx context.Context) error {
				return errOf3(w.steady.Firewall.CreateNIC(ctx, nic.DatacenterID, nic.ServerID, steady.NICSpec{LAN: 1, Rules: rules, CreateKey: w.key("web")}))
			}}
			return []step{create, create, {want: bystander, call: w.onNewest(w.sim.IONOS.Owners, func(ctx context.Context, id string) error {
				return errOf(w.steady.Firewall.DeleteNIC(ctx, steady.NICRef{DatacenterID: nic.DatacenterID, ServerID: nic.ServerID, NICID: id}))
			})}}
		}),
		on("group-create-delete", "steady.Firewall.CreateSecurityGroup steady.Firewall.DeleteSecurityGroup", func(w *world, nic sim.IONOSNIC) []step {
			create := step{want: withNew, call: func(ctx context.Context) error {
				return errOf3(w.steady.Firewall.CreateSecurityGroup(ctx, nic.DatacenterID, steady.SecurityGroupSpec{Name: "web", Rules: rules, CreateKey: w.key("web")}))
			}}
			return []step{create, create, {want: bystander, call: w.onNewest(w.sim.IONOS.Owners, func(ctx context.Context, id string) error {
				return errOf(w.steady.Firewall.DeleteSecurityGroup(ctx, steady.SecurityGroupRef{DatacenterID: nic.DatacenterID, GroupID: id}))
			})}}
		}),
	}
}
