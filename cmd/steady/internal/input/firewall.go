package input

import (
	"errors"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/drift"
)

const maxFirewallMiB = 16

// Firewall is a file for "steady firewall sync". Exactly one of its fields is not nil.
// Its JSON form is such a file.
//
// Throughout, a list that is nil was left out of the file and is not managed,
// and an empty one was written as [].
type Firewall struct {
	// Rules are those of one NIC or group, which the command line names.
	Rules []steady.FirewallRuleSpec `json:"rules,omitzero"`
	// Datacenters hold the NICs and groups that the file names itself.
	Datacenters []Datacenter `json:"datacenters,omitzero"`
}

// Ref is how a file names an object. If there is an ID, it decides, and Name is only a label.
type Ref struct {
	Name string `json:"name,omitempty"`
	ID   string `json:"id,omitempty"`
	Line int    `json:"-"`
}

// GroupRef is an entry in a list of attached groups.
type GroupRef struct {
	NameOrID string
	Line     int
}

// MarshalText returns the name or id.
func (g GroupRef) MarshalText() ([]byte, error) { return []byte(g.NameOrID), nil }

// Datacenter is the part of a data center that a file manages.
type Datacenter struct {
	Ref
	Groups  []Group  `json:"groups,omitzero"`
	Servers []Server `json:"servers,omitzero"`
}

// Group is a security group.
type Group struct {
	Ref
	Description steady.Optional[string]   `json:"description,omitzero"`
	Rules       []steady.FirewallRuleSpec `json:"rules,omitzero"`
}

// Server is a server, whose Groups apply to all its NICs.
type Server struct {
	Ref
	Groups []GroupRef `json:"serverGroups,omitzero"`
	NICs   []NIC      `json:"nics,omitzero"`
}

// NIC is a NIC's firewall. Settings that are absent or empty are not managed.
type NIC struct {
	Ref
	FirewallActive    steady.Optional[bool]     `json:"firewallActive,omitzero"`
	FirewallDirection steady.Direction          `json:"firewallType,omitempty"`
	Groups            []GroupRef                `json:"groups,omitzero"`
	Rules             []steady.FirewallRuleSpec `json:"rules,omitzero"`
}

var (
	// "steady firewall list --json" prints warnings beside the rules.
	fileKeys       = keySet{known: []string{"rules", "datacenters"}, ignored: []string{"warnings"}, extensions: true}
	apiListKeys    = keySet{known: []string{"items"}, ignored: []string{"id", "type", "href", "offset", "limit", "links"}}
	datacenterKeys = keySet{known: []string{"name", "id", "groups", "servers"}}
	groupKeys      = keySet{known: []string{"name", "id", "description", "rules"}}
	// A server's groups have a key of their own, so that a NIC's, indented too little, cannot come to apply to all NICs.
	serverKeys = keySet{known: []string{"name", "id", "serverGroups", "nics"}}
	nicKeys    = keySet{
		known:    []string{"name", "id", "firewallActive", "firewallType", "groups", "rules"},
		synonyms: map[string]string{"firewall": "firewallActive"},
	}
)

// ReadFirewall reads JSON or YAML: a list of rules, alone, under the key "rules"
// or as the IONOS API lists them, or else data centers under the key "datacenters".
// All the rules that it returns are valid. Faults in the content come as [Faults].
func ReadFirewall(name string, in io.Reader) (*Firewall, error) {
	root, err := readDocument(name, in, maxFirewallMiB)
	if err != nil {
		return nil, err
	}
	if root == nil {
		return nil, errors.New(`it is empty; a set with no rules is written "rules: []"`)
	}
	r := &reader{}
	file := r.file(root)
	if err := r.faults.err(); err != nil {
		return nil, err
	}
	return file, nil
}

func (r *reader) file(root *yaml.Node) *Firewall {
	if root.Kind == yaml.SequenceNode {
		return &Firewall{Rules: r.ruleList(field{"rules", root.Line, root})}
	}
	if hasKey(root, "items") {
		return &Firewall{Rules: r.apiList(root)}
	}
	var top fields
	if root.Kind == yaml.MappingNode {
		top = r.fields(root, fileKeys)
	}
	rules, hasRules := top.get("rules")
	datacenters, hasDatacenters := top.get("datacenters")
	switch {
	case hasRules && hasDatacenters:
		r.faults.add(rules.line, `"rules" cannot be beside "datacenters": put them under a NIC or a group`)
	case hasRules:
		return &Firewall{Rules: r.ruleList(rules)}
	case hasDatacenters:
		return &Firewall{Datacenters: readObjects(r, datacenters, datacenterKeys, r.datacenter)}
	case len(r.faults) == 0:
		r.faults.add(root.Line, `want a list of rules, alone or under the key "rules", or the key "datacenters"`)
	}
	return nil
}

// apiList reads a reply of the API. One page of several is refused, since --prune would delete the rest.
func (r *reader) apiList(root *yaml.Node) []steady.FirewallRuleSpec {
	reply := r.fields(root, apiListKeys)
	const partial = "this reply is only one page of the rules"
	if links, ok := reply.get("links"); ok && hasKey(links.value, "next") {
		r.faults.add(links.line, partial)
	}
	if offset, ok := reply.get("offset"); ok && strings.Trim(offset.value.Value, " 0.") != "" {
		r.faults.add(offset.line, partial)
	}
	items, ok := reply.get("items")
	if !ok {
		return nil
	}
	return r.ruleList(items)
}

