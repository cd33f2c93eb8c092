package steady

import (
	"crypto/rand"
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/steady-sdk/steady/internal/rest"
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

// CacheBuster changes the query of a consistent read, so that no cache has seen
// it before. It is called concurrently.
type CacheBuster func(query url.Values)

// randomExclude uses include and exclude because the API's cache is known to
// be keyed on those, and the port routes declare only include.
func randomExclude(query url.Values) {
	name := "nocache_" + strings.ToLower(rand.Text()[:16])
	query.Set("exclude", strings.TrimPrefix(query.Get("exclude")+","+name, ","))
	if include := query.Get("include"); include != "" {
		query.Set("include", include+","+name)
	}
}

var (
	portIncludes   = []string{"virtual_networks", "native_virtual_network"}
	deviceIncludes = append([]string{"facility", "metro"}, portIncludes...)

	// plannerFields are what a network type and a conversion plan are derived from.
	plannerFields = append([]string{
		"id", "href", "state", "network_frozen", "plan", "slug", "class", "features", "code", "metro_code", "tags",
		"network_ports", "name", "type", "data", "bonded", "bond", "network_type", "disbond_operation_supported",
		"ip_addresses", "management", "devices",
	}, deviceIncludes...)

	fieldNamePattern = regexp.MustCompile(`^[^\s,.\x00-\x1f]{1,100}(\.[^\s,.\x00-\x1f]{1,100}){0,2}$`)
)

func checkFieldNames(option string, names []string) error {
	for _, name := range names {
		if !fieldNamePattern.MatchString(name) {
			return rest.Invalid(option, "%q is not one field name of at most three dotted levels", name)
		}
	}
	return nil
}

func hidesFromPlanner(exclude string) bool {
	for part := range strings.SplitSeq(exclude, ".") {
		if !slices.Contains(plannerFields, part) {
			return false
		}
	}
	return true
}

// query merges the route's includes, the caller's options and the cache-busting excludes.
func (m *metalAPI) query(r metalRead) (url.Values, error) {
	if r.built != nil {
		return r.built, nil
	}
	var o GetOptions
	if r.options != nil {
		o = *r.options
		if err := errors.Join(checkFieldNames("Include", o.Include), checkFieldNames("Exclude", o.Exclude),
			checkFieldNames("GetExcludes", o.GetExcludes)); err != nil {
			return nil, err
		}
	}
	if o.GetExcludes == nil {
		o.GetExcludes = m.excludes
	}
	var merged GetOptions
	add := func(list *[]string, name string) {
		if !slices.Contains(merged.Include, name) && !slices.Contains(merged.Exclude, name) {
			*list = append(*list, name)
		}
	}
	for _, name := range o.Include {
		add(&merged.Include, name)
	}
	for _, name := range o.Exclude {
		add(&merged.Exclude, name)
	}
	for _, name := range r.include {
		add(&merged.Include, name)
	}
	for _, name := range o.GetExcludes {
		if !hidesFromPlanner(name) {
			add(&merged.Exclude, name)
		}
	}

	query, err := rest.Query(merged)
	if err != nil {
		return nil, err
	}
	if r.filters != nil {
		filters, err := rest.Query(r.filters)
		if err != nil {
			return nil, err
		}
		for key, values := range filters {
			query[key] = values
		}
	}
	if r.fresh && m.buster != nil {
		m.buster(query)
	}
	return query, nil
}

// hidesLayout reports whether the caller excluded something that the network type depends on.
func (o *GetOptions) hidesLayout() bool {
	return o != nil && slices.ContainsFunc(o.Exclude, func(name string) bool {
		return (name == "network_ports" || name == "ip_addresses" || name == "plan") && !slices.Contains(o.Include, name)
	})
}

// forPlanner drops the caller's excludes that would hide what the planner reads.
func (o *GetOptions) forPlanner() *GetOptions {
	if o == nil {
		return nil
	}
	whole := *o
	whole.Exclude = slices.DeleteFunc(slices.Clone(o.Exclude), hidesFromPlanner)
	return &whole
}

func includeQuery(names []string) url.Values {
	return url.Values{"include": {strings.Join(names, ",")}}
}
