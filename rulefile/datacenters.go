package rulefile

import (
	"fmt"
	"strings"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/internal/document"
)

var (
	datacenterKeys = document.KeySet{Known: []string{"name", "id", "groups", "servers"}}
	groupKeys      = document.KeySet{Known: []string{"name", "id", "description", "rules", "delete"}}
	// A server's groups have a key of their own, so that a NIC's, indented too little, cannot come to apply to all NICs.
	serverKeys = document.KeySet{Known: []string{"name", "id", "serverGroups", "nics"}}
	nicKeys    = document.KeySet{
		Known:    []string{"name", "id", "firewallActive", "firewallType", "groups", "rules"},
		Synonyms: map[string]string{"firewall": "firewallActive"},
	}
)

// entries reads a list of objects within the entry parent, and notes the line of each.
// read is given the object's own place, as a [steady.EntryError] spells it.
func entries[T any](r *reader, parent string, list document.Field, keys document.KeySet, read func(string, document.Ref, document.Fields) T) []T {
	index := -1
	return document.Objects(&r.Reader, list, keys, func(ref document.Ref, own document.Fields) T {
		index++
		return read(r.notePlace(parent, list.Key, index, ref.Line), ref, own)
	})
}

// notePlace returns the place of a list's element, and notes its line.
func (r *reader) notePlace(parent, list string, index, line int) string {
	place := strings.TrimPrefix(fmt.Sprintf("%s.%s[%d]", parent, list, index), ".")
	r.lines[place] = line
	if len(r.lines) > maxEntries {
		r.GiveUp(line, "there are more than %d data centers, groups, servers, NICs and attachments", maxEntries)
	}
	return place
}

func (r *reader) datacenter(place string, ref document.Ref, own document.Fields) steady.WantedDatacenter {
	dc := steady.WantedDatacenter{Name: ref.Name, ID: ref.ID}
	for _, f := range own {
		switch f.Key {
		case "groups":
			dc.Groups = entries(r, place, f, groupKeys, r.group)
		case "servers":
			dc.Servers = entries(r, place, f, serverKeys, r.server)
		}
	}
	return dc
}

func (r *reader) group(_ string, ref document.Ref, own document.Fields) steady.WantedGroup {
	group := steady.WantedGroup{Name: ref.Name, ID: ref.ID}
	for _, f := range own {
		switch f.Key {
		case "description":
			group.Description = steady.Some(r.Verbatim(f))
		case "rules":
			group.Rules = r.ruleList(f)
		case "delete":
			group.Delete = r.onOrOff(f).Or(false)
		}
	}
	if group.Delete && own.Has("rules", "description") {
		r.Faults.Add(ref.Line, "delete: a group that is deleted takes no rules and no description")
	}
	return group
}

func (r *reader) server(place string, ref document.Ref, own document.Fields) steady.WantedServer {
	server := steady.WantedServer{Name: ref.Name, ID: ref.ID}
	for _, f := range own {
		switch f.Key {
		case "serverGroups":
			server.Groups = r.groupNames(place, f)
		case "nics":
			server.NICs = entries(r, place, f, nicKeys, r.nic)
		}
	}
	return server
}

func (r *reader) nic(place string, ref document.Ref, own document.Fields) steady.WantedNIC {
	nic := steady.WantedNIC{Name: ref.Name, ID: ref.ID}
	for _, f := range own {
		switch f.Key {
		case "firewallActive":
			nic.FirewallActive = r.onOrOff(f)
		case "firewallType":
			nic.FirewallDirection = r.firewallDirection(f)
		case "groups":
			nic.Groups = r.groupNames(place, f)
		case "rules":
			nic.Rules = r.ruleList(f)
		}
	}
	return nic
}

// groupNames reads a list of names or ids. The result is never nil.
func (r *reader) groupNames(place string, f document.Field) []string {
	names := []string{}
	for i, item := range r.List(f) {
		if r.Stopped() {
			break
		}
		if item.Tag == "!!null" {
			r.Faults.Add(item.Line, "%s: want the name or id of a group", f.Key)
			continue
		}
		r.notePlace(place, f.Key, i, item.Line)
		names = append(names, r.Verbatim(document.Field{Key: f.Key, Line: item.Line, Value: item}))
	}
	return names
}

func (r *reader) onOrOff(f document.Field) steady.Optional[bool] {
	text, isSet := r.Text(f)
	if !isSet {
		return steady.Optional[bool]{}
	}
	on, err := document.ParseSwitch(text)
	if err != nil {
		r.Faults.Add(f.Line, "%s: %.64q: %v", f.Key, text, err)
	}
	return steady.Some(on)
}

func (r *reader) firewallDirection(f document.Field) steady.Direction {
	text, isSet := r.Text(f)
	if !isSet {
		return ""
	}
	direction := steady.Direction(strings.ToUpper(text))
	if (steady.NICPatch{FirewallDirection: steady.Some(direction)}).Validate() != nil {
		r.Faults.Add(f.Line, "%s: %.64q: want ingress, egress or bidirectional", f.Key, text)
	}
	return direction
}
