package provider

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/gce"
	"github.com/steady-sdk/steady/provider/steadytf"
)

var bfdFields = steadytf.Fields{
	"session_initialization_mode": {API: "sessionInitializationMode", Default: "DISABLED"},
	"min_transmit_interval":       {API: "minTransmitInterval", Default: json.Number("1000")},
	"min_receive_interval":        {API: "minReceiveInterval", Default: json.Number("1000")},
	"multiplier":                  {Default: json.Number("5")},
}

// isDefaultBFD reports whether a bfd block says no more than its absence does.
func isDefaultBFD(block steadytf.Attributes) bool {
	return reflect.DeepEqual(bfdFields.ToAPI(block), bfdFields.ToAPI(nil))
}

// peerFieldsFor keeps the BFD defaults, which the server gives every peer, from becoming a block that nobody wrote.
func peerFieldsFor(prior steadytf.Attributes) steadytf.Fields {
	if len(objects(prior["bfd"])) > 0 {
		return peerFields
	}
	bfd := peerFields["bfd"]
	bfd.FromAPI = func(doc any) any {
		block := bfdFields.FromAPI(doc)
		if isDefaultBFD(block) {
			return nil
		}
		return map[string]any(block)
	}
	fields := maps.Clone(peerFields)
	fields["bfd"] = bfd
	return fields
}

var peerFields = steadytf.Fields{
	"name": {}, "interface": {API: "interfaceName"}, "peer_asn": {API: "peerAsn"},
	"ip_address": {API: "ipAddress"}, "peer_ip_address": {API: "peerIpAddress"},
	"ipv4_nexthop_address": {API: "ipv4NexthopAddress"}, "peer_ipv4_nexthop_address": {API: "peerIpv4NexthopAddress"},
	"ipv6_nexthop_address": {API: "ipv6NexthopAddress"}, "peer_ipv6_nexthop_address": {API: "peerIpv6NexthopAddress"},
	"advertise_mode":                {API: "advertiseMode", Default: string(gce.AdvertiseDefault)},
	"advertised_groups":             {API: "advertisedGroups"},
	"advertised_ip_ranges":          {API: "advertisedIpRanges", Fields: steadytf.Fields{"range": {}, "description": {}}},
	"advertised_route_priority":     {API: "advertisedRoutePriority"},
	"custom_learned_ip_ranges":      {API: "customLearnedIpRanges", Fields: steadytf.Fields{"range": {}}},
	"custom_learned_route_priority": {API: "customLearnedRoutePriority"},
	"enable": { // The API spells it "TRUE" or "FALSE".
		Default: true,
		ToAPI:   func(v any) any { return strings.ToUpper(fmt.Sprint(v)) },
		FromAPI: func(v any) any { return v != "FALSE" },
	},
	"enable_ipv4": {API: "enableIpv4"}, "enable_ipv6": {API: "enableIpv6"},
	"bfd":             {Single: true, Fields: bfdFields},
	"import_policies": {API: "importPolicies"}, "export_policies": {API: "exportPolicies"},
	"md5_authentication_key": { // A peer holds only the name of its key. See withKey for the value.
		API: "md5AuthenticationKeyName", Single: true, Fields: steadytf.Fields{"name": {}},
		ToAPI:   func(block any) any { return asObject(block)["name"] },
		FromAPI: func(name any) any { return map[string]any{"name": name} },
	},
	"router_appliance_instance": {API: "routerApplianceInstance"},
}

