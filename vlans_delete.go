package steady

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/steady-sdk/steady/internal/metal"
	"github.com/steady-sdk/steady/internal/netplan"
	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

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
