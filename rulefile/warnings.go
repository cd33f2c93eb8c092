package rulefile

import (
	"cmp"
	"strings"

	"github.com/steady-sdk/steady"
)

// Warnings returns those that the file shows by itself: rules that have no effect or are shadowed, and rules
// behind a firewall that it turns off. What the file does not state is taken to be no obstacle.
func (f *File) Warnings() []steady.FirewallWarning {
	warnings := steady.RuleWarnings(f.Rules)
	add := func(kind, path string, found []steady.FirewallWarning) {
		subject := &steady.FirewallObject{Kind: kind, Path: path}
		for _, warning := range found {
			if warning.Code != "blocks-everything" { // That also depends on the NIC's groups.
				warning.Subject = subject.String()
				warnings = append(warnings, warning)
			}
		}
	}
	for _, dc := range f.Datacenters {
		dcName := cmp.Or(dc.Name, dc.ID)
		for _, group := range dc.Groups {
			add("group", dcName+"/"+cmp.Or(group.Name, group.ID), steady.RuleWarnings(group.Rules))
		}
		for _, server := range dc.Servers {
			for _, nic := range server.NICs {
				if len(nic.Rules) == 0 {
					continue
				}
				path := strings.Join([]string{dcName, cmp.Or(server.Name, server.ID), cmp.Or(nic.Name, nic.ID)}, "/")
				add("nic", path, steady.NICWarnings(nic.FirewallActive.Or(true), cmp.Or(nic.FirewallDirection, steady.DirectionBidirectional), nic.Rules))
			}
		}
	}
	return warnings
}
