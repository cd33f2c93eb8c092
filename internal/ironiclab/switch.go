package ironiclab

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
)

// Event is one thing that ironic/lab/labswitch.py told the switch.
type Event struct {
	Op       string   // It is plug, unplug, tag, untag, or ignored for a tag that was added to an access port.
	VIF      string   // It is the id of the Neutron port.
	Ports    []string // These are the switch's ports.
	Bond     string   // A plug has these four.
	Untagged int
	Trunk    bool
	Tagged   []int
	VLANs    []int // A tag, an untag and an ignored tag have these.
}

// Events returns what the switch has been told about the node's ports, oldest first.
func (n *Node) Events() []Event {
	n.t.Helper()
	log, err := os.ReadFile(n.switchLog)
	if !os.IsNotExist(err) {
		require.NoError(n.t, err)
	}
	var events []Event
	wholeLines := log[:bytes.LastIndexByte(log, '\n')+1]
	for line := range bytes.Lines(wholeLines) {
		var e Event
		require.NoError(n.t, json.Unmarshal(line, &e))
		if strings.HasPrefix(e.Ports[0], n.ID) {
			events = append(events, e)
		}
	}
	return events
}

// SetUnreachable makes every change of the node's switch ports fail, or work again.
func (n *Node) SetUnreachable(unreachable bool) {
	n.t.Helper()
	flag := filepath.Join(filepath.Dir(n.switchLog), "unreachable-"+n.ID)
	if unreachable {
		require.NoError(n.t, os.WriteFile(flag, nil, 0o600))
		return
	}
	require.NoError(n.t, os.RemoveAll(flag))
}

// switchPort is the configuration of one port of the switch.
type switchPort struct {
	plug *Event // It is nil while the port is unplugged.
	tags map[int]bool
}

func (p *switchPort) apply(e Event) {
	switch e.Op {
	case "plug":
		p.plug = &e
		for _, vlan := range e.Tagged {
			p.tags[vlan] = true
		}
	case "unplug":
		p.plug = nil
	case "tag":
		for _, vlan := range e.VLANs {
			p.tags[vlan] = true
		}
	case "untag":
		for _, vlan := range e.VLANs {
			delete(p.tags, vlan)
		}
	}
}

// Switch adds up the events to the links that a switch would now have, in order. A link reads
// as "eth1: 200", or as "bond(eth0 eth1): 10 +100" with VLAN 10 untagged and 100 tagged.
//
// An unplug removes no tag, as on Dell OS10. A tag that was left behind shows on the port's
// next link, or as "eth1: - +100" if it has none. Switch fails the test if a switch port was
// ever in two links at once.
func (n *Node) Switch() []string {
	n.t.Helper()
	ports := map[string]*switchPort{}
	for _, e := range n.Events() {
		for _, name := range e.Ports {
			if ports[name] == nil {
				ports[name] = &switchPort{tags: map[int]bool{}}
			}
			port := ports[name]
			if e.Op == "plug" && port.plug != nil {
				require.Equal(n.t, port.plug.VIF, e.VIF, "%v was plugged while %v was", e, *port.plug)
			}
			port.apply(e)
		}
	}

	// The members of a bond read the same, and so count once, unless their tags differ.
	var links []string
	for name, port := range ports {
		if port.plug != nil || len(port.tags) > 0 {
			links = append(links, strings.ReplaceAll(port.describe(name), n.ID+"/", ""))
		}
	}
	slices.Sort(links)
	return slices.Compact(links)
}

func (p *switchPort) describe(name string) string {
	var text string
	switch {
	case p.plug == nil:
		text = name + ": -"
	case p.plug.Bond == "":
		text = fmt.Sprintf("%s: %d", name, p.plug.Untagged)
	default:
		text = fmt.Sprintf("bond(%s): %d", strings.Join(p.plug.Ports, " "), p.plug.Untagged)
	}
	for _, vlan := range slices.Sorted(maps.Keys(p.tags)) {
		text += fmt.Sprintf(" +%d", vlan)
	}
	return text
}
