package steady

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/steady-sdk/steady/internal/metal"
	"github.com/steady-sdk/steady/internal/rest"
)

const (
	defaultPrefetch = 8
	maxPrefetch     = 64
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
	case out.Page < 0 || out.Page > metal.MaxPages:
		return out, rest.Invalid("Page", "want 1 to %d", metal.MaxPages)
	case out.PerPage < 0:
		return out, rest.Invalid("PerPage", "it is negative")
	case out.Prefetch < 0 || out.Prefetch > maxPrefetch:
		return out, rest.Invalid("Prefetch", "want 1 to %d", maxPrefetch)
	}
	out.Page, out.PerPage = cmp.Or(out.Page, 1), min(cmp.Or(out.PerPage, metal.MaxPageSize), metal.MaxPageSize)
	out.Prefetch = cmp.Or(out.Prefetch, defaultPrefetch)
	return out, nil
}

// matches applies the filters again, because a cache that ignores the query can
// answer with the reply to other filters. A field that the API left out passes.
func (o *DeviceListOptions) matches(d *Device) bool {
	hasTag := o.Tag == "" || slices.Contains(metal.WithKey(d.Tags, d.CreateKey), o.Tag)
	return hasTag && containsFold(d.Hostname, o.Hostname) &&
		isLocation(o.Metro, d.Metro.Code, d.Metro.ID) &&
		isLocation(o.Facility, d.Facility.Code, d.Facility.ID) &&
		(o.Search == "" || len(o.Exclude) > 0 || d.mentions(o.Search))
}

// mentions looks through the fields that the API's search covers.
func (d *Device) mentions(text string) bool {
	fields := slices.Concat(metal.WithKey(d.Tags, d.CreateKey), []string{
		d.Hostname, d.Description, d.ID, d.HardwareReservation.ID,
		d.Plan.Name, d.Plan.Slug, d.Facility.Code, d.Facility.Name, d.OS.Name, d.OS.Slug,
	})
	for _, a := range d.IPAddresses {
		fields = append(fields, a.Address)
	}
	return slices.ContainsFunc(fields, func(field string) bool { return containsFold(field, text) })
}

func containsFold(s, part string) bool {
	return part == "" || strings.Contains(strings.ToLower(s), strings.ToLower(part))
}

// isLocation reports whether a filter for a metro or facility allows the one with this code and id.
func isLocation(filter, code, id string) bool {
	isUnknownID := id == "" && len(filter) == len("00000000-0000-0000-0000-000000000000")
	return filter == "" || code == "" || isUnknownID || strings.EqualFold(filter, code) || strings.EqualFold(filter, id)
}

// DevicePage is one page of a listing.
type DevicePage struct {
	Devices  []*Device
	NextPage int // 0 on the last page; a short page need not be the last
	LastPage int // 0 if the API does not say
	Total    int
}

// List reads one page of a project's devices. See [DeviceService.All].
//
// Route: GET /projects/{id}/devices
func (s *DeviceService) List(ctx context.Context, projectID string, opts *DeviceListOptions) (*DevicePage, *Response, error) {
	o, err := opts.withDefaults()
	if err := errors.Join(s.api.Ready("project id", projectID), err); err != nil {
		return nil, nil, err
	}
	page, resp, err := s.readPage(ctx, projectID, o, false)
	if err == nil {
		page.Devices = slices.DeleteFunc(page.Devices, func(d *Device) bool { return !o.matches(d) })
	}
	return page, newResponse(resp), err
}

func (s *DeviceService) readPage(ctx context.Context, projectID string, o DeviceListOptions, fresh bool) (*DevicePage, *rest.Response, error) {
	type reply struct {
		Devices []*Device      `json:"devices"`
		Meta    metal.PageMeta `json:"meta"`
	}
	read := metal.Read{Path: []string{"projects", projectID, "devices"}, Options: o.internal(), Filters: o, Include: metal.DeviceIncludes, Fresh: fresh}
	list, resp, err := metal.Get(ctx, s.api, read, func(list *reply) error {
		if list.Devices == nil {
			return errors.New("it has no list of devices")
		}
		for _, d := range list.Devices {
			if err := acceptDevice(d); err != nil {
				return err
			}
			if err := rest.CheckSubject(projectID, cmp.Or(d.Project.ID, projectID)); err != nil {
				return err
			}
		}
		return s.api.CheckPage(list.Meta, o.Page, len(list.Devices))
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

// All yields every device of a project once, in the API's order, with a cache
// key of its own for each page. After the first page it fetches ahead, so it holds the ids seen and at
// most Prefetch pages more. An error is the last thing yielded.
//
// Deleting a device shifts the later ones onto pages already read. So All varies the
// size of its pages to make them overlap, and goes over the list again if two do not.
// It never misses a device that exists throughout.
//
// Route: GET /projects/{id}/devices
func (s *DeviceService) All(ctx context.Context, projectID string, opts *DeviceListOptions) iter.Seq2[*Device, error] {
	o, err := opts.withDefaults()
	if err := errors.Join(s.api.Ready("project id", projectID), err); err != nil {
		return func(yield func(*Device, error) bool) { yield(nil, err) }
	}
	fetch := func(ctx context.Context, window metal.Window) (metal.Page[*Device], error) {
		options := o
		options.Page, options.PerPage = window.Page, window.PerPage
		page, _, err := s.readPage(ctx, projectID, options, true)
		if err != nil {
			return metal.Page[*Device]{}, err
		}
		return metal.Page[*Device]{Items: page.Devices, More: page.NextPage != 0, Total: page.Total}, nil
	}
	pages := metal.Pages(ctx, metal.Window{Page: o.Page, PerPage: o.PerPage}, o.Prefetch, fetch)
	return rest.Listing[*Device]{Name: "the device list", Pages: pages, ID: func(d *Device) string { return d.ID }, Matches: o.matches}.All()
}
