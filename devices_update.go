package steady

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"

	"github.com/steady-sdk/steady/internal/metal"
	"github.com/steady-sdk/steady/internal/netplan"
	"github.com/steady-sdk/steady/internal/rest"
)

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
	return unsetOrEqual(r.Hostname, d.Hostname) &&
		unsetOrEqual(r.Description, d.Description) &&
		unsetOrEqual(r.UserData, string(d.UserData)) &&
		unsetOrEqual(r.BillingCycle, d.BillingCycle) &&
		unsetOrEqual(r.IPXEScriptURL, d.IPXEScriptURL) &&
		unsetOrEqual(r.AlwaysPXE, d.AlwaysPXE) &&
		unsetOrEqual(r.Locked, d.Locked) &&
		unsetOrEqual(r.NetworkFrozen, d.NetworkFrozen) &&
		(r.Tags == nil || metal.SameTags(r.Tags, d.Tags)) &&
		(r.CustomData == nil || sameCustomData(r.CustomData, d.CustomData))
}

func unsetOrEqual[T comparable](want *T, got T) bool { return want == nil || *want == got }

// sameCustomData compares what was sent with what the API gave back, in which every number is a float64.
func sameCustomData(sent, got map[string]any) bool {
	var decoded map[string]any
	data, err := json.Marshal(sent)
	if err != nil || json.Unmarshal(data, &decoded) != nil {
		return false
	}
	return len(decoded)+len(got) == 0 || reflect.DeepEqual(decoded, got)
}

// updatableState sums up what an update can change, for the client's memory.
func (d *Device) updatableState() string {
	if d.isBeingDeleted() {
		return string(DeviceDeleted)
	}
	return fmt.Sprintf("%q %q %v %v", []string{d.Hostname, d.Description, string(d.UserData), d.BillingCycle, d.IPXEScriptURL},
		netplan.SortedSet(d.Tags), []bool{d.AlwaysPXE, d.Locked, d.NetworkFrozen}, d.CustomData)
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
