package traffic

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"math"
	"math/bits"
	"net/netip"
)

// A packet is a point on these axes, and a rule is a box: one span on each axis.
const (
	axisFlow = iota // It stands for the direction and the address family.
	axisProtocol
	axisService // It is the port, or the ICMP type.
	axisSource
	axisTarget
	axisICMPCode
	axisMAC
	axes
)

// number is wide enough for an IPv6 address.
type number struct{ high, low uint64 }

var largest = number{math.MaxUint64, math.MaxUint64}

func (n number) compare(other number) int {
	if n.high != other.high {
		return cmp.Compare(n.high, other.high)
	}
	return cmp.Compare(n.low, other.low)
}

func (n number) less(other number) bool { return n.compare(other) < 0 }

func (n number) next() number {
	low, carry := bits.Add64(n.low, 1, 0)
	return number{n.high + carry, low}
}

func (n number) previous() number {
	low, borrow := bits.Sub64(n.low, 1, 0)
	return number{n.high - borrow, low}
}

func numberOf(b [16]byte) number {
	return number{binary.BigEndian.Uint64(b[:8]), binary.BigEndian.Uint64(b[8:])}
}

// span includes both its ends.
type span struct{ first, last number }

var everything = span{last: largest}

func between(first, last int) span {
	return span{number{low: uint64(first)}, number{low: uint64(last)}}
}

func optionalSpan(value *int) span {
	if value == nil {
		return everything
	}
	return between(*value, *value)
}

// nameSpan gives each name a point of its own. Only equality matters on such an axis.
func nameSpan(name string) span {
	if name == "" {
		return everything
	}
	sum := sha256.Sum256([]byte(name))
	point := numberOf([16]byte(sum[:16]))
	return span{point, point}
}

// blockSpan puts an address in the highest bits, so that a /0 of either family is the whole axis.
func blockSpan(block netip.Prefix) span {
	if !block.IsValid() {
		return everything
	}
	var address [16]byte
	copy(address[:], block.Masked().Addr().AsSlice())
	first := numberOf(address)
	length := uint(block.Bits())
	if length <= 64 {
		return span{first, number{first.high | largest.high>>length, largest.low}}
	}
	return span{first, number{first.high, first.low | largest.low>>(length-64)}}
}

// portSpan stretches the lowest and highest port to the ends of the axis, so that 1-65535 is every port.
func portSpan(start, end int) span {
	s := between(start, end)
	if start <= 1 {
		s.first = number{}
	}
	if end == 0 || end >= math.MaxUint16 {
		s.last = largest
	}
	return s
}

type box [axes]span

func boxOf(r Rule) *box {
	flow := 0
	if r.Egress {
		flow += 2
	}
	if r.IPv6 {
		flow++
	}
	b := &box{
		axisFlow:     between(flow, flow),
		axisProtocol: nameSpan(r.Protocol),
		axisService:  portSpan(r.PortStart, r.PortEnd),
		axisSource:   blockSpan(r.Source),
		axisTarget:   blockSpan(r.Target),
		axisICMPCode: optionalSpan(r.ICMPCode),
		axisMAC:      nameSpan(r.SourceMAC),
	}
	if r.Protocol == "ANY" {
		b[axisProtocol] = everything
	}
	if r.ICMPType != nil {
		b[axisService] = optionalSpan(r.ICMPType)
	}
	return b
}

func (b *box) contains(other *box) bool {
	for axis := range axes {
		if other[axis].first.less(b[axis].first) || b[axis].last.less(other[axis].last) {
			return false
		}
	}
	return true
}

func (b *box) overlaps(other *box) bool {
	for axis := range axes {
		if b[axis].last.less(other[axis].first) || other[axis].last.less(b[axis].first) {
			return false
		}
	}
	return true
}

// split cuts b along a box that overlaps it. It returns the part inside that box, and the pieces outside.
func (b *box) split(other *box) (inside *box, outside []*box) {
	inside = new(*b)
	for axis := range axes {
		if inside[axis].first.less(other[axis].first) {
			piece := *inside
			piece[axis].last = other[axis].first.previous()
			outside = append(outside, &piece)
			inside[axis].first = other[axis].first
		}
		if other[axis].last.less(inside[axis].last) {
			piece := *inside
			piece[axis].first = other[axis].last.next()
			outside = append(outside, &piece)
			inside[axis].last = other[axis].last
		}
	}
	return inside, outside
}

// grow extends b until it contains other.
func (b *box) grow(other *box) {
	for axis := range axes {
		if other[axis].first.less(b[axis].first) {
			b[axis].first = other[axis].first
		}
		if b[axis].last.less(other[axis].last) {
			b[axis].last = other[axis].last
		}
	}
}
