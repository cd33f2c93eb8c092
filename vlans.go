package steady

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/steady-sdk/steady/internal/metal"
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
