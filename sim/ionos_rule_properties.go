package sim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"
)

// IONOSRule is a firewall rule as the simulator stores it. A nil field is null, and allows anything.
type IONOSRule struct {
	ID, Name, Protocol, Type, IPVersion              string
	SourceMAC, SourceIP, TargetIP                    *string
	ICMPType, ICMPCode, PortRangeStart, PortRangeEnd *int
}

// ionosFields is a JSON object whose values are not decoded yet.
type ionosFields = map[string]json.RawMessage

var (
	ionosMAC       = regexp.MustCompile(`^[0-9a-fA-F]{2}(:[0-9a-fA-F]{2}){5}$`)
	ionosProtocols = []string{"TCP", "UDP", "ICMP", "ICMPv6", "GRE", "VRRP", "ESP", "AH", "ANY"}
)

func ionosFieldError(field, format string, args ...any) string {
	return "[(root).properties." + field + "] " + fmt.Sprintf(format, args...)
}

func ionosSet[T any](into *T, raw json.RawMessage) error {
	var fresh T
	err := json.Unmarshal(raw, &fresh)
	*into = fresh
	return err
}

// with returns r with the given fields replaced, or why they cannot be read.
func (r IONOSRule) with(fields ionosFields) (IONOSRule, string) {
	texts := map[string]*string{"name": &r.Name, "protocol": &r.Protocol, "type": &r.Type, "ipVersion": &r.IPVersion}
	limits := map[string]**string{"sourceMac": &r.SourceMAC, "sourceIp": &r.SourceIP, "targetIp": &r.TargetIP}
	numbers := map[string]**int{"icmpType": &r.ICMPType, "icmpCode": &r.ICMPCode, "portRangeStart": &r.PortRangeStart, "portRangeEnd": &r.PortRangeEnd}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		var err error
		switch {
		case texts[name] != nil:
			err = ionosSet(texts[name], fields[name])
		case limits[name] != nil:
			err = ionosSet(limits[name], fields[name])
		case numbers[name] != nil:
			err = ionosSet(numbers[name], fields[name])
		default:
			return r, ionosFieldError(name, "Attribute is not known.")
		}
		if err != nil {
			return r, ionosFieldError(name, "Attribute value has the wrong type.")
		}
	}
	return r, ""
}

// ionosBlock reads an address or a CIDR block.
func ionosBlock(s string) (netip.Prefix, bool) {
	if addr, err := netip.ParseAddr(s); err == nil {
		return netip.PrefixFrom(addr, addr.BitLen()), addr.Zone() == ""
	}
	block, err := netip.ParsePrefix(s)
	return block, err == nil
}

func ionosFamily(address *string) string {
	switch {
	case address == nil:
		return ""
	case strings.Contains(*address, ":"):
		return "IPv6"
	}
	return "IPv4"
}

// filled returns r with the defaults that provisioning adds.
func (r IONOSRule) filled() IONOSRule {
	r.Type = cmp.Or(r.Type, "INGRESS")
	r.IPVersion = cmp.Or(r.IPVersion, ionosFamily(r.SourceIP), ionosFamily(r.TargetIP), "IPv4")
	return r
}

// problem returns why the API refuses r, or "".
func (r IONOSRule) problem() string {
	r = r.filled()
	if r.Protocol == "" {
		return ionosFieldError("protocol", "Attribute 'protocol' is required")
	}
	oneOf := func(field, v string, allowed ...string) string {
		if slices.Contains(allowed, v) {
			return ""
		}
		return ionosFieldError(field, "Attribute value '%s' not allowed. Expected one of [%s]", v, strings.Join(allowed, ", "))
	}
	number := func(field string, v *int, low, high int, protocols ...string) string {
		switch {
		case v == nil:
			return ""
		case !slices.Contains(protocols, r.Protocol):
			return ionosFieldError(field, "Attribute is not allowed with protocol %s.", r.Protocol)
		case *v < low || *v > high:
			return ionosFieldError(field, "Attribute value must be between %d and %d.", low, high)
		}
		return ""
	}
	address := func(field string, v *string) string {
		if v == nil {
			return ""
		}
		if _, ok := ionosBlock(*v); !ok || ionosFamily(v) != r.IPVersion {
			return ionosFieldError(field, "Attribute value is not an %s address or CIDR block.", r.IPVersion)
		}
		return ""
	}
	var mac, ports string
	if r.SourceMAC != nil && !ionosMAC.MatchString(*r.SourceMAC) {
		mac = ionosFieldError("sourceMac", "Attribute value is not a MAC address.")
	}
	if start, end := r.PortRangeStart, r.PortRangeEnd; (start == nil) != (end == nil) || start != nil && *start > *end {
		ports = ionosFieldError("portRangeEnd", "A port range needs a start, and an end that is not below it.")
	}
	return cmp.Or(
		oneOf("protocol", r.Protocol, ionosProtocols...), oneOf("type", r.Type, "INGRESS", "EGRESS"), oneOf("ipVersion", r.IPVersion, "IPv4", "IPv6"),
		mac, address("sourceIp", r.SourceIP), address("targetIp", r.TargetIP),
		number("icmpType", r.ICMPType, 0, 254, "ICMP", "ICMPv6"), number("icmpCode", r.ICMPCode, 0, 254, "ICMP", "ICMPv6"),
		number("portRangeStart", r.PortRangeStart, 1, 65535, "TCP", "UDP"), number("portRangeEnd", r.PortRangeEnd, 1, 65535, "TCP", "UDP"), ports,
	)
}

// respelt returns r as a server that normalises values would store it.
func (r IONOSRule) respelt() IONOSRule {
	if r.SourceMAC != nil {
		r.SourceMAC = new(strings.ToLower(*r.SourceMAC))
	}
	for _, field := range []**string{&r.SourceIP, &r.TargetIP} {
		if *field == nil {
			continue
		}
		switch block, _ := ionosBlock(**field); {
		case block.Bits() == 0:
			*field = nil
		case block.IsSingleIP():
			*field = new(block.Addr().String())
		default:
			*field = new(block.Masked().String())
		}
	}
	return r
}

func ionosCopy[T any](p *T) *T {
	if p == nil {
		return nil
	}
	return new(*p)
}

// clone keeps a caller's pointers apart from the stored ones.
func (r IONOSRule) clone() IONOSRule {
	r.SourceMAC, r.SourceIP, r.TargetIP = ionosCopy(r.SourceMAC), ionosCopy(r.SourceIP), ionosCopy(r.TargetIP)
	r.ICMPType, r.ICMPCode = ionosCopy(r.ICMPType), ionosCopy(r.ICMPCode)
	r.PortRangeStart, r.PortRangeEnd = ionosCopy(r.PortRangeStart), ionosCopy(r.PortRangeEnd)
	return r
}

// wire spells every unset property as null.
func (r IONOSRule) wire() ionosDoc {
	doc := ionosDoc{
		"sourceMac": r.SourceMAC, "sourceIp": r.SourceIP, "targetIp": r.TargetIP, "icmpType": r.ICMPType, "icmpCode": r.ICMPCode,
		"portRangeStart": r.PortRangeStart, "portRangeEnd": r.PortRangeEnd,
	}
	for name, text := range map[string]string{"name": r.Name, "protocol": r.Protocol, "type": r.Type, "ipVersion": r.IPVersion} {
		doc[name] = text
		if text == "" {
			doc[name] = nil
		}
	}
	return doc
}
