package steady

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"iter"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

const (
	ionosPageSize    = 1000
	ionosMaxPageSize = 10_000
	// ionosMaxItems ends a listing that a server would let go on for ever.
	ionosMaxItems = 100_000
)

// ionosAPI is the IONOS dialect: envelopes, paging and asynchronous requests.
type ionosAPI struct {
	client *rest.Client // nil if IONOS is not configured
	auth   *ionosAuth
	poll   resilient.PollPolicy
	bust   CacheBuster
}

func newIONOSAPI(cfg *config) (*ionosAPI, error) {
	c := cfg.ionos
	a := &ionosAPI{poll: cfg.poll.WithDefaults(), bust: c.buster}
	if !c.hasCredentials() {
		if c.baseURL != "" {
			return nil, rest.Invalid("IONOS token", "it is empty, and neither WithIONOSTokenSource nor WithIONOSBasicAuth is given")
		}
		return a, nil
	}
	if a.bust == nil {
		a.bust = func(q url.Values) { q.Set("_", "nocache_"+strings.ToLower(rand.Text())) }
	}
	a.auth = newIONOSAuth(c)
	var err error
	a.client, err = cfg.connect(cmp.Or(c.baseURL, DefaultIONOSURL), a.auth.authorize)
	return a, err
}

func (a *ionosAPI) ready() error {
	if a.client == nil {
		return rest.Invalid("client", "IONOS is not configured: pass WithIONOS to NewClient")
	}
	return nil
}

// certain reports whether a read can prove that a write had no effect.
func (a *ionosAPI) certain() bool { return a.poll.MaxStaleness > 0 }

// hasty is the policy for a read that needs an answer, but not a confirmed one.
func (a *ionosAPI) hasty() resilient.PollPolicy {
	p := a.poll
	p.Confirmations, p.MaxStaleness = 1, 0
	return p
}

// ionosLocks is shared by all clients, since a provider makes one for each configuration.
var ionosLocks resilient.Locks

// key names path among all the back ends of this process.
func (a *ionosAPI) key(path []string) string {
	return a.client.BaseURL() + "/" + strings.ToLower(strings.Join(path, "/"))
}

// lock makes the caller this process's only writer at path.
func (a *ionosAPI) lock(ctx context.Context, path []string) (unlock func(), err error) {
	return ionosLocks.Lock(ctx, a.key(path))
}

// ionosEnvelope wraps the properties of every resource.
type ionosEnvelope[P any] struct {
	ID       string
	Metadata struct {
		State                         string
		CreatedDate, LastModifiedDate string
	}
	Properties *P
}

func (e *ionosEnvelope[P]) identity() string { return e.ID }

func (e *ionosEnvelope[P]) CheckReply() error {
	if e.Properties == nil {
		return errors.New("an object has no properties")
	}
	return rest.CheckID("id", e.ID)
}

// ionosTime is zero for text that is no time. The API sometimes leaves out the zone.
func ionosTime(s string) time.Time {
	t, err := time.Parse(time.RFC3339, s)
	if err != nil {
		t, _ = time.Parse(time.RFC3339, s+"Z")
	}
	return t
}

// ionosMember is a pointer to what a collection holds.
type ionosMember[T any] interface {
	*T
	rest.Checker
	identity() string
}

type ionosCollection[T any, P ionosMember[T]] struct {
	Items *[]T // missing where the depth was too low, which never means empty
	Limit int
	Links *struct{ Next string } `json:"_links"`
}

func (c *ionosCollection[T, P]) CheckReply() error {
	if c.Items == nil {
		return errors.New("the collection has no items field")
	}
	for i := range *c.Items {
		if err := P(&(*c.Items)[i]).CheckReply(); err != nil {
			return err
		}
	}
	return nil
}

// hasNext reports whether another page may follow. Links are optional, and
// never followed: the API's own may name another host.
func (c *ionosCollection[T, P]) hasNext(limit int) bool {
	if c.Links != nil {
		return c.Links.Next != ""
	}
	if c.Limit > 0 {
		limit = min(limit, c.Limit)
	}
	return len(*c.Items) >= limit
}

// ionosGet reads past any cache that is keyed by URL.
func ionosGet[T any](ctx context.Context, a *ionosAPI, path []string, query url.Values, check func(*T) error) (*T, *Response, error) {
	q := url.Values{"pretty": {"false"}}
	maps.Copy(q, query)
	a.bust(q)
	req := rest.Request{Method: http.MethodGet, Path: path, Query: q, Header: http.Header{"Cache-Control": {"no-cache"}}}
	return rest.DoChecked(a.auth.forRequest(ctx), a.client, req, check)
}

// ionosGetByID reads the object whose id ends path, and refuses any other.
func ionosGetByID[T any, P ionosMember[T]](ctx context.Context, a *ionosAPI, path []string, query url.Values) (*T, *Response, error) {
	return ionosGet(ctx, a, path, query, func(v *T) error {
		if err := P(v).CheckReply(); err != nil || strings.EqualFold(P(v).identity(), path[len(path)-1]) {
			return err
		}
		return errors.New("it describes another object")
	})
}

func ionosPage[T any, P ionosMember[T]](ctx context.Context, a *ionosAPI, path []string, query url.Values, offset, limit int) (*ionosCollection[T, P], *Response, error) {
	q := url.Values{"offset": {strconv.Itoa(offset)}, "limit": {strconv.Itoa(limit)}}
	maps.Copy(q, query)
	return ionosGet(ctx, a, path, q, (*ionosCollection[T, P]).CheckReply)
}

// ionosAll yields each member of a collection once, from offset on, and stops after an error.
func ionosAll[T any, P ionosMember[T]](ctx context.Context, a *ionosAPI, path []string, query url.Values, offset, limit int) iter.Seq2[*T, error] {
	return func(yield func(*T, error) bool) {
		seen := map[string]bool{}
		for at := offset; ; {
			page, _, err := ionosPage[T, P](ctx, a, path, query, at, limit)
			if err != nil {
				yield(nil, err)
				return
			}
			known := len(seen)
			for i := range *page.Items {
				item := &(*page.Items)[i]
				if id := P(item).identity(); !seen[id] {
					if seen[id] = true; !yield(item, nil) {
						return
					}
				}
			}
			var fault string
			switch stuck := len(seen) == known; {
			case !page.hasNext(limit), stuck && page.Links == nil: // a server without paging repeats itself
				return
			case stuck:
				fault = "a page with nothing new links to another"
			case len(seen) >= ionosMaxItems:
				fault = fmt.Sprintf("it has more than %d items", ionosMaxItems)
			default:
				at += len(*page.Items)
				continue
			}
			yield(nil, resilient.Permanent(fmt.Errorf("listing /%s: %w: %s", strings.Join(path, "/"), ErrBadReply, fault)))
			return
		}
	}
}

func ionosCollect[T any](all iter.Seq2[T, error]) ([]T, error) {
	items := []T{}
	for item, err := range all {
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, nil
}
