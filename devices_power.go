package steady

import (
	"context"
	"net/http"

	"github.com/steady-sdk/steady/internal/rest"
)

// PowerOn starts a device. Like every action it returns once the API has
// accepted it, and after a lost reply gives [ErrOutcomeUnknown] rather than
// sending it again. [DeviceService.WaitForState] waits for the result.
func (s *DeviceService) PowerOn(ctx context.Context, id string) (*Response, error) {
	return s.act(ctx, id, "power_on", nil)
}

// PowerOff stops a device.
func (s *DeviceService) PowerOff(ctx context.Context, id string) (*Response, error) {
	return s.act(ctx, id, "power_off", nil)
}

// Reboot restarts a device.
func (s *DeviceService) Reboot(ctx context.Context, id string) (*Response, error) {
	return s.act(ctx, id, "reboot", nil)
}

// Rescue restarts a device into the rescue system.
func (s *DeviceService) Rescue(ctx context.Context, id string) (*Response, error) {
	return s.act(ctx, id, "rescue", nil)
}

// ReinstallOptions are for [DeviceService.Reinstall].
type ReinstallOptions struct {
	OS              string `json:"operating_system,omitempty"` // default: the current one
	IPXEScriptURL   string `json:"ipxe_script_url,omitempty"`
	PreserveData    bool   `json:"preserve_data,omitempty"`    // keep the disks that do not hold the OS
	DeprovisionFast bool   `json:"deprovision_fast,omitempty"` // skip the disk wipe
}

// Reinstall wipes a device and installs it again.
func (s *DeviceService) Reinstall(ctx context.Context, id string, opts *ReinstallOptions) (*Response, error) {
	return s.act(ctx, id, "reinstall", opts)
}

func (s *DeviceService) act(ctx context.Context, id, action string, opts *ReinstallOptions) (*Response, error) {
	if err := s.m.ready("device id", id); err != nil {
		return nil, err
	}
	body := struct {
		Type string `json:"type"`
		*ReinstallOptions
	}{action, opts}
	_, resp, err := s.m.api.Send(ctx, rest.Request{Method: http.MethodPost, Path: []string{"devices", id, "actions"}, Body: body})
	return resp, err
}
