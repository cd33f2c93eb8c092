package resilient

import (
	"cmp"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dunglas/httpsfv"
)

// quotaHeaders is what one reply says of one rate limit.
type quotaHeaders struct {
	remaining float64
	limit     float64 // It is 0 if the server does not say, as is burst.
	burst     float64
	reset     float64 // It is in seconds from now, or a Unix time in seconds.
	hasReset  bool
}

// unixThreshold tells a Unix time from a number of seconds to wait. It is about three years.
const unixThreshold = 1e8

// statedQuotas returns every rate limit that a reply states.
func statedQuotas(h http.Header) []quotaHeaders {
	return append(quotasInHeaders(h), quotasInField(h)...)
}

// tightestQuota returns the limit that has the least left, of those that say when more is allowed.
func tightestQuota(h http.Header) (quotaHeaders, bool) {
	quotas := slices.DeleteFunc(statedQuotas(h), func(q quotaHeaders) bool { return !q.hasReset && q.burst == 0 })
	if len(quotas) == 0 {
		return quotaHeaders{}, false
	}
	tightest := slices.MinFunc(quotas, func(a, b quotaHeaders) int {
		// Of two that are used up, the one that resets later holds us back.
		return cmp.Or(cmp.Compare(a.remaining, b.remaining), cmp.Compare(b.untilReset(h), a.untilReset(h)), cmp.Compare(a.limit, b.limit))
	})
	return tightest, true
}

// quotasInHeaders finds each family of headers such as X-RateLimit-Remaining, whatever its prefix
// and suffix. The other members of a family have another word in the place of "Remaining".
func quotasInHeaders(h http.Header) []quotaHeaders {
	var quotas []quotaHeaders
	for name := range h {
		prefix, suffix, found := strings.Cut(name, "Remaining")
		if !found || (!strings.Contains(name, "Ratelimit") && !strings.Contains(name, "Rate-Limit")) {
			continue
		}
		member := func(word string) string { return h.Get(prefix + word + suffix) }
		remaining, isNumber := leadingNumber(member("Remaining"))
		if !isNumber {
			continue
		}
		q := quotaHeaders{remaining: remaining}
		q.limit, _ = leadingNumber(member("Limit"))
		q.burst, _ = leadingNumber(member("Burst"))
		q.reset, q.hasReset = readReset(cmp.Or(member("Reset"), member("Reset-After")))
		quotas = append(quotas, q)
	}
	return quotas
}

// leadingNumber reads a count, which parameters may follow, as in "76;w=3600".
func leadingNumber(text string) (float64, bool) {
	text, _, _ = strings.Cut(text, ",")
	text, _, _ = strings.Cut(text, ";")
	v, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || math.IsNaN(v) || math.IsInf(v, 0) || v < 0 {
		return 0, false
	}
	return v, true
}

// readReset reads seconds to wait, a Unix time, a duration such as "6m0s", or a date.
func readReset(text string) (float64, bool) {
	number, isNumber := leadingNumber(text)
	if isNumber {
		return inSeconds(number), true
	}
	duration, err := time.ParseDuration(text)
	if err == nil {
		return max(duration.Seconds(), 0), true
	}
	for _, layout := range []string{time.RFC3339Nano, http.TimeFormat} {
		at, err := time.Parse(layout, text)
		if err == nil && at.Unix() > unixThreshold {
			return float64(at.UnixMilli()) / 1000, true
		}
	}
	return 0, false
}

// inSeconds scales down a Unix time whose size shows that it counts milliseconds, or a finer unit.
func inSeconds(number float64) float64 {
	for number > 1000*unixThreshold {
		number /= 1000
	}
	return number
}

// quotasInField reads the IETF's single RateLimit field. It is a list such as `"default";r=4;t=30`,
// and in earlier drafts a dictionary such as `limit=5, remaining=4, reset=30`.
func quotasInField(h http.Header) []quotaHeaders {
	values := h.Values("Ratelimit")
	if len(values) == 0 {
		return nil
	}
	fields, err := httpsfv.UnmarshalDictionary(values)
	if err == nil && slices.Contains(fields.Names(), "remaining") {
		return quotaInDictionary(fields)
	}
	limits := map[string]float64{}
	for name, parameters := range namedItems(h.Values("Ratelimit-Policy")) {
		limits[name], _ = parameter(parameters, "q")
	}
	var quotas []quotaHeaders
	for name, parameters := range namedItems(values) {
		remaining, isNumber := parameter(parameters, "r")
		if isNumber {
			reset, hasReset := parameter(parameters, "t")
			quotas = append(quotas, quotaHeaders{remaining: remaining, limit: limits[name], reset: inSeconds(reset), hasReset: hasReset})
		}
	}
	return quotas
}

func quotaInDictionary(fields *httpsfv.Dictionary) []quotaHeaders {
	field := func(name string) (float64, bool) {
		member, _ := fields.Get(name)
		item, _ := member.(httpsfv.Item)
		return count(item.Value)
	}
	remaining, isNumber := field("remaining")
	if !isNumber {
		return nil
	}
	limit, _ := field("limit")
	reset, hasReset := field("reset")
	return []quotaHeaders{{remaining: remaining, limit: limit, reset: inSeconds(reset), hasReset: hasReset}}
}

// namedItems returns the parameters of each policy in a list. A malformed list has none.
func namedItems(values []string) map[string]*httpsfv.Params {
	list, _ := httpsfv.UnmarshalList(values)
	items := map[string]*httpsfv.Params{}
	for _, member := range list {
		item, _ := member.(httpsfv.Item)
		switch name := item.Value.(type) {
		case string:
			items[name] = item.Params
		case httpsfv.Token:
			items[string(name)] = item.Params
		}
	}
	return items
}

func parameter(parameters *httpsfv.Params, name string) (float64, bool) {
	value, _ := parameters.Get(name)
	return count(value)
}

// count reads a structured field's integer, which must not be negative.
func count(value any) (float64, bool) {
	n, isInteger := value.(int64)
	return float64(max(n, 0)), isInteger && n >= 0
}

// untilReset is the time left until the reset, by the clock of the server that sent h.
func (q quotaHeaders) untilReset(h http.Header) time.Duration {
	if q.reset <= unixThreshold {
		return seconds(q.reset)
	}
	return untilServerTime(h, unixTime(q.reset))
}

func unixTime(s float64) time.Time {
	whole, fraction := math.Modf(s)
	return time.Unix(int64(whole), int64(fraction*1e9))
}
