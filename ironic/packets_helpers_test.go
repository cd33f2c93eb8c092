package ironic_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/internal/ironiclab"
	"github.com/steady-sdk/steady/ironic"
	"github.com/steady-sdk/steady/resilient"
)

// cabled is a link as the wire should show it.
type cabled struct {
	nics  []int
	vlans []int // The first is untagged.
}

// wiring is all the links of a server.
type wiring []cabled

// parseWiring reads links as [ironiclab.Server.Configure] takes them, such as "eth0,eth2:10+100 eth1:200".
func parseWiring(text string) wiring {
	numbers := func(list, separator string) []int {
		var all []int
		for word := range strings.SplitSeq(list, separator) {
			number, _ := strconv.Atoi(strings.TrimPrefix(word, "eth"))
			all = append(all, number)
		}
		return all
	}
	var w wiring
	for link := range strings.FieldsSeq(text) {
		nics, vlans, _ := strings.Cut(link, ":")
		w = append(w, cabled{numbers(nics, ","), numbers(vlans, "+")})
	}
	return w
}

// links is the reverse of [parseWiring]. It leaves out the links that carry nothing.
func (w wiring) links() []string {
	var links []string
	for _, link := range w {
		if len(link.vlans) > 0 {
			links = append(links, "eth"+strings.Join(decimal(link.nics), ",eth")+":"+strings.Join(decimal(link.vlans), "+"))
		}
	}
	return links
}

// onWire is what [ironiclab.Server.Wire] must say of a server with so many NICs.
func (w wiring) onWire(nics int) string {
	lines := make([]string, nics)
	for nic := range lines {
		carried := []string{"-"}
		for _, link := range w {
			if slices.Contains(link.nics, nic) && len(link.vlans) > 0 {
				carried = append(decimal(link.vlans[:1]), decimal(slices.Sorted(slices.Values(link.vlans[1:])))...)
			}
		}
		lines[nic] = fmt.Sprintf("eth%d: %s", nic, strings.Join(carried, " +"))
	}
	return strings.Join(lines, ", ")
}

func decimal(numbers []int) []string {
	words := []string{}
	for _, number := range numbers {
		words = append(words, strconv.Itoa(number))
	}
	return words
}

// rig is a server of the packet lab, and a client with default settings.
type rig struct {
	*ironiclab.Server
	t      *testing.T
	client *ironic.Client
}

func newRig(t *testing.T, name string) *rig {
	return &rig{ironiclab.UseServer(t, name), t, newEnvClient(t)}
}

func newEnvClient(t *testing.T, opts ...ironic.Option) *ironic.Client {
	client, err := ironic.NewClient(append(opts, ironic.WithEnv())...)
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return client
}

// impatient returns the rig with a shorter polling timeout, for a call that waits in vain.
func (r *rig) impatient() *rig {
	return &rig{r.Server, r.t, newEnvClient(r.t, ironic.WithPolling(resilient.PollPolicy{Timeout: 20 * time.Second}))}
}

// newBondedRig has the management network on bond0, as a deployment leaves it. It also returns that VIF and the bond's id.
func newBondedRig(t *testing.T, name string) (r *rig, vif, bond string) {
	r = newRig(t, name)
	members := []int{0, len(r.Ports) / 2}
	bond = r.AddBond("active-backup", members...)
	vif = r.AddVIF("management", "portgroup_uuid", bond).Text("id")
	r.requireWiring(wiring{{members, []int{10}}})
	return r, vif, bond
}

// requireWiring judges by ARP on every NIC. It then configures the server to match, and pings each VLAN.
func (r *rig) requireWiring(want wiring) {
	r.t.Helper()
	require.Equal(r.t, want.onWire(len(r.Ports)), r.Wire())
	r.RequirePings(want.links()...)
}

// unbroken runs change, and fails the test if one of these VLANs loses a ping meanwhile. It returns the number of pings.
func (r *rig) unbroken(vlans []int, change func()) (sent int) {
	r.t.Helper()
	var watches []*ironiclab.Watch
	for _, vlan := range vlans {
		watches = append(watches, r.Watch(vlan))
	}
	change()
	for _, watch := range watches {
		pings := watch.Stop()
		require.True(r.t, pings.Unbroken(), "%s", pings)
		sent += pings.Sent
	}
	return sent
}

func (r *rig) try(to steady.NetworkType, o ironic.ConvertOptions) (*ironic.Conversion, error) {
	result, err := r.client.Nodes.ConvertNetworkType(r.t.Context(), r.Name, to, &o)
	r.t.Logf("to %s %v: did %q, and returned %v", to, o.VLANs, result.Steps, err)
	return result, err
}

// convert must return nil and leave the wire as want says, while the VLANs in untouched lose no ping.
func (r *rig) convert(to steady.NetworkType, o ironic.ConvertOptions, want string, untouched ...int) {
	r.t.Helper()
	r.unbroken(untouched, func() {
		_, err := r.try(to, o)
		require.NoError(r.t, err)
	})
	r.requireWiring(parseWiring(want))
}

// refuse must get ErrInvalid with this text before any step, while the VLANs in untouched lose no ping.
func (r *rig) refuse(to steady.NetworkType, o ironic.ConvertOptions, text string, untouched ...int) {
	r.t.Helper()
	r.unbroken(untouched, func() {
		result, err := r.try(to, o)
		require.ErrorIs(r.t, err, steady.ErrInvalid)
		require.ErrorContains(r.t, err, text)
		require.Empty(r.t, result.Steps)
	})
}
