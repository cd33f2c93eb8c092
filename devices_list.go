package steady

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"net/url"
	"strconv"
	"sync"

	"github.com/steady-sdk/steady/internal/rest"
)

const (
	maxPageSize     = 100
	maxPages        = 100_000 // the API's own limit
	defaultPrefetch = 8
	maxPrefetch     = 64
	// maxIdlePages is how many pages in a row may repeat earlier ones before the listing counts as a loop.
	maxIdlePages = 3
	// maxPasses bounds the passes over a list that keeps shrinking.
	maxPasses = 20
)

// DeviceListOptions filter and page a project's devices.
type DeviceListOptions struct {
	GetOptions `url:"-"`

	Tag      string `url:"tag,omitempty"`
	Hostname string `url:"hostname,omitempty"` // matches a part of the name
	Metro    string `url:"metro,omitempty"`
	Facility string `url:"facility,omitempty"`
	Search   string `url:"search,omitempty"`

	Page    int `url:"page,omitempty"`     // counts from 1; All starts there
	PerPage int `url:"per_page,omitempty"` // default and most: 100
	// Prefetch is how many pages All requests at once. Default 8, at most 64.
	Prefetch int `url:"-"`
}

func (o *DeviceListOptions) withDefaults() (DeviceListOptions, error) {
	var out DeviceListOptions
	if o != nil {
		out = *o
	}
	switch {
	case out.Page < 0 || out.Page > maxPages:
		return out, rest.Invalid("Page", "want 1 to %d", maxPages)
	case out.PerPage < 0:
		return out, rest.Invalid("PerPage", "it is negative")
	case out.Prefetch < 0 || out.Prefetch > maxPrefetch:
		return out, rest.Invalid("Prefetch", "want 1 to %d", maxPrefetch)
	}
	out.Page, out.PerPage = cmp.Or(out.Page, 1), min(cmp.Or(out.PerPage, maxPageSize), maxPageSize)
	out.Prefetch = cmp.Or(out.Prefetch, defaultPrefetch)
	return out, nil
}

// DevicePage is one page of a listing.
type DevicePage struct {
	Devices  []*Device
	NextPage int // 0 on the last page; a short page need not be the last
	LastPage int // 0 if the API does not say
	Total    int
}

// List reads one page of a project's devices. See [DeviceService.All].
func (s *DeviceService) List(ctx context.Context, projectID string, opts *DeviceListOptions) (*DevicePage, *Response, error) {
	o, err := opts.withDefaults()
	if err = errors.Join(s.m.ready("project id", projectID), err); err != nil {
		return nil, nil, err
	}
	return s.m.devicePage(ctx, projectID, o, false)
}

type deviceListReply struct {
	Devices []*Device `json:"devices"`
	Meta    struct {
		Next *struct {
			Href string `json:"href"`
		} `json:"next"`
		CurrentPage int `json:"current_page"`
		LastPage    int `json:"last_page"`
		Total       int `json:"total"`
	} `json:"meta"`
}

// devicePage never requests a next link, which may drop the filters. It only checks it.
func (m *metalAPI) devicePage(ctx context.Context, projectID string, o DeviceListOptions, fresh bool) (*DevicePage, *Response, error) {
	read := metalRead{path: []string{"projects", projectID, "devices"}, options: &o.GetOptions, filters: o, include: deviceIncludes, fresh: fresh}
	list, resp, err := metalGet(ctx, m, read, func(list *deviceListReply) error {
		switch {
		case list.Devices == nil:
			return errors.New("it has no list of devices")
		case list.Meta.CurrentPage != 0 && list.Meta.CurrentPage != o.Page && len(list.Devices) > 0:
			return fmt.Errorf("asked for page %d and got page %d", o.Page, list.Meta.CurrentPage)
		}
		for _, d := range list.Devices {
			if err := acceptDevice(d); err != nil {
				return err
			}
			d.partial = o.hidesLayout()
		}
		if next := list.Meta.Next; next != nil {
			return m.checkNextLink(next.Href, o.Page)
		}
		return nil
	})
	if err != nil {
		return nil, resp, err
	}
	page := &DevicePage{Devices: list.Devices, LastPage: list.Meta.LastPage, Total: list.Meta.Total}
	if list.Meta.Next != nil || o.Page < list.Meta.LastPage {
		page.NextPage = o.Page + 1
	}
	return page, resp, nil
}

