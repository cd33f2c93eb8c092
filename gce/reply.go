package gce

import (
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/resilient"
)

// named is the part that every reply has. Without it, a reply such as {} from
// a proxy would pass for an empty resource.
type named struct {
	Name string `json:"name"`
}

func (n named) CheckReply() error {
	if n.Name == "" {
		return errors.New("it has no name")
	}
	return nil
}

// reply is a resource both as a T and as JSON, which keeps the fields that T lacks.
type reply[T any] struct {
	named
	value T
	raw   map[string]any
}

func (r *reply[T]) UnmarshalJSON(data []byte) error {
	doc, err := drift.Document(data)
	if err != nil {
		return err
	}
	r.raw, _ = doc.(map[string]any)
	r.Name, _ = r.raw["name"].(string)
	return json.Unmarshal(data, &r.value)
}

// errorBody is the shape of the API's own errors.
type errorBody struct {
	Error struct {
		Code    int    `json:"code"`
		Message string `json:"message"`
		Errors  []struct {
			Reason string `json:"reason"`
		} `json:"errors"`
	} `json:"error"`
}

func (b errorBody) hasReason(reasons ...string) bool {
	for _, e := range b.Error.Errors {
		if slices.Contains(reasons, e.Reason) {
			return true
		}
	}
	return false
}

// isNotFoundBody reports whether a 404 comes from Compute Engine, and not from a gateway.
func isNotFoundBody(data []byte) bool {
	var body errorBody
	return json.Unmarshal(data, &body) == nil && body.hasReason("notFound")
}

// minuteQuotaPause is the Retry-After for a per-minute quota, which names no
// pause. The four pauses between a request's five attempts outlast the minute.
const minuteQuotaPause = "16"

// classify recognises an exceeded rate limit, which the API may send as a 403.
func classify(resp *http.Response) resilient.Outcome {
	if resp.StatusCode != http.StatusForbidden && resp.StatusCode != http.StatusTooManyRequests {
		return 0
	}
	var body errorBody
	err := json.NewDecoder(resp.Body).Decode(&body)
	if err != nil || !body.hasReason("rateLimitExceeded", "userRateLimitExceeded") {
		return 0
	}
	if strings.Contains(body.Error.Message, "per minute") && resp.Header.Get("Retry-After") == "" {
		resp.Header.Set("Retry-After", minuteQuotaPause)
	}
	return resilient.Throttled
}
