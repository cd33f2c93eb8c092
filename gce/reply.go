package gce

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// named is the part that every reply has. Without it, a reply such as {} from
// a proxy would pass for an empty resource.
type named struct {
	Name     string `json:"name"`
	ID       string `json:"id"`
	SelfLink string `json:"selfLink"`
}

// checkSubject refuses a reply about another resource than the one at path.
func (n named) checkSubject(path []string) error {
	return cmp.Or(n.checkLocation(path[:len(path)-1]), rest.CheckSubject(path[len(path)-1], n.Name, n.ID))
}

// checkLocation refuses a reply that has no name, or whose link does not start with
// the segments of location. A project's number cannot be compared with its id.
func (n named) checkLocation(location []string) error {
	if n.Name == "" {
		return errors.New("it has no name")
	}
	_, link, hasLink := strings.Cut(n.SelfLink, "/projects/")
	if !hasLink {
		return nil
	}
	asked, answered := location[1:], strings.Split(link, "/")
	answered = answered[:min(len(asked), len(answered))]
	if idPattern.MatchString(asked[0]) || idPattern.MatchString(answered[0]) {
		asked, answered = asked[1:], answered[1:]
	}
	return rest.CheckSubject(strings.Join(asked, "/"), strings.Join(answered, "/"))
}

// resource is a pointer to a reply that says what it is about.
type resource[T any] interface {
	*T
	checkSubject(path []string) error
}

// reader returns a function that GETs the resource at path, past caches.
func reader[T any, P resource[T]](a *api, path ...string) func(context.Context) (*T, error) {
	return rest.Reader(a.Client, path, func(v *T) error { return P(v).checkSubject(path) })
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
	r.ID, _ = r.raw["id"].(string)
	r.SelfLink, _ = r.raw["selfLink"].(string)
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

// isNameTaken reports whether Compute Engine itself, and not a gateway, refused a create with a 409.
func isNameTaken(err error) bool {
	if failed, ok := errors.AsType[*OperationError](err); ok {
		return failed.StatusCode == http.StatusConflict
	}
	refused, ok := errors.AsType[*resilient.APIError](err)
	return ok && refused.StatusCode == http.StatusConflict && slices.Contains(refused.Codes, "alreadyExists")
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
