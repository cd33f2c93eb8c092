package steady

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// WaitUntilActive waits for a device to provision. It stops with
// [ErrProvisionFailed] as soon as the device fails, which the API may show as a
// state, a 403 or a lasting 404. See [DeviceService.WaitForState].
func (s *DeviceService) WaitUntilActive(ctx context.Context, id string, wait *resilient.PollPolicy) (*Device, error) {
	return s.WaitForState(ctx, id, DeviceActive, wait)
}

// WaitForState waits until a device is in a state. What wait leaves open comes
// from the client's policy, except for the timeout: by default that is the
// context's deadline, or an hour without one.
//
// Beside an error comes the device as last read, or one with only its ID, so
// that a server which is being billed is never lost.
func (s *DeviceService) WaitForState(ctx context.Context, id string, want DeviceState, wait *resilient.PollPolicy) (*Device, error) {
	if err := s.m.ready("device id", id); err != nil {
		return nil, err
	}
	if want == "" {
		return nil, rest.Invalid("state", "it is empty")
	}
	policy := s.m.longWait(ctx, wait)
	w := stateWait{m: s.m, id: id, want: want, trusted: time.Now().Add(policy.MaxStaleness)}
	d, err := resilient.Poll(ctx, policy, w.read, w.check)
	if d == nil {
		d = &Device{ID: id}
	}
	return d, rest.Wanted(err, fmt.Sprintf("device %s to be %s", id, want), "")
}

type stateWait struct {
	m       *metalAPI
	id      string
	want    DeviceState
	trusted time.Time // earlier reads may predate the call

	early, seen bool
	missing     int
}

func (w *stateWait) read(ctx context.Context) (*Device, error) {
	w.early = time.Now().Before(w.trusted)
	return w.m.freshDevice(w.id, nil)(ctx)
}

func (w *stateWait) check(d *Device, err error) (bool, error) {
	failed := func(cause error) (bool, error) {
		if w.want == DeviceActive {
			return false, fmt.Errorf("device %s: %w: %w", w.id, ErrProvisionFailed, cause)
		}
		return false, fmt.Errorf("device %s will not become %s: %w", w.id, w.want, cause)
	}
	switch {
	case errors.Is(err, ErrNotFound):
		if w.missing++; w.early || w.missing < w.m.poll.Confirmations+2 || !w.seen && w.m.created.has(w.id) {
			return false, nil
		}
		if w.seen {
			return failed(err)
		}
		return false, err
	case rest.Status(err) == http.StatusForbidden:
		return failed(err) // a failed server is moved out of its project
	case resilient.IsPermanent(err):
		return false, err
	case err != nil:
		return false, nil
	}
	w.seen, w.missing = true, 0
	w.m.created.forget(w.id)
	if d.State != w.want && (d.State == DeviceFailed || d.leaving()) {
		return failed(fmt.Errorf("its state is %s", d.State))
	}
	return d.State == w.want && !w.early, nil
}
