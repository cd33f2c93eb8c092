package drift

import (
	"context"
	"encoding/json"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"time"
)

// Strings returns a [Rule.Canon] that applies f to strings and leaves values of
// other types alone.
func Strings(f func(string) string) func(context.Context, At, any) (any, error) {
	return func(_ context.Context, _ At, v any) (any, error) {
		if s, ok := v.(string); ok {
			return f(s), nil
		}
		return v, nil
	}
}

// ParseJSON is a [Rule.Canon] for a string that holds JSON. The comparison
// continues inside it, and so do paths.
func ParseJSON(_ context.Context, _ At, v any) (any, error) {
	if s, ok := v.(string); ok {
		return Document(json.RawMessage(s))
	}
	return v, nil
}

// Unquote is a [Rule.Canon] for a number or a boolean that may come as a string:
// "80" is 80, and "true" is true. Other strings stay as they are.
func Unquote(_ context.Context, _ At, v any) (any, error) {
	text, isString := v.(string)
	switch {
	case !isString:
		return v, nil
	case text == "true" || text == "false":
		return strconv.ParseBool(text)
	case validNumber(json.Number(text)):
		return json.Number(text), nil
	}
	return v, nil
}

// TrimSuffix returns a function for [Strings] that removes a suffix, such as the dot that ends a DNS name.
func TrimSuffix(suffix string) func(string) string {
	return func(text string) string { return strings.TrimSuffix(text, suffix) }
}

// Instant is a function for [Strings] that gives an RFC 3339 time one spelling, whatever
// its zone. Other text stays as it is.
func Instant(text string) string {
	instant, err := time.Parse(time.RFC3339Nano, text)
	if err != nil {
		return text
	}
	return instant.UTC().Format(time.RFC3339Nano)
}

// Duration is a function for [Strings] that gives a duration one spelling: "60s" is "1m0s".
// Other text stays as it is.
func Duration(text string) string {
	duration, err := time.ParseDuration(text)
	if err != nil {
		return text
	}
	return duration.String()
}

// Address is a function for [Strings] that gives an IP address, a prefix or a MAC address one
// spelling. An address equals the prefix that holds it alone. Other text stays as it is.
func Address(text string) string {
	ip, err := netip.ParseAddr(text)
	if err == nil {
		return ip.String()
	}
	prefix, err := netip.ParsePrefix(text)
	if err == nil && prefix.IsSingleIP() {
		return prefix.Addr().String()
	}
	if err == nil {
		return prefix.String()
	}
	mac, err := net.ParseMAC(text)
	if err == nil {
		return mac.String()
	}
	return text
}

// EndOfURL is a [Rule.Equal] for a name or a partial path that the server expands to a URL.
// The desired value must be the URL's last segments.
func EndOfURL(_ context.Context, _ At, desired, observed any) (bool, error) {
	short, _ := desired.(string)
	long, _ := observed.(string)
	return short != "" && isURL(long) && strings.HasSuffix(long, "/"+short), nil
}
