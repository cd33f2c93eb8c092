package steady

import (
	"context"
	"errors"

	"github.com/steady-sdk/steady/internal/metal"
	"github.com/steady-sdk/steady/internal/netplan"
	"github.com/steady-sdk/steady/internal/rest"
)

// Attachment is one VLAN on one port.
type Attachment struct {
	Port   string         // a name, such as "bond0" or "eth1"
	VLANID string         // the VLAN's id, or its number
	Native Optional[bool] // absent leaves it as it is
}

// AttachVLAN puts a VLAN on a port, and leaves the port's other VLANs and the
// bonding alone. It confirms and resumes as [DeviceService.ConvertNetworkType]
// does. On a layer-3 bond, it makes the device hybrid-bonded.
//
// Route: POST /ports/{id}/assign, or a batch if the native VLAN changes too
func (s *DeviceService) AttachVLAN(ctx context.Context, deviceID string, a Attachment) (*Device, error) {
	return s.changeAttachment(ctx, deviceID, a, netplan.Attach{Port: a.Port, VLAN: a.VLANID, Native: a.Native})
}

// DetachVLAN undoes [DeviceService.AttachVLAN]. A VLAN that is not on the port is a success.
//
// Route: POST /ports/{id}/unassign, or a batch for the native VLAN
func (s *DeviceService) DetachVLAN(ctx context.Context, deviceID string, a Attachment) (*Device, error) {
	return s.changeAttachment(ctx, deviceID, a, netplan.Detach{Port: a.Port, VLAN: a.VLANID})
}

func (s *DeviceService) changeAttachment(ctx context.Context, deviceID string, a Attachment, goal netplan.Goal) (*Device, error) {
	if err := errors.Join(s.api.Ready("device id", deviceID), rest.CheckID("Port", a.Port), rest.CheckID("VLANID", a.VLANID)); err != nil {
		return nil, err
	}
	c, err := s.reconfigure(ctx, deviceID, goal.MapVLANs(metal.CanonicalID), ConvertOptions{}, &vlanReads{})
	return c.Device, err
}
