package steady

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/internal/metal"
	"github.com/steady-sdk/steady/internal/netplan"
	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// VLAN is what the API calls a virtual network.
type VLAN struct {
	ID string `json:"id"`
	// VXLAN is its number, which is unique only within a project and metro.
	VXLAN       int      `json:"vxlan,omitempty"`
	Description string   `json:"description,omitempty"`
	Metro       string   `json:"metro_code,omitempty"`
	Facility    string   `json:"facility_code,omitempty"`
	Tags        []string `json:"tags,omitempty"`
	// CreateKey is kept in a tag, which Tags never shows.
	CreateKey string    `json:"-"`
	Project   Ref       `json:"assigned_to,omitzero"`
	Devices   []Ref     `json:"instances,omitempty"` // those it is attached to
	CreatedAt time.Time `json:"created_at,omitzero"`
}

// UnmarshalJSON takes the ID of a stub from its href, and the create key out of the tags.
func (v *VLAN) UnmarshalJSON(data []byte) error {
	type plain VLAN
	raw := struct {
		*plain
		Href string `json:"href"`
	}{plain: (*plain)(v)}
	err := json.Unmarshal(data, &raw)
	v.ID = metal.IDOrHref(v.ID, raw.Href)
	v.Tags, v.CreateKey = metal.SplitKey(v.Tags)
	return err
}

func acceptVLAN(v *VLAN) error {
	if v == nil || v.ID == "" {
		return errors.New("a VLAN has no id")
	}
	return nil
}

// acceptVLANWithID returns the check of a reply about the VLAN with this id.
func acceptVLANWithID(id string) func(*VLAN) error {
	return rest.About(id, func(v *VLAN) string { return v.ID }, acceptVLAN)
}

func (v *VLAN) is(idOrNumber string) bool {
	return strings.EqualFold(v.ID, idOrNumber) || (v.VXLAN != 0 && strconv.Itoa(v.VXLAN) == idOrNumber)
}

// parseVLANNumber tells a VLAN's number from an id.
func parseVLANNumber(idOrNumber string) (number int, ok bool) {
	n, err := strconv.ParseUint(idOrNumber, 10, 24)
	return int(n), err == nil
}

// updatableState sums up what an update can change, for the client's memory.
func (v *VLAN) updatableState() string {
	return fmt.Sprintf("%q %q", v.Description, netplan.SortedSet(v.Tags))
}

var vlanDrift = drift.MustCompile(metroRule, tagsRule,
	drift.Rule{Path: "description", OmitEmpty: true},
	drift.Rule{Path: "vxlan", Mode: drift.Assigned, Replace: drift.Always},
)

// VLANDrift is [DeviceDrift] for a [VLANCreateRequest] and [VLAN.Request].
// Another metro or number is a replacement.
func VLANDrift() *drift.Rules { return vlanDrift }

// Request is [Device.Request] for a VLAN in a metro.
func (v *VLAN) Request() VLANCreateRequest {
	return VLANCreateRequest{Metro: v.Metro, VXLAN: v.VXLAN, Description: v.Description, Tags: v.Tags}
}

// VLANService manages VLANs. To put one on a port, see [DeviceService.AttachVLAN].
type VLANService struct{ api *metal.Client }

// Get reads a VLAN once, so the answer may come from a cache.
//
// Route: GET /virtual-networks/{id}
func (s *VLANService) Get(ctx context.Context, id string, opts *GetOptions) (*VLAN, *Response, error) {
	if err := s.api.Ready("VLAN id", id); err != nil {
		return nil, nil, err
	}
	v, resp, err := metal.Get(ctx, s.api, metal.Read{Path: []string{"virtual-networks", id}, Options: opts.internal()}, acceptVLANWithID(id))
	return v, newResponse(resp), err
}

// GetConsistent reads a VLAN until reads agree, past any cache, and believes a 404 only when it lasts.
//
// Route: GET /virtual-networks/{id}
func (s *VLANService) GetConsistent(ctx context.Context, id string, opts *GetOptions) (*VLAN, error) {
	if err := s.api.Ready("VLAN id", id); err != nil {
		return nil, err
	}
	vlan := s.object(id, opts)
	return vlan.History.ReadConsistent(ctx, s.api.Poll, vlan.Fetch, func(a, b *VLAN) bool {
		return a.updatableState() == b.updatableState() && len(a.Devices) == len(b.Devices)
	})
}

