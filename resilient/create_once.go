package resilient

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"
)

// maxCreates bounds the sends of one [CreateOnce].
const maxCreates = 5

// Creation describes a create that can be found again by a key.
type Creation[T any] struct {
	// Key identifies the object across calls and processes. If it is set, CreateOnce
	// searches before it creates, and returns once the search shows the object. It may be
	// the Key of an [OutcomeUnknownError]. If it is empty, a random one is used: see [WithKeySource].
	Key string
	// Create sends the write, with the key stored in the object: in a tag, say.
	// Unless it sends through a [Transport] with the context that it is given, its
	// failure leaves the outcome unknown: see [Transport.Bind] and [Rejected].
	Create func(ctx context.Context, key string) (T, error)
	// Find returns the objects that carry the key, bypassing caches where it can.
	Find func(ctx context.Context, key string) ([]T, error)
	// ID tells two objects apart.
	ID func(T) string
	// Poll paces the search. If it states both bounds, the create may be sent again.
	Poll PollPolicy

	// Memory, if it is set, remembers the key and the new object. A second call
	// with the key then adopts the object even if Find does not show it yet.
	Memory *Memory
	// Scope says where the key is unique, such as "devices of project P". It keeps
	// equal keys apart in one Memory.
	Scope string
	// Get reads an object by its id. It is optional, and lets a remembered object
	// be adopted however stale Find is.
	Get func(ctx context.Context, id string) (T, error)
	// ReadBack makes a create with a random key return only once Get shows the object,
	// so that the next process does not take it for gone. An object that Find shows then
	// counts only if Get shows it too, since an old search may list one that has been
	// deleted. Set it unless an [Ensure] follows.
	ReadBack bool

	// Discard and CreatedAt are optional, and go together. If the search shows that an older
	// object had the key all along, Discard deletes the one that this very call has made.
	Discard   func(ctx context.Context, made T) error
	CreatedAt func(T) time.Time
}

// CreateOnce creates an object at most once, although replies get lost.
//
// After an unknown outcome it polls for the key and adopts what appears.
// Finding nothing proves nothing, so at the timeout it returns an
// [*OutcomeUnknownError]. Its Key holds the time of the doubt, so that a call with that
// key, from any process, creates nothing until the bounds have passed. One call sends
// again only if both Poll.MaxWriteDelay and Poll.MaxStaleness are stated and have passed,
// five times at most.
//
// Once there is an object, it is returned beside any error. If several objects carry the
// key, that is a [*DuplicateError]. Concurrent calls with one key should hold a lock: see [Locks].
func CreateOnce[T any](ctx context.Context, c Creation[T]) (T, error) {
	var zero T
	if err := c.validate(); err != nil {
		return zero, err
	}
	c.Poll = c.Poll.WithDefaults()
	r := &createRun[T]{Creation: c, keyGiven: c.Key != ""}
	if !r.keyGiven {
		c.Key = newKey(ctx)
	}
	r.Key, r.failedAt = SplitKey(c.Key)
	r.search = keySearch[T]{policy: c.Poll, find: r.find}

	err := r.findOrCreate(ctx)
	if len(r.found) > 0 {
		r.Memory.noteCreateKey(r.memoryKey(), createRecord{id: r.ID(r.found[0]), at: time.Now()})
		return r.found[0], cmp.Or(r.duplicates(), err)
	}
	if errors.Is(err, ErrOutcomeUnknown) {
		r.Memory.noteCreateKey(r.memoryKey(), createRecord{at: r.failedAt})
		err = hideNotFound(err) // The object may well exist.
	}
	return zero, err
}

func (c Creation[T]) validate() error {
	switch {
	case c.Create == nil || c.Find == nil || c.ID == nil:
		return &ValidationError{"Creation", "Create, Find and ID are required"}
	case c.ReadBack && c.Get == nil:
		return &ValidationError{"Creation", "ReadBack needs Get"}
	case (c.Discard == nil) != (c.CreatedAt == nil):
		return &ValidationError{"Creation", "Discard and CreatedAt go together"}
	}
	return c.Poll.Validate()
}

// createRun is the state of one call of [CreateOnce]. Its Key is the plain one.
type createRun[T any] struct {
	Creation[T]
	keyGiven bool
	search   keySearch[T]

	failedAt time.Time // It is when a create with this key last went into doubt, in this call or an earlier one.
	found    []T       // These carry the key. The first is the call's result.
}

func (r *createRun[T]) memoryKey() string { return r.Scope + "\x00" + r.Key }

func (r *createRun[T]) findOrCreate(ctx context.Context) error {
	if !r.keyGiven {
		return r.create(ctx)
	}
	if err := r.findEarlier(ctx); err != nil || len(r.found) > 0 {
		return err
	}
	return r.create(ctx)
}

