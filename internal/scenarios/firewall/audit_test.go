package firewall_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/internal/packettest"
	"github.com/steady-sdk/steady/sim"
)

// trueFirewall is what decides a NIC's traffic, as the simulator holds it.
type trueFirewall struct {
	state sim.IONOSNICState
	rules []sim.IONOSRule // They are its own, its groups' and those of its server's groups.
}

func trueFirewallOf(api *sim.IONOS, nic sim.IONOSNIC) trueFirewall {
	state, _ := api.NIC(nic.NICID)
	f := trueFirewall{state, api.Rules(nic.NICID)}
	groups := slices.Concat(api.AttachedGroups(nic.NICID), api.AttachedGroups(nic.ServerID))
	slices.Sort(groups)
	for _, id := range slices.Compact(groups) {
		f.rules = append(f.rules, api.Rules(id)...)
	}
	return f
}

func (f trueFirewall) filters(direction string) bool {
	return f.state.FirewallActive && (f.state.FirewallType == direction || f.state.FirewallType == "BIDIRECTIONAL")
}

func (f trueFirewall) passes(packets []packettest.Packet) []bool {
	passes := packettest.Allowed(f.rules, packets)
	for i, p := range packets {
		passes[i] = passes[i] || !f.filters(p.Direction)
	}
	return passes
}

func (f trueFirewall) without(drop func(id string) bool) trueFirewall {
	f.rules = slices.DeleteFunc(slices.Clone(f.rules), func(rule sim.IONOSRule) bool { return drop(rule.ID) })
	return f
}

func randomNICState(r *rand.Rand) sim.IONOSNICState {
	return sim.IONOSNICState{LAN: 1 + r.IntN(2), FirewallActive: r.IntN(6) > 0, FirewallType: rulePick(r, "INGRESS", "INGRESS", "BIDIRECTIONAL", "EGRESS")}
}

func randomSubset(r *rand.Rand, ids []string) []string {
	return slices.DeleteFunc(slices.Clone(ids), func(string) bool { return r.IntN(3) > 0 })
}

// seedAccount fills two data centers. In each, LAN 1 is public.
func seedAccount(api *sim.IONOS, r *rand.Rand) (nics []sim.IONOSNIC) {
	for range 2 {
		datacenter := api.AddDatacenter(sim.IONOSDatacenter{})
		api.AddLAN(datacenter, sim.IONOSLAN{ID: 1, Public: true})
		var groups []string
		for range r.IntN(4) {
			groups = append(groups, api.AddGroup(sim.IONOSGroup{DatacenterID: datacenter}, randomRules(r, 2)...).GroupID)
		}
		for range 2 {
			server := api.AddServer(datacenter, "", "")
			api.SetAttachedGroups(server, randomSubset(r, groups)...)
			for range 1 + r.IntN(2) {
				nic := api.AddNamedNIC(sim.IONOSNIC{DatacenterID: datacenter, ServerID: server}, randomNICState(r), randomRules(r, 4)...)
				api.SetAttachedGroups(nic.NICID, randomSubset(r, groups)...)
				nics = append(nics, nic)
			}
		}
	}
	return nics
}

func randomQuery(r *rand.Rand) steady.AuditQuery {
	query := steady.AuditQuery{
		Protocol: rulePick[steady.Protocol](r, "", "TCP", "TCP", "TCP", "UDP", "ICMP", "ICMPv6", "GRE", "ESP", "ANY"),
		From:     rulePick(r, "", "", "10.1.2.3", "10.200.0.1", "10.0.0.0/7", "192.0.2.128/25", "8.8.8.8", "2001:db8::1", "2001:db9::/32"),
	}
	switch query.Protocol {
	case "", "TCP", "UDP":
		query.Port = rulePick(r, 0, 21, 22, 23, 80, 81, 443, 444, 1023, 1024, 65535)
	case "ICMP":
		query.From = rulePick(r, "", "10.1.2.3")
	case "ICMPv6":
		query.From = rulePick(r, "", "2001:db8::1")
	}
	return query
}

// packetsAsked returns the packets of a query, as far as the rules can tell them apart.
func packetsAsked(query steady.AuditQuery, rules []sim.IONOSRule) []packettest.Packet {
	edges := sim.IONOSRule{Protocol: string(cmp.Or(query.Protocol, "TCP"))}
	if query.Port != 0 {
		edges.PortRangeStart, edges.PortRangeEnd = &query.Port, &query.Port
	}
	if query.From != "" {
		edges.SourceIP = &query.From
	}
	return slices.DeleteFunc(packettest.Packets(append(slices.Clone(rules), edges)...), func(p packettest.Packet) bool {
		asked := edges
		if query.From == "" && p.Source.Is6() {
			asked.IPVersion = "IPv6"
		}
		return !packettest.Allows(asked, p) || isImpossible(p)
	})
}

