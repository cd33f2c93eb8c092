package steady

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/steady-sdk/steady/internal/metal"
	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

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
