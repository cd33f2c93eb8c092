package steady

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/steady-sdk/steady/internal/metal"
	"github.com/steady-sdk/steady/internal/netplan"
	"github.com/steady-sdk/steady/internal/rest"
)

// VLANUpdateRequest changes the fields that are not nil. An empty Tags that is not nil clears them.
type VLANUpdateRequest struct {
	Description *string  `json:"description,omitempty"`
	Tags        []string `json:"tags,omitzero"`
}

func (r VLANUpdateRequest) shownBy(v *VLAN) bool {
	return unsetOrEqual(r.Description, v.Description) && (r.Tags == nil || metal.SameTags(r.Tags, v.Tags))
}

// updatableState sums up what an update can change, for the client's memory.
func (v *VLAN) updatableState() string {
	return fmt.Sprintf("%q %q", v.Description, netplan.SortedSet(v.Tags))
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