func peerSchema() schemas {
	const kept = " Unset, it stays as the server has it."
	return schemas{
		"id":                                 text(computed, "`projects/PROJECT/regions/REGION/routers/ROUTER/NAME`."),
		"project":                            text(defaulted, "The project's id. Default: the provider's `gce_project`. Changing it forces a replacement."),
		"region":                             text(defaulted, "The router's region. Default: the provider's `gce_region`. Changing it forces a replacement."),
		"router":                             text(required, "The router's name, id or link. Another router forces a replacement."),
		"name":                               address(required, "The peer's name."),
		"interface":                          text(optional, "The router's interface. Another one forces a replacement."),
		"peer_asn":                           number(required, "The peer's autonomous system number.", int64validator.Between(1, math.MaxUint32)),
		"ip_address":                         text(defaulted, "The router's address in the session."+kept),
		"peer_ip_address":                    text(defaulted, "The peer's address in the session."+kept),
		"ipv4_nexthop_address":               text(defaulted, "The router's IPv4 next hop."+kept),
		"peer_ipv4_nexthop_address":          text(defaulted, "The peer's IPv4 next hop."+kept),
		"ipv6_nexthop_address":               text(defaulted, "The router's IPv6 next hop."+kept),
		"peer_ipv6_nexthop_address":          text(defaulted, "The peer's IPv6 next hop."+kept),
		"advertise_mode":                     text(defaulted, "`DEFAULT`, the default, advertises what the router does. `CUSTOM` advertises the groups and ranges given here."),
		"advertised_groups":                  textSet("Only `ALL_SUBNETS` exists."),
		"advertised_route_priority":          number(defaulted, "0 is the most preferred. Unset acts as 100."),
		"custom_learned_route_priority":      number(defaulted, "0 is the most preferred. Unset acts as 100."),
		"enable":                             flag(defaulted, "Default `true`."),
		"enable_ipv4":                        flag(defaulted, "Unset, IPv4 routes are exchanged if the peer's address is IPv4."),
		"enable_ipv6":                        flag(defaulted, "Unset, IPv6 routes are exchanged if the peer's address is IPv6."),
		"import_policies":                    textList(optional, "Names of route policies, in order."),
		"export_policies":                    textList(optional, "Names of route policies, in order."),
		"zero_advertised_route_priority":     flag(optional, "Google's provider needs it beside a priority of 0. Here it only has to agree with the priority."),
		"zero_custom_learned_route_priority": flag(optional, "As `zero_advertised_route_priority`."),
		"router_appliance_instance":          text(optional, "A link to the instance that acts as the peer."),
		"management_type":                    text(computed, "`MANAGED_BY_USER` or `MANAGED_BY_ATTACHMENT`."),
	}
}

func peerBlocks() map[string]schema.Block {
	cidr := text(required, "A CIDR block.")
	ranges := func(doc string, nested schemas) schema.Block {
		return schema.SetNestedBlock{MarkdownDescription: doc, NestedObject: schema.NestedBlockObject{Attributes: nested}}
	}
	single := func(doc string, nested schemas) schema.Block {
		return schema.ListNestedBlock{
			MarkdownDescription: doc, NestedObject: schema.NestedBlockObject{Attributes: nested},
			Validators: []validator.List{listvalidator.SizeAtMost(1)},
		}
	}
	return map[string]schema.Block{
		"advertised_ip_ranges":     ranges("A range to advertise in `CUSTOM` mode.", schemas{"range": cidr, "description": text(optional, "Free text.")}),
		"custom_learned_ip_ranges": ranges("A route to treat as learned from the peer.", schemas{"range": cidr}),
		"bfd": single("Failure detection. Without this block it is off.", schemas{
			"session_initialization_mode": text(defaulted, "`DISABLED`, the default, `ACTIVE` or `PASSIVE`."),
			"min_transmit_interval":       number(defaulted, "1000, the default, to 30000 ms."),
			"min_receive_interval":        number(defaulted, "1000, the default, to 30000 ms."),
			"multiplier":                  number(defaulted, "5, the default, to 16."),
		}),
		"md5_authentication_key": single("The session's MD5 key.", schemas{
			"name": text(required, "The key's name on the router.", stringvalidator.LengthAtLeast(1)),
			"key": secret(optional, "At most 80 printable ASCII characters. Without it, the router must have the key already. "+
				"The API never shows it, so a change made outside Terraform is not seen."),
		}),
	}
}

