package steady

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// ionosCreation is a POST that can be found again in the request log.
//
// An object has no room for a key, and an identical one may be someone else's.
// So the request carries a marker, in its query and its User-Agent, both of
// which the log keeps. Either is proof that a logged request is ours.
type ionosCreation[T any] struct {
	ionosGoal[T]
	key  string // the caller's, if any
	body any
	// sketch stands for the object, with its id, until it has been read.
	sketch func(id string) *T

	sent  *ionosWrite     // the latest POST; nil before the first
	spent map[string]bool // requests with our marker whose object is gone
}

func ionosMarker(key string) string {
	return fmt.Sprintf("steady-create-%.16x", sha256.Sum256([]byte(key)))
}

type ionosCreated struct{ ID string }

func (c *ionosCreated) CheckReply() error { return rest.CheckID("id", c.ID) }

func (c *ionosCreation[T]) post(ctx context.Context, a *ionosAPI, key string) (*ionosWrite, error) {
	marker := ionosMarker(key)
	req := rest.Request{Method: http.MethodPost, Path: c.collection, Query: url.Values{"marker": {marker}}, Body: c.body}
	created, resp, err := rest.Do[ionosCreated](a.auth.forRequest(rest.ContextWithUserAgent(ctx, marker)), a.client, req)
	c.sent = &ionosWrite{kind: c.kind, requestID: ionosRequestID(resp), resp: resp}
	if err != nil {
		return nil, err
	}
	c.sent.id = created.ID
	return c.sent, nil
}

// find returns the logged requests that carry the key's marker.
func (c *ionosCreation[T]) find(ctx context.Context, a *ionosAPI, key string) ([]*ionosWrite, error) {
	entries, err := a.logged(ctx, c.collection, "method", http.MethodPost)
	if err != nil {
		return nil, err
	}
	body, _ := json.Marshal(c.body) // plain data, which always encodes
	var (
		found     []*ionosWrite
		anonymous bool
	)
	for _, e := range entries {
		if tail, _ := e.below(c.collection); tail != "" || !strings.EqualFold(e.Properties.Method, http.MethodPost) || c.spent[e.ID] {
			continue
		}
		if !strings.Contains(e.Properties.URL+" "+e.userAgent(), ionosMarker(key)) {
			anonymous = anonymous || e.userAgent() == "" && !strings.Contains(e.Properties.URL, "?") && e.Properties.Body == string(body)
			continue
		}
		w := &ionosWrite{kind: c.kind, id: e.Metadata.RequestStatus.target(c.kind), requestID: e.ID}
		if c.sent != nil && c.sent.requestID == e.ID {
			w.id, w.resp = cmp.Or(c.sent.id, w.id), c.sent.resp
		}
		if c.sent == nil && e.Metadata.RequestStatus.finished() {
			if c.spent[e.ID], err = c.leftNothing(ctx, a, w, e.Metadata.RequestStatus.Metadata.Status); err != nil {
				return nil, err
			}
		}
		if !c.spent[e.ID] {
			found = append(found, w)
		}
	}
	if len(found) == 0 && anonymous {
		return nil, resilient.Permanent(errors.New("the request log shows the same request, but keeps nothing that tells whose it is"))
	}
	return found, nil
}

// leftNothing reports whether a finished request's object is gone, which frees its key.
func (c *ionosCreation[T]) leftNothing(ctx context.Context, a *ionosAPI, w *ionosWrite, status string) (bool, error) {
	if w.id == "" {
		return status == ionosFailed, nil
	}
	v, err := c.look(ctx, a, w.id)
	return v == nil && err == nil, err
}

// start gets the POST accepted, once. A write comes back beside a [DuplicateError] too.
func (c *ionosCreation[T]) start(ctx context.Context, a *ionosAPI) (*ionosWrite, error) {
	if c.spent == nil {
		c.spent = map[string]bool{}
	}
	return resilient.CreateOnce(ctx, resilient.Creation[*ionosWrite]{
		Key:    c.key,
		Create: func(ctx context.Context, key string) (*ionosWrite, error) { return c.post(ctx, a, key) },
		Find:   func(ctx context.Context, key string) ([]*ionosWrite, error) { return c.find(ctx, a, key) },
		ID:     func(w *ionosWrite) string { return cmp.Or(w.id, "request "+w.requestID) },
		Poll:   a.poll,
	})
}

// finish waits for an accepted POST and reads the object back. Beside an error
// it returns whatever is known of the object.
func (c *ionosCreation[T]) finish(ctx context.Context, a *ionosAPI, w *ionosWrite, pace *resilient.PollPolicy) (v *T, err error) {
	err = a.await(ctx, w, pace)
	switch {
	case w.id == "" && err == nil:
		return nil, fmt.Errorf("%w: %w: request %s is DONE, but does not name the %s that it made", ErrOutcomeUnknown, ErrBadReply, w.requestID, c.kind)
	case w.id == "":
		return nil, err
	case err == nil:
		v, err = c.confirm(ctx, a, w.id, false)
	}
	return cmp.Or(v, c.sketch(w.id)), err
}

// run makes the object. A request that FAILED is sent again only when reads
// that cannot be stale show that it left nothing.
func (c *ionosCreation[T]) run(ctx context.Context, a *ionosAPI) (v *T, resp *Response, err error) {
	for range ionosMaxSends {
		w, startErr := c.start(ctx, a)
		if c.sent != nil {
			resp = c.sent.resp
		}
		if w == nil {
			return nil, resp, startErr
		}
		if v, err = c.finish(ctx, a, w, nil); startErr != nil {
			return v, resp, errors.Join(startErr, err)
		}
		if !errors.Is(err, ErrRequestFailed) || !a.certain() {
			break
		}
		if c.spent[w.requestID], _ = c.leftNothing(ctx, a, w, ionosFailed); !c.spent[w.requestID] {
			break
		}
		v = nil
	}
	return v, resp, err
}
