package gce

import (
	"cmp"
	"fmt"
	"math"
	"net/netip"
	"slices"
	"strings"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/internal/rest"
)

// AdvertiseMode says where advertised routes come from.
type AdvertiseMode string

const (
	// AdvertiseDefault makes a peer advertise what its router does, and a
	// router its subnets. An unset mode means the same.
	AdvertiseDefault AdvertiseMode = "DEFAULT"
	// AdvertiseCustom advertises exactly the listed groups and ranges.
	AdvertiseCustom AdvertiseMode = "CUSTOM"
)

// AllSubnets is the only group that can be advertised.
const AllSubnets = "ALL_SUBNETS"

// Values of [Peer.ManagementType].
const (
	ManagedByUser       = "MANAGED_BY_USER"
	ManagedByAttachment = "MANAGED_BY_ATTACHMENT"
)

// Peer is a BGP peer of a router. Name and InterfaceName cannot change in place.
type Peer struct {
	Name          string `json:"name,omitempty"`
	InterfaceName string `json:"interfaceName,omitempty"`
	PeerASN       uint32 `json:"peerAsn,omitempty"`

	// An address left unset keeps what the server has.
	IPAddress              string `json:"ipAddress,omitempty"`
	PeerIPAddress          string `json:"peerIpAddress,omitempty"`
	IPv4NexthopAddress     string `json:"ipv4NexthopAddress,omitempty"`
	PeerIPv4NexthopAddress string `json:"peerIpv4NexthopAddress,omitempty"`
	IPv6NexthopAddress     string `json:"ipv6NexthopAddress,omitempty"`
	PeerIPv6NexthopAddress string `json:"peerIpv6NexthopAddress,omitempty"`

	// The groups and ranges need AdvertiseCustom. Their order does not matter.
	AdvertiseMode      AdvertiseMode `json:"advertiseMode,omitempty"`
	AdvertisedGroups   []string      `json:"advertisedGroups,omitempty"`
	AdvertisedIPRanges []IPRange     `json:"advertisedIpRanges,omitempty"`
	// An unset priority acts as 100. 0 is a value, the most preferred.
	AdvertisedRoutePriority    drift.Optional[int] `json:"advertisedRoutePriority,omitzero"`
	CustomLearnedRoutePriority drift.Optional[int] `json:"customLearnedRoutePriority,omitzero"`
	CustomLearnedIPRanges      []IPRange           `json:"customLearnedIpRanges,omitempty"`

	Enable string `json:"enable,omitempty"` // "TRUE", the default, or "FALSE"
	// Unset, each is true just for the family of PeerIPAddress.
	EnableIPv4 drift.Optional[bool] `json:"enableIpv4,omitzero"`
	EnableIPv6 drift.Optional[bool] `json:"enableIpv6,omitzero"`

	BFD                      *BFD     `json:"bfd,omitempty"` // nil keeps what the server has
	ImportPolicies           []string `json:"importPolicies,omitempty"`
	ExportPolicies           []string `json:"exportPolicies,omitempty"`
	MD5AuthenticationKeyName string   `json:"md5AuthenticationKeyName,omitempty"`
	RouterApplianceInstance  string   `json:"routerApplianceInstance,omitempty"`

	// MD5AuthenticationKey is the value of the key that MD5AuthenticationKeyName
	// names. Leave it empty to keep the value that the router has. The API never
	// shows a key, so it is never read or compared, and a call that gives one always writes.
	MD5AuthenticationKey string `json:"-"`

	// ManagementType is set by the server.
	ManagementType string `json:"managementType,omitempty"`
}

// IPRange is a CIDR block. Only advertised ranges take a description.
type IPRange struct {
	Range       string `json:"range"`
	Description string `json:"description,omitempty"`
}

// BFD configures failure detection. A zero field means its default.
type BFD struct {
	SessionInitializationMode string `json:"sessionInitializationMode,omitempty"` // DISABLED, the default, ACTIVE or PASSIVE
	MinTransmitInterval       int    `json:"minTransmitInterval,omitempty"`       // 1000, the default, to 30000 ms
	MinReceiveInterval        int    `json:"minReceiveInterval,omitempty"`        // likewise
	Multiplier                int    `json:"multiplier,omitempty"`                // 5, the default, to 16
}