func routerBGPPeer() steadytf.Resource[*clients] {
	return withTaintCheck(steadytf.Resource[*clients]{
		Name: "router_bgp_peer",
		Schema: schema.Schema{
			MarkdownDescription: "A BGP peer of a Google Cloud Router. Everything but its name and interface updates in place, and the router's other peers stay as they are. " +
				"A peer that an interconnect attachment manages is adopted on create, and only forgotten on destroy. " +
				"It takes the arguments of `google_compute_router_peer`, and a `moved` block takes one over." +
				importedBy("its `id`, or by `[[PROJECT/]REGION/]ROUTER/NAME`"),
			Attributes: peerSchema(),
			Blocks:     peerBlocks(),
		},
		Ready:    needs(gceAPI),
		Poll:     pollPolicy,
		Fields:   peerFieldsFor,
		Rules:    steadytf.FixedRules[*clients](gce.PeerRules()),
		Validate: validatePeer,
		Plan:     planPeer,
		Parents:  []string{"project", "region", "router"},
		Named:    namedByThePlan,
		Create:   createPeer,
		Read:     readPeer,
		Update:   updatePeer,
		Delete:   deletePeer,
		Import: func(id string) (steadytf.Attributes, error) {
			if short, err := idForms("region/router/name", "router/name")(id); err == nil {
				return short, nil
			}
			r, name, err := gce.ParsePeerID(id)
			return steadytf.Attributes{"project": r.Project, "region": r.Region, "router": r.Name, "name": name}, err
		},
		Upgrades: []drift.Step{peerAttributesToBlocks},
		Movers:   []resource.StateMover{steadytf.StateMover("google_compute_router_peer", fromGooglePeer)},
	}, peerID)
}

// withKey adds the MD5 key if the router does not have it yet. Giving it always causes a write.
func withKey(c *steadytf.Call[*clients], p gce.Peer) gce.Peer {
	wanted := asObject(onlyObject(c.Attributes["md5_authentication_key"]))
	prior := asObject(onlyObject(c.Prior["md5_authentication_key"]))
	if wanted.Text("name") != prior.Text("name") || wanted.Text("key") != prior.Text("key") {
		p.MD5AuthenticationKey = wanted.Text("key")
	}
	return p
}

// peerPlaceholders stand in for unknown values that the checks of other attributes depend on.
var peerPlaceholders = steadytf.Attributes{"name": "peer", "peer_asn": 1, "advertise_mode": string(gce.AdvertiseCustom)}

func validatePeer(c *steadytf.Call[*clients]) error {
	for name, placeholder := range peerPlaceholders {
		if c.Attributes[name] == drift.Unknown {
			c.Attributes[name] = placeholder
		}
	}
	if key := asObject(onlyObject(c.Attributes["md5_authentication_key"])); key["name"] == drift.Unknown {
		key["name"] = "key"
	}
	// Validate reports only the first fault, so an unknown range must not be one.
	for _, name := range []string{"advertised_ip_ranges", "custom_learned_ip_ranges"} {
		ranges, _ := c.Attributes[name].([]any)
		for i, item := range ranges {
			if item == drift.Unknown || asObject(item)["range"] == drift.Unknown {
				ranges[i] = map[string]any{"range": fmt.Sprintf("100::%x/128", i)} // a block reserved for discarding traffic
			}
		}
	}
	var p gce.Peer
	if err := c.Decode(&p); err != nil {
		return err
	}
	return errors.Join(withKey(c, p).Validate(), checkZeroFlag(c.Config, "advertised_route_priority"), checkZeroFlag(c.Config, "custom_learned_route_priority"))
}

// checkZeroFlag refuses a priority that contradicts the flag by which Google's provider tells 0 from unset.
func checkZeroFlag(config steadytf.Attributes, priority string) error {
	flagged, isSet := config["zero_"+priority].(bool)
	isZero := config[priority] == json.Number("0")
	if !isSet || flagged == isZero {
		return nil
	}
	return &drift.PathError{
		Path: drift.Path{peerFields[priority].API},
		Err:  fmt.Errorf("zero_%s must be true if %[1]s is 0, and only then: you may also leave it out", priority),
	}
}

