package resilient

import (
	"context"
	"errors"
	"net/http"
	"time"
)

// maxJobMisses is how many polls in a row may fail to find a job before it counts
// as lost. At the default pace they take over a minute.
const maxJobMisses = 20

// WaitForJob polls a job on the server, such as an operation or an action, until
// finished holds for it. It returns the job as last read. Whether a finished job
// has failed is for the caller to see.
//
// One read is enough, because a final status never changes. A job that is missing
// or unreadable may only be late, and is given up after 20 such polls in a row. If
// the job's end cannot be seen, the error is an [*OutcomeUnknownError], because the
// job goes on regardless. It never matches [ErrNotFound].
func WaitForJob[T any](ctx context.Context, p PollPolicy, read func(context.Context) (T, error), finished func(T) bool) (T, error) {
	if err := p.Validate(); err != nil {
		var zero T
		return zero, err
	}
	p = p.WithDefaults()
	p.Confirmations = 1
	start := time.Now()
	misses := 0
	job, err := poll(ctx, p, objectReader(read), func(job T, err error) (bool, error) {
		switch {
		case err == nil:
			misses = 0
			return finished(job), nil
		case IsPermanent(err):
			return false, err
		case hasStatus(err, http.StatusNotFound), errors.Is(err, ErrNotFound), errors.Is(err, ErrBadReply):
			misses++
		}
		if misses >= maxJobMisses && time.Since(start) > p.MaxStaleness {
			return false, err
		}
		return false, nil
	})
	if err != nil {
		return job, &OutcomeUnknownError{SentAt: start, Err: hideNotFound(err)}
	}
	return job, nil
}

func hasStatus(err error, status int) bool {
	api, ok := errors.AsType[*APIError](err)
	return ok && api.StatusCode == status
}
