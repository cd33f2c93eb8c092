package steady

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// PortService makes single changes to a device's ports. To reach a network type
// or attach a VLAN and see it confirmed, use [DeviceService].
//
// Each write is sent once, and takes turns with the process's other writers of
// the device. After a lost reply or a refusal it reads the port, and succeeds if
// the wanted state holds; otherwise a lost reply gives [ErrOutcomeUnknown].
// A VLAN is given by its id or its number.
type PortService struct{ m *metalAPI }

// Get reads a port once, so the answer may come from a cache.
func (s *PortService) Get(ctx context.Context, id string, opts *GetOptions) (*Port, *Response, error) {
	if err := s.m.ready("port id", id); err != nil {
		return nil, nil, err
	}
	return s.m.getPort(ctx, id, opts, false)
}

// GetConsistent reads a port until reads agree, past any cache, and believes a 404 only when it lasts.
func (s *PortService) GetConsistent(ctx context.Context, id string, opts *GetOptions) (*Port, error) {
	if err := s.m.ready("port id", id); err != nil {
		return nil, err
	}
	return resilient.ReadConsistent(ctx, s.m.poll, s.m.freshPort(id, opts), func(a, b *Port) bool {
		return a.state().String() == b.state().String() && a.NetworkType == b.NetworkType
	})
}

func (m *metalAPI) getPort(ctx context.Context, id string, opts *GetOptions, fresh bool) (*Port, *Response, error) {
	return metalGet(ctx, m, metalRead{path: []string{"ports", id}, options: opts, include: portIncludes, fresh: fresh}, acceptPort)
}

func (m *metalAPI) freshPort(id string, opts *GetOptions) func(context.Context) (*Port, error) {
	return func(ctx context.Context) (*Port, error) {
		p, _, err := m.getPort(ctx, id, opts, true)
		return p, err
	}
}

// BondOptions are for [PortService.Bond] and [PortService.Disbond].
type BondOptions struct {
	Bulk bool // change every member of the port's bond
}

// Bond puts a port into its bond.
func (s *PortService) Bond(ctx context.Context, id string, opts *BondOptions) (*Port, *Response, error) {
	return s.write(ctx, bondRequest(id, "bond", "bulk_enable", opts != nil && opts.Bulk), func(p *Port) bool {
		return p.Data.Bonded && p.NetworkType != NetworkTypeHybrid && p.NetworkType != NetworkTypeLayer2Individual
	})
}

// Disbond takes a port out of its bond.
func (s *PortService) Disbond(ctx context.Context, id string, opts *BondOptions) (*Port, *Response, error) {
	return s.write(ctx, bondRequest(id, "disbond", "bulk_disable", opts != nil && opts.Bulk), func(p *Port) bool { return !p.Data.Bonded })
}

// ConvertToLayer2 releases all the addresses of a bond, elastic ones too, for good.
func (s *PortService) ConvertToLayer2(ctx context.Context, id string) (*Port, *Response, error) {
	return s.write(ctx, layer2Request(id, ""), func(p *Port) bool {
		return p.NetworkType == NetworkTypeLayer2Bonded || p.NetworkType == NetworkTypeLayer2Individual
	})
}

// ConvertToLayer3 gives a bond new management addresses: by default public
// IPv4, private IPv4 and public IPv6.
func (s *PortService) ConvertToLayer3(ctx context.Context, id string, ips []IPRequest) (*Port, *Response, error) {
	if err := checkIPRequests("addresses", ips); err != nil {
		return nil, nil, err
	}
	return s.write(ctx, layer3Request(id, ips), func(p *Port) bool {
		layer3, _ := p.layer3()
		return layer3
	})
}

// Assign attaches a VLAN to a port.
func (s *PortService) Assign(ctx context.Context, id, vlan string) (*Port, *Response, error) {
	return s.writeVLAN(ctx, id, "assign", vlan, func(p *Port) bool { return p.HasVLAN(vlan) })
}

// Unassign detaches a VLAN from a port.
func (s *PortService) Unassign(ctx context.Context, id, vlan string) (*Port, *Response, error) {
	return s.writeVLAN(ctx, id, "unassign", vlan, func(p *Port) bool { return p.lacksVLAN(vlan) })
}

