package steady

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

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
	v.ID = idOrHref(v.ID, raw.Href)
	v.Tags, v.CreateKey = splitKey(v.Tags)
	return err
}

func acceptVLAN(v *VLAN) error {
	if v == nil || v.ID == "" {
		return errors.New("a VLAN has no id")
	}
	return nil
}

// VLANService manages VLANs. To put one on a port, see [DeviceService.AttachVLAN].
type VLANService struct{ m *metalAPI }

// Get reads a VLAN once, so the answer may come from a cache.
func (s *VLANService) Get(ctx context.Context, id string, opts *GetOptions) (*VLAN, *Response, error) {
	if err := s.m.ready("VLAN id", id); err != nil {
		return nil, nil, err
	}
	return metalGet(ctx, s.m, metalRead{path: []string{"virtual-networks", id}, options: opts}, acceptVLAN)
}

// GetConsistent reads a VLAN until reads agree, past any cache, and believes a 404 only when it lasts.
func (s *VLANService) GetConsistent(ctx context.Context, id string, opts *GetOptions) (*VLAN, error) {
	if err := s.m.ready("VLAN id", id); err != nil {
		return nil, err
	}
	return readSettled(ctx, s.m, s.m.poll, id, s.m.freshVLAN(id, opts), func(a, b *VLAN) bool {
		return a.Description == b.Description && sameTags(a.Tags, b.Tags) && len(a.Devices) == len(b.Devices)
	})
}

func (m *metalAPI) freshVLAN(id string, opts *GetOptions) func(context.Context) (*VLAN, error) {
	return func(ctx context.Context) (*VLAN, error) {
		v, _, err := metalGet(ctx, m, metalRead{path: []string{"virtual-networks", id}, options: opts, fresh: true}, acceptVLAN)
		return v, err
	}
}

// VLANListOptions filter a project's VLANs.
type VLANListOptions struct {
	GetOptions `url:"-"`

	Metro    string `url:"metro,omitempty"`
	Facility string `url:"facility,omitempty"`
}

// List reads all of a project's VLANs, past any cache. The API does not page them.
func (s *VLANService) List(ctx context.Context, projectID string, opts *VLANListOptions) ([]*VLAN, *Response, error) {
	if err := s.m.ready("project id", projectID); err != nil {
		return nil, nil, err
	}
	read := metalRead{path: []string{"projects", projectID, "virtual-networks"}, fresh: true}
	if opts != nil {
		read.options, read.filters = &opts.GetOptions, opts
	}
	type reply struct {
		VLANs []*VLAN `json:"virtual_networks"`
	}
	list, resp, err := metalGet(ctx, s.m, read, func(r *reply) error {
		if r.VLANs == nil || slices.ContainsFunc(r.VLANs, func(v *VLAN) bool { return acceptVLAN(v) != nil }) {
			return errors.New("it has no list of VLANs, or one of them has no id")
		}
		return nil
	})
	if err != nil {
		return nil, resp, err
	}
	return list.VLANs, resp, nil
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
	return nil
}

// Create makes a VLAN at most once, in the way that [DeviceService.Create] does.
func (s *VLANService) Create(ctx context.Context, projectID string, req VLANCreateRequest) (*VLAN, *Response, error) {
	if err := errors.Join(s.m.ready("project id", projectID), req.validate()); err != nil {
		return nil, nil, err
	}
	var resp *Response
	v, err := createOnce(ctx, s.m, "vlan "+projectID, req.Tags, resilient.Creation[*VLAN]{
		Key: req.CreateKey, ID: func(v *VLAN) string { return v.ID },
		Find: func(ctx context.Context, key string) ([]*VLAN, error) { return s.FindByCreateKey(ctx, projectID, key) },
		Create: func(ctx context.Context, key string) (v *VLAN, err error) {
			body := req
			body.Tags = withKey(req.Tags, key)
			post := rest.Request{Method: http.MethodPost, Path: []string{"projects", projectID, "virtual-networks"}, Body: body}
			v, resp, err = rest.DoChecked(ctx, s.m.api, post, acceptVLAN)
			return v, err
		},
	})
	return v, resp, err
}

