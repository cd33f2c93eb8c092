package ironic_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/ironic"
)

func (m *model) hostConfig(node *ironic.Node, format ironic.ConfigFormat) string {
	m.t.Helper()
	file, err := m.newClient().Nodes.HostConfig(m.t.Context(), node, format)
	require.NoError(m.t, err)
	return string(file)
}

// addStorage makes VLAN 400, which has a smaller MTU, a host route, a name server and IPv6.
func (m *model) addStorage() ironic.VLANSpec {
	m.addNetwork("storage", doc{"provider:network_type": "vlan", "provider:physical_network": "rack1", "provider:segmentation_id": 400, "mtu": 1400})
	id := m.network("storage")["id"]
	subnet := m.find("v2.0/subnets", "network_id", id)
	subnet["host_routes"], subnet["dns_nameservers"] = []doc{{"destination": "192.0.2.0/24", "nexthop": "10.40.0.9"}}, []string{"10.40.0.53"}
	m.add("v2.0/subnets", doc{"network_id": id, "cidr": "2001:db8::/64", "gateway_ip": "2001:db8::1"})
	return ironic.VLANSpec{Network: "storage", Addresses: []string{"10.40.0.5", "2001:DB8:0::5"}}
}

func TestNetplanIsStagedBeforeTheLinkMoves(t *testing.T) {
	onModel(t, func(t *testing.T, m *model, management doc) {
		management["fixed_ips"] = []doc{{"ip_address": "10.1.0.5"}}
		m.objects["v1/portgroups"][0]["properties"] = doc{"miimon": 50, "xmit_hash_policy": "layer3+4", "lacp_rate": "fast\nx: y"}
		result, err := m.attachVLAN("", m.addStorage(), &ironic.ConvertOptions{DropLinks: true, DryRun: true})
		require.NoError(t, err)
		assert.Equal(t, hybridBonded.Type, result.Planned.NetworkType)
		assert.Equal(t, `network:
  version: 2
  ethernets:
    nic0:
      match:
        macaddress: "52:54:00:00:00:00"
      mtu: 1500
    nic1:
      match:
        macaddress: "52:54:00:00:00:01"
      mtu: 1500
  bonds:
    bond0:
      interfaces: [nic0, nic1]
      parameters:
        mode: active-backup
        mii-monitor-interval: 50
        transmit-hash-policy: layer3+4
      macaddress: "52:54:00:00:00:00"
      mtu: 1500
      addresses: ["10.1.0.5/16"]
      routes:
        - to: "0.0.0.0/0"
          via: "10.1.0.1"
  vlans:
    bond0.400:
      id: 400
      link: bond0
      mtu: 1400
      addresses: ["10.40.0.5/16", "2001:db8::5/64"]
      routes:
        - to: "192.0.2.0/24"
          via: "10.40.0.9"
        - to: "::/0"
          via: "2001:db8::1"
      nameservers:
        addresses: ["10.40.0.53"]
`, m.hostConfig(result.Planned, ironic.FormatNetplan))

		result, err = m.attachVLAN("", ironic.VLANSpec{Network: "db", Addresses: []string{ironic.AnyAddress}}, &ironic.ConvertOptions{DropLinks: true, DryRun: true})
		require.NoError(t, err)
		_, err = m.newClient().Nodes.HostConfig(t.Context(), result.Planned, ironic.FormatNetplan)
		assert.ErrorIs(t, err, steady.ErrInvalid)
		assert.ErrorContains(t, err, "is not known until its Neutron port exists")
		assert.Empty(t, m.Writes())
	})
}

// Both tools work only on files in the test's own folders.
func TestHostToolsAcceptEveryType(t *testing.T) {
	if os.Getenv("STEADY_HOST_TOOLS") != "1" {
		t.Skip("needs Debian's netplan.io and cloud-init: set STEADY_HOST_TOOLS=1")
	}
	for _, to := range []layout{layer3, hybrid, hybridBonded, layer2Bonded, individual} {
		var netplan, networkData string
		want := []string{"PermanentMACAddress=52:54:00:00:00:00", "PermanentMACAddress=52:54:00:00:00:01"}
		onModel(t, func(t *testing.T, m *model, _ doc) {
			node := m.mustConvert(to.Type, *to.options(), modelWires[to.Type]).Node
			if to.Type != layer3.Type {
				result, err := m.attachVLAN(node.Links()[len(node.Links())-1].Name, m.addStorage(), &ironic.ConvertOptions{DropLinks: true})
				require.NoError(t, err)
				node, want = result.Node, append(want, "Id=400", "Address=10.40.0.5/16", "Address=2001:db8::5/64", "Destination=192.0.2.0/24", "MTUBytes=1400")
			}
			if to.Type != individual.Type {
				want = append(want, "Mode=active-backup", "Bond=bond0")
			}
			if node.Management.Port != "" {
				want = append(want, "Address="+node.Management.Addresses[0]+"/16", "Gateway=10.1.0.1")
			}
			require.Equal(t, to.Type, node.NetworkType)
			netplan, networkData = m.hostConfig(node, ironic.FormatNetplan), m.hostConfig(node, ironic.FormatNetworkData)
		})

		own, converted := t.TempDir(), t.TempDir()
		writeFile(t, filepath.Join(own, "etc/netplan/60-steady.yaml"), netplan)
		file := filepath.Join(t.TempDir(), "network_data.json")
		writeFile(t, file, networkData)
		runTool(t, "cloud-init", "devel", "net-convert", "--kind=network_data.json", "--network-data="+file, "--distro=debian", "--output-kind=netplan",
			"--directory="+converted, "--mac=eno1,52:54:00:00:00:00", "--mac=eno2,52:54:00:00:00:01")
		for _, root := range []string{own, converted} {
			runTool(t, "netplan", "generate", "--root-dir", root)
			units := readAll(t, filepath.Join(root, "run/systemd/network/*"))
			for _, line := range want {
				assert.Contains(t, units, line+"\n", "%s, from cloud-init: %t", to.Type, root == converted)
			}
		}
	}
}

func writeFile(t *testing.T, path, content string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
}

func runTool(t *testing.T, name string, args ...string) {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), name, args...).CombinedOutput()
	require.NoError(t, err, "%s", output)
}

func readAll(t *testing.T, pattern string) string {
	t.Helper()
	paths, err := filepath.Glob(pattern)
	require.NoError(t, err)
	var all strings.Builder
	for _, path := range paths {
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		all.Write(content)
	}
	return all.String()
}
