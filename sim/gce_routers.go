package sim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

const gceAttachmentPeer = "MANAGED_BY_ATTACHMENT"

// AddRouter creates a router. fields are API JSON, such as bgp and bgpPeers,
// and may be nil. Only here can a peer be MANAGED_BY_ATTACHMENT.
func (g *GCE) AddRouter(project, region, name string, fields map[string]any) {
	defer g.s.lock()()
	router, location := copyJSONObject(fields), "projects/"+project+"/regions/"+region
	fillJSON(router, jsonObject{"region": gceLinks + location, "bgp": jsonObject{"asn": 64512, "advertiseMode": "DEFAULT"}})
	path := location + "/routers/" + name
	g.md5Keys[path], _ = gceKeyValues(router, nil)
	g.completePeers(router)
	g.resources.at(path).seed(g.stamp(router, "router", path))
}

// Peers returns a copy of the true state of a router's peers, by name.
func (g *GCE) Peers(project, region, router string) map[string]map[string]any {
	return gcePeersByName(g.Resource("projects/" + project + "/regions/" + region + "/routers/" + router))
}

// MD5Key returns the value of a router's key, which the API never shows.
func (g *GCE) MD5Key(project, region, router, key string) string {
	defer g.s.lock()()
	return g.md5Keys["projects/"+project+"/regions/"+region+"/routers/"+router][key]
}

// gceKeyValues returns the values of a router's keys. A key without one keeps the
// value that it had. missing names a new key that has none.
func gceKeyValues(router jsonObject, before map[string]string) (values map[string]string, missing string) {
	values = map[string]string{}
	for _, key := range jsonField[[]any](router, "md5AuthenticationKeys") {
		name, value := jsonField[string](key, "name"), jsonField[string](key, "key")
		old, existed := before[name]
		if value == "" && !existed {
			missing = name
		}
		values[name] = cmp.Or(value, old)
	}
	return values, missing
}

// RemovePeer deletes a peer as another writer would.
func (g *GCE) RemovePeer(project, region, router, peer string) {
	g.Edit("projects/"+project+"/regions/"+region+"/routers/"+router, func(r map[string]any) {
		r["bgpPeers"] = slices.DeleteFunc(jsonField[[]any](r, "bgpPeers"), func(p any) bool { return jsonField[string](p, "name") == peer })
		g.completePeers(r)
	})
}

func gcePeersByName(router jsonObject) map[string]jsonObject {
	peers := map[string]jsonObject{}
	for _, v := range jsonField[[]any](router, "bgpPeers") {
		if peer, ok := v.(jsonObject); ok {
			peers[jsonField[string](peer, "name")] = peer
		}
	}
	return peers
}

func (g *GCE) patchRouter(c *call) reply {
	path := g.path(c)
	router := g.resources.snapshot(path)
	if router == nil {
		return gceNotFound(path)
	}
	patch, err := parseJSONObject(c.body)
	if err != nil {
		return gceStatusError(http.StatusBadRequest, err.Error())
	}
	before := gcePeersByName(router)
	gceMergePatch(router, patch)
	if refusal := gceCheckPeers(router, before); refusal != nil {
		return *refusal
	}
	keys, missing := gceKeyValues(router, g.md5Keys[path])
	if missing != "" {
		return gceInvalid("resource.md5AuthenticationKeys", missing, "A new key needs a value.")
	}
	g.completePeers(router)
	return g.operate(c, "patch", router, func() {
		if _, exists := g.resources[path].latest(); exists {
			g.md5Keys[path] = keys
			g.resources[path].set(g.s, router)
		}
	})
}

// gceMergePatch follows RFC 7396, in which a list is replaced whole.
func gceMergePatch(target, patch jsonObject) {
	for key, value := range patch {
		inner, isObject := value.(jsonObject)
		switch old := jsonField[jsonObject](target, key); {
		case value == nil:
			delete(target, key)
		case isObject && old != nil:
			gceMergePatch(old, inner)
		default:
			target[key] = value
		}
	}
}

