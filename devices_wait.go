package steady

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// WaitUntilActive waits for a device to provision. It stops with
// [ErrProvisionFailed] as soon as the device fails, which the API may show as a
// state, a 403 or a lasting 404. See [DeviceService.WaitForState].
//
// Route: GET /devices/{id}
func (s *DeviceService) WaitUntilActive(ctx context.Context, id string, wait *resilient.PollPolicy) (*Device, error) {
	return s.WaitForState(ctx, id, DeviceActive, wait)
}

// WaitForState waits until a device is in a state. A device that is gone counts
// as [DeviceDeleted]. What wait leaves open comes from the client's policy, except
// for the timeout: by default that is the context's deadline, or an hour without one.
//
// Beside an error comes the device as last read, or one with only its ID, so
// that a server which is being billed is never lost.
//
// Route: GET /devices/{id}
func (s *DeviceService) WaitForState(ctx context.Context, id string, want DeviceState, wait *resilient.PollPolicy) (*Device, error) {
	if err := s.api.Ready("device id", id); err != nil {
		return nil, err
	}
	if want == "" {
		return nil, rest.Invalid("state", "it is empty")
	}
	if want == DeviceDeleted {
		d, err := resilient.Ensure(ctx, s.deletion(ctx, id, wait))
		if err == nil {
			return &Device{ID: id, State: DeviceDeleted}, nil
		}
		return cmp.Or(d, &Device{ID: id}), err
	}

	hopeless := func(cause error) error {
		if want == DeviceActive {
			return fmt.Errorf("device %s: %w: %w", id, ErrProvisionFailed, cause)
		}
		return fmt.Errorf("device %s will not become %s: %w", id, want, cause)
	}
	device := s.object(id, nil)
	d, err := resilient.Ensure(ctx, resilient.Write[*Device]{
		Read: device.Fetch,
		Check: func(d *Device) (resilient.Progress, error) {
			if d.State != want && (d.State == DeviceFailed || d.isBeingDeleted()) {
				return resilient.NotYet, hopeless(fmt.Errorf("its state is %s", d.State))
			}
			return resilient.DoneIf(d.State == want), nil
		},
		Poll:     s.api.LongWait(ctx, wait),
		History:  device.History,
		Want:     fmt.Sprintf("device %s to be %s", id, want),
		Describe: (*Device).String,
	})
	// A failed server is moved out of its project, which shows as a 403 or a 404.
	vanished := d != nil && errors.Is(err, ErrNotFound)
	if vanished || rest.Status(err) == http.StatusForbidden {
		err = hopeless(err)
	}
	return cmp.Or(d, &Device{ID: id}), err
}
