package steady

import (
	"net/url"
	"slices"

	"github.com/steady-sdk/steady/internal/metal"
)

// GetOptions shape the reply of a Metal GET. Names may be dotted, up to three levels.
type GetOptions struct {
	// Include expands references that would arrive as an href alone. It wins over any exclude of the same name.
	Include []string `url:"include,comma,omitempty"`
	// Exclude reduces objects to an href.
	Exclude []string `url:"exclude,comma,omitempty"`
	// GetExcludes, unless nil, replaces [WithGetExcludes] for this call. Empty means none.
	GetExcludes []string `url:"-"`
}

func (o *GetOptions) internal() *metal.Options {
	if o == nil {
		return nil
	}
	return &metal.Options{Include: o.Include, Exclude: o.Exclude, GetExcludes: o.GetExcludes}
}

// withWholeNetwork drops the caller's excludes that would hide what the network type is derived from.
func (o *GetOptions) withWholeNetwork() *GetOptions {
	if o == nil {
		return nil
	}
	whole := *o
	whole.Exclude = slices.DeleteFunc(slices.Clone(o.Exclude), metal.HidesFromPlanner)
	return &whole
}

// WithGetExcludes sets the exclude fields sent on every Metal GET, which gives
// those reads a cache key that other clients do not share. The default is
// "project_lite"; no arguments means none. A field that the network type is
// derived from, such as "network_ports", is never sent.
func WithGetExcludes(fields ...string) Option {
	return func(c *config) error {
		c.metal.Excludes = slices.Clone(fields)
		return metal.CheckFieldNames("GET excludes", fields)
	}
}

// WithCacheBuster replaces the way in which each consistent Metal read gets a
// cache key of its own. The default adds a random name, which the API ignores,
// to exclude and to any include. Nil turns it off.
func WithCacheBuster(b CacheBuster) Option {
	return func(c *config) error { c.metal.CacheBuster = b; return nil }
}

// CacheBuster changes the query of a consistent read, so that no cache has seen
// it before. It is called concurrently.
type CacheBuster func(query url.Values)