func isImpossible(p packettest.Packet) bool {
	return (p.Protocol == "ICMP" && p.Source.Is6()) || (p.Protocol == "ICMPv6" && p.Source.Is4())
}

func TestAuditAgreesWithEveryPacket(t *testing.T) {
	accounts := seeds(12, 2000)
	var verdicts, open, findings int
	for seed := range accounts {
		synctest.Test(t, func(t *testing.T) {
			r, e := rand.New(rand.NewPCG(seed, 14)), emptyEnv(t, sim.Options{Seed: seed})
			nics := seedAccount(e.sim.IONOS, r)
			var report *steady.AuditReport
			for range 4 {
				query := randomQuery(r)
				var err error
				report, err = e.Audit(t.Context(), query)
				require.NoError(t, err)
				require.Equal(t, len(nics), report.NICsChecked)
				for _, nic := range nics {
					checkVerdict(t, fmt.Sprintf("seed %d, %+v", seed, query), report, query, nic, trueFirewallOf(e.sim.IONOS, nic))
				}
				verdicts, open = verdicts+len(nics), open+len(report.Open)
			}
			findings += len(report.Findings)
			for _, nic := range nics {
				checkFindings(t, seed, report.Findings, trueFirewallOf(e.sim.IONOS, nic), e.sim.IONOS.Rules(nic.NICID))
			}
		})
	}
	t.Logf("%d accounts: %d verdicts (%d open) and %d findings agree", accounts, verdicts, open, findings)
	assert.InDelta(t, 0.6, float64(open)/float64(verdicts), 0.3, "both verdicts are common")
}

func checkVerdict(t *testing.T, name string, report *steady.AuditReport, query steady.AuditQuery, nic sim.IONOSNIC, truth trueFirewall) {
	packets := packetsAsked(query, truth.rules)
	require.NotEmpty(t, packets, name)
	i := slices.IndexFunc(report.Open, func(open steady.OpenNIC) bool { return open.NICRef == steady.NICRef(nic) })
	require.Equal(t, slices.Contains(truth.passes(packets), true), i >= 0, name)
	if i < 0 {
		return
	}
	var want, got []string
	for _, rule := range truth.rules {
		if truth.filters("INGRESS") && slices.Contains(packettest.Allowed([]sim.IONOSRule{rule}, packets), true) {
			want = append(want, rule.ID)
		}
	}
	for _, allowing := range report.Open[i].AllowedBy {
		got = append(got, allowing.Rule.ID)
	}
	require.ElementsMatch(t, want, got, name)
	require.Equal(t, truth.state.LAN == 1, report.Open[i].PublicLAN, name)
}

// checkFindings checks that all the findings can go together, and that no more of the NIC's own rules could.
func checkFindings(t *testing.T, seed uint64, findings []steady.RuleFinding, truth trueFirewall, own []sim.IONOSRule) {
	isFinding := func(id string) bool {
		return slices.ContainsFunc(findings, func(f steady.RuleFinding) bool { return f.Rule.ID == id })
	}
	packets := packettest.Packets(truth.rules...)
	before, tidied := truth.passes(packets), truth.without(isFinding)
	require.True(t, slices.Equal(before, tidied.passes(packets)), "seed %d: a finding was needed", seed)
	for _, rule := range own {
		if !isFinding(rule.ID) {
			after := tidied.without(func(id string) bool { return id == rule.ID }).passes(packets)
			require.False(t, slices.Equal(before, after), "seed %d: rule %s adds nothing, and was not reported", seed, rule.ID)
		}
	}
}

func TestAuditOfAThousandNICsTakesFewRequests(t *testing.T) {
	e := emptyEnv(t, sim.Options{})
	api := e.sim.IONOS
	tcp := func(port int) sim.IONOSRule {
		return sim.IONOSRule{Protocol: "TCP", PortRangeStart: &port, PortRangeEnd: &port}
	}
	for range 10 {
		datacenter := api.AddDatacenter(sim.IONOSDatacenter{})
		admin := api.AddGroup(sim.IONOSGroup{DatacenterID: datacenter}, tcp(22))
		address := netip.MustParseAddr("10.0.0.0")
		for i := range 100 {
			address = address.Next()
			nic := api.AddNamedNIC(sim.IONOSNIC{DatacenterID: datacenter}, sim.IONOSNICState{IPs: []string{address.String()}, FirewallActive: true}, tcp(80), tcp(443))
			if i%20 == 0 {
				api.SetAttachedGroups(nic.ServerID, admin.GroupID)
			}
		}
	}
	report, err := e.Audit(t.Context(), steady.AuditQuery{Port: 22})
	require.NoError(t, err)
	assert.Equal(t, 1000, report.NICsChecked)
	assert.Len(t, report.Open, 50)
	assert.LessOrEqual(t, len(e.sim.Requests()), 60)
	t.Logf("%d NICs in 10 data centers took %d requests", report.NICsChecked, len(e.sim.Requests()))
}
