package steady

import (
	"context"

	"github.com/steady-sdk/steady/internal/metal"
	"github.com/steady-sdk/steady/internal/netplan"
	"github.com/steady-sdk/steady/internal/rest"
)

// BondOptions are for [PortService.Bond] and [PortService.Disbond].
type BondOptions struct {
	Bulk bool // change every member of the port's bond
}

// Bond puts a port into its bond.
//
// Route: POST /ports/{id}/bond
func (s *PortService) Bond(ctx context.Context, id string, opts *BondOptions) (*Port, *Response, error) {
	bulk := opts != nil && opts.Bulk
	return s.write(ctx, id, portWrite{Request: metal.BondRequest(id, bulk), Bonding: true, Bulk: bulk, Shown: func(p *Port) bool {
		return p.Data.Bonded && p.NetworkType != NetworkTypeHybrid && p.NetworkType != NetworkTypeLayer2Individual
	}})
}

// Disbond takes a port out of its bond.
//
// Route: POST /ports/{id}/disbond
func (s *PortService) Disbond(ctx context.Context, id string, opts *BondOptions) (*Port, *Response, error) {
	bulk := opts != nil && opts.Bulk
	return s.write(ctx, id, portWrite{Request: metal.DisbondRequest(id, bulk), Bonding: true, Bulk: bulk, Shown: func(p *Port) bool {
		return !p.Data.Bonded || p.NetworkType == NetworkTypeLayer2Individual
	}})
}

// ConvertToLayer2 releases all the addresses of a bond, elastic ones too, for good.
//
// Route: POST /ports/{id}/convert/layer-2
func (s *PortService) ConvertToLayer2(ctx context.Context, id string) (*Port, *Response, error) {
	return s.write(ctx, id, portWrite{Request: metal.Layer2Request(id, ""), Layer: netplan.L2, Shown: func(p *Port) bool {
		return p.NetworkType == NetworkTypeLayer2Bonded || p.NetworkType == NetworkTypeLayer2Individual
	}})
}

// ConvertToLayer3 gives a bond new management addresses: by default public
// IPv4, private IPv4 and public IPv6.
//
// Route: POST /ports/{id}/convert/layer-3
func (s *PortService) ConvertToLayer3(ctx context.Context, id string, ips []IPRequest) (*Port, *Response, error) {
	if err := checkIPRequests("addresses", ips); err != nil {
		return nil, nil, err
	}
	var wanted []metal.IPRequest
	for _, ip := range ips {
		wanted = append(wanted, metal.IPRequest(ip))
	}
	return s.write(ctx, id, portWrite{Request: metal.Layer3Request(id, wanted), Layer: netplan.L3, Shown: func(p *Port) bool {
		return p.forPlanner().ReportedLayer() == netplan.L3
	}})
}

// Assign attaches a VLAN to a port.
//
// Route: POST /ports/{id}/assign
func (s *PortService) Assign(ctx context.Context, id, vlan string) (*Port, *Response, error) {
	return s.writeVLAN(ctx, id, vlan, metal.AssignRequest(id, vlan), (*Port).HasVLAN)
}

// Unassign detaches a VLAN from a port.
//
// Route: POST /ports/{id}/unassign
func (s *PortService) Unassign(ctx context.Context, id, vlan string) (*Port, *Response, error) {
	return s.writeVLAN(ctx, id, vlan, metal.UnassignRequest(id, vlan), (*Port).lacksVLAN)
}

// SetNativeVLAN makes an attached VLAN the port's untagged one.
//
// Route: POST /ports/{id}/native-vlan
func (s *PortService) SetNativeVLAN(ctx context.Context, id, vlan string) (*Port, *Response, error) {
	return s.writeVLAN(ctx, id, vlan, metal.SetNativeRequest(id, vlan), (*Port).IsNative)
}

// ClearNativeVLAN leaves the port with no untagged VLAN.
//
// Route: DELETE /ports/{id}/native-vlan
func (s *PortService) ClearNativeVLAN(ctx context.Context, id string) (*Port, *Response, error) {
	return s.write(ctx, id, portWrite{Request: metal.ClearNativeRequest(id), Shown: func(p *Port) bool { return p.NativeVLAN == nil }})
}

type portWrite = metal.PortWrite[Port]

func (s *PortService) writeVLAN(ctx context.Context, id, vlan string, req rest.Request, shown func(*Port, string) bool) (*Port, *Response, error) {
	if err := rest.CheckID("VLAN", vlan); err != nil {
		return nil, nil, err
	}
	return s.write(ctx, id, portWrite{Request: req, Shown: func(p *Port) bool { return shown(p, vlan) }})
}

func (s *PortService) write(ctx context.Context, id string, w portWrite) (*Port, *Response, error) {
	if err := s.api.Ready("port id", id); err != nil {
		return nil, nil, err
	}
	w.Client, w.PortID = s.api, id
	w.Accept, w.Fetch, w.Convert = acceptPort(id), s.fetch, (*Port).forPlanner
	p, resp, err := w.Do(ctx)
	return p, newResponse(resp), err
}
