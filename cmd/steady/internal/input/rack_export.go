package input

import (
	"strings"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/internal/document"
	"github.com/steady-sdk/steady/ironic"
)

// RackFile is a rack whose JSON form [ReadRack] reads back as equal.
type RackFile struct {
	Nodes []nodeEntry `json:"nodes"`
}

type nodeEntry struct {
	Name       string             `json:"name,omitempty"`
	ID         string             `json:"id,omitempty"`
	Type       steady.NetworkType `json:"type,omitempty"`
	Management string             `json:"management,omitempty"`
	Links      []linkEntry        `json:"links,omitzero"`
}

// linkEntry has each VLAN as a string, or as a [vlanEntry] if there is more to say than its network.
type linkEntry struct {
	Name    string   `json:"name"`
	Members []string `json:"members,omitzero"`
	Mode    string   `json:"mode,omitempty"`
	Native  any      `json:"native,omitempty"`
	Tagged  []any    `json:"tagged,omitzero"`
}

type vlanEntry struct {
	Network     string `json:"network"`
	Tag         int    `json:"tag,omitempty"`
	Address     any    `json:"address,omitempty"` // It is a string, or a list of several.
	NeutronPort string `json:"neutronPort,omitempty"`
}

// ExportRack spells a rack as a file.
func ExportRack(rack *ironic.Rack) RackFile {
	file := RackFile{Nodes: []nodeEntry{}}
	for _, node := range rack.Nodes {
		entry := nodeEntry{Name: node.Name, ID: node.ID, Type: node.Type, Management: node.ManagementNetwork}
		for _, link := range node.Links {
			entry.Links = append(entry.Links, exportLink(link))
		}
		file.Nodes = append(file.Nodes, entry)
	}
	return file
}

// YAML returns the file's lines, with one for each VLAN.
func (f RackFile) YAML() ([]string, error) {
	text, err := document.YAML(f, "members", "network")
	return strings.Split(strings.TrimSuffix(text, "\n"), "\n"), err
}

func exportLink(link ironic.LinkLayout) linkEntry {
	entry := linkEntry{Name: link.Name, Members: link.Members, Mode: link.Mode}
	if link.NoNative {
		entry.Native = noNative
	} else if link.Native != nil {
		entry.Native = exportVLAN(*link.Native)
	}
	if link.Tagged != nil {
		entry.Tagged = []any{}
	}
	for _, vlan := range link.Tagged {
		entry.Tagged = append(entry.Tagged, exportVLAN(vlan))
	}
	return entry
}

func exportVLAN(vlan ironic.VLANSpec) any {
	entry := vlanEntry{Network: vlan.Network, Tag: vlan.Tag, NeutronPort: vlan.NeutronPort}
	switch {
	case len(vlan.Addresses) == 1:
		entry.Address = vlan.Addresses[0]
	case len(vlan.Addresses) > 1:
		entry.Address = vlan.Addresses
	case vlan.Tag == 0 && vlan.NeutronPort == "" && !strings.EqualFold(vlan.Network, noNative):
		return vlan.Network
	}
	return entry
}