// object returns a VLAN with what the client remembers of it.
func (s *VLANService) object(id string, opts *GetOptions) metal.Object[VLAN] {
	read := metal.Read{Path: []string{"virtual-networks", id}, Options: opts.internal(), Fresh: true}
	return metal.Object[VLAN]{
		Client:  s.api,
		History: resilient.History[*VLAN]{Memory: s.api.Memory, Key: metal.CanonicalID(id), State: (*VLAN).updatableState},
		Fetch: func(ctx context.Context) (*VLAN, error) {
			v, _, err := metal.Get(ctx, s.api, read, acceptVLANWithID(id))
			return v, err
		},
	}
}

// VLANListOptions filter a project's VLANs.
type VLANListOptions struct {
	GetOptions `url:"-"`

	Metro    string `url:"metro,omitempty"`
	Facility string `url:"facility,omitempty"`
}

// List reads all of a project's VLANs, past any cache. The API does not page them.
//
// Route: GET /projects/{id}/virtual-networks
func (s *VLANService) List(ctx context.Context, projectID string, opts *VLANListOptions) ([]*VLAN, *Response, error) {
	if err := s.api.Ready("project id", projectID); err != nil {
		return nil, nil, err
	}
	type reply struct {
		VLANs []*VLAN `json:"virtual_networks"`
	}
	opts = cmp.Or(opts, &VLANListOptions{})
	read := metal.Read{Path: []string{"projects", projectID, "virtual-networks"}, Options: opts.internal(), Filters: opts, Fresh: true}
	list, resp, err := metal.Get(ctx, s.api, read, func(r *reply) error {
		if r.VLANs == nil || slices.ContainsFunc(r.VLANs, func(v *VLAN) bool { return acceptVLAN(v) != nil }) {
			return errors.New("it has no list of VLANs, or one of them has no id")
		}
		for _, v := range r.VLANs {
			if err := rest.CheckSubject(projectID, cmp.Or(v.Project.ID, projectID)); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, newResponse(resp), err
	}
	// A cache that ignores the query can answer with the reply to other filters.
	isExcluded := func(v *VLAN) bool {
		return !isLocation(opts.Metro, v.Metro, "") || !isLocation(opts.Facility, v.Facility, "")
	}
	return slices.DeleteFunc(list.VLANs, isExcluded), newResponse(resp), nil
}

// FindByCreateKey lists the project's VLANs that carry a create key, in the
// way that [DeviceService.FindByCreateKey] does.
//
// Route: GET /projects/{id}/virtual-networks
func (s *VLANService) FindByCreateKey(ctx context.Context, projectID, key string) ([]*VLAN, error) {
	if err := metal.CheckCreateKey(key); err != nil {
		return nil, err
	}
	return resilient.FindByKey(ctx, s.api.GivenPoll, key, func(ctx context.Context, key string) ([]*VLAN, error) {
		all, _, err := s.List(ctx, projectID, nil)
		return slices.DeleteFunc(all, func(v *VLAN) bool { return v.CreateKey != key }), err
	})
}

// FindByNumber returns the project's VLAN with this number. Each metro numbers its
// own, and an empty metro means any. The error matches [ErrNotFound] if there is
// none, and is an [*AmbiguousNameError] if there are several.
//
// Route: GET /projects/{id}/virtual-networks
func (s *VLANService) FindByNumber(ctx context.Context, projectID, metro string, number int) (*VLAN, error) {
	return s.findByNumber(ctx, projectID, metro, "", number)
}

// findByNumber goes by the facility for a VLAN that names no metro. An empty facility means any.
func (s *VLANService) findByNumber(ctx context.Context, projectID, metro, facility string, number int) (*VLAN, error) {
	if err := s.api.Ready("project id", projectID); err != nil {
		return nil, err
	}
	if number < 1 {
		return nil, rest.Invalid("VLAN number", "%d is below 1", number)
	}
	return metal.FindByName(ctx, s.api, vlanNumberKey(projectID, metro, number), func(ctx context.Context) (*VLAN, error) {
		all, _, err := s.List(ctx, projectID, nil)
		if err != nil {
			return nil, err
		}
		found := slices.DeleteFunc(all, func(v *VLAN) bool {
			isInOtherFacility := v.Metro == "" && !isLocation(facility, v.Facility, "")
			return v.VXLAN != number || !isLocation(metro, v.Metro, "") || isInOtherFacility
		})
		return onlyMatch(found, "VLAN", strconv.Itoa(number), func(v *VLAN) string {
			return fmt.Sprintf("%s (in %s)", v.ID, cmp.Or(v.Metro, v.Facility))
		})
	})
}

func vlanNumberKey(projectID, metro string, number int) string {
	return fmt.Sprintf("VLAN %s %s %d", metal.CanonicalID(projectID), strings.ToLower(metro), number)
}

// VLANCreateRequest makes a VLAN. Exactly one of Metro and Facility is required.
type VLANCreateRequest struct {
	Metro       string   `json:"metro,omitempty"`
	Facility    string   `json:"facility,omitempty"`
	VXLAN       int      `json:"vxlan,omitempty"` // 2 to 3999, with Metro only; default: the next free one from 1000
	Description string   `json:"description,omitempty"`
	Tags        []string `json:"tags,omitempty"`
	CreateKey   string   `json:"-"` // as in [DeviceCreateRequest]
}

func (r VLANCreateRequest) validate() error {
	switch {
	case (r.Metro == "") == (r.Facility == ""):
		return rest.Invalid("Metro", "set exactly one of Metro and Facility")
	case r.VXLAN != 0 && (r.VXLAN < 2 || r.VXLAN > 3999):
		return rest.Invalid("VXLAN", "%d is outside 2 to 3999", r.VXLAN)
	case r.VXLAN != 0 && r.Metro == "":
		return rest.Invalid("VXLAN", "it can be chosen only for a VLAN in a metro")
	}
	return metal.CheckTags(r.Tags)
}

// Create makes a VLAN at most once, in the way that [DeviceService.Create] does.
//
// Route: POST /projects/{id}/virtual-networks
func (s *VLANService) Create(ctx context.Context, projectID string, req VLANCreateRequest) (*VLAN, *Response, error) {
	if err := errors.Join(s.api.Ready("project id", projectID), req.validate()); err != nil {
		return nil, nil, err
	}
	var resp *rest.Response
	v, err := metal.CreateOnce(ctx, s.api, resilient.Creation[*VLAN]{
		Key:   req.CreateKey,
		Scope: "VLANs of " + metal.CanonicalID(projectID),
		ID:    func(v *VLAN) string { return v.ID },
		Create: func(ctx context.Context, key string) (v *VLAN, err error) {
			body := req
			body.Tags = metal.WithKey(req.Tags, key)
			post := rest.Request{Method: http.MethodPost, Path: []string{"projects", projectID, "virtual-networks"}, Body: body}
			v, resp, err = rest.DoChecked(ctx, s.api.Client, post, acceptVLAN)
			return v, err
		},
		Find: func(ctx context.Context, key string) ([]*VLAN, error) { return s.FindByCreateKey(ctx, projectID, key) },
		Get:  func(ctx context.Context, id string) (*VLAN, error) { return s.object(id, nil).Fetch(ctx) },

		CreatedAt: func(v *VLAN) time.Time { return v.CreatedAt },
		Discard:   func(ctx context.Context, v *VLAN) error { return s.DeleteAndWait(ctx, v.ID, nil) },
	})
	if v != nil {
		s.api.NoteName(vlanNumberKey(projectID, v.Metro, v.VXLAN))
		s.api.NoteName(vlanNumberKey(projectID, "", v.VXLAN))
	}
	return v, newResponse(resp), err
}

// VLANUpdateRequest changes the fields that are not nil. An empty Tags that is not nil clears them.
type VLANUpdateRequest struct {
	Description *string  `json:"description,omitempty"`
	Tags        []string `json:"tags,omitzero"`
}

func (r VLANUpdateRequest) shownBy(v *VLAN) bool {
	return unsetOrEqual(r.Description, v.Description) && (r.Tags == nil || metal.SameTags(r.Tags, v.Tags))
}

// Update changes a VLAN, keeping its create key, and returns the API's reply. It is safe to repeat.
//
// Route: PUT /virtual-networks/{id}
func (s *VLANService) Update(ctx context.Context, id string, req VLANUpdateRequest) (*VLAN, *Response, error) {
	put, err := s.updateRequest(ctx, id, req)
	if err != nil {
		return nil, nil, err
	}
	v, resp, err := s.object(id, nil).Update(ctx, put, acceptVLANWithID(id), req.shownBy)
	return v, newResponse(resp), err
}

// UpdateAndWait is [VLANService.Update] that returns once the change reads back.
//
// Routes: PUT /virtual-networks/{id}, GET /virtual-networks/{id}
func (s *VLANService) UpdateAndWait(ctx context.Context, id string, req VLANUpdateRequest) (*VLAN, error) {
	put, err := s.updateRequest(ctx, id, req)
	if err != nil {
		return nil, err
	}
	return s.object(id, nil).UpdateAndWait(ctx, put, acceptVLANWithID(id), req.shownBy)
}

func (s *VLANService) updateRequest(ctx context.Context, id string, req VLANUpdateRequest) (rest.Request, error) {
	if err := errors.Join(s.api.Ready("VLAN id", id), metal.CheckTags(req.Tags)); err != nil {
		return rest.Request{}, err
	}
	if req.Tags != nil {
		v, err := s.object(id, nil).Read(ctx)
		if err != nil {
			return rest.Request{}, err
		}
		req.Tags = metal.WithKey(req.Tags, v.CreateKey)
	}
	return rest.Request{Method: http.MethodPut, Path: []string{"virtual-networks", id}, Body: req}, nil
}

// Delete deletes a VLAN, which the API refuses while it is on a port. It is
// safe to repeat: a VLAN that is gone is a success.
//
// Route: DELETE /virtual-networks/{id}
func (s *VLANService) Delete(ctx context.Context, id string) (*Response, error) {
	if err := s.api.Ready("VLAN id", id); err != nil {
		return nil, err
	}
	resp, err := s.sendDelete(ctx, id)
	return newResponse(resp), s.object(id, nil).NoteDelete(err, func() error { return s.DeleteAndWait(ctx, id, nil) })
}

func (s *VLANService) sendDelete(ctx context.Context, id string) (*rest.Response, error) {
	_, resp, err := s.api.Send(ctx, rest.Request{Method: http.MethodDelete, Path: []string{"virtual-networks", id}})
	return resp, err
}

// VLANDeleteOptions are for [VLANService.DeleteAndWait].
type VLANDeleteOptions struct {
	Detach bool // first take the VLAN off every port that has it
}

// DeleteAndWait is [VLANService.Delete] that returns once the VLAN reads as gone.
//
// Routes: DELETE /virtual-networks/{id}, GET /virtual-networks/{id}
func (s *VLANService) DeleteAndWait(ctx context.Context, id string, opts *VLANDeleteOptions) error {
	if err := s.api.Ready("VLAN id", id); err != nil {
		return err
	}
	// Each refusal gives the list of attached devices another chance to be fresh.
	const maxDetaches = 4
	for detaches := 0; ; detaches++ {
		err := s.deleteAndConfirm(ctx, id)
		isInUse := metal.HasRefusalStatus(err)
		if opts == nil || !opts.Detach || !isInUse || detaches == maxDetaches {
			return err
		}
		if err := s.detachEverywhere(ctx, id); err != nil {
			return err
		}
	}
}

func (s *VLANService) deleteAndConfirm(ctx context.Context, id string) error {
	vlan := s.object(id, nil)
	_, err := resilient.Ensure(ctx, resilient.Write[*VLAN]{
		Kind: resilient.Delete,
		Send: func(ctx context.Context) (resilient.Sent, error) {
			_, err := s.sendDelete(ctx, id)
			return resilient.Sent{}, err
		},
		Read:       vlan.Fetch,
		Repeatable: true,
		Guarded:    true, // An id is never used again.
		Poll:       s.api.Poll,
		History:    vlan.History,
		Want:       "VLAN " + id + " to be gone",
		Describe:   func(*VLAN) string { return "it still there" },
	})
	return err
}

func (s *VLANService) detachEverywhere(ctx context.Context, id string) error {
	v, err := s.GetConsistent(ctx, id, nil)
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	devices := DeviceService{s.api}
	for _, device := range v.Devices {
		_, err := devices.reconfigure(ctx, device.ID, netplan.Detach{VLAN: v.ID}, ConvertOptions{}, &vlanReads{})
		if err != nil && !errors.Is(err, ErrNotFound) {
			return fmt.Errorf("detaching VLAN %s from device %s: %w", id, rest.Printable(device.ID), err)
		}
	}
	return nil
}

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