// gceCheckPeers also restores managementType, which is output only.
func gceCheckPeers(router jsonObject, before map[string]jsonObject) *reply {
	seen, keyUsers := map[string]bool{}, map[string]int{}
	for i, v := range jsonField[[]any](router, "bgpPeers") {
		peer, _ := v.(jsonObject)
		name := jsonField[string](peer, "name")
		problem := gcePeerProblem(peer, before[name])
		if seen[name] {
			problem = "The name is used twice."
		}
		if problem != "" {
			return new(gceInvalid(fmt.Sprintf("resource.bgpPeers[%d]", i), name, problem))
		}
		seen[name], peer["managementType"] = true, before[name]["managementType"]
		if key := jsonField[string](peer, "md5AuthenticationKeyName"); key != "" {
			keyUsers[key]++
		}
	}
	for name, peer := range before {
		if !seen[name] && peer["managementType"] == gceAttachmentPeer {
			return new(gceInvalid("resource.bgpPeers", name, "A peer managed by an attachment cannot be deleted."))
		}
	}
	for _, key := range jsonField[[]any](router, "md5AuthenticationKeys") {
		name := jsonField[string](key, "name")
		if keyUsers[name] != 1 {
			return new(gceInvalid("resource.md5AuthenticationKeys", name, "A key must be used by exactly one peer."))
		}
		delete(keyUsers, name)
	}
	if len(keyUsers) > 0 {
		return new(gceInvalid("resource.bgpPeers", "", "A peer names an MD5 key that the router lacks."))
	}
	return nil
}

func gcePeerProblem(peer, old jsonObject) string {
	changed := func(key string) bool { return jsonField[string](peer, key) != jsonField[string](old, key) }
	asn, err := strconv.ParseUint(jsonField[json.Number](peer, "peerAsn").String(), 10, 32)
	lists := len(jsonField[[]any](peer, "advertisedGroups")) + len(jsonField[[]any](peer, "advertisedIpRanges"))
	switch {
	case !gceName.MatchString(jsonField[string](peer, "name")):
		return "The name is not valid."
	case err != nil || asn == 0:
		return "peerAsn must be a 32-bit number above 0."
	case lists > 0 && peer["advertiseMode"] != "CUSTOM":
		return "Groups and ranges can only be advertised in CUSTOM mode."
	case old["managementType"] == gceAttachmentPeer && (changed("ipAddress") || changed("peerIpAddress")):
		return "The addresses of a peer managed by an attachment cannot be changed."
	}
	return ""
}

// completePeers fills in and respells what the real API does.
func (g *GCE) completePeers(router jsonObject) {
	for _, key := range jsonField[[]any](router, "md5AuthenticationKeys") {
		if key, ok := key.(jsonObject); ok {
			delete(key, "key") // input only
		}
	}
	peers := jsonField[[]any](router, "bgpPeers")
	if len(peers) == 0 {
		delete(router, "bgpPeers")
	}
	for _, v := range peers {
		if peer, ok := v.(jsonObject); ok {
			g.completePeer(peer)
		}
	}
}

func (g *GCE) completePeer(peer jsonObject) {
	g.assignAddresses(peer)
	overIPv6 := strings.Contains(jsonField[string](peer, "peerIpAddress"), ":")
	fillJSON(peer, jsonObject{
		"enable": "TRUE", "managementType": "MANAGED_BY_USER", "enableIpv4": !overIPv6, "enableIpv6": overIPv6, "bfd": jsonObject{},
	})
	if bfd := jsonField[jsonObject](peer, "bfd"); bfd != nil {
		fillJSON(bfd, jsonObject{"sessionInitializationMode": "DISABLED", "minTransmitInterval": 1000, "minReceiveInterval": 1000, "multiplier": 5})
	}
	if peer["advertiseMode"] == "DEFAULT" {
		delete(peer, "advertiseMode")
	}
	for key := range peer {
		if address, err := netip.ParseAddr(jsonField[string](peer, key)); err == nil && strings.HasSuffix(key, "Address") {
			peer[key] = address.String()
		}
	}
	for _, list := range []string{"advertisedIpRanges", "customLearnedIpRanges"} {
		slices.SortStableFunc(jsonField[[]any](peer, list), func(a, b any) int {
			return strings.Compare(jsonField[string](b, "range"), jsonField[string](a, "range"))
		})
	}
}

// assignAddresses gives a peer the addresses that it lacks, so that the two share a subnet.
func (g *GCE) assignAddresses(peer jsonObject) {
	if peer["ipAddress"] == nil && peer["peerIpAddress"] == nil {
		g.serial++
		peer["ipAddress"] = fmt.Sprintf("169.254.%d.1", g.serial%256)
	}
	fillJSON(peer, jsonObject{
		"ipAddress":     gceOtherEnd(jsonField[string](peer, "peerIpAddress")),
		"peerIpAddress": gceOtherEnd(jsonField[string](peer, "ipAddress")),
	})
}

// gceOtherEnd returns the other host of the four-address subnet that an address is in.
func gceOtherEnd(text string) string {
	address, err := netip.ParseAddr(text)
	if err != nil {
		return ""
	}
	bytes := address.AsSlice()
	bytes[len(bytes)-1] ^= 3
	other, _ := netip.AddrFromSlice(bytes)
	return other.String()
}
