package steady

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"time"

	"github.com/steady-sdk/steady/internal/converge"
	"github.com/steady-sdk/steady/internal/metal"
	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// DeviceService manages bare-metal servers and their network type.
//
// Calls that return a [*Response] are plain: they report what the API said.
// The others are workflows, which return nil only after reading the result back.
type DeviceService struct{ api *metal.Client }

// Get reads a device once, so the answer may come from a cache. See [DeviceService.GetConsistent].
//
// Route: GET /devices/{id}
func (s *DeviceService) Get(ctx context.Context, id string, opts *GetOptions) (*Device, *Response, error) {
	if err := s.api.Ready("device id", id); err != nil {
		return nil, nil, err
	}
	d, resp, err := s.get(ctx, id, opts, false)
	return d, newResponse(resp), err
}

// GetConsistent reads a device until its own route and those of its ports
// agree, past any cache, and believes a 404 only when it lasts. If the device
// route stays stale, the result holds the ports as their own routes show them.
//
// Routes: GET /devices/{id}, GET /ports/{id}
func (s *DeviceService) GetConsistent(ctx context.Context, id string, opts *GetOptions) (*Device, error) {
	if err := s.api.Ready("device id", id); err != nil {
		return nil, err
	}
	network := s.network(id, opts.withWholeNetwork())
	if err := network.readFirst(ctx); err != nil {
		return nil, err
	}
	if err := converge.ReadConsistent(ctx, network, s.api.Poll, &s.api.Trust); err != nil {
		return nil, err
	}
	return network.device, nil
}

func (s *DeviceService) get(ctx context.Context, id string, opts *GetOptions, fresh bool) (*Device, *rest.Response, error) {
	read := metal.Read{Path: []string{"devices", id}, Options: opts.internal(), Include: metal.DeviceIncludes, Fresh: fresh}
	return metal.Get(ctx, s.api, read, func(d *Device) error {
		if d.ID == "" && len(d.NetworkPorts) > 0 {
			d.ID = id
		}
		if err := acceptDeviceWithID(id)(d); err != nil {
			return err
		}
		s.api.NotePorts(d.ID, d.portIDs())
		return nil
	})
}

func acceptDeviceWithID(id string) func(*Device) error {
	return rest.About(id, func(d *Device) string { return d.ID }, acceptDevice)
}

// object returns a device with what the client remembers of it.
func (s *DeviceService) object(id string, opts *GetOptions) metal.Object[Device] {
	history := resilient.History[*Device]{Memory: s.api.Memory, Key: metal.CanonicalID(id), State: (*Device).updatableState}
	return metal.Object[Device]{Client: s.api, History: history, Fetch: func(ctx context.Context) (*Device, error) {
		d, _, err := s.get(ctx, id, opts, true)
		if err == nil && d.isBeingDeleted() {
			history.NoteRead(d) // A device never comes back from this state, so the read cannot be stale.
		}
		return d, err
	}}
}

// outOfStock tells the API's own "no stock" from any other 503. There are no error codes to go by.
var outOfStock = regexp.MustCompile(`(?i)available servers|servers available|capacity`)

// Create orders a server at most once, and returns when it reads back. It does
// not wait for it to provision: see [DeviceService.WaitUntilActive].
//
// If the reply is lost, Create looks for the device by its create key and
// adopts it; the Response is then nil, or that of the failed attempt. If none
// shows up, the error is an [*OutcomeUnknownError], whose Key finds it
// later, as CreateKey or through [DeviceService.FindByCreateKey]. Once there
// is a device, it comes back beside any error, such as a [*DuplicateError]. If an older
// device turns out to have the same CreateKey, Create deletes its own and returns that one.
//
// Route: POST /projects/{id}/devices
func (s *DeviceService) Create(ctx context.Context, projectID string, req DeviceCreateRequest) (*Device, *Response, error) {
	if err := errors.Join(s.api.Ready("project id", projectID), req.validate()); err != nil {
		return nil, nil, err
	}
	var resp *rest.Response
	d, err := metal.CreateOnce(ctx, s.api, resilient.Creation[*Device]{
		Key:   req.CreateKey,
		Scope: "devices of " + metal.CanonicalID(projectID),
		ID:    func(d *Device) string { return d.ID },
		Create: func(ctx context.Context, key string) (d *Device, err error) {
			d, resp, err = s.sendCreate(ctx, projectID, req, key)
			return d, err
		},
		Find: func(ctx context.Context, key string) ([]*Device, error) {
			return s.FindByCreateKey(ctx, projectID, key)
		},
		Get: func(ctx context.Context, id string) (*Device, error) {
			d, err := s.object(id, nil).Fetch(ctx)
			if err == nil && d.isBeingDeleted() {
				return nil, ErrNotFound
			}
			return d, err
		},
		CreatedAt: func(d *Device) time.Time { return d.CreatedAt },
		Discard: func(ctx context.Context, d *Device) error {
			_, _ = s.WaitUntilActive(ctx, d.ID, nil) // The API deletes no device that is provisioning. Any other failure shows next.
			return s.DeleteAndWait(ctx, d.ID, nil, nil)
		},
	})
	if d != nil {
		s.api.NotePorts(d.ID, d.portIDs())
		s.api.NoteName(hostnameKey(projectID, d.Hostname))
	}
	return d, newResponse(resp), err
}

