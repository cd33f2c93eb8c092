package ionos

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/internal/sendmode"
	"github.com/steady-sdk/steady/resilient"
)

// maxFailedRequests bounds how often a write is sent whose request ends as FAILED.
const maxFailedRequests = 5

// Body is the body of a POST or PUT. A PATCH sends bare properties.
type Body struct {
	Properties any                  `json:"properties"`
	Entities   map[string]BodyItems `json:"entities,omitempty"`
}

// BodyItems are the objects that are made along with another.
type BodyItems struct {
	Items []Body `json:"items"`
}

// Write is one create, update or delete, and what has become of it so far. Make
// one with [Kind.Create], [Kind.Update] or [Kind.Delete]. The caller holds any lock.
type Write[T any] struct {
	// Key, if it is set, makes a create adopt what an earlier one with this key made.
	Key string
	// Replaces, if it is set, is the id of the object that a create takes the place of. See [Kind.Replacements].
	Replaces string
	// MayBeNoOp says that the object may be as an update wants it already. See [resilient.Write].
	MayBeNoOp bool

	Request
	Response *rest.Response // It is the last reply, and nil if none arrived.

	kind       Kind[T]
	method     string
	collection Path
	body       any
	difference func(*T) string

	sendErr  error     // It is the answer to the last send.
	inDoubt  bool      // An attempt of the last send failed, and may still land.
	failedAt time.Time // It is when an attempt last did so.
	posted   bool
	usedKey  string   // It is the key of a create, which may be a random one.
	made     *Request // It is the last POST that was answered.
	// attempts are the logged requests of an update, once [Kind.Overwritten] has looked.
	attempts Edits
	// spent holds the logged requests with this create's marker that have left no object.
	spent map[string]bool
}

// Create describes a POST to a collection. difference says how an object differs
// from what was written, and returns "" if it does not.
func (k Kind[T]) Create(collection Path, body any, difference func(*T) string) *Write[T] {
	return &Write[T]{kind: k, method: http.MethodPost, collection: collection, body: body, difference: difference, spent: map[string]bool{}}
}

// Update describes a PUT or PATCH that is safe to repeat. difference is as for [Kind.Create].
func (k Kind[T]) Update(method string, path Path, body any, difference func(*T) string) *Write[T] {
	return &Write[T]{kind: k, method: method, collection: path.Parent(), Request: Request{ObjectID: path.ID()}, body: body, difference: difference}
}

// Delete describes a DELETE. It succeeds if the object is gone already.
func (k Kind[T]) Delete(path Path) *Write[T] { return k.Update(http.MethodDelete, path, nil, nil) }

// IsCreate reports whether the write is a POST.
func (w *Write[T]) IsCreate() bool { return w.method == http.MethodPost }

func (w *Write[T]) isDelete() bool { return w.method == http.MethodDelete }
func (w *Write[T]) path() Path     { return w.collection.Child(w.ObjectID) }

// encodedBody returns the body as the request log shows it.
func (w *Write[T]) encodedBody() string {
	body, _ := json.Marshal(w.body) // It is plain data, which always encodes.
	return string(body)
}

// Run sends the write, waits for its request and reads the object back. After a
// delete the object is nil. If a create fails, ObjectID names what it may have left.
func (w *Write[T]) Run(ctx context.Context) (*T, error) {
	if err := w.awaitEarlierCall(ctx); err != nil {
		return nil, err
	}
	w.sendFirst(ctx)
	v, err := w.finish(ctx)
	if w.IsCreate() && (v == nil || ctx.Err() != nil) {
		err = w.withKey(err)
	}
	return v, err
}

// Changes reports whether the write would change this object.
func (w *Write[T]) Changes(v *T) bool { return w.difference(v) != "" }

// sendFirst sends an update only once. If that attempt fails and then shows, no other is left to wait for.
func (w *Write[T]) sendFirst(ctx context.Context) {
	if !w.IsCreate() && !w.isDelete() {
		ctx = sendmode.Once(ctx)
	}
	w.send(ctx)
}