// create sends the write, and looks for its effect if the outcome is unknown.
func (r *createRun[T]) create(ctx context.Context) error {
	var doubt *OutcomeUnknownError
	for range maxCreates {
		sentAt := time.Now()
		v, err := r.send(ctx)
		switch {
		case err == nil:
			r.found = []T{v}
			r.Memory.noteCreate(r.ID(v))
			switch {
			case r.keyGiven || doubt != nil:
				return r.confirmMade(ctx, v, r.searchShows)
			case r.ReadBack:
				return r.confirmMade(ctx, v, r.getShows) // Nobody else has the key, so nobody will search for it.
			}
			return nil
		case !errors.Is(err, ErrOutcomeUnknown) && doubt == nil:
			return err
		case !errors.Is(err, ErrOutcomeUnknown):
			doubt.Err = err // The first write may have caused the refusal, so the doubt stays.
			r.found, _ = r.find(ctx)
			return r.adoptFound(ctx, doubt)
		}

		r.failedAt = time.Now()
		doubt = &OutcomeUnknownError{Key: KeyInDoubt(r.Key, r.failedAt), SentAt: sentAt, FailedAt: r.failedAt, Err: err}
		if inner, ok := errors.AsType[*OutcomeUnknownError](err); ok {
			doubt.Err = inner.Err
		}
		r.found, doubt.Search = r.search.afterFailure(ctx, doubt.Err)
		if len(r.found) > 0 || doubt.Search != nil || !r.Poll.statesBothBounds() {
			break
		}
	}
	return r.adoptFound(ctx, doubt)
}

// send calls Create once. No object beside no error is a failure too.
func (r *createRun[T]) send(ctx context.Context) (T, error) {
	sentAt := time.Now()
	v, wire, err := traceWrite(ctx, sendOptions{}, func(ctx context.Context) (T, error) { return r.Create(ctx, r.Key) })
	if err == nil && isEmpty(v) {
		err = wire.unreportedFailure()
	}
	if err == nil && isNil(v) {
		err = &OutcomeUnknownError{SentAt: sentAt, Err: errNothingReturned}
	}
	return v, err
}

var errNothingReturned = errors.New("the create returned neither an object nor an error")

// adoptFound ends the search for a write in doubt. It returns doubt if that found nothing.
func (r *createRun[T]) adoptFound(ctx context.Context, doubt error) error {
	if len(r.found) == 0 {
		return doubt
	}
	r.Memory.noteCreate(r.ID(r.found[0]))
	lag := Lag{WrittenAt: r.failedAt}
	if !r.search.emptyAt.Before(r.failedAt) {
		lag.StaleAt = r.search.emptyAt
	}
	return r.outlast(ctx, lag, r.searchShows)
}

// confirmMade reads until the object that this call has made shows. An earlier write may show along with it.
func (r *createRun[T]) confirmMade(ctx context.Context, made T, shows func(context.Context) (bool, error)) error {
	lag := Lag{WrittenAt: time.Now()}
	stop := Announce(ctx, Notice{For: ForReads, Until: r.Poll.deadline()})
	reads := blindReads[bool]{answered: true, read: func(ctx context.Context) (bool, error) {
		began := time.Now()
		shown, err := shows(ctx)
		if err == nil && !shown {
			lag.StaleAt = began
			r.Memory.noteLag(r.ID(made))
		}
		return shown, err
	}}
	single := r.Poll
	single.Confirmations = 1
	_, err := poll(ctx, single, reads.next, func(shown bool, err error) (bool, error) { return shown, reads.hopeless(err) })
	stop()
	if gaveUp, ok := errors.AsType[*NotConvergedError](err); ok {
		gaveUp.LastSeen = ""
	}
	if err != nil {
		return r.hidden(lag, err)
	}
	if err := r.outlast(ctx, lag, shows); err != nil {
		return err
	}
	if err := r.dropDeleted(ctx, 1); err != nil {
		return err
	}
	return r.yieldToOlder(ctx, made)
}

// dropDeleted checks the objects found, but for the first so many, and keeps those that still exist.
// Where Get contradicts the search, either may be the old one, so its 404 must outlast the bound.
func (r *createRun[T]) dropDeleted(ctx context.Context, trusted int) error {
	if !r.ReadBack {
		return nil
	}
	candidates := slices.Clone(r.found[trusted:])
	r.found = r.found[:trusted]
	for _, v := range candidates {
		live, err := r.getIfExists(ctx, r.ID(v), time.Now().Add(r.Poll.Staleness()))
		if err != nil {
			return err
		}
		r.found = append(r.found, live...)
	}
	return nil
}

// searchShows reports whether a search shows the call's result, and keeps any other object that it finds.
func (r *createRun[T]) searchShows(ctx context.Context) (bool, error) {
	found, err := r.find(ctx)
	if err != nil {
		return false, err
	}
	for _, v := range found {
		if !r.contains(r.found, r.ID(v)) {
			r.found = append(r.found, v)
		}
	}
	return r.contains(found, r.ID(r.found[0])), nil
}

