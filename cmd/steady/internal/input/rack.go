package input

import (
	"errors"
	"io"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/internal/document"
	"github.com/steady-sdk/steady/ironic"
)

const maxRackMiB = 16

// noNative is the native VLAN of a link that carries nothing. A blank or a null is a fault, since a template leaves those by mistake.
const noNative = "none"

var (
	rackKeys = document.KeySet{Known: []string{"nodes"}, Extensions: true}
	nodeKeys = document.KeySet{
		Known:    []string{"name", "id", "type", "management", "links"},
		Synonyms: map[string]string{"node": "name", "uuid": "id", "networktype": "type", "managementnetwork": "management"},
	}
	linkKeys = document.KeySet{
		Known:    []string{"name", "members", "mode", "native", "tagged"},
		Synonyms: map[string]string{"bondmode": "mode", "untagged": "native", "nativevlan": "native", "taggedvlans": "tagged"},
	}
	vlanKeys = document.KeySet{
		Known:    []string{"network", "tag", "address", "neutronPort"},
		Synonyms: map[string]string{"vlan": "network", "addresses": "address"},
	}
)

// reader walks a rack's file.
type reader struct{ document.Reader }

// ReadRack reads JSON or YAML: a list of nodes, alone or under the key "nodes".
// The rack that it returns is valid. Faults in the content come as [document.Faults].
func ReadRack(name string, in io.Reader) (*ironic.Rack, error) {
	text, err := document.ReadText(in, maxRackMiB)
	if err != nil {
		return nil, err
	}
	root, err := document.Parse(name, text)
	if err != nil {
		return nil, err
	}
	if root == nil {
		return nil, errors.New(`it is empty; "steady nodes export" writes a file to start from`)
	}
	r := &reader{}
	rack := r.rack(root)
	if err := r.Faults.Err(); err != nil {
		return nil, err
	}
	return rack, rack.Validate()
}

func (r *reader) rack(root *yaml.Node) *ironic.Rack {
	nodes, hasNodes := document.Field{Key: "nodes", Line: root.Line, Value: root}, root.Kind == yaml.SequenceNode
	if root.Kind == yaml.MappingNode {
		nodes, hasNodes = r.Fields(root, rackKeys).Get("nodes")
	}
	if hasNodes {
		return &ironic.Rack{Nodes: document.Objects(&r.Reader, nodes, nodeKeys, r.node)}
	}
	if len(r.Faults) == 0 {
		r.Faults.Add(root.Line, `want a list of nodes, alone or under the key "nodes"`)
	}
	return nil
}

func (r *reader) node(ref document.Ref, own document.Fields) ironic.NodeLayout {
	node := ironic.NodeLayout{Name: strings.TrimSpace(ref.Name), ID: strings.ToLower(ref.ID)}
	faultsBefore := len(r.Faults)
	for _, f := range own {
		switch f.Key {
		case "type":
			node.Type = steady.NetworkType(strings.ToLower(r.word(f)))
			if node.Type != "" {
				r.check(f.Line, node.Type.Validate())
			}
		case "management":
			node.ManagementNetwork = r.networkRef(f)
		case "links":
			node.Links = document.Objects(&r.Reader, f, linkKeys, r.link)
		}
	}
	switch {
	case len(r.Faults) > faultsBefore || ref == document.Ref{Line: ref.Line}:
	case node.Type == "" && len(node.Links) == 0:
		r.Faults.Add(ref.Line, "the node needs a type or links: to leave a node alone, leave it out")
	default:
		r.check(ref.Line, node.Validate())
	}
	return node
}

func (r *reader) link(ref document.Ref, own document.Fields) ironic.LinkLayout {
	link := ironic.LinkLayout{Name: strings.TrimSpace(ref.Name)}
	faultsBefore := len(r.Faults)
	for _, f := range own {
		switch f.Key {
		case "members":
			link.Members = []string{}
			for _, member := range r.entries(f) {
				link.Members = append(link.Members, r.word(member))
			}
		case "mode":
			link.Mode = r.word(f)
		case "native":
			link.NoNative = f.Value.Kind == yaml.ScalarNode && strings.EqualFold(strings.TrimSpace(f.Value.Value), noNative)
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
	if len(r.Faults) == faultsBefore {
		r.check(ref.Line, link.Validate())
	}
	return link
}

// vlan reads a network, or a mapping that says more about it.
func (r *reader) vlan(f document.Field) ironic.VLANSpec {
	if f.Value.Kind != yaml.MappingNode {
		return ironic.VLANSpec{Network: r.networkRef(f)}
	}
	var vlan ironic.VLANSpec
	faultsBefore := len(r.Faults)
	own := r.Fields(f.Value, vlanKeys)
	for _, f := range own {
		switch f.Key {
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
				r.Faults.Add(f.Line, "address: the list is empty: give it a value, or leave the key out")
			}
		}
	}
	switch {
	case len(r.Faults) > faultsBefore:
	case !own.Has("network"):
		r.Faults.Add(f.Line, "%s: it needs a network", f.Key)
	default:
		r.check(f.Line, vlan.Validate())
	}
	return vlan
}

// entries returns the values of a list, or a single value as a list of one.
func (r *reader) entries(f document.Field) []document.Field {
	if f.Value.Kind == yaml.ScalarNode && (f.Value.Tag == "!!null" || strings.Contains(f.Value.Value, ",")) {
		r.Faults.Add(f.Line, "%s: want a list in brackets, or [] for none", f.Key)
		return nil
	}
	var entries []document.Field
	for _, item := range r.Items(f.Value) {
		entries = append(entries, document.Field{Key: f.Key, Line: item.Line, Value: item})
	}
	return entries
}

// word is [document.Reader.Text] for a field that means nothing as null.
func (r *reader) word(f document.Field) string {
	if f.Value.Tag == "!!null" || (f.Value.Kind == yaml.ScalarNode && strings.TrimSpace(f.Value.Value) == "") {
		r.Faults.Add(f.Line, "%s: it is blank or null: give it a value, or leave the key out", f.Key)
		return ""
	}
	text, _ := r.Text(f)
	return text
}

// networkRef takes a number as another program may have written it, such as 100.0.
func (r *reader) networkRef(f document.Field) string {
	text := r.word(f)
	number, err := document.WholeNumber(text)
	if err == nil && f.Value.Tag != "!!str" {
		return strconv.Itoa(number)
	}
	return text
}

func (r *reader) tag(f document.Field) int {
	text := r.word(f)
	if text == "" {
		return 0
	}
	tag, err := document.WholeNumber(text)
	if err != nil || tag == 0 {
		r.Faults.Add(f.Line, "tag: %.64q is not a VLAN tag", text)
	}
	return tag
}

// check records an error of the SDK's as a fault.
func (r *reader) check(line int, err error) {
	if err != nil {
		r.Faults.Add(line, "%s", strings.TrimPrefix(err.Error(), "invalid "))
	}
}
