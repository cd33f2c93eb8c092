package gce

import (
	"fmt"
	"net/netip"
	"sync"

	"github.com/steady-sdk/steady/drift"
)

// PeerRules compares BGP peers, as [Peer] values or API JSON. Name and
// interface force a replacement, and everything else updates in place. An unset
// mode equals DEFAULT, an unset priority 100, and an unset address or BFD block
// whatever the server has. A field that the API gains later is no drift.
//
// A plan that the API would refuse comes with an error: [ErrManaged] for a
// change that an attachment forbids, and [resilient.ErrInvalid] for advertised
// groups or ranges without CUSTOM mode.
func PeerRules() *drift.Rules { return peerRules() }

var peerRules = sync.OnceValue(func() *drift.Rules {
	rules := []drift.Rule{
		{Path: "*", Mode: drift.Assigned},
		{Path: "name", Replace: drift.Always},
		{Path: "interfaceName", OmitEmpty: true, Replace: drift.Always},
		{Path: "peerAsn"},
		{Path: "managementType", Mode: drift.Computed},
		{Path: "advertiseMode", OmitEmpty: true, Default: drift.Value(AdvertiseDefault)},
		{Path: "advertisedGroups", OmitEmpty: true, Unordered: true},
		{Path: "advertisedRoutePriority", Default: drift.Value(100)},
		{Path: "customLearnedRoutePriority", Default: drift.Value(100)},
		{Path: "enable", OmitEmpty: true, Default: drift.Value("TRUE")},
		{Path: "enableIpv4", Default: func(at drift.At) (any, bool) { return !peersOverIPv6(at), true }},
		{Path: "enableIpv6", Default: func(at drift.At) (any, bool) { return peersOverIPv6(at), true }},
		{Path: "bfd", Mode: drift.Assigned},
		{Path: "bfd.*", Mode: drift.Assigned},
		{Path: "bfd.sessionInitializationMode", OmitEmpty: true, Default: drift.Value("DISABLED")},
		{Path: "bfd.minTransmitInterval", Default: drift.Value(1000)},
		{Path: "bfd.minReceiveInterval", Default: drift.Value(1000)},
		{Path: "bfd.multiplier", Default: drift.Value(5)},
		{Path: "importPolicies", OmitEmpty: true},
		{Path: "exportPolicies", OmitEmpty: true},
		{Path: "md5AuthenticationKeyName", OmitEmpty: true},
		{Path: "routerApplianceInstance", OmitEmpty: true, Canon: drift.Strings(relativeLink)},
	}
	for _, address := range []string{
		"ipAddress", "peerIpAddress", "ipv4NexthopAddress", "peerIpv4NexthopAddress", "ipv6NexthopAddress", "peerIpv6NexthopAddress",
	} {
		rules = append(rules, drift.Rule{Path: address, Mode: drift.Assigned, OmitEmpty: true, Canon: drift.Strings(canonicalAddress)})
	}
	for _, list := range []string{"advertisedIpRanges", "customLearnedIpRanges"} {
		rules = append(rules,
			drift.Rule{Path: list, OmitEmpty: true, Key: []string{"range"}},
			drift.Rule{Path: list + ".*.*", Mode: drift.Assigned},
			drift.Rule{Path: list + ".*.range", Canon: drift.Strings(canonicalRange)},
			drift.Rule{Path: list + ".*.description", OmitEmpty: true})
	}
	return drift.MustCompile(rules...).WithCheck(checkPeerPlan)
})

func checkPeerPlan(desired, observed any, plan drift.Plan) error {
	if plan.Action == drift.None {
		return nil
	}
	if field(observed, "managementType") == ManagedByAttachment &&
		(plan.Action == drift.Replace || plan.Changed("ipAddress") || plan.Changed("peerIpAddress")) {
		return fmt.Errorf("peer %q is %w, so its name, interface and addresses cannot change", field(observed, "name"), ErrManaged)
	}
	mode := field(desired, "advertiseMode")
	for _, name := range []string{"advertisedGroups", "advertisedIpRanges"} {
		list, _ := field(desired, name).([]any)
		if err := checkCustom(name, mode == string(AdvertiseCustom) || mode == drift.Unknown, len(list)); err != nil {
			return err
		}
	}
	return nil
}

func field(object any, name string) any {
	fields, _ := object.(map[string]any)
	return fields[name]
}

// peersOverIPv6 falls back on the other side's address, as an unset one is assigned.
func peersOverIPv6(at drift.At) bool {
	for _, peer := range []any{at.Parent, at.Other} {
		text, _ := field(peer, "peerIpAddress").(string)
		if address, err := netip.ParseAddr(text); err == nil {
			return address.Is6()
		}
	}
	return false
}

func canonicalAddress(text string) string {
	if address, err := netip.ParseAddr(text); err == nil {
		return address.String()
	}
	return text
}

// canonicalRange reads a bare address as a block of one.
func canonicalRange(text string) string {
	if address, err := netip.ParseAddr(text); err == nil {
		return netip.PrefixFrom(address, address.BitLen()).String()
	}
	if block, err := netip.ParsePrefix(text); err == nil {
		return block.String()
	}
	return text
}