// planPeer says where the peer is, and refuses a replacement that would drop its key.
func planPeer(_ context.Context, c *steadytf.Call[*clients]) error {
	if err := planLocation(c, "project", "region"); err != nil {
		return err
	}
	if err := checkRouterLink(c); err != nil {
		return err
	}
	if c.Prior == nil {
		return refuseLoss(c, "Add it to the configuration.")
	}
	replaceIfMoved(c, "router")
	wanted := asObject(onlyObject(c.Config["md5_authentication_key"]))
	prior := asObject(onlyObject(c.Prior["md5_authentication_key"]))
	var lost []string
	if prior != nil && wanted["name"] == prior["name"] && wanted["key"] == nil {
		lost = []string{"md5_authentication_key.key"} // A key is deleted with its peer.
	}
	storeNotes(c, notes{Lost: lost})
	return nil
}

// checkRouterLink refuses a link to a router in another project or region than the peer's.
func checkRouterLink(c *steadytf.Call[*clients]) error {
	link := c.Text("router")
	at := router(c.Attributes)
	for collection, want := range map[string]string{"projects": at.Project, "regions": at.Region} {
		if named := linkSegment(link, collection); named != "" && want != "" && named != want {
			return fmt.Errorf("router is in %s/%s, and the peer in %[1]s/%[3]s: set project and region to the router's", collection, named, want)
		}
	}
	return nil
}

func router(a steadytf.Attributes) gce.RouterRef {
	return gce.RouterRef{Project: a.Text("project"), Region: lastSegment(a.Text("region")), Name: lastSegment(a.Text("router"))}
}

func peerID(a steadytf.Attributes) string { return router(a).PeerID(a.Text("name")) }

func foundPeer(c *steadytf.Call[*clients], p *gce.Peer) *steadytf.Object {
	if p == nil {
		return nil
	}
	return &steadytf.Object{Document: p, Attributes: steadytf.Attributes{"id": router(c.Attributes).PeerID(p.Name), "management_type": orNull(p.ManagementType)}}
}

func createPeer(ctx context.Context, c *steadytf.Call[*clients]) (*steadytf.Object, error) {
	var want gce.Peer
	if err := c.Decode(&want); err != nil {
		return nil, err
	}
	p, err := c.Client.gce.Peers.Create(ctx, router(c.Attributes), withKey(c, want))
	return foundPeer(c, p), orImport(err, peerID(c.Attributes))
}

func readPeer(ctx context.Context, c *steadytf.Call[*clients]) (*steadytf.Object, error) {
	if err := completeLocation(c, "project", "region"); err != nil {
		return nil, err
	}
	p, err := c.Client.gce.Peers.Get(ctx, router(c.Attributes), c.Text("name"))
	return foundPeer(c, p), err
}

func updatePeer(ctx context.Context, c *steadytf.Call[*clients]) (*steadytf.Object, error) {
	var want gce.Peer
	if err := c.Decode(&want); err != nil {
		return nil, err
	}
	if want.BFD == nil && len(objects(c.Prior["bfd"])) > 0 {
		want.BFD = &gce.BFD{SessionInitializationMode: "DISABLED"} // The block was deleted, and nil would keep what the server has.
	}
	p, err := c.Client.gce.Peers.Update(ctx, router(c.Attributes), withKey(c, want))
	return foundPeer(c, p), err
}

func deletePeer(ctx context.Context, c *steadytf.Call[*clients]) error {
	err := c.Client.gce.Peers.Delete(ctx, router(c.Attributes), c.Text("name"))
	if errors.Is(err, gce.ErrManaged) {
		c.Diagnostics.AddWarning("The peer was only removed from the state", err.Error())
		return nil
	}
	return err
}
