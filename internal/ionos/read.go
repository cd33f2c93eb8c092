package ionos

import (
	"context"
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
	// DefaultPageSize is the API's own default.
	DefaultPageSize = 1000
	// MaxPageSize is the most that the API puts on one page.
	MaxPageSize = 10_000
	// maxItems ends a listing that a server would let go on for ever.
	maxItems = 100_000
)

// Values of an object's metadata.state.
const (
	StateBusy   = "BUSY"   // A write is pending.
	StateFailed = "FAILED" // The create failed, and the object has no effect.
)

// Item is an object on the wire. Embed an [Envelope] to make one.
type Item interface {
	ItemID() string
	CheckReply() error
}

// Envelope wraps the properties of every object.
type Envelope[P any] struct {
	ID         string
	Metadata   Metadata
	Properties *P
}

// Metadata is what the API records about an object.
type Metadata struct {
	State                         string
	CreatedDate, LastModifiedDate string
}

// ItemID returns the object's id.
func (e Envelope[P]) ItemID() string { return e.ID }

// CheckReply refuses an object that lacks properties or a usable id.
func (e Envelope[P]) CheckReply() error {
	if e.Properties == nil {
		return errors.New("an object has no properties")
	}
	return rest.CheckID("id", e.ID)
}

// ParseTime returns the zero time for text that is no time. The API sometimes leaves out the zone.
func ParseTime(s string) time.Time {
	t, err := time.Parse(time.RFC3339, s)
	if err != nil {
		t, _ = time.Parse(time.RFC3339, s+"Z")
	}
	return t
}

// Collection is a page of a listing, or a collection inside another object.
type Collection[T Item] struct {
	ID     string // Below an owner it is that one's id, a slash and the collection's name.
	Items  []T    // It is nil where the depth was too low, which never means empty.
	Offset *int
	Limit  int
	Links  *struct{ Next string } `json:"_links"`
}

// CheckReply refuses a collection that lacks its items, or their properties.
func (c *Collection[T]) CheckReply() error {
	if c.Items == nil {
		return errors.New("the collection has no items field")
	}
	for _, item := range c.Items {
		if err := item.CheckReply(); err != nil {
			return err
		}
	}
	return nil
}

// HasNext reports whether another page may follow one that was requested with this
// limit. Links are optional. They are never followed, because they may name another host.
func (c *Collection[T]) HasNext(limit int) bool {
	if c.Links != nil {
		return c.Links.Next != ""
	}
	if c.Limit > 0 {
		limit = min(limit, c.Limit)
	}
	return len(c.Items) >= limit
}

// Complete reports whether a collection inside another object holds all its items
// with their properties. If not, it must be listed on its own route. c may be nil.
func (c *Collection[T]) Complete() bool {
	return c != nil && c.CheckReply() == nil && !c.HasNext(DefaultPageSize)
}

// Depth returns the query that asks for so many levels of nested objects.
func Depth(levels int) url.Values { return url.Values{"depth": {strconv.Itoa(levels)}} }

// get reads past any cache that is keyed by URL.
func get[T any](ctx context.Context, c *Client, path Path, query url.Values, check func(*T) error) (*T, *rest.Response, error) {
	all := url.Values{"pretty": {"false"}}
	maps.Copy(all, query)
	return rest.DoChecked(ctx, c.api, rest.Request{Method: http.MethodGet, Path: path, Query: all, Fresh: true}, check)
}

// Get reads the object whose id ends path, and refuses a reply about any other.
func Get[T Item](ctx context.Context, c *Client, path Path, query url.Values) (*T, *rest.Response, error) {
	id := func(item *T) string { return (*item).ItemID() }
	return get(ctx, c, path, query, rest.About(path.ID(), id, func(item *T) error { return (*item).CheckReply() }))
}

// Listing names a collection, and where to start reading it.
type Listing struct {
	Path   Path
	Query  url.Values // It must ask for a depth of at least 1.
	Offset int
	Limit  int // It is the size of a page. The default is DefaultPageSize.
}

// PageSize returns the limit, or its default.
func (l Listing) PageSize() int {
	if l.Limit == 0 {
		return DefaultPageSize
	}
	return l.Limit
}

// GetPage reads one page.
func GetPage[T Item](ctx context.Context, c *Client, l Listing) (*Collection[T], *rest.Response, error) {
	query := url.Values{"offset": {strconv.Itoa(l.Offset)}, "limit": {strconv.Itoa(l.PageSize())}}
	maps.Copy(query, l.Query)
	return get(ctx, c, l.Path, query, func(page *Collection[T]) error {
		if page.Offset != nil && *page.Offset != l.Offset {
			return fmt.Errorf("it is the page at offset %d and not %d, as from a cache that ignores the query", *page.Offset, l.Offset)
		}
		if err := checkIDPrefix(page.ID, l.Path.Parent()); err != nil {
			return err
		}
		return page.CheckReply()
	})
}

// checkIDPrefix refuses a collection or a status that belongs to another object than
// the one at owner. The API need not give such an id, and one without a slash names no owner.
func checkIDPrefix(id string, owner Path) error {
	if len(owner) == 0 || !strings.Contains(id, "/") {
		return nil
	}
	return rest.CheckSubject(owner.ID(), strings.Split(id, "/")...)
}

// All yields each item of a collection once, even if items are deleted meanwhile. It stops after an error.
func All[T Item](ctx context.Context, c *Client, l Listing) iter.Seq2[T, error] {
	name := "the listing of " + l.Path.String()
	return rest.Listing[T]{Name: name, Pages: pages[T](ctx, c, l, name), ID: T.ItemID}.All()
}

// pages reads a collection page by page. The API gives no total, so each page starts
// with the last item of the one before. If that item is missing, the list has shifted.
func pages[T Item](ctx context.Context, c *Client, start Listing, name string) iter.Seq2[rest.Page[T], error] {
	return func(yield func(rest.Page[T], error) bool) {
		var firstID string
		canOverlap, overlaps := true, false
		for l := start; ; {
			reply, _, err := GetPage[T](ctx, c, l)
			if err == nil && l.Offset-start.Offset >= maxItems {
				err = resilient.Permanent(fmt.Errorf("%s: %w: it has more than %d items", name, resilient.ErrBadReply, maxItems))
			}
			if err != nil {
				yield(rest.Page[T]{}, err)
				return
			}
			items := reply.Items
			ignoresOffset := reply.Links == nil && l.Offset > start.Offset && len(items) > 0 && items[0].ItemID() == firstID
			if ignoresOffset {
				return
			}
			page := rest.Page[T]{Items: items, More: reply.HasNext(l.PageSize()), Overlaps: overlaps, MayHaveGap: !canOverlap}
			if !yield(page, nil) || !page.More {
				return
			}

			if firstID == "" && len(items) > 0 {
				firstID = items[0].ItemID()
			}
			if overlaps && len(items) == 1 {
				canOverlap = false // The server's pages hold one item.
			}
			l.Offset += len(items)
			overlaps = canOverlap && len(items) > 0
			if overlaps {
				l.Offset--
				l.Limit = min(start.PageSize()+1, MaxPageSize)
			}
		}
	}
}
