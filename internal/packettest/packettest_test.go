package packettest_test

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/steady-sdk/steady/internal/packettest"
	"github.com/steady-sdk/steady/sim"
)

func TestPacketsLieOnBothSidesOfEachEdge(t *testing.T) {
	ssh := sim.IONOSRule{Protocol: "TCP", SourceIP: new("10.0.0.0/8"), PortRangeStart: new(22), PortRangeEnd: new(23)}
	packets := packettest.Packets(ssh)
	// There are 3 ports of TCP and one other protocol, 3 IPv4 sources and one of IPv6, and 2 directions.
	assert.Len(t, packets, (3+1)*(3+1)*2)

	var allowed []packettest.Packet
	for _, p := range packets {
		if packettest.Allows(ssh, p) {
			allowed = append(allowed, p)
		}
	}
	assert.Equal(t, []packettest.Packet{{
		Direction: "INGRESS", Protocol: "TCP", Port: 22, SourceMAC: "02:ff:ff:ff:ff:ff",
		Source: netip.MustParseAddr("10.0.0.0"), Target: netip.IPv4Unspecified(),
	}}, allowed)
}
