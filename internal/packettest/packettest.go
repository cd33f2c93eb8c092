// Package packettest checks firewall rules one packet at a time, for tests. It
// works on the simulator's rules and shares no code with the client, so that it
// can judge the client's own reasoning about traffic.
package packettest

import (
	"cmp"
	"maps"
	"math/big"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/steady-sdk/steady/sim"
)

// Packet is what a firewall sees of one packet. Its addresses give its family.
type Packet struct {
	Direction          string // It is INGRESS or EGRESS.
	Protocol           string
	SourceMAC          string
	Source, Target     netip.Addr
	Port               int
	ICMPType, ICMPCode int
}

// Allows reports whether a rule lets a packet through.
func Allows(rule sim.IONOSRule, p Packet) bool { return parse(rule).allows(p) }

// AnyAllows reports whether one of the rules lets a packet through.
func AnyAllows(rules []sim.IONOSRule, p Packet) bool {
	return slices.ContainsFunc(rules, func(rule sim.IONOSRule) bool { return Allows(rule, p) })
}

// Allowed is [AnyAllows] for each of many packets.
func Allowed(rules []sim.IONOSRule, packets []Packet) []bool {
	allowed := make([]bool, len(packets))
	for _, rule := range rules {
		parsed := parse(rule)
		for i, p := range packets {
			allowed[i] = allowed[i] || parsed.allows(p)
		}
	}
	return allowed
}

type parsedRule struct {
	sim.IONOSRule
	source, target *net.IPNet
}

func parse(rule sim.IONOSRule) *parsedRule {
	r := &parsedRule{IONOSRule: rule, source: parseBlock(rule.SourceIP), target: parseBlock(rule.TargetIP)}
	r.Type = cmp.Or(r.Type, "INGRESS")
	if block := cmp.Or(r.source, r.target); r.IPVersion == "" && block != nil && len(block.IP) == net.IPv6len {
		r.IPVersion = "IPv6"
	}
	return r
}

func parseBlock(text *string) *net.IPNet {
	if text == nil {
		return nil
	}
	cidr := *text
	switch {
	case strings.Contains(cidr, "/"):
	case strings.Contains(cidr, ":"):
		cidr += "/128"
	default:
		cidr += "/32"
	}
	_, block, err := net.ParseCIDR(cidr)
	if err != nil {
		panic(err)
	}
	return block
}

func (r *parsedRule) allows(p Packet) bool {
	switch {
	case r.Type != p.Direction, (r.IPVersion == "IPv6") != p.Source.Is6():
		return false
	case r.Protocol != "ANY" && r.Protocol != p.Protocol:
		return false
	case r.PortRangeStart != nil && (p.Port < *r.PortRangeStart || p.Port > *r.PortRangeEnd):
		return false
	case r.ICMPType != nil && *r.ICMPType != p.ICMPType, r.ICMPCode != nil && *r.ICMPCode != p.ICMPCode:
		return false
	case r.SourceMAC != nil && !strings.EqualFold(*r.SourceMAC, p.SourceMAC):
		return false
	case r.source != nil && !r.source.Contains(p.Source.AsSlice()):
		return false
	}
	return r.target == nil || r.target.Contains(p.Target.AsSlice())
}

// Packets returns packets that stand for all there are, as far as these rules can
// tell them apart. It combines each value at which some rule starts or stops matching.
func Packets(rules ...sim.IONOSRule) []Packet {
	const otherProtocol = "SCTP"
	protocols := map[string]bool{otherProtocol: true}
	macs := map[string]bool{"02:ff:ff:ff:ff:ff": true}
	ports, icmpTypes, icmpCodes := map[int]bool{1: true}, map[int]bool{255: true}, map[int]bool{255: true}
	sources := map[netip.Addr]bool{netip.IPv4Unspecified(): true, netip.IPv6Unspecified(): true}
	targets := maps.Clone(sources)
	for _, rule := range rules {
		r := parse(rule)
		if r.Protocol != "ANY" {
			protocols[r.Protocol] = true
		}
		if r.SourceMAC != nil {
			macs[strings.ToLower(*r.SourceMAC)] = true
		}
		if r.PortRangeStart != nil {
			ports[*r.PortRangeStart], ports[min(*r.PortRangeEnd+1, 65535)] = true, true
		}
		if r.ICMPType != nil {
			icmpTypes[*r.ICMPType] = true
		}
		if r.ICMPCode != nil {
			icmpCodes[*r.ICMPCode] = true
		}
		addEdges(sources, r.source)
		addEdges(targets, r.target)
	}

	var packets []Packet
	for _, protocol := range slices.Sorted(maps.Keys(protocols)) {
		same := []Packet{{Protocol: protocol}}
		switch protocol {
		case "TCP", "UDP":
			same = vary(same, slices.Sorted(maps.Keys(ports)), func(p *Packet, v int) { p.Port = v })
		case "ICMP", "ICMPv6":
			same = vary(same, slices.Sorted(maps.Keys(icmpTypes)), func(p *Packet, v int) { p.ICMPType = v })
			same = vary(same, slices.Sorted(maps.Keys(icmpCodes)), func(p *Packet, v int) { p.ICMPCode = v })
		}
		packets = append(packets, same...)
	}
	packets = vary(packets, slices.SortedFunc(maps.Keys(sources), netip.Addr.Compare), func(p *Packet, v netip.Addr) { p.Source = v })
	packets = vary(packets, slices.SortedFunc(maps.Keys(targets), netip.Addr.Compare), func(p *Packet, v netip.Addr) { p.Target = v })
	packets = slices.DeleteFunc(packets, func(p Packet) bool { return p.Source.Is6() != p.Target.Is6() })
	packets = vary(packets, slices.Sorted(maps.Keys(macs)), func(p *Packet, v string) { p.SourceMAC = v })
	return vary(packets, []string{"INGRESS", "EGRESS"}, func(p *Packet, v string) { p.Direction = v })
}

// addEdges adds a block's first address, and the one after its last.
func addEdges(addresses map[netip.Addr]bool, block *net.IPNet) {
	if block == nil {
		return
	}
	first, _ := netip.AddrFromSlice(block.IP)
	addresses[first] = true
	ones, bits := block.Mask.Size()
	size := new(big.Int).Lsh(big.NewInt(1), uint(bits-ones))
	after := size.Add(size, new(big.Int).SetBytes(block.IP))
	if after.BitLen() <= bits {
		next, _ := netip.AddrFromSlice(after.FillBytes(make([]byte, bits/8)))
		addresses[next] = true
	}
}

// vary returns a copy of each packet for each value.
func vary[T any](packets []Packet, values []T, set func(*Packet, T)) []Packet {
	varied := make([]Packet, 0, len(packets)*len(values))
	for _, p := range packets {
		for _, v := range values {
			varied = append(varied, p)
			set(&varied[len(varied)-1], v)
		}
	}
	return varied
}
