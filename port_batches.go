package steady

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// VLANAssignment is one entry of a batch.
type VLANAssignment struct {
	VLAN     string // its id or its number
	Unassign bool
	Native   Optional[bool] // absent leaves it as it is
}

func (a VLANAssignment) shownBy(p *Port) bool {
	if a.Unassign {
		return p.lacksVLAN(a.VLAN)
	}
	native, stated := a.Native.Get()
	return p.HasVLAN(a.VLAN) && (!stated || native == p.IsNative(a.VLAN))
}

// Batch is a set of VLAN changes to one port, which the API carries out after it has replied.
type Batch struct {
	ID            string   `json:"id"`
	State         string   `json:"state"` // queued, in_progress, completed or failed
	ErrorMessages []string `json:"error_messages"`
	// Entries give both the id and the number of each VLAN.
	Entries []BatchEntry `json:"vlan_assignments"`
}

// BatchEntry is a [VLANAssignment] as the API reports it.
type BatchEntry struct {
	VLANID string `json:"id"`
	VXLAN  int    `json:"vlan"`
	State  string `json:"state"` // assigned or unassigned
	Native bool   `json:"native"`
}

func acceptBatch(b *Batch) error { return rest.CheckID("batch id", b.ID) }

// GetBatch reads a batch once, past any cache.
func (s *PortService) GetBatch(ctx context.Context, portID, batchID string) (*Batch, *Response, error) {
	if err := errors.Join(s.m.ready("port id", portID), rest.CheckID("batch id", batchID)); err != nil {
		return nil, nil, err
	}
	return s.m.getBatch(ctx, portID, batchID)
}

func (m *metalAPI) getBatch(ctx context.Context, portID, batchID string) (*Batch, *Response, error) {
	path := []string{"ports", portID, "vlan-assignments", "batches", batchID}
	return metalGet(ctx, m, metalRead{path: path, include: portIncludes, fresh: true}, acceptBatch)
}

// ApplyBatch makes several VLAN changes to a port in one write, and returns once
// the port shows them all. A batch that the API fails gives [ErrBatchFailed].
// The Batch is nil if the reply that named it was lost.
func (s *PortService) ApplyBatch(ctx context.Context, portID string, changes []VLANAssignment) (*Batch, error) {
	if err := errors.Join(s.m.ready("port id", portID), checkBatch(changes)); err != nil {
		return nil, err
	}
	unlock, err := s.m.lockPort(ctx, portID)
	if err != nil {
		return nil, err
	}
	defer unlock()

	b, err := s.m.runBatch(ctx, portID, changes)
	shown := func(p *Port) bool {
		return !slices.ContainsFunc(changes, func(a VLANAssignment) bool { return !b.byID(a).shownBy(p) })
	}
	switch {
	case errors.Is(err, ErrOutcomeUnknown):
		_, err = s.m.settlePortWrite(ctx, portID, shown, err)
	case errors.Is(err, ErrNotFound):
		if _, portErr := s.GetConsistent(ctx, portID, nil); !errors.Is(portErr, ErrNotFound) {
			return b, rest.Incidental(err) // it is a VLAN that is missing
		}
	case err == nil:
		_, err = resilient.ReadUntil(ctx, s.m.poll, s.m.freshPort(portID, nil), shown)
		err = rest.Wanted(err, "the port to show batch "+b.ID, "")
	}
	return b, err
}

// byID names the assignment's VLAN by id if the batch tells it, since the port may hold only stubs.
func (b *Batch) byID(a VLANAssignment) VLANAssignment {
	if b != nil {
		if i := slices.IndexFunc(b.Entries, func(e BatchEntry) bool { return e.VLANID != "" && fmt.Sprint(e.VXLAN) == a.VLAN }); i >= 0 {
			a.VLAN = b.Entries[i].VLANID
		}
	}
	return a
}

func checkBatch(changes []VLANAssignment) error {
	if len(changes) == 0 {
		return rest.Invalid("batch", "it is empty")
	}
	seen, natives := map[string]bool{}, 0
	for _, a := range changes {
		if err := rest.CheckID("VLAN", a.VLAN); err != nil {
			return err
		}
		native, _ := a.Native.Get()
		if native {
			natives++
		}
		switch {
		case seen[a.VLAN]:
			return rest.Invalid("batch", "it names VLAN %s twice", a.VLAN)
		case natives > 1 || native && a.Unassign:
			return rest.Invalid("batch", "only one VLAN can be native, and it must be assigned")
		}
		seen[a.VLAN] = true
	}
	return nil
}

// runBatch sends a batch and waits for the API to finish it.
func (m *metalAPI) runBatch(ctx context.Context, portID string, changes []VLANAssignment) (*Batch, error) {
	type entry struct {
		VLAN   string         `json:"vlan"`
		State  string         `json:"state"`
		Native Optional[bool] `json:"native,omitzero"`
	}
	entries := make([]entry, len(changes))
	for i, a := range changes {
		entries[i] = entry{VLAN: a.VLAN, State: "assigned"}
		if native, stated := a.Native.Get(); a.Unassign {
			entries[i].State = "unassigned"
		} else if stated {
			entries[i].Native = Some(native)
		}
	}
	req := portRequest(http.MethodPost, portID, map[string][]entry{"vlan_assignments": entries}, "vlan-assignments", "batches")
	sentAt := time.Now()
	b, _, err := rest.DoChecked(ctx, m.api, req, acceptBatch)
	if err != nil {
		return nil, err
	}
	finished := func(b *Batch) bool { return b.State == "completed" || b.State == "failed" }
	if id := b.ID; !finished(b) {
		last, err := resilient.ReadUntil(ctx, m.once(), func(ctx context.Context) (*Batch, error) {
			b, _, err := m.getBatch(ctx, portID, id)
			return b, err
		}, finished)
		if b = cmp.Or(last, b); err != nil {
			return b, &OutcomeUnknownError{SentAt: sentAt, Err: rest.Wanted(err, "batch "+id+" to finish", rest.Printable(b.State))}
		}
	}
	if b.State == "failed" {
		return b, fmt.Errorf("%w: %s", ErrBatchFailed, rest.Printable(strings.Join(b.ErrorMessages, "; ")))
	}
	return b, nil
}
