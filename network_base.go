package steady

import (
	"context"
	"errors"
)

// Base is the type without regard to VLANs: layer3 for hybrid-bonded, and otherwise t.
func (t NetworkType) Base() NetworkType {
	if t == NetworkTypeHybridBonded {
		return NetworkTypeLayer3
	}
	return t
}

// ConvertBaseType is [DeviceService.ConvertNetworkType] for callers who attach
// VLANs separately. It takes layer3 and hybrid-bonded for one target, which
// neither needs a VLAN on a layer-3 bond nor takes one off it.
func (s *DeviceService) ConvertBaseType(ctx context.Context, id string, to NetworkType, o *ConvertOptions) (*Conversion, error) {
	if to.Base() != NetworkTypeLayer3 {
		return s.ConvertNetworkType(ctx, id, to, o)
	}
	bare, err := newConvertGoal(NetworkTypeLayer3, o)
	if err = errors.Join(s.m.ready("device id", id), err); err != nil {
		return &Conversion{Device: &Device{ID: id}}, err
	}
	withVLANs, _ := newConvertGoal(NetworkTypeHybridBonded, o) // the options have just passed
	return s.m.reconfigure(ctx, id, bondedLayer3Goal{bare, withVLANs}, o)
}

// bondedLayer3Goal is layer3 or hybrid-bonded, whichever the bond's VLANs make it.
type bondedLayer3Goal struct{ bare, withVLANs *convertGoal }

func (g bondedLayer3Goal) String() string { return g.bare.String() }

func (g bondedLayer3Goal) plan(d *Device) ([]Step, error) {
	if l, err := layoutOf(d); err == nil {
		vlans, named := g.bare.vlans[l.primary().name]
		if !named && l.layer3 {
			vlans = l.primary().vlans
		}
		if len(vlans) > 0 {
			return g.withVLANs.plan(d)
		}
	}
	return g.bare.plan(d)
}
