package traffic_test

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/steady-sdk/steady/internal/traffic"
)

func TestOpenToInternet(t *testing.T) {
	for sources, want := range map[string][]int{
		"10.0.0.0/8 0.0.0.0/0":              {1},
		"0.0.0.0/1 128.0.0.0/1":             {0, 1},
		"0.0.0.0/1 128.0.0.0/2 192.0.0.0/3": {0, 1, 2}, // All that is left is multicast, or reserved.
		"0.0.0.0/1 128.0.0.0/2":             nil,
		"0.0.0.0/1 8000::/1":                nil,
		"2000::/3 0.0.0.0/0 ::/0":           {0, 1, 2},
		"2000::/4":                          nil,
	} {
		var rules []traffic.Rule
		for source := range strings.FieldsSeq(sources) {
			block := netip.MustParsePrefix(source)
			rules = append(rules, traffic.Rule{IPv6: block.Addr().Is6(), Protocol: "TCP", Source: block})
		}
		assert.Equal(t, want, traffic.OpenToInternet(rules), sources)
	}
	assert.Empty(t, traffic.OpenToInternet([]traffic.Rule{{SourceMAC: "02:00:00:00:00:01"}}))
}