// FindByCreateKey lists the project's VLANs that carry a create key. Finding
// none does not prove that none will appear.
func (s *VLANService) FindByCreateKey(ctx context.Context, projectID, key string) ([]*VLAN, error) {
	if err := checkCreateKey(key); err != nil {
		return nil, err
	}
	all, _, err := s.List(ctx, projectID, nil)
	return slices.DeleteFunc(all, func(v *VLAN) bool { return v.CreateKey != key }), err
}

// VLANUpdateRequest changes the fields that are not nil. An empty Tags that is not nil clears them.
type VLANUpdateRequest struct {
	Description *string  `json:"description,omitempty"`
	Tags        []string `json:"tags,omitzero"`
}

// Update changes a VLAN, keeping its create key, and returns the API's reply. It is safe to repeat.
func (s *VLANService) Update(ctx context.Context, id string, req VLANUpdateRequest) (*VLAN, *Response, error) {
	if err := errors.Join(s.m.ready("VLAN id", id), checkTags(req.Tags)); err != nil {
		return nil, nil, err
	}
	if req.Tags != nil {
		v, err := readAny(ctx, s.m, id, s.m.freshVLAN(id, nil))
		if err != nil {
			return nil, nil, err
		}
		req.Tags = withKey(req.Tags, v.CreateKey)
	}
	return rest.DoChecked(ctx, s.m.api, rest.Request{Method: http.MethodPut, Path: []string{"virtual-networks", id}, Body: req}, acceptVLAN)
}

// UpdateAndWait is [VLANService.Update] that returns once the change reads back.
func (s *VLANService) UpdateAndWait(ctx context.Context, id string, req VLANUpdateRequest) (*VLAN, error) {
	return updateAndWait(ctx, s.m, func(ctx context.Context) (*VLAN, *Response, error) { return s.Update(ctx, id, req) },
		s.m.freshVLAN(id, nil), func(v *VLAN) bool {
			return unsetOr(req.Description, v.Description) && (req.Tags == nil || sameTags(req.Tags, v.Tags))
		})
}

// Delete deletes a VLAN, which the API refuses while it is on a port. It is
// safe to repeat: a VLAN that is gone is a success.
func (s *VLANService) Delete(ctx context.Context, id string) (*Response, error) {
	if err := s.m.ready("VLAN id", id); err != nil {
		return nil, err
	}
	resp, err := s.m.api.Delete(ctx, rest.Request{Path: []string{"virtual-networks", id}})
	if err == nil {
		s.m.created.forget(id)
	}
	return resp, err
}

// VLANDeleteOptions are for [VLANService.DeleteAndWait].
type VLANDeleteOptions struct {
	Detach bool // first take the VLAN off every port that has it
}

// DeleteAndWait is [VLANService.Delete] that returns once the VLAN reads as gone.
func (s *VLANService) DeleteAndWait(ctx context.Context, id string, opts *VLANDeleteOptions) error {
	err := s.m.ensure(ctx, s.m.poll, func(ctx context.Context) error {
		_, err := s.Delete(ctx, id)
		// Each refusal gives the list of attached devices another chance to be fresh.
		for try := 0; refused(err) && opts != nil && opts.Detach && try < maxRefusals; try++ {
			if err := s.detachEverywhere(ctx, id); err != nil {
				return err
			}
			_, err = s.Delete(ctx, id)
		}
		return err
	}, func(ctx context.Context) (verdict, error) {
		_, err := s.m.freshVLAN(id, nil)(ctx)
		if errors.Is(err, ErrNotFound) {
			return holds, nil
		}
		return notYet, err
	})
	return rest.Wanted(err, "VLAN "+id+" to be gone", "it still there")
}

func (s *VLANService) detachEverywhere(ctx context.Context, id string) error {
	v, err := s.GetConsistent(ctx, id, nil)
	if errors.Is(err, ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	for _, device := range v.Devices {
		if _, err := s.m.reconfigure(ctx, device.ID, detachGoal{vlan: v.ID}, nil); err != nil && !errors.Is(err, ErrNotFound) {
			return fmt.Errorf("detaching VLAN %s from device %s: %w", id, rest.Printable(device.ID), err)
		}
	}
	return nil
}
