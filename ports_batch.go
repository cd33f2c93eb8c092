package steady

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/steady-sdk/steady/internal/metal"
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
//
// Route: GET /ports/{id}/vlan-assignments/batches/{batch}
func (s *PortService) GetBatch(ctx context.Context, portID, batchID string) (*Batch, *Response, error) {
	if err := errors.Join(s.api.Ready("port id", portID), rest.CheckID("batch id", batchID)); err != nil {
		return nil, nil, err
	}
	path := []string{"ports", portID, "vlan-assignments", "batches", batchID}
	accept := func(b *Batch) error { return rest.CheckSubject(batchID, b.ID) }
	b, resp, err := metal.Get(ctx, s.api, metal.Read{Path: path, Include: metal.PortIncludes, Fresh: true}, accept)
	return b, newResponse(resp), err
}

// ApplyBatch makes several VLAN changes to a port in one write, and returns once
// the port shows them all. A batch that the API fails gives [ErrBatchFailed].
// The Batch is nil if the reply that named it was lost.
//
// Routes: POST /ports/{id}/vlan-assignments/batches, then GET of the batch and of the port
func (s *PortService) ApplyBatch(ctx context.Context, portID string, changes []VLANAssignment) (*Batch, error) {
	entries, err := batchEntries(changes)
	if err := errors.Join(s.api.Ready("port id", portID), err); err != nil {
		return nil, err
	}
	unlock, err := s.api.LockPort(ctx, portID)
	if err != nil {
		return nil, err
	}
	defer unlock()

	var batch *Batch
	fetchPort := func(ctx context.Context) (*Port, error) { return s.fetch(ctx, portID) }
	isShown := func(p *Port) bool {
		isMissing := func(a VLANAssignment) bool { return !batch.withVLANID(a).shownBy(p) }
		return !slices.ContainsFunc(changes, isMissing)
	}
	mayBeNoOp, err := metal.MayBeNoOp(ctx, fetchPort, isShown)
	if err != nil {
		return nil, err
	}
	waitForBatch := func(ctx context.Context) (err error) {
		batch, err = s.waitForBatch(ctx, portID, batch)
		return err
	}
	_, err = resilient.Ensure(ctx, resilient.Write[*Port]{
		Send: func(ctx context.Context) (_ resilient.Sent, err error) {
			batch, _, err = rest.DoChecked(ctx, s.api.Client, metal.BatchRequest(portID, entries), acceptBatch)
			if errors.Is(err, ErrNotFound) {
				err = metal.ExplainPortNotFound(ctx, s.api, err, fetchPort)
			}
			return resilient.Sent{Wait: waitForBatch}, err
		},
		Read:      fetchPort,
		Check:     func(p *Port) (resilient.Progress, error) { return resilient.DoneIf(isShown(p)), nil },
		MayBeNoOp: mayBeNoOp,
		Poll:      s.api.Poll,
		History:   s.history(portID),
		Want:      "the port to show the batch",
		Describe:  (*Port).String,
	})
	return batch, err
}

// waitForBatch returns a batch as last read, once the API has finished it.
func (s *PortService) waitForBatch(ctx context.Context, portID string, sent *Batch) (*Batch, error) {
	finished := func(b *Batch) bool { return b.State == "completed" || b.State == "failed" }
	last := sent
	if !finished(sent) {
		read := func(ctx context.Context) (*Batch, error) {
			b, _, err := s.GetBatch(ctx, portID, sent.ID)
			return b, err
		}
		b, err := resilient.WaitForJob(ctx, s.api.Poll, read, finished)
		last = cmp.Or(b, sent)
		if err != nil {
			return last, rest.DescribeTimeout(err, "batch "+sent.ID+" to finish", s.api.Printable(last.State))
		}
	}
	if last.State == "failed" {
		return last, fmt.Errorf("%w: %s", ErrBatchFailed, s.api.Printable(strings.Join(last.ErrorMessages, "; ")))
	}
	return last, nil
}

// withVLANID names the assignment's VLAN by id if the batch tells it, since the port may hold only links.
func (b *Batch) withVLANID(a VLANAssignment) VLANAssignment {
	if b == nil {
		return a
	}
	for _, e := range b.Entries {
		if e.VLANID != "" && strconv.Itoa(e.VXLAN) == a.VLAN {
			a.VLAN = e.VLANID
		}
	}
	return a
}

// batchEntries checks the changes, and puts them in the API's form.
func batchEntries(changes []VLANAssignment) ([]metal.BatchEntry, error) {
	if len(changes) == 0 {
		return nil, rest.Invalid("batch", "it is empty")
	}
	var entries []metal.BatchEntry
	seen, hasNative := map[string]bool{}, false
	for _, a := range changes {
		if err := rest.CheckID("VLAN", a.VLAN); err != nil {
			return nil, err
		}
		native, stated := a.Native.Get()
		entry := metal.BatchEntry{VLAN: a.VLAN, State: metal.Assigned}
		switch {
		case seen[a.VLAN]:
			return nil, rest.Invalid("batch", "it names VLAN %s twice", a.VLAN)
		case native && (hasNative || a.Unassign):
			return nil, rest.Invalid("batch", "only one VLAN can be native, and it must be assigned")
		case a.Unassign:
			entry.State = metal.Unassigned
		case stated:
			entry.Native = &native
		}
		seen[a.VLAN], hasNative = true, hasNative || native
		entries = append(entries, entry)
	}
	return entries, nil
}
