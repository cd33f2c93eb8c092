package ironiclab

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
)

// Event is one thing that the switch driver was told.
type Event struct {
	Op       string   // It is plug, unplug, tag or untag.
	VIF      string   // It is the id of the Neutron port.
	Ports    []string // A plug and an unplug have these four.
	Bond     string
	Untagged int
	Tagged   []int
	VLANs    []int // A tag and an untag have these.
}

// Events returns what the switch driver has been told about the node's ports, oldest first.
func (n *Node) Events() []Event {
	n.t.Helper()
	log, err := os.ReadFile(n.switchLog)
	if !os.IsNotExist(err) {
		require.NoError(n.t, err)
	}
	var events []Event
	plugged := map[string]bool{}
	for line := range bytes.Lines(log[:bytes.LastIndexByte(log, '\n')+1]) {
		var e Event
		require.NoError(n.t, json.Unmarshal(line, &e))
		if e.Op == "plug" && strings.HasPrefix(e.Ports[0], n.ID) {
			plugged[e.VIF] = true
		}
		if plugged[e.VIF] {
			events = append(events, e)
		}
		if e.Op == "unplug" {
			delete(plugged, e.VIF)
		}
	}
	return events
}

// Switch adds up the events to the links that a switch would now have, in order. A link reads
// as "eth1: 200", or as "bond(eth0 eth1): 10 +100" with VLAN 10 untagged and 100 tagged.
// It fails the test if a switch port was ever in two links at once.
func (n *Node) Switch() []string {
	n.t.Helper()
	links := map[string]*Event{}
	for _, e := range n.Events() {
		link := links[e.VIF]
		switch e.Op {
		case "plug":
			for _, other := range links {
				shared := slices.ContainsFunc(other.Ports, func(port string) bool { return slices.Contains(e.Ports, port) })
				require.False(n.t, shared, "%v was plugged while %v was", e, *other)
			}
			links[e.VIF] = &e
		case "unplug":
			delete(links, e.VIF)
		case "tag":
			link.Tagged = append(link.Tagged, e.VLANs...)
		case "untag":
			link.Tagged = slices.DeleteFunc(link.Tagged, func(vlan int) bool { return slices.Contains(e.VLANs, vlan) })
		}
	}
	var described []string
	for _, link := range links {
		text := strings.ReplaceAll(strings.Join(link.Ports, " "), n.ID+"/", "")
		if link.Bond != "" {
			text = "bond(" + text + ")"
		}
		text += fmt.Sprintf(": %d", link.Untagged)
		for _, vlan := range slices.Sorted(slices.Values(link.Tagged)) {
			text += fmt.Sprintf(" +%d", vlan)
		}
		described = append(described, text)
	}
	slices.Sort(described)
	return described
}