func (m *metalAPI) checkNextLink(href string, page int) error {
	link, err := url.Parse(href)
	if err != nil || !m.api.SameOrigin(href) {
		return errors.New("its next-page link points at another host")
	}
	if n, err := strconv.Atoi(link.Query().Get("page")); err == nil && n <= page {
		return fmt.Errorf("page %d links back to page %d", page, n)
	}
	if page >= maxPages {
		return fmt.Errorf("the list has more than %d pages", maxPages)
	}
	return nil
}

// All yields every device of a project once, in the API's order, past any
// cache. After the first page it fetches ahead, so it holds the ids seen and at
// most Prefetch pages more. An error is the last thing yielded.
//
// Deleting a device shifts the later ones onto pages already read. So if the
// list shrinks meanwhile, All goes over it again for those it missed.
func (s *DeviceService) All(ctx context.Context, projectID string, opts *DeviceListOptions) iter.Seq2[*Device, error] {
	o, invalid := opts.withDefaults()
	invalid = errors.Join(s.m.ready("project id", projectID), invalid)
	return func(yield func(*Device, error) bool) {
		if invalid != nil {
			yield(nil, invalid)
			return
		}
		l := listing{seen: map[string]int{}, yield: yield}
		for l.pass = 1; l.pass <= maxPasses; l.pass++ {
			if again, err := l.walk(s.m.devicePages(ctx, projectID, o)); err != nil {
				yield(nil, err)
				return
			} else if !again {
				return
			}
		}
		yield(nil, fmt.Errorf("%w: the device list was still shrinking after %d passes", ErrNotConverged, maxPasses))
	}
}

type listing struct {
	seen  map[string]int // id to the last pass that met it
	pass  int
	yield func(*Device, error) bool
}

// walk makes one pass, and reports whether another is needed.
func (l *listing) walk(pages iter.Seq2[*DevicePage, error]) (again bool, err error) {
	most, idle := 0, 0
	for page, err := range pages {
		if err != nil {
			return false, err
		}
		again, most = again || page.Total < most, max(most, page.Total)
		idle++
		for _, d := range page.Devices {
			last := l.seen[d.ID]
			if l.seen[d.ID] = l.pass; last != l.pass {
				idle = 0
			}
			if last == 0 && !l.yield(d, nil) {
				return false, nil
			}
		}
		if idle >= maxIdlePages && page.NextPage != 0 {
			return false, fmt.Errorf("%w: %d pages in a row held no new device, yet promised more", ErrBadReply, idle)
		}
	}
	return again, nil
}

// devicePages yields the pages in order. It leaves no goroutine behind.
func (m *metalAPI) devicePages(ctx context.Context, projectID string, o DeviceListOptions) iter.Seq2[*DevicePage, error] {
	type result struct {
		page *DevicePage
		err  error
	}
	return func(yield func(*DevicePage, error) bool) {
		var running sync.WaitGroup
		defer running.Wait()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()

		var ahead []chan result
		for next, last := o.Page, o.Page; ; {
			for ; next <= last && len(ahead) < o.Prefetch; next++ {
				done, options := make(chan result, 1), o
				options.Page, ahead = next, append(ahead, done)
				running.Go(func() {
					page, _, err := m.devicePage(ctx, projectID, options, true)
					done <- result{page, err}
				})
			}
			r := <-ahead[0]
			ahead[0], ahead = nil, ahead[1:]
			if !yield(r.page, r.err) || r.err != nil || r.page.NextPage == 0 {
				return
			}
			last = max(last, min(r.page.LastPage, maxPages), r.page.NextPage)
		}
	}
}
