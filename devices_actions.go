package steady

import (
	"context"
	"errors"
	"net/http"

	"github.com/steady-sdk/steady/internal/metal"
	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// PowerOn starts a device. Like every action it returns once the API has
// accepted it, and after a lost reply gives [ErrOutcomeUnknown] rather than
// sending it again. The client's next action on the device then waits until
// that one can no longer land. [DeviceService.WaitForState] waits for the result.
//
// Route: POST /devices/{id}/actions
func (s *DeviceService) PowerOn(ctx context.Context, id string) (*Response, error) {
	return s.act(ctx, id, "power_on", nil)
}

// PowerOff stops a device.
//
// Route: POST /devices/{id}/actions
func (s *DeviceService) PowerOff(ctx context.Context, id string) (*Response, error) {
	return s.act(ctx, id, "power_off", nil)
}

// Reboot restarts a device.
//
// Route: POST /devices/{id}/actions
func (s *DeviceService) Reboot(ctx context.Context, id string) (*Response, error) {
	return s.act(ctx, id, "reboot", nil)
}

// Rescue restarts a device into the rescue system.
//
// Route: POST /devices/{id}/actions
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
//
// Route: POST /devices/{id}/actions
func (s *DeviceService) Reinstall(ctx context.Context, id string, opts *ReinstallOptions) (*Response, error) {
	return s.act(ctx, id, "reinstall", opts)
}

func (s *DeviceService) act(ctx context.Context, id, action string, opts *ReinstallOptions) (*Response, error) {
	if err := s.api.Ready("device id", id); err != nil {
		return nil, err
	}
	body := struct {
		Type string `json:"type"`
		*ReinstallOptions
	}{action, opts}
	actions := resilient.History[any]{Memory: s.api.Memory, Key: "actions " + metal.CanonicalID(id)}
	if err := actions.AwaitDoubt(ctx, s.api.Poll, nil); err != nil {
		return nil, err
	}
	_, resp, err := s.api.Send(ctx, rest.Request{Method: http.MethodPost, Path: []string{"devices", id, "actions"}, Body: body})
	if errors.Is(err, ErrOutcomeUnknown) {
		actions.NoteDoubt()
	}
	return newResponse(resp), err
}
