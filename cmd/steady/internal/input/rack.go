package input

import (
	"errors"
	"io"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/ironic"
)

const maxRackMiB = 16

// noNative is the native VLAN of a link that carries nothing. A blank or a null is a fault, since a template leaves those by mistake.
const noNative = "none"

var (
	rackKeys = keySet{known: []string{"nodes"}, extensions: true}
	nodeKeys = keySet{
		known:    []string{"name", "id", "type", "management", "links"},
		synonyms: map[string]string{"node": "name", "uuid": "id", "networktype": "type", "managementnetwork": "management"},
	}
	linkKeys = keySet{
		known:    []string{"name", "members", "mode", "native", "tagged"},
		synonyms: map[string]string{"bondmode": "mode", "untagged": "native", "nativevlan": "native", "taggedvlans": "tagged"},
	}
	vlanKeys = keySet{
		known:    []string{"network", "tag", "address", "neutronPort"},
		synonyms: map[string]string{"vlan": "network", "addresses": "address"},
	}
)

// ReadRack reads JSON or YAML: a list of nodes, alone or under the key "nodes".
// The rack that it returns is valid. Faults in the content come as [Faults].
func ReadRack(name string, in io.Reader) (*ironic.Rack, error) {
	root, err := readDocument(name, in, maxRackMiB)
	if err != nil {
		return nil, err
	}
	if root == nil {
		return nil, errors.New(`it is empty; "steady nodes export" writes a file to start from`)
	}
	r := &reader{}
	rack := r.rack(root)
	if err := r.faults.err(); err != nil {
		return nil, err
	}
	return rack, rack.Validate()
}

func (r *reader) rack(root *yaml.Node) *ironic.Rack {
	nodes, hasNodes := field{"nodes", root.Line, root}, root.Kind == yaml.SequenceNode
	if root.Kind == yaml.MappingNode {
		nodes, hasNodes = r.fields(root, rackKeys).get("nodes")
	}
	if hasNodes {
		return &ironic.Rack{Nodes: readObjects(r, nodes, nodeKeys, r.node)}
	}
	if len(r.faults) == 0 {
		r.faults.add(root.Line, `want a list of nodes, alone or under the key "nodes"`)
	}
	return nil
}

func (r *reader) node(ref Ref, own fields) ironic.NodeLayout {
	node := ironic.NodeLayout{Name: strings.TrimSpace(ref.Name), ID: strings.ToLower(ref.ID)}
	faultsBefore := len(r.faults)
	for _, f := range own {
		switch f.key {
		case "type":
			node.Type = steady.NetworkType(strings.ToLower(r.word(f)))
			if node.Type != "" {
				r.check(f.line, node.Type.Validate())
			}
		case "management":
			node.ManagementNetwork = r.networkRef(f)
		case "links":
			node.Links = readObjects(r, f, linkKeys, r.link)
		}
	}
	switch {
	case len(r.faults) > faultsBefore || ref == Ref{Line: ref.Line}:
	case node.Type == "" && len(node.Links) == 0:
		r.faults.add(ref.Line, "the node needs a type or links: to leave a node alone, leave it out")
	default:
		r.check(ref.Line, node.Validate())
	}
	return node
}

func (r *reader) link(ref Ref, own fields) ironic.LinkLayout {
	link := ironic.LinkLayout{Name: strings.TrimSpace(ref.Name)}
	faultsBefore := len(r.faults)
	for _, f := range own {
		switch f.key {
		case "members":
			link.Members = []string{}
			for _, member := range r.entries(f) {
				link.Members = append(link.Members, r.word(member))
			}
		case "mode":
			link.Mode = r.word(f)
		case "native":
			link.NoNative = f.value.Kind == yaml.ScalarNode && strings.EqualFold(strings.TrimSpace(f.value.Value), noNative)
			if !link.NoNative {
				link.Native = new(r.vlan(f))
			}
		case "tagged":
			link.Tagged = []ironic.VLANSpec{}
			for _, vlan := range r.entries(f) {
				link.Tagged = append(link.Tagged, r.vlan(vlan))
			}
		}
	}
	if len(r.faults) == faultsBefore {
		r.check(ref.Line, link.Validate())
	}
	return link
}

// vlan reads a network, or a mapping that says more about it.
func (r *reader) vlan(f field) ironic.VLANSpec {
	if f.value.Kind != yaml.MappingNode {
		return ironic.VLANSpec{Network: r.networkRef(f)}
	}
	var vlan ironic.VLANSpec
	faultsBefore := len(r.faults)
	own := r.fields(f.value, vlanKeys)
	for _, f := range own {
		switch f.key {
		case "network":
			vlan.Network = r.networkRef(f)
		case "tag":
			vlan.Tag = r.tag(f)
		case "neutronPort":
			vlan.NeutronPort = r.word(f)
		case "address":
			for _, address := range r.entries(f) {
				vlan.Addresses = append(vlan.Addresses, r.word(address))
			}
			if vlan.Addresses == nil {
				r.faults.add(f.line, "address: the list is empty: give it a value, or leave the key out")
			}
		}
	}
	switch {
	case len(r.faults) > faultsBefore:
	case !own.has("network"):
		r.faults.add(f.line, "%s: it needs a network", f.key)
	default:
		r.check(f.line, vlan.Validate())
	}
	return vlan
}

// entries returns the values of a list, or a single value as a list of one.
func (r *reader) entries(f field) []field {
	if f.value.Kind == yaml.ScalarNode && (f.value.Tag == "!!null" || strings.Contains(f.value.Value, ",")) {
		r.faults.add(f.line, "%s: want a list in brackets, or [] for none", f.key)
		return nil
	}
	var entries []field
	for _, item := range r.items(f.value) {
		entries = append(entries, field{f.key, item.Line, item})
	}
	return entries
}

// word is [reader.text] for a field that means nothing as null.
func (r *reader) word(f field) string {
	if f.value.Tag == "!!null" || (f.value.Kind == yaml.ScalarNode && strings.TrimSpace(f.value.Value) == "") {
		r.faults.add(f.line, "%s: it is blank or null: give it a value, or leave the key out", f.key)
		return ""
	}
	text, _ := r.text(f)
	return text
}

// networkRef takes a number as another program may have written it, such as 100.0.
func (r *reader) networkRef(f field) string {
	text := r.word(f)
	number, err := wholeNumber(text)
	if err == nil && f.value.Tag != "!!str" {
		return strconv.Itoa(number)
	}
	return text
}

func (r *reader) tag(f field) int {
	text := r.word(f)
	if text == "" {
		return 0
	}
	tag, err := wholeNumber(text)
	if err != nil || tag == 0 {
		r.faults.add(f.line, "tag: %.64q is not a VLAN tag", text)
	}
	return tag
}

// check records an error of the SDK's as a fault.
func (r *reader) check(line int, err error) {
	if err != nil {
		r.faults.add(line, "%s", strings.TrimPrefix(err.Error(), "invalid "))
	}
}
