package metal

import (
	"errors"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/internal/sendmode"
)

// Options has the fields of the root package's GetOptions.
type Options struct{ Include, Exclude, GetExcludes []string }

var (
	// PortIncludes keep a port's VLANs from arriving as links.
	PortIncludes = []string{"virtual_networks", "native_virtual_network"}
	// DeviceIncludes are what every read of a device asks for.
	DeviceIncludes = append([]string{"facility", "metro"}, PortIncludes...)

	// plannerFields are what a network type and a conversion plan are derived from.
	plannerFields = append([]string{
		"id", "href", "state", "network_frozen", "plan", "slug", "class", "features", "code", "metro_code", "tags",
		"network_ports", "name", "type", "data", "bonded", "bond", "network_type", "disbond_operation_supported",
		"ip_addresses", "management", "devices",
	}, DeviceIncludes...)

	fieldNamePattern = regexp.MustCompile(`^[^\s,.\x00-\x1f]{1,100}(\.[^\s,.\x00-\x1f]{1,100}){0,2}$`)
)

// RandomExclude is the default cache buster. It uses include and exclude because
// the API's cache is known to be keyed on those, and the port routes declare only include.
func RandomExclude(query url.Values) {
	name := sendmode.Nonce()
	query.Set("exclude", strings.TrimPrefix(query.Get("exclude")+","+name, ","))
	if include := query.Get("include"); include != "" {
		query.Set("include", include+","+name)
	}
}

// CheckFieldNames refuses a name that include or exclude cannot carry.
func CheckFieldNames(option string, names []string) error {
	for _, name := range names {
		if !fieldNamePattern.MatchString(name) {
			return rest.Invalid(option, "%q is not one field name of at most three dotted levels", name)
		}
	}
	return nil
}

// HidesFromPlanner reports whether an exclude would drop something that a plan is made from.
func HidesFromPlanner(exclude string) bool {
	for part := range strings.SplitSeq(exclude, ".") {
		if !slices.Contains(plannerFields, part) {
			return false
		}
	}
	return true
}

// IncludeQuery returns a query that only includes these names.
func IncludeQuery(names []string) url.Values {
	return url.Values{"include": {strings.Join(names, ",")}}
}

// query returns a read's query, before the cache buster. It may be shared, so it must not be changed.
func (c *Client) query(r Read) (url.Values, error) {
	if r.Options == nil && r.Filters == nil && slices.Equal(r.Include, DeviceIncludes) {
		return c.deviceQuery, nil
	}
	var o Options
	if r.Options != nil {
		o = *r.Options
	}
	err := errors.Join(CheckFieldNames("Include", o.Include), CheckFieldNames("Exclude", o.Exclude), CheckFieldNames("GetExcludes", o.GetExcludes))
	if err != nil {
		return nil, err
	}
	query := c.mergeOptions(o, r.Include)
	if r.Filters != nil {
		filters, err := rest.Query(r.Filters)
		if err != nil {
			return nil, err
		}
		maps.Copy(query, filters)
	}
	return query, nil
}

// mergeOptions joins the caller's names, the route's includes and the constant excludes. The first mention of a name wins.
func (c *Client) mergeOptions(o Options, routeIncludes []string) url.Values {
	constantExcludes := o.GetExcludes
	if constantExcludes == nil {
		constantExcludes = c.excludes
	}
	query := url.Values{}
	var mentioned []string
	add := func(param string, names []string) {
		for _, name := range names {
			if !slices.Contains(mentioned, name) {
				mentioned = append(mentioned, name)
				query.Set(param, strings.TrimPrefix(query.Get(param)+","+name, ","))
			}
		}
	}
	add("include", o.Include)
	add("exclude", o.Exclude)
	add("include", routeIncludes)
	add("exclude", slices.DeleteFunc(slices.Clone(constantExcludes), HidesFromPlanner))
	return query
}
