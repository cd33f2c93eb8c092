package resilient_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/resilient"
)

func TestAnExhaustedLimitIsReadByItsShape(t *testing.T) {
	// A bubble's clock starts at the first moment of the year 2000.
	reset := time.Date(2000, 1, 1, 0, 0, 30, 0, time.UTC)
	for name, header := range map[string][]string{
		"a vendor's prefix":  {"Acme-RateLimit-Remaining", "0", "Acme-RateLimit-Reset", fmt.Sprint(reset.Unix())},
		"milliseconds":       {"X-Rate-Limit-Remaining", "0", "X-Rate-Limit-Reset", fmt.Sprint(reset.UnixMilli())},
		"nanoseconds":        {"X-RateLimit-Remaining", "0", "X-RateLimit-Reset", fmt.Sprint(reset.UnixNano())},
		"a suffix":           {"X-RateLimit-Remaining-Requests", "0", "X-RateLimit-Reset-Requests", "0m30s"},
		"an RFC 3339 time":   {"Acme-RateLimit-Writes-Remaining", "0", "Acme-RateLimit-Writes-Reset", reset.Format(time.RFC3339)},
		"an HTTP date":       {"X-RateLimit-Remaining", "0", "X-RateLimit-Reset", reset.Format(http.TimeFormat)},
		"Reset-After":        {"X-RateLimit-Remaining", "0", "X-RateLimit-Reset-After", "30.0"},
		"parameters":         {"RateLimit-Remaining", "0;w=60", "RateLimit-Reset", "30", "RateLimit-Limit", "5, 5;w=60"},
		"a dictionary":       {"RateLimit", "limit=5, remaining=0, reset=30"},
		"a list":             {"RateLimit", `"day";r=900;t=8000, "a,b;r=9";r=0;t=30`, "RateLimit-Policy", `"a,b;r=9";q=5;w=60`},
		"a token for a name": {"RateLimit", `burst;r=0;t=30`},
		"two are used up":    {"RateLimit", `"second";r=0;t=1, "minute";r=0;t=30`},
		"one has no reset":   {"X-RateLimit-Remaining-Second", "0", "RateLimit-Remaining", "0", "RateLimit-Reset", "30"},
	} {
		bubble(t, name, func(t *testing.T) {
			api := play(resilient.RetryPolicy{}, status(200, header...), status(200))
			require.NoError(t, api.do(t.Context(), "GET"))
			require.NoError(t, api.do(t.Context(), "GET"))
			assert.InDelta(t, 30, api.asked[1].Seconds(), 1)
		})
	}
}

func TestAHeaderThatStatesNoLimitCostsNoWait(t *testing.T) {
	for _, header := range [][]string{
		{"X-Credits-Remaining", "0", "X-Credits-Reset", "30"},
		{"X-RateLimit-Remaining", "NaN", "X-RateLimit-Reset", "30"},
		{"X-RateLimit-Remaining", "0", "X-RateLimit-Reset", "Inf"},
		{"RateLimit", `"a";r=-1;t=30, (1 2);r=0;t=30, "b";r="0";t=30`},
		{"RateLimit", `remaining=(0), reset=30`},
		{"RateLimit", `"a;r=0;t=30`},
	} {
		bubble(t, header[1], func(t *testing.T) {
			api := play(resilient.RetryPolicy{}, status(200, header...))
			require.NoError(t, api.do(t.Context(), "GET"))
			require.NoError(t, api.do(t.Context(), "GET"))
			assert.Zero(t, api.asked[1])
		})
	}
}

func FuzzRateLimitHeaders(f *testing.F) {
	f.Add(`"a";r=0;t=30`, "1e400")
	f.Add(`limit=5, remaining=0, reset=@1, a=%"x"`, "-1")
	f.Fuzz(func(t *testing.T, field, number string) {
		reply := status(200, "RateLimit", field, "RateLimit-Policy", field, "X-RateLimit-Remaining", number, "X-RateLimit-Reset", number, "Retry-After", number)
		assert.NoError(t, play(resilient.RetryPolicy{}, reply).do(t.Context(), "GET"))
	})
}

func TestRetryAfterAsAUnixTime(t *testing.T) {
	bubble(t, "soon", func(t *testing.T) {
		soon := time.Now().Add(time.Minute)
		api := play(resilient.RetryPolicy{}, status(429, "Retry-After", fmt.Sprint(soon.Unix())), status(200))
		require.NoError(t, api.do(t.Context(), "POST"))
		assert.InDelta(t, 60, api.asked[1].Seconds(), 1)
	})
	bubble(t, "a long pause that reads as a time long past", func(t *testing.T) {
		api := play(resilient.RetryPolicy{}, status(429, "Retry-After", "315360000"), status(200))
		assert.ErrorIs(t, api.do(t.Context(), "POST"), resilient.ErrRateLimited)
	})
}
