package steady

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"reflect"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// DeviceService manages bare-metal servers and their network type.
//
// Calls that return a [*Response] are plain: they report what the API said.
// The others are workflows, which return nil only after reading the result back.
type DeviceService struct{ m *metalAPI }

// Get reads a device once, so the answer may come from a cache. See [DeviceService.GetConsistent].
func (s *DeviceService) Get(ctx context.Context, id string, opts *GetOptions) (*Device, *Response, error) {
	if err := s.m.ready("device id", id); err != nil {
		return nil, nil, err
	}
	d, resp, err := s.m.getDevice(ctx, id, opts, false)
	if d != nil {
		d.partial = opts.hidesLayout()
	}
	return d, resp, err
}

// GetConsistent reads a device until its own route and those of its ports
// agree, past any cache, and believes a 404 only when it lasts. If the device
// route stays stale, the result holds the ports as their own routes show them.
func (s *DeviceService) GetConsistent(ctx context.Context, id string, opts *GetOptions) (*Device, error) {
	if err := s.m.ready("device id", id); err != nil {
		return nil, err
	}
	o := &observer{m: s.m, id: id, options: opts.forPlanner()}
	if err := o.start(ctx); err != nil {
		return nil, err
	}
	v, err := o.settle(ctx, "agreeing reads", func(v *view) (bool, error) { return v.confirmed(s.m.poll.Confirmations) })
	if err != nil {
		return nil, err
	}
	return v.device, nil
}

func (m *metalAPI) getDevice(ctx context.Context, id string, opts *GetOptions, fresh bool) (*Device, *Response, error) {
	read := metalRead{path: []string{"devices", id}, options: opts, include: deviceIncludes, fresh: fresh}
	if opts == nil && !fresh {
		read.built = m.deviceQuery
	}
	return metalGet(ctx, m, read, func(d *Device) error {
		if d.ID == "" && len(d.NetworkPorts) > 0 {
			d.ID = id
		}
		portOwners.learn(m.api.BaseURL(), d)
		return acceptDevice(d)
	})
}

func (m *metalAPI) freshDevice(id string, opts *GetOptions) func(context.Context) (*Device, error) {
	return func(ctx context.Context) (*Device, error) {
		d, _, err := m.getDevice(ctx, id, opts, true)
		return d, err
	}
}

// DeviceUpdateRequest changes the fields that are not nil. An empty Tags that is not nil clears them.
type DeviceUpdateRequest struct {
	Hostname      *string        `json:"hostname,omitempty"`
	Description   *string        `json:"description,omitempty"`
	Tags          []string       `json:"tags,omitzero"`
	UserData      *string        `json:"userdata,omitempty"`
	CustomData    map[string]any `json:"customdata,omitzero"`
	BillingCycle  *string        `json:"billing_cycle,omitempty"`
	IPXEScriptURL *string        `json:"ipxe_script_url,omitempty"`
	AlwaysPXE     *bool          `json:"always_pxe,omitempty"`
	Locked        *bool          `json:"locked,omitempty"`
	NetworkFrozen *bool          `json:"network_frozen,omitempty"`
}

func (r DeviceUpdateRequest) shownBy(d *Device) bool {
	return unsetOr(r.Hostname, d.Hostname) && unsetOr(r.Description, d.Description) && unsetOr(r.UserData, string(d.UserData)) &&
		unsetOr(r.BillingCycle, d.BillingCycle) && unsetOr(r.IPXEScriptURL, d.IPXEScriptURL) && unsetOr(r.AlwaysPXE, d.AlwaysPXE) &&
		unsetOr(r.Locked, d.Locked) && unsetOr(r.NetworkFrozen, d.NetworkFrozen) && (r.Tags == nil || sameTags(r.Tags, d.Tags)) &&
		(r.CustomData == nil || len(r.CustomData)+len(d.CustomData) == 0 || reflect.DeepEqual(asDecoded(r.CustomData), d.CustomData))
}

// asDecoded is v as it would come back from the API.
func asDecoded(v map[string]any) (decoded map[string]any) {
	if data, err := json.Marshal(v); err != nil || json.Unmarshal(data, &decoded) != nil {
		return nil
	}
	return decoded
}

