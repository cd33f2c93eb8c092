package steady

import (
	"context"
	"errors"
	"net/http"

	"github.com/steady-sdk/steady/internal/metal"
	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// DeviceDeleteOptions are for [DeviceService.Delete].
type DeviceDeleteOptions struct {
	Force bool `url:"force_delete,omitempty"` // detach its volumes too
}

// Delete starts a device's deletion. It is safe to repeat: a device that is
// gone, or already being deleted, is a success.
//
// Route: DELETE /devices/{id}
func (s *DeviceService) Delete(ctx context.Context, id string, opts *DeviceDeleteOptions) (*Response, error) {
	if err := s.api.Ready("device id", id); err != nil {
		return nil, err
	}
	resp, err := s.sendDelete(ctx, id, opts)
	return newResponse(resp), s.object(id, nil).NoteDelete(err, func() error { return s.DeleteAndWait(ctx, id, opts, nil) })
}

// DeleteAndWait is [DeviceService.Delete] that returns once the device reads as
// gone. wait is as for [DeviceService.WaitForState].
//
// Routes: DELETE /devices/{id}, GET /devices/{id}
func (s *DeviceService) DeleteAndWait(ctx context.Context, id string, opts *DeviceDeleteOptions, wait *resilient.PollPolicy) error {
	if err := s.api.Ready("device id", id); err != nil {
		return err
	}
	deletion := s.deletion(ctx, id, wait)
	deletion.Send = func(ctx context.Context) (resilient.Sent, error) {
		_, err := s.sendDelete(ctx, id, opts)
		return resilient.Sent{}, err
	}
	_, err := resilient.Ensure(ctx, deletion)
	return err
}

func (s *DeviceService) sendDelete(ctx context.Context, id string, opts *DeviceDeleteOptions) (*rest.Response, error) {
	query, err := rest.Query(opts)
	if err != nil {
		return nil, err
	}
	_, resp, err := s.api.Send(ctx, rest.Request{Method: http.MethodDelete, Path: []string{"devices", id}, Query: query})
	if !metal.HasRefusalStatus(err) {
		return resp, err
	}
	// The API refuses to delete a device twice, so this may be the doing of an attempt whose reply was lost.
	device := s.object(id, nil)
	d, readErr := device.History.ReadConsistent(ctx, s.api.Poll, device.Fetch, nil)
	if errors.Is(readErr, ErrNotFound) || (readErr == nil && d.isBeingDeleted()) {
		return resp, nil
	}
	return resp, err
}

// deletion describes the wait for a device to be gone. The API shows that as a 404, or as the state "deleted".
func (s *DeviceService) deletion(ctx context.Context, id string, wait *resilient.PollPolicy) resilient.Write[*Device] {
	device := s.object(id, nil)
	return resilient.Write[*Device]{
		Kind: resilient.Delete,
		Read: func(ctx context.Context) (*Device, error) {
			d, err := device.Fetch(ctx)
			if err == nil && d.State == DeviceDeleted {
				return nil, ErrNotFound
			}
			return d, err
		},
		Check: func(d *Device) (resilient.Progress, error) {
			if d.isBeingDeleted() {
				return resilient.InProgress, nil
			}
			return resilient.NotYet, nil
		},
		Repeatable: true,
		Guarded:    true, // An id is never used again.
		Poll:       s.api.LongWait(ctx, wait),
		History:    device.History,
		Want:       "the device to be gone",
		Describe:   (*Device).String,
	}
}