// SetNativeVLAN makes an attached VLAN the port's untagged one.
func (s *PortService) SetNativeVLAN(ctx context.Context, id, vlan string) (*Port, *Response, error) {
	return s.writeVLAN(ctx, id, "native-vlan", vlan, func(p *Port) bool { return p.IsNative(vlan) })
}

// ClearNativeVLAN leaves the port with no untagged VLAN.
func (s *PortService) ClearNativeVLAN(ctx context.Context, id string) (*Port, *Response, error) {
	return s.write(ctx, portRequest(http.MethodDelete, id, nil, "native-vlan"), func(p *Port) bool { return p.NativeVLAN == nil })
}

func (s *PortService) writeVLAN(ctx context.Context, id, action, vlan string, shown func(*Port) bool) (*Port, *Response, error) {
	if err := rest.CheckID("VLAN", vlan); err != nil {
		return nil, nil, err
	}
	return s.write(ctx, vlanRequest(id, action, vlan), shown)
}

func (s *PortService) write(ctx context.Context, req rest.Request, shown func(*Port) bool) (*Port, *Response, error) {
	id := req.Path[1]
	if err := s.m.ready("port id", id); err != nil {
		return nil, nil, err
	}
	unlock, err := s.m.lockPort(ctx, id)
	if err != nil {
		return nil, nil, err
	}
	defer unlock()

	p, resp, err := rest.DoChecked(ctx, s.m.api, req, acceptPort)
	if err == nil || !refused(err) && !errors.Is(err, ErrOutcomeUnknown) {
		return p, resp, err
	}
	p, err = s.m.settlePortWrite(ctx, id, shown, err)
	return p, resp, err
}

// settlePortWrite returns the port if it shows the effect of a failed write, and otherwise the failure.
func (m *metalAPI) settlePortWrite(ctx context.Context, id string, shown func(*Port) bool, failure error) (*Port, error) {
	reads, landed := 2, time.Now().Add(m.poll.MaxStaleness)
	if !refused(failure) {
		reads, landed = longPatience, landed.Add(m.poll.MaxWriteDelay)
	}
	p, err := resilient.ReadConsistent(resilient.FollowUp(ctx), m.poll, m.freshPort(id, nil), nil)
	if err == nil && !shown(p) {
		var waited patience
		p, err = resilient.Poll(ctx, m.once(), m.freshPort(id, nil), func(p *Port, err error) (bool, error) {
			if waited.count(); resilient.IsPermanent(err) {
				return false, err
			}
			return err == nil && (shown(p) || waited.spent(reads, m.poll) && time.Now().After(landed)), nil
		})
	}
	switch {
	case err == nil && shown(p):
		return p, nil
	case ctx.Err() != nil && !errors.Is(failure, ctx.Err()):
		return nil, errors.Join(failure, ctx.Err())
	}
	return nil, failure
}

// portRequest repeats the includes, without which the reply's VLANs are stubs.
func portRequest(method, id string, body any, action ...string) rest.Request {
	return rest.Request{Method: method, Path: append([]string{"ports", id}, action...), Query: includeQuery(portIncludes), Body: body}
}

// bondRequest sends the flag twice: the spec has it in the query, and clients that shipped had it in the body.
func bondRequest(id, action, flag string, bulk bool) rest.Request {
	req := portRequest(http.MethodPost, id, map[string]bool{flag: bulk}, action)
	req.Query.Set(flag, strconv.FormatBool(bulk))
	return req
}

type vnidBody struct {
	VNID string `json:"vnid,omitempty"`
}

func layer2Request(id, vlan string) rest.Request {
	return portRequest(http.MethodPost, id, vnidBody{vlan}, "convert", "layer-2")
}

func layer3Request(id string, ips []IPRequest) rest.Request {
	if len(ips) == 0 {
		ips = []IPRequest{{4, true}, {4, false}, {6, true}}
	}
	return portRequest(http.MethodPost, id, map[string][]IPRequest{"request_ips": ips}, "convert", "layer-3")
}

func vlanRequest(id, action, vlan string) rest.Request {
	req := portRequest(http.MethodPost, id, vnidBody{vlan}, action)
	if action == "native-vlan" {
		req.Query.Set("vnid", vlan) // as with the bulk flags
	}
	return req
}