func unsetOr[T comparable](want *T, got T) bool { return want == nil || *want == got }

// Update changes a device and returns the API's reply. It is safe to repeat.
// Changing Tags costs a read first, to keep the create key.
func (s *DeviceService) Update(ctx context.Context, id string, req DeviceUpdateRequest) (*Device, *Response, error) {
	if err := errors.Join(s.m.ready("device id", id), checkTags(req.Tags)); err != nil {
		return nil, nil, err
	}
	if req.Tags != nil {
		d, err := readAny(ctx, s.m, id, s.m.freshDevice(id, nil))
		if err != nil {
			return nil, nil, err
		}
		req.Tags = withKey(req.Tags, d.CreateKey)
	}
	put := rest.Request{Method: http.MethodPut, Path: []string{"devices", id}, Query: includeQuery(deviceIncludes), Body: req}
	return rest.DoChecked(ctx, s.m.api, put, acceptDevice)
}

// UpdateAndWait is [DeviceService.Update] that returns once the change reads
// back. Beside an error comes the device as last read, if it was.
func (s *DeviceService) UpdateAndWait(ctx context.Context, id string, req DeviceUpdateRequest) (*Device, error) {
	return updateAndWait(ctx, s.m, func(ctx context.Context) (*Device, *Response, error) { return s.Update(ctx, id, req) },
		s.m.freshDevice(id, nil), req.shownBy)
}

// Lock protects a device from deletion and reinstalling. It does not block conversions.
func (s *DeviceService) Lock(ctx context.Context, id string) (*Device, *Response, error) {
	return s.Update(ctx, id, DeviceUpdateRequest{Locked: new(true)})
}

// Unlock undoes [DeviceService.Lock].
func (s *DeviceService) Unlock(ctx context.Context, id string) (*Device, *Response, error) {
	return s.Update(ctx, id, DeviceUpdateRequest{Locked: new(false)})
}

// DeviceDeleteOptions are for [DeviceService.Delete].
type DeviceDeleteOptions struct {
	Force bool `url:"force_delete,omitempty"` // detach its volumes too
}

// Delete starts a device's deletion. It is safe to repeat: a device that is
// gone, or already being deleted, is a success.
func (s *DeviceService) Delete(ctx context.Context, id string, opts *DeviceDeleteOptions) (*Response, error) {
	query, err := rest.Query(opts)
	if err = errors.Join(s.m.ready("device id", id), err); err != nil {
		return nil, err
	}
	resp, err := s.m.api.Delete(ctx, rest.Request{Path: []string{"devices", id}, Query: query})
	if status := rest.Status(err); status == http.StatusUnprocessableEntity || status == http.StatusConflict {
		// The refusal may be the doing of an attempt whose reply was lost.
		d, readErr := resilient.ReadConsistent(ctx, s.m.poll, s.m.freshDevice(id, nil), nil)
		if readErr == nil && d.leaving() || errors.Is(readErr, ErrNotFound) && !s.m.created.has(id) {
			err = nil
		}
	}
	if err == nil {
		s.m.created.forget(id)
	}
	return resp, err
}

// DeleteAndWait is [DeviceService.Delete] that returns once the device reads as
// gone. wait is as for [DeviceService.WaitForState].
func (s *DeviceService) DeleteAndWait(ctx context.Context, id string, opts *DeviceDeleteOptions, wait *resilient.PollPolicy) error {
	policy := s.m.longWait(ctx, wait)
	if err := policy.Validate(); err != nil {
		return err
	}
	var last *Device
	err := s.m.ensure(ctx, policy, func(ctx context.Context) error {
		_, err := s.Delete(ctx, id, opts)
		return err
	}, func(ctx context.Context) (verdict, error) {
		d, err := s.m.freshDevice(id, nil)(ctx)
		switch {
		case errors.Is(err, ErrNotFound), err == nil && d.State == DeviceDeleted:
			return holds, nil
		case err != nil:
			return notYet, err
		}
		if last = d; d.leaving() {
			return underWay, nil
		}
		return notYet, nil
	})
	return rest.Wanted(err, "the device to be gone", last.String())
}