// getShows reports whether a read by id shows the call's result.
func (r *createRun[T]) getShows(ctx context.Context) (bool, error) {
	_, err := readObject(ctx, func(ctx context.Context) (T, error) { return r.Get(ctx, r.ID(r.found[0])) })
	if errors.Is(err, ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

func (r *createRun[T]) outlast(ctx context.Context, lag Lag, shows func(context.Context) (bool, error)) error {
	err := r.Memory.Outlast(ctx, r.Poll, lag, shows)
	if errors.Is(err, ErrNotConverged) || errors.Is(err, context.Canceled) {
		return r.hidden(lag, err)
	}
	return err
}

// hidden is the error of a call whose object exists, although the next process's search may miss it.
// Its key makes that process wait.
func (r *createRun[T]) hidden(lag Lag, err error) error {
	return hideNotFound(&OutcomeUnknownError{Key: KeyInDoubt(r.Key, lag.WrittenAt), SentAt: lag.WrittenAt, Err: errNotSearchable, Search: err})
}

var errNotSearchable = errors.New("the object was made, but a search may not show it yet")

// yieldToOlder deletes the object that this call has made, if an older one carries the key.
// Of two calls that race, only the later one does so.
func (r *createRun[T]) yieldToOlder(ctx context.Context, made T) error {
	if r.Discard == nil {
		return nil
	}
	oldest := slices.MinFunc(r.found, func(a, b T) int {
		return cmp.Or(r.CreatedAt(a).Compare(r.CreatedAt(b)), strings.Compare(r.ID(a), r.ID(b)))
	})
	if r.ID(oldest) == r.ID(made) {
		return nil
	}
	if err := r.Discard(ctx, made); err != nil {
		return err
	}
	r.found = r.found[1:]
	return nil
}

// find calls Find, and leaves out the objects that this client has deleted.
func (r *createRun[T]) find(ctx context.Context) ([]T, error) {
	found, err := search(ctx, r.Key, r.Find)
	isDeleted := func(v T) bool { return r.Memory.wasDeleted(r.ID(v)) }
	return slices.DeleteFunc(found, isDeleted), err
}

func (r *createRun[T]) contains(objects []T, id string) bool {
	return slices.ContainsFunc(objects, func(v T) bool { return r.ID(v) == id })
}

// findEarlier finds what an earlier call with the same key made, or is still making.
func (r *createRun[T]) findEarlier(ctx context.Context) error {
	horizon := time.Now().Add(r.Poll.MaxWriteDelay + r.Poll.MaxStaleness)
	earlier, remembered := r.Memory.lastCreate(r.memoryKey())
	remembered = remembered && !r.Memory.wasDeleted(earlier.id)
	switch {
	case remembered && earlier.id == "":
		r.failedAt = latest(r.failedAt, earlier.at)
	case remembered && r.Get == nil:
		horizon = latest(horizon, earlier.at.Add(r.Poll.Staleness()))
	}
	if !r.failedAt.IsZero() {
		horizon = latest(horizon, r.Poll.DoubtEnds(r.failedAt))
	}

	start := time.Now()
	var err error
	r.found, err = r.search.until(ctx, nil, horizon)
	switch {
	case err != nil && !r.failedAt.IsZero():
		return &OutcomeUnknownError{Key: KeyInDoubt(r.Key, r.failedAt), SentAt: r.failedAt, Err: errEarlierAttempt, Search: err}
	case err != nil:
		return err
	case len(r.found) > 0 && r.search.emptyAt.IsZero() && r.failedAt.IsZero():
		return r.dropDeleted(ctx, 0)
	case len(r.found) > 0 && r.search.emptyAt.IsZero():
		return nil
	case len(r.found) > 0:
		return r.outlast(ctx, Lag{WrittenAt: earliest(cmp.Or(r.failedAt, start), start), StaleAt: r.search.emptyAt}, r.searchShows)
	case remembered && earlier.id != "" && r.Get != nil:
		r.Memory.noteLag(earlier.id)
		r.found, err = r.getIfExists(ctx, earlier.id, time.Now())
	}
	return err
}

// getIfExists reads an object by its id. It returns nothing if the object is gone, which it believes no sooner than notBefore.
func (r *createRun[T]) getIfExists(ctx context.Context, id string, notBefore time.Time) ([]T, error) {
	defer Announce(ctx, Notice{For: ForReads, Until: latest(notBefore, time.Now().Add(r.Poll.Staleness()))})()
	notFound := notFoundRule{memory: r.Memory, key: id, confirmations: r.Poll.Confirmations}
	reads := blindReads[T]{read: func(ctx context.Context) (T, error) {
		return readObject(ctx, func(ctx context.Context) (T, error) { return r.Get(ctx, id) })
	}}
	p := r.Poll.extendedTo(notBefore)
	p.Confirmations = 1
	gone := false
	v, err := poll(ctx, p, reads.next, func(_ T, err error) (bool, error) {
		gone = notFound.count(err) && !time.Now().Before(notBefore)
		if err == nil || gone {
			return true, nil
		}
		return false, reads.hopeless(err)
	})
	if err != nil || gone {
		return nil, hideNotFound(err)
	}
	return []T{v}, nil
}

// duplicates returns a [*DuplicateError] if several objects carry the key.
func (r *createRun[T]) duplicates() error {
	var ids []string
	for _, v := range r.found {
		if id := r.ID(v); !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	if len(ids) > 1 {
		return &DuplicateError{Key: r.Key, IDs: ids}
	}
	return nil
}
