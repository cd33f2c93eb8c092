package metal

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"

	"github.com/steady-sdk/steady/internal/netplan"
	"github.com/steady-sdk/steady/internal/rest"
)

// portRequest repeats the includes, without which the reply's VLANs are links.
func portRequest(method, id string, body any, action ...string) rest.Request {
	return rest.Request{Method: method, Path: append([]string{"ports", id}, action...), Query: IncludeQuery(PortIncludes), Body: body}
}

// BondRequest is POST /ports/{id}/bond.
func BondRequest(id string, bulk bool) rest.Request {
	return bulkRequest(id, "bond", "bulk_enable", bulk)
}

// DisbondRequest is POST /ports/{id}/disbond.
func DisbondRequest(id string, bulk bool) rest.Request {
	return bulkRequest(id, "disbond", "bulk_disable", bulk)
}

// bulkRequest sends the flag twice: the spec has it in the query, and clients that shipped had it in the body.
func bulkRequest(id, action, flag string, bulk bool) rest.Request {
	req := portRequest(http.MethodPost, id, map[string]bool{flag: bulk}, action)
	req.Query.Set(flag, strconv.FormatBool(bulk))
	return req
}

type vnidBody struct {
	VNID string `json:"vnid,omitempty"`
}

// Layer2Request is POST /ports/{id}/convert/layer-2. It also attaches vlan, unless that is empty.
func Layer2Request(id, vlan string) rest.Request {
	return portRequest(http.MethodPost, id, vnidBody{vlan}, "convert", "layer-2")
}

// IPRequest has the fields of the root package's IPRequest.
type IPRequest struct {
	AddressFamily int  `json:"address_family"`
	Public        bool `json:"public"`
}

// Layer3Request is POST /ports/{id}/convert/layer-3.
func Layer3Request(id string, ips []IPRequest) rest.Request {
	if len(ips) == 0 {
		ips = []IPRequest{{4, true}, {4, false}, {6, true}}
	}
	return portRequest(http.MethodPost, id, map[string][]IPRequest{"request_ips": ips}, "convert", "layer-3")
}

// AssignRequest is POST /ports/{id}/assign.
func AssignRequest(id, vlan string) rest.Request {
	return portRequest(http.MethodPost, id, vnidBody{vlan}, "assign")
}

// UnassignRequest is POST /ports/{id}/unassign.
func UnassignRequest(id, vlan string) rest.Request {
	return portRequest(http.MethodPost, id, vnidBody{vlan}, "unassign")
}

// SetNativeRequest is POST /ports/{id}/native-vlan. It names the VLAN twice, as bulkRequest does its flag.
func SetNativeRequest(id, vlan string) rest.Request {
	req := portRequest(http.MethodPost, id, vnidBody{vlan}, "native-vlan")
	req.Query.Set("vnid", vlan)
	return req
}

// ClearNativeRequest is DELETE /ports/{id}/native-vlan.
func ClearNativeRequest(id string) rest.Request {
	return portRequest(http.MethodDelete, id, nil, "native-vlan")
}

// BatchEntry is one change in a batch.
type BatchEntry struct {
	VLAN   string `json:"vlan"`
	State  string `json:"state"`
	Native *bool  `json:"native,omitempty"`
}

// The states of a [BatchEntry].
const (
	Assigned   = "assigned"
	Unassigned = "unassigned"
)

// BatchRequest is POST /ports/{id}/vlan-assignments/batches.
func BatchRequest(id string, entries []BatchEntry) rest.Request {
	return portRequest(http.MethodPost, id, map[string][]BatchEntry{"vlan_assignments": entries}, "vlan-assignments", "batches")
}

// StepRequest returns the write that a step stands for.
func StepRequest(s netplan.Step) rest.Request {
	switch s.Kind {
	case netplan.Bond:
		return BondRequest(s.PortID, s.Bulk)
	case netplan.Disbond:
		return DisbondRequest(s.PortID, s.Bulk)
	case netplan.ToLayer2:
		return Layer2Request(s.PortID, cmp.Or(s.Assign...))
	case netplan.ToLayer3:
		return Layer3Request(s.PortID, nil)
	case netplan.Assign:
		return AssignRequest(s.PortID, s.Assign[0])
	case netplan.Unassign:
		return UnassignRequest(s.PortID, s.Unassign[0])
	case netplan.SetNative:
		return SetNativeRequest(s.PortID, s.SetNative)
	case netplan.ClearNative:
		return ClearNativeRequest(s.PortID)
	}
	return BatchRequest(s.PortID, batchEntries(s))
}

// batchEntries puts removals first and the native VLAN last, in case the API works in order.
func batchEntries(s netplan.Step) (entries []BatchEntry) {
	for _, id := range s.Unassign {
		entries = append(entries, BatchEntry{VLAN: id, State: Unassigned})
	}
	for _, id := range s.Assign {
		if id != s.SetNative {
			entries = append(entries, BatchEntry{VLAN: id, State: Assigned})
		}
	}
	if id := cmp.Or(s.SetNative, s.ClearNative); id != "" {
		entries = append(entries, BatchEntry{VLAN: id, State: Assigned, Native: new(s.SetNative != "")})
	}
	return entries
}

// ReplyAgrees reports whether the port in a step's reply is consistent with the step having led to after.
func ReplyAgrees(s netplan.Step, reply netplan.Port, after *netplan.Layout) bool {
	want := after.Port(s.Port)
	layer := reply.ReportedLayer()
	if want == after.Primary() && layer != 0 && layer != after.Layer {
		return false
	}
	switch s.Kind {
	case netplan.Bond:
		return reply.Bonded
	case netplan.Disbond:
		return !reply.Bonded || (reply.IsBond && reply.Reported == netplan.Layer2Individual)
	}
	// The switch may make a VLAN native unasked, so that counts only if the step is about it.
	aboutNative := s.SetNative != "" || s.ClearNative != ""
	return slices.Equal(reply.VLANs, want.VLANs) && (!aboutNative || reply.Native == want.Native)
}
