package steady

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/steady-sdk/steady/internal/rest"
)

// WantedDatacenter is the part of a data center that [FirewallService.SyncAll] manages. Package rulefile reads
// and writes it as a file.
//
// Here and in its parts, an object has a Name, an ID or both, and then the ID decides. A list that is nil is
// not managed, even with Prune. An empty one means none.
type WantedDatacenter struct {
	Name    string         `json:"name,omitempty"`
	ID      string         `json:"id,omitempty"`
	Groups  []WantedGroup  `json:"groups,omitzero"`
	Servers []WantedServer `json:"servers,omitzero"`
}

// WantedGroup is a security group. If no group has its name, it is created.
type WantedGroup struct {
	Name        string             `json:"name,omitempty"`
	ID          string             `json:"id,omitempty"`
	Description Optional[string]   `json:"description,omitzero"`
	Rules       []FirewallRuleSpec `json:"rules,omitzero"`
	// Delete removes the group, if it exists. The same sync must detach it from all its members.
	Delete bool `json:"delete,omitempty"`
}

// WantedServer is a server, which must exist.
type WantedServer struct {
	Name string `json:"name,omitempty"`
	ID   string `json:"id,omitempty"`
	// Groups are the names or ids of the groups to attach. They apply to all the server's NICs.
	Groups []string    `json:"serverGroups,omitzero"`
	NICs   []WantedNIC `json:"nics,omitzero"`
	// Detach names groups to take off even without Prune. It is no part of a file.
	Detach []string `json:"-"`
}

// WantedNIC is a NIC, which must exist.
type WantedNIC struct {
	Name              string         `json:"name,omitempty"`
	ID                string         `json:"id,omitempty"`
	FirewallActive    Optional[bool] `json:"firewallActive,omitzero"` // Absent keeps the setting.
	FirewallDirection Direction      `json:"firewallType,omitempty"`  // Empty keeps the setting.
	// Groups are the names or ids of the groups to attach.
	Groups []string           `json:"groups,omitzero"`
	Rules  []FirewallRuleSpec `json:"rules,omitzero"`
	// Detach names groups to take off even without Prune. It is no part of a file.
	Detach []string `json:"-"`
	// Patch changes the NIC's addresses, DHCP or name, and to rename it takes its ID. It is no part of a file.
	Patch NICPatch `json:"-"`
}

// EntryError is a fault in one entry of what [FirewallService.SyncAll] was given. It matches
// [ErrNotFound] for a name that nothing has, and [ErrInvalid] otherwise.
type EntryError struct {
	// Entry is its place, by the JSON names, such as "datacenters[0].servers[2].nics[0].groups[1]".
	Entry string
	Err   error
}

func (e *EntryError) Error() string { return e.Entry + ": " + e.Err.Error() }

// Unwrap returns the fault.
func (e *EntryError) Unwrap() error { return e.Err }

// entry is an [EntryError.Entry].
type entry string

// accountEntry holds the list of data centers.
const accountEntry entry = ""

func (e entry) item(list string, index int) entry {
	if e != accountEntry {
		e += "."
	}
	return entry(fmt.Sprintf("%s%s[%d]", e, list, index))
}

// entryErrors collects faults, so that one call reports them all.
type entryErrors []error

// add ignores a nil error.
func (errs *entryErrors) add(at entry, err error) {
	if err != nil {
		*errs = append(*errs, &EntryError{Entry: string(at), Err: err})
	}
}

// validateWanted reports the faults that show without the account.
func validateWanted(datacenters []WantedDatacenter) error {
	if datacenters == nil {
		return rest.Invalid("datacenters", "there are none")
	}
	var faults entryErrors
	for i, dc := range datacenters {
		at := accountEntry.item("datacenters", i)
		faults.add(at, checkNamed(dc.Name, dc.ID))
		for j, group := range dc.Groups {
			faults.add(at.item("groups", j), group.validate())
		}
		for j, server := range dc.Servers {
			serverEntry := at.item("servers", j)
			faults.add(serverEntry, checkNamed(server.Name, server.ID))
			for k, nic := range server.NICs {
				faults.add(serverEntry.item("nics", k), nic.validate())
			}
		}
	}
	return errors.Join(faults...)
}

func checkNamed(name, id string) error {
	if cmp.Or(id, name) == "" {
		return rest.Invalid("name", "each entry needs a name or an id")
	}
	return nil
}

func (g WantedGroup) validate() error {
	if g.Delete && (g.Rules != nil || !g.Description.IsZero()) {
		return rest.Invalid("delete", "a group that is deleted takes no rules and no description")
	}
	return errors.Join(checkNamed(g.Name, g.ID), SecurityGroupPatch{Description: g.Description}.validate(), ValidateRules(g.Rules))
}

func (n WantedNIC) validate() error {
	switch {
	case !n.Patch.FirewallActive.IsZero() || !n.Patch.FirewallDirection.IsZero():
		return rest.Invalid("Patch", "the firewall's settings go in FirewallActive and FirewallDirection")
	case n.Patch.Name.IsSet() && n.ID == "":
		return rest.Invalid("Patch", "to rename a NIC takes its ID, or the next call would not find it")
	}
	patch := n.Patch
	patch.FirewallActive = n.FirewallActive
	if n.FirewallDirection != "" {
		patch.FirewallDirection = Some(n.FirewallDirection)
	}
	return errors.Join(checkNamed(n.Name, n.ID), patch.Validate(), ValidateRules(n.Rules))
}