// readObjects reads a list of things that have a name or an id, each at most once. The result is never nil.
func readObjects[T any](r *reader, list field, keys keySet, read func(Ref, fields) T) []T {
	objects := []T{}
	firstLines := map[Ref]int{}
	for _, item := range r.list(list) {
		if r.stopped() {
			break
		}
		if item.Kind != yaml.MappingNode {
			r.faults.add(item.Line, "%s: want entries with the keys %s", list.key, strings.Join(keys.known, ", "))
			continue
		}
		own := r.fields(item, keys)
		ref := r.ref(item.Line, own)
		identity := Ref{Name: ref.Name}
		if ref.ID != "" {
			identity = Ref{ID: strings.ToLower(ref.ID)}
		}
		first, repeated := firstLines[identity]
		switch {
		case identity == Ref{}:
			r.faults.add(item.Line, "%s: each entry needs a name or an id", list.key)
		case repeated:
			r.faults.add(item.Line, "%s: %.64q is repeated: it is on line %d too", list.key, identity.Name+identity.ID, first)
		default:
			firstLines[identity] = item.Line
		}
		objects = append(objects, read(ref, own))
	}
	return objects
}

func (r *reader) ref(line int, own fields) Ref {
	ref := Ref{Line: line}
	if f, ok := own.get("name"); ok {
		ref.Name = r.verbatim(f)
	}
	if f, ok := own.get("id"); ok {
		ref.ID, _ = r.text(f)
	}
	return ref
}

// verbatim is [reader.text] with the spaces kept, and "" for null.
func (r *reader) verbatim(f field) string {
	if _, isSet := r.text(f); !isSet {
		return ""
	}
	return f.value.Value
}

func (r *reader) datacenter(ref Ref, own fields) Datacenter {
	dc := Datacenter{Ref: ref}
	if f, ok := own.get("groups"); ok {
		dc.Groups = readObjects(r, f, groupKeys, r.group)
	}
	if f, ok := own.get("servers"); ok {
		dc.Servers = readObjects(r, f, serverKeys, r.server)
	}
	return dc
}

func (r *reader) group(ref Ref, own fields) Group {
	group := Group{Ref: ref}
	if f, ok := own.get("description"); ok {
		group.Description = drift.Some(r.verbatim(f))
	}
	if f, ok := own.get("rules"); ok {
		group.Rules = r.ruleList(f)
	}
	return group
}

func (r *reader) server(ref Ref, own fields) Server {
	server := Server{Ref: ref}
	if f, ok := own.get("serverGroups"); ok {
		server.Groups = r.groupRefs(f)
	}
	if f, ok := own.get("nics"); ok {
		server.NICs = readObjects(r, f, nicKeys, r.nic)
	}
	return server
}

func (r *reader) nic(ref Ref, own fields) NIC {
	nic := NIC{Ref: ref}
	for _, f := range own {
		switch f.key {
		case "firewallActive":
			nic.FirewallActive = r.onOrOff(f)
		case "firewallType":
			nic.FirewallDirection = r.firewallDirection(f)
		case "groups":
			nic.Groups = r.groupRefs(f)
		case "rules":
			nic.Rules = r.ruleList(f)
		}
	}
	return nic
}

// groupRefs reads a list of names or ids. The result is never nil.
func (r *reader) groupRefs(f field) []GroupRef {
	refs := []GroupRef{}
	for _, item := range r.list(f) {
		if item.Tag == "!!null" {
			r.faults.add(item.Line, "%s: want the name or id of a group", f.key)
			continue
		}
		refs = append(refs, GroupRef{r.verbatim(field{f.key, item.Line, item}), item.Line})
	}
	return refs
}

func (r *reader) onOrOff(f field) steady.Optional[bool] {
	text, isSet := r.text(f)
	if !isSet {
		return steady.Optional[bool]{}
	}
	on, err := ParseSwitch(text)
	if err != nil {
		r.faults.add(f.line, "%s: %.64q: %v", f.key, text, err)
	}
	return drift.Some(on)
}

func (r *reader) firewallDirection(f field) steady.Direction {
	text, isSet := r.text(f)
	if !isSet {
		return ""
	}
	direction, err := ParseFirewallDirection(text)
	if err != nil {
		r.faults.add(f.line, "%s: %.64q: %v", f.key, text, err)
	}
	return direction
}

// ParseSwitch reads on or off, and YAML's other words for them.
func ParseSwitch(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "on", "true", "yes":
		return true, nil
	case "off", "false", "no":
		return false, nil
	}
	return false, errors.New("want on or off")
}

// ParseFirewallDirection reads which traffic a NIC's firewall filters, in any letter case.
func ParseFirewallDirection(text string) (steady.Direction, error) {
	switch direction := steady.Direction(strings.ToUpper(text)); direction {
	case steady.DirectionIngress, steady.DirectionEgress, steady.DirectionBidirectional:
		return direction, nil
	}
	return "", errors.New("want ingress, egress or bidirectional")
}
