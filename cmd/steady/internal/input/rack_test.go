package input_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/cmd/steady/internal/input"
	"github.com/steady-sdk/steady/ironic"
)

const rackText = `nodes:
  - name: node-1
    type: hybrid
    management: management
    links:
      - name: bond0
        members: [eth0]
        mode: 802.3ad
        native: management
        tagged:
          - "100"
          - {network: storage, tag: 77, address: 10.40.0.5}
          - {network: db, neutronPort: mine}
      - name: eth1
        native: none
        tagged: []
`

var rackOfText = &ironic.Rack{Nodes: []ironic.NodeLayout{{
	Name: "node-1", Type: steady.NetworkTypeHybrid, ManagementNetwork: "management",
	Links: []ironic.LinkLayout{
		{
			Name: "bond0", Members: []string{"eth0"}, Mode: "802.3ad", Native: &ironic.VLANSpec{Network: "management"},
			Tagged: []ironic.VLANSpec{{Network: "100"}, {Network: "storage", Tag: 77, Addresses: []string{"10.40.0.5"}}, {Network: "db", NeutronPort: "mine"}},
		},
		{Name: "eth1", NoNative: true, Tagged: []ironic.VLANSpec{}},
	},
}}}

func TestRackAsPeopleWriteIt(t *testing.T) {
	asJSON, err := json.Marshal(input.ExportRack(rackOfText))
	require.NoError(t, err)
	for name, text := range map[string]string{
		"clean":    rackText,
		"JSON":     string(asJSON),
		"Windows":  "\ufeff" + strings.ReplaceAll(rackText, "\n", "\r\n\r\n"),
		"list":     strings.TrimPrefix(rackText, "nodes:\n"),
		"spelling": strings.NewReplacer("type: hybrid", "Network_Type: Hybrid", "none", "None", "neutronPort", "neutron-port", "[eth0]", "eth0").Replace(rackText),
		"numbers":  strings.NewReplacer(`"100"`, "100.0", "77", `"77"`).Replace(rackText),
		"anchors":  "x-idle: &idle {native: none, tagged: []}\n" + strings.Replace(rackText, "native: none\n        tagged: []", "<<: *idle", 1),
	} {
		rack, err := input.ReadRack("rack", strings.NewReader(text))
		require.NoError(t, err, name)
		assert.Equal(t, rackOfText, rack, name)
	}
}

func TestRackSlipsAreFaults(t *testing.T) {
	for want, slip := range map[string][2]string{
		`line 10: unknown key "taged"`:             {"tagged:\n", "taged:\n"},
		"line 15: native: it is blank or null":     {"native: none", "native:"},
		"line 16: tagged: want a list in brackets": {"tagged: []", "tagged:"},
		"line 7: members: want a list in brackets": {"[eth0]", "eth0, eth1"},
		`line 14: the key "name" is repeated`:      {"- name: eth1", "  name: eth1"},
		`line 16: unknown key "tagged"`:            {"        tagged: []", "    tagged: []"},
		"line 12: tag: 4095 is not from 1 to 4094": {"77", "4095"},
		`line 12: tag: "0" is not a VLAN tag`:      {"77", "0"},
		`line 12: address: "10.40.0.5/16"`:         {"10.40.0.5", "10.40.0.5/16"},
		"line 13: tagged: it needs a network":      {"network: db, ", ""},
		"line 3: network type":                     {"hybrid", "mixed"},
		"line 14: native: a link with none":        {"tagged: []", "tagged: [web]"},
		`line 14: links: "bond0" is repeated`:      {"name: eth1", "name: bond0"},
		"line 2: the node needs a type or links":   {"nodes:\n", "nodes:\n  - name: node-0\n"},
		"the address 10.40.0.5 on \"storage\" is listed twice": {
			"nodes:\n", "nodes:\n  - {name: node-0, links: [{name: eth0, native: {network: storage, address: 10.40.0.5}}]}\n",
		},
	} {
		_, err := input.ReadRack("rack.yaml", strings.NewReader(strings.Replace(rackText, slip[0], slip[1], 1)))
		assert.ErrorContains(t, err, want)
	}
}

func TestExportedRackReadsBack(t *testing.T) {
	lines, err := input.ExportRack(rackOfText).YAML()
	require.NoError(t, err)
	assert.Equal(t, rackText, strings.Join(lines, "\n")+"\n")

	for _, name := range []string{"none", "null", "1.0", "010", "a, b", "a: b", "{x}", "#x", "*x", "yes", "a\u00a0b", "a\nb", "ü\x1b[2J"} {
		vlan := ironic.VLANSpec{Network: name}
		link := ironic.LinkLayout{Name: name, Members: []string{name}, Native: &vlan, Tagged: []ironic.VLANSpec{vlan, {Network: name, Tag: 7}}}
		want := &ironic.Rack{Nodes: []ironic.NodeLayout{{Name: "n", ManagementNetwork: name, Links: []ironic.LinkLayout{link}}}}
		lines, err := input.ExportRack(want).YAML()
		require.NoError(t, err)
		got, err := input.ReadRack("rack.yaml", strings.NewReader(strings.Join(lines, "\n")))
		require.NoError(t, err, lines)
		assert.Equal(t, want, got, lines)
	}
}