// Start only sends the write. The API has accepted it if the error is nil, or a [*resilient.DuplicateError].
func (w *Write[T]) Start(ctx context.Context) error {
	if err := w.awaitEarlierCall(ctx); err != nil {
		return err
	}
	w.send(ctx)
	if !w.IsCreate() && !w.isDelete() && (w.inDoubt || errors.Is(w.sendErr, resilient.ErrOutcomeUnknown)) {
		w.kind.history(w.path()).NoteDoubt()
	}
	w.noteDoubt(w.sendErr)
	if w.foundNothingToDelete() {
		return nil
	}
	return w.sendErr
}

func (w *Write[T]) foundNothingToDelete() bool {
	return w.isDelete() && errors.Is(w.sendErr, resilient.ErrNotFound)
}

// Wait waits for the request of a write that was started, and reads the object
// back. It never sends the write again, and may be called more than once.
func (w *Write[T]) Wait(ctx context.Context, pace *resilient.PollPolicy) (*T, error) {
	err := w.waitRequest(ctx, pace)
	switch {
	case w.IsCreate():
		return w.confirmCreate(ctx, err)
	case errors.Is(err, resilient.ErrOutcomeUnknown):
		return nil, err
	case w.foundNothingToDelete():
		return w.ensure(ctx, w.readBack()) // Either that 404 or a read that shows the object is stale.
	}
	return w.confirmChange(ctx, false)
}

func (w *Write[T]) send(ctx context.Context) {
	if w.IsCreate() {
		w.sendErr = w.sendCreate(ctx)
		return
	}
	req := rest.Request{Method: w.method, Path: w.path(), Body: w.body}
	// The reply's body is only an echo, so it is not read.
	_, w.Response, w.sendErr = w.kind.Client.api.Send(resilient.Idempotent(ctx), req)
	w.Request = Request{RequestID: requestIDOf(w.Response), ObjectID: w.ObjectID, answeredAt: time.Now()}
	w.inDoubt = w.Response != nil && w.Response.InDoubt
	if w.inDoubt || errors.Is(w.sendErr, resilient.ErrOutcomeUnknown) {
		w.failedAt = time.Now()
	}
}

// finish sees a write through that has been sent once.
func (w *Write[T]) finish(ctx context.Context) (v *T, err error) {
	if w.IsCreate() {
		v, err = w.finishCreate(ctx)
	} else {
		v, err = w.confirmChange(ctx, true)
		err = w.blameRival(ctx, w.onlyPending(err))
	}
	if err != nil {
		w.noteDoubt(err)
	}
	return v, err
}

func (w *Write[T]) waitRequest(ctx context.Context, pace *resilient.PollPolicy) error {
	return w.kind.Client.wait(ctx, &w.Request, w.kind.Type, pace)
}

// shortfall says how an object that exists misses the write's goal. It returns "" if it does not.
func (w *Write[T]) shortfall(v *T) string {
	state := w.kind.State(v)
	switch {
	case state == StateBusy, state == StateFailed:
		return "state " + state
	case w.isDelete():
		return "that it exists"
	}
	return w.difference(v)
}

// readBack describes to [resilient.Ensure] how the write's effect is seen.
func (w *Write[T]) readBack() resilient.Write[*T] {
	write := resilient.Write[*T]{
		Read: w.kind.reader(w.path()),
		Check: func(v *T) (resilient.Progress, error) {
			if w.kind.State(v) == StateBusy {
				return resilient.InProgress, nil
			}
			return resilient.DoneIf(w.shortfall(v) == ""), nil
		},
		Poll:      w.kind.Client.api.Poll,
		History:   w.kind.history(w.path()),
		Want:      w.kind.Type + " " + w.ObjectID + " as written",
		Describe:  w.shortfall,
		MayBeNoOp: w.MayBeNoOp,
	}
	switch {
	case w.IsCreate():
		write.Kind = resilient.Create
		write.FinishedAt = w.finishedAt
	case w.isDelete():
		write.Guarded = true // No id is used again.
		write.Kind = resilient.Delete
		write.Want = w.kind.Type + " " + w.ObjectID + " gone"
	}
	return write
}

