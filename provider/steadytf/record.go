package steadytf

import (
	"context"
	"encoding/json"
	"reflect"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/steady-sdk/steady/resilient"
)

// record is what the glue itself keeps in an instance's private state. Users store it, so fields are only ever added.
type record struct {
	// ID tells the second call that plans a replacement which object goes.
	ID string `json:"id,omitempty"`
	// Key names the journal's record of the create, so that it can be removed once the state has the object.
	Key string `json:"key,omitempty"`
	// Since is when the instance was created, or first read.
	Since time.Time `json:"since,omitzero"`
	// WrittenAt is when the last create or update ended, and InDoubt says that it may have landed later.
	WrittenAt time.Time `json:"written_at,omitzero"`
	InDoubt   bool      `json:"in_doubt,omitempty"`
}

const recordKey = "steadytf_record"

func loadRecord(ctx context.Context, state privateState, diags *diag.Diagnostics) record {
	text, problems := state.GetKey(ctx, recordKey)
	diags.Append(problems...)
	var r record
	_ = json.Unmarshal(text, &r) // An instance that was imported or upgraded has none.
	return r
}

func (r record) store(ctx context.Context, state privateState, diags *diag.Diagnostics) {
	if reflect.ValueOf(state).IsNil() {
		return // A unit test that calls a resource's methods itself cannot make the framework's private state.
	}
	text, _ := json.Marshal(r) // Strings and times always encode.
	diags.Append(state.SetKey(ctx, recordKey, text)...)
}

// noteWrite records a create or an update that has just ended with err.
func (r *record) noteWrite(err error) {
	r.WrittenAt, r.InDoubt = time.Now(), mayLandLater(err)
}

// settledAt is when every read shows the last write. Until then a missing object may only be late.
func (r record) settledAt(p resilient.PollPolicy) time.Time {
	writtenAt := r.WrittenAt
	if now := time.Now(); writtenAt.After(now) {
		writtenAt = now // Another machine's clock wrote it.
	}
	if r.InDoubt {
		return p.DoubtEnds(writtenAt)
	}
	return writtenAt.Add(p.Staleness())
}