// Validate returns a [resilient.ValidationError] that names, in the API's
// spelling, the first field that the API would refuse.
func (p Peer) Validate() error {
	if p.PeerASN == 0 {
		return rest.Invalid("peerAsn", "it is required")
	}
	custom := p.AdvertiseMode == AdvertiseCustom
	errs := []error{
		checkName("name", p.Name),
		checkAddress("ipAddress", p.IPAddress),
		checkAddress("peerIpAddress", p.PeerIPAddress),
		checkAddress("ipv4NexthopAddress", p.IPv4NexthopAddress),
		checkAddress("peerIpv4NexthopAddress", p.PeerIPv4NexthopAddress),
		checkAddress("ipv6NexthopAddress", p.IPv6NexthopAddress),
		checkAddress("peerIpv6NexthopAddress", p.PeerIPv6NexthopAddress),
		checkChoice("advertiseMode", p.AdvertiseMode, AdvertiseDefault, AdvertiseCustom),
		checkCustom("advertisedGroups", custom, len(p.AdvertisedGroups)),
		checkCustom("advertisedIpRanges", custom, len(p.AdvertisedIPRanges)),
		checkRanges("advertisedIpRanges", p.AdvertisedIPRanges),
		checkRanges("customLearnedIpRanges", p.CustomLearnedIPRanges),
		checkBounds("advertisedRoutePriority", p.AdvertisedRoutePriority.Or(0), 0, maxPriority),
		checkBounds("customLearnedRoutePriority", p.CustomLearnedRoutePriority.Or(0), 0, maxPriority),
		checkChoice("enable", p.Enable, "TRUE", "FALSE"),
		p.checkKey(),
	}
	for _, group := range p.AdvertisedGroups {
		errs = append(errs, checkChoice("advertisedGroups", group, AllSubnets))
	}
	if b := p.BFD; b != nil {
		errs = append(errs,
			checkChoice("bfd.sessionInitializationMode", b.SessionInitializationMode, "DISABLED", "ACTIVE", "PASSIVE"),
			checkBounds("bfd.minTransmitInterval", b.MinTransmitInterval, 1000, 30000),
			checkBounds("bfd.minReceiveInterval", b.MinReceiveInterval, 1000, 30000),
			checkBounds("bfd.multiplier", b.Multiplier, 5, 16))
	}
	return cmp.Or(errs...)
}

const (
	maxPriority  = math.MaxInt32
	maxKeyLength = 80
)

// checkKey never quotes the key.
func (p Peer) checkKey() error {
	const field = "md5AuthenticationKey"
	key := p.MD5AuthenticationKey
	unprintable := func(r rune) bool { return r < ' ' || r > '~' }
	switch {
	case key == "":
		return nil
	case len(key) > maxKeyLength || strings.ContainsFunc(key, unprintable):
		return rest.Invalid(field, "it must be at most %d printable ASCII characters", maxKeyLength)
	case p.MD5AuthenticationKeyName == "":
		return rest.Invalid(field, "it needs md5AuthenticationKeyName")
	}
	return checkName("md5AuthenticationKeyName", p.MD5AuthenticationKeyName)
}

func checkAddress(field, address string) error {
	if _, err := netip.ParseAddr(address); err != nil && address != "" {
		return rest.Invalid(field, "%.80q is not an IP address", address)
	}
	return nil
}

func checkChoice[T ~string](field string, v T, choices ...T) error {
	if v != "" && !slices.Contains(choices, v) {
		return rest.Invalid(field, "%.80q is not one of %q", v, choices)
	}
	return nil
}

func checkBounds(field string, v, low, high int) error {
	if v != 0 && (v < low || v > high) {
		return rest.Invalid(field, "%d is outside %d to %d", v, low, high)
	}
	return nil
}

func checkCustom(field string, custom bool, length int) error {
	if length > 0 && !custom {
		return rest.Invalid(field, "it needs advertiseMode %s", AdvertiseCustom)
	}
	return nil
}

func checkRanges(field string, ranges []IPRange) error {
	seen := map[string]bool{}
	for i, r := range ranges {
		block := canonicalRange(r.Range)
		if _, err := netip.ParsePrefix(block); err != nil {
			return rest.Invalid(fmt.Sprintf("%s.%d.range", field, i), "%.80q is not a CIDR block", r.Range)
		}
		if seen[block] {
			return rest.Invalid(fmt.Sprintf("%s.%d.range", field, i), "%s is listed twice", block)
		}
		seen[block] = true
	}
	return nil
}