func (w *Write[T]) ensure(ctx context.Context, write resilient.Write[*T]) (*T, error) {
	v, err := resilient.Ensure(ctx, write)
	if err == nil {
		w.noteWritten(w.kind.summary(v))
		err = w.kind.Client.outlast(ctx, w.lag(), w.shows)
	}
	return v, err
}

// shows reads the object once, and reports whether it is as written.
func (w *Write[T]) shows(ctx context.Context) (bool, error) {
	v, err := w.kind.Read(ctx, w.path())
	if errors.Is(err, resilient.ErrNotFound) {
		return w.isDelete(), nil
	}
	return err == nil && w.isShownBy(v), err
}

// isShownBy reports whether v, which is nil if the object is missing, is as written. Another
// writer's request may be pending on it by now.
func (w *Write[T]) isShownBy(v *T) bool {
	if v == nil || w.isDelete() {
		return v == nil && w.isDelete()
	}
	return w.difference(v) == ""
}

func (w *Write[T]) noteWritten(summary string) {
	if w.kind.List != nil {
		w.kind.Client.written.note(w.path(), summary)
	}
}

var errNoEffect = fmt.Errorf("%w: the write changed nothing", resilient.ErrNotConverged)

// confirmChange hands an update or delete that has been sent to [resilient.Ensure].
func (w *Write[T]) confirmChange(ctx context.Context, mayResend bool) (*T, error) {
	write := w.readBack()
	write.Repeatable = mayResend
	sends := 0
	write.Send = func(ctx context.Context) (resilient.Sent, error) {
		sends++
		switch {
		case sends == 1:
			// The first send has happened already.
		case mayResend:
			w.send(ctx)
		default:
			return resilient.Sent{}, resilient.Rejected(errNoEffect)
		}
		return w.lastAnswer(ctx)
	}
	if mayResend && w.kind.Client.readsAreCertain() {
		write.Resend = func(err error) bool { return errors.Is(err, ErrRequestFailed) && sends < maxFailedRequests }
		write.ResendTimeout = resilient.NoTimeout
	}
	return w.ensure(ctx, write)
}

// lastAnswer tells [resilient.Ensure] what became of the last send.
func (w *Write[T]) lastAnswer(ctx context.Context) (resilient.Sent, error) {
	err := w.sendErr
	if errors.Is(err, resilient.ErrOutcomeUnknown) {
		w.waitForLostRequest(ctx)
	} else {
		err = resilient.Rejected(err) // Ensure has not seen the first send itself.
	}
	sent := resilient.Sent{InDoubt: w.inDoubt}
	if w.RequestID != "" {
		sent.Wait = w.waitChange
	}
	return sent, err
}

// waitForLostRequest waits for a request whose reply was lost, since it can stay
// queued for longer than reads are polled. In an outage it sends nothing.
func (w *Write[T]) waitForLostRequest(ctx context.Context) {
	v, err := w.kind.Read(sendmode.FollowUp(ctx), w.path())
	if err == nil && w.kind.State(v) == StateBusy {
		_ = w.kind.Client.WaitPending(ctx, w.path()) // The reads that follow decide.
	}
}

// waitChange waits for the request. A delete also fails when another has removed its object first.
func (w *Write[T]) waitChange(ctx context.Context) error {
	err := w.waitRequest(ctx, nil)
	if w.isDelete() && errors.Is(err, ErrRequestFailed) {
		v, readErr := w.kind.readOrNil(ctx, w.path())
		if v == nil && readErr == nil {
			return nil
		}
	}
	return err
}
