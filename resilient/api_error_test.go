package resilient_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/resilient"
)

func apiError(t *testing.T, code int, body string) *resilient.APIError {
	req := httptest.NewRequest(http.MethodGet, "http://api.invalid/x?key=in-the-query", nil)
	req.Header.Set("Authorization", "Bearer the-credential")
	api, ok := errors.AsType[*resilient.APIError](resilient.CheckResponse(&http.Response{
		StatusCode: code, Header: http.Header{"Retry-After": {body}}, Body: io.NopCloser(strings.NewReader(body)), Request: req,
	}))
	require.True(t, ok)
	return api
}

var errorShapes = map[string][2][]string{
	`{"errors":["a","b"]}`: {{"a", "b"}},
	`{"error_message":"{\"faultcode\":\"Client\",\"faultstring\":\"a\"}"}`: {{"a"}},
	`{"NeutronError":{"type":"PortNotFound","message":"a","detail":""}}`:   {{"a"}},
	`{"error":"a"}`: {{"a"}},
	`{"httpStatus":404,"messages":[{"errorCode":"309","message":"a"}]}`:                   {{"a"}, {"309"}},
	`{"error":{"code":404,"message":"a","errors":[{"message":"a","reason":"notFound"}]}}`: {{"a"}, {"notFound"}},
	`{"code":5,"message":"a"}`: {{"a"}, {"5"}},
	"the-credential\r\nis bad": {{"[redacted]  is bad"}},
	``:                         {},
}

func TestErrorShapes(t *testing.T) {
	for body, want := range errorShapes {
		api := apiError(t, 404, body)
		assert.Equal(t, want, [2][]string{api.Messages, api.Codes}, body)
		assert.Equal(t, body == "" || body[0] == '{', errors.Is(api, resilient.ErrNotFound), body)
	}
	assert.NotErrorIs(t, apiError(t, 404, "<html><title>Not Found</title>"), resilient.ErrNotFound)
	assert.NotErrorIs(t, apiError(t, 403, ""), resilient.ErrNotFound)
}

func FuzzAPIError(f *testing.F) {
	for body := range errorShapes {
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, body string) {
		api := apiError(t, 500, body)
		assert.GreaterOrEqual(t, api.RetryAfter, time.Duration(0))
		assert.Less(t, len(api.Error()), 21_000)
		assert.NotContains(t, api.Error(), "the-credential")
		assert.False(t, strings.ContainsFunc(api.Error(), unicode.IsControl))
	})
}