func (s *DeviceService) sendCreate(ctx context.Context, projectID string, req DeviceCreateRequest, key string) (*Device, *rest.Response, error) {
	req.Tags = metal.WithKey(req.Tags, key)
	post := rest.Request{Method: http.MethodPost, Path: []string{"projects", projectID, "devices"}, Query: metal.IncludeQuery(metal.DeviceIncludes), Body: req}
	d, resp, err := rest.DoChecked(ctx, s.api.Client, post, acceptDevice)
	reply, ok := errors.AsType[*APIError](err)
	if !ok || reply.FromGateway || reply.StatusCode != http.StatusServiceUnavailable || !slices.ContainsFunc(reply.Messages, outOfStock.MatchString) {
		return d, resp, err
	}
	if found, findErr := s.FindByCreateKey(ctx, projectID, key); findErr != nil || len(found) > 0 {
		return nil, resp, err // The outcome stays unknown.
	}
	return nil, resp, fmt.Errorf("%w: %w", ErrNoCapacity, reply)
}

// Update changes a device and returns the API's reply. It is safe to repeat.
// Changing Tags costs a read first, to keep the create key.
//
// Route: PUT /devices/{id}
func (s *DeviceService) Update(ctx context.Context, id string, req DeviceUpdateRequest) (*Device, *Response, error) {
	put, err := s.updateRequest(ctx, id, req)
	if err != nil {
		return nil, nil, err
	}
	d, resp, err := s.object(id, nil).Update(ctx, put, acceptDeviceWithID(id), req.shownBy)
	return d, newResponse(resp), err
}

// UpdateAndWait is [DeviceService.Update] that returns once the change reads
// back. Beside an error comes the device as last read, if it was.
//
// Routes: PUT /devices/{id}, GET /devices/{id}
func (s *DeviceService) UpdateAndWait(ctx context.Context, id string, req DeviceUpdateRequest) (*Device, error) {
	put, err := s.updateRequest(ctx, id, req)
	if err != nil {
		return nil, err
	}
	return s.object(id, nil).UpdateAndWait(ctx, put, acceptDeviceWithID(id), req.shownBy)
}

func (s *DeviceService) updateRequest(ctx context.Context, id string, req DeviceUpdateRequest) (rest.Request, error) {
	if err := errors.Join(s.api.Ready("device id", id), metal.CheckTags(req.Tags)); err != nil {
		return rest.Request{}, err
	}
	if req.Tags != nil {
		d, err := s.object(id, nil).Read(ctx)
		if err != nil {
			return rest.Request{}, err
		}
		req.Tags = metal.WithKey(req.Tags, d.CreateKey)
	}
	return rest.Request{Method: http.MethodPut, Path: []string{"devices", id}, Query: metal.IncludeQuery(metal.DeviceIncludes), Body: req}, nil
}

// Lock protects a device from deletion and reinstalling. It does not block conversions.
//
// Route: PUT /devices/{id}
func (s *DeviceService) Lock(ctx context.Context, id string) (*Device, *Response, error) {
	return s.Update(ctx, id, DeviceUpdateRequest{Locked: new(true)})
}

// Unlock undoes [DeviceService.Lock].
//
// Route: PUT /devices/{id}
func (s *DeviceService) Unlock(ctx context.Context, id string) (*Device, *Response, error) {
	return s.Update(ctx, id, DeviceUpdateRequest{Locked: new(false)})
}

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
