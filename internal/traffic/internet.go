package traffic

import (
	"net/netip"
	"slices"
)

// notOnInternet are the IPv4 blocks that no packet from the internet has as its source: those for private
// networks, hosts, links, documentation and tests (RFC 6890), and multicast and what is reserved above it.
var notOnInternet = []string{
	"0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16", "172.16.0.0/12", "192.0.0.0/24",
	"192.0.2.0/24", "192.168.0.0/16", "198.18.0.0/15", "198.51.100.0/24", "203.0.113.0/24", "224.0.0.0/3",
}

// internets are the public sources of each family, apart from those above.
var internets = []Rule{{}, {IPv6: true, Source: netip.MustParsePrefix("2000::/3")}}

// OpenToInternet returns, in order, the indexes of rules whose sources take in every public address of one family.
// Those are the rules that do so alone, or else several that do so together. It looks at nothing but their sources.
func OpenToInternet(rules []Rule) []int {
	var indexes []int
	var sources []Rule
	for i, rule := range rules {
		if rule.SourceMAC == "" { // A MAC names one machine on the LAN.
			indexes = append(indexes, i)
			sources = append(sources, Rule{IPv6: rule.IPv6, Source: rule.Source})
		}
	}
	for _, block := range notOnInternet {
		sources = append(sources, Rule{Source: netip.MustParsePrefix(block)})
	}
	set := NewSet(sources)

	var open []int
	for _, internet := range internets {
		var used []int
		for k, source := range sources {
			if source.Covers(internet) {
				used = append(used, k)
			}
		}
		if used == nil {
			used, _ = set.cover(boxOf(internet), nil)
		}
		for _, k := range used {
			if k < len(indexes) {
				open = append(open, indexes[k])
			}
		}
	}
	slices.Sort(open)
	return open
}
