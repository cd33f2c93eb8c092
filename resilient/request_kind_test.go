package resilient_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/resilient"
)

func TestKindDecidesWhatIsResent(t *testing.T) {
	for _, c := range []struct {
		name, method string
		kind         resilient.RequestKind
		attempts     int
		inDoubt      bool
	}{
		{"a query by POST", http.MethodPost, resilient.ReadRequest, 5, false},
		{"a PUT that replaces", http.MethodPut, resilient.RepeatableRequest, 5, true},
		{"a create by GET", http.MethodGet, resilient.OnceRequest, 1, true},
		{"a stream with a body", http.MethodGet, resilient.StreamRequest, 1, false},
		{"no kind that exists", http.MethodGet, 99, 0, false},
	} {
		bubble(t, c.name, func(t *testing.T) {
			s := play(resilient.RetryPolicy{}, func(req *http.Request) (*http.Response, error) {
				sent, _ := io.ReadAll(req.Body)
				assert.Equal(t, "body", string(sent), "what Kind has read is sent all the same")
				return status(http.StatusBadGateway)(req)
			})
			s.transport().Kind = func(req *http.Request) resilient.RequestKind {
				_, err := io.ReadFull(req.Body, make([]byte, 2))
				assert.NoError(t, err)
				return c.kind
			}
			err := s.do(t.Context(), c.method)
			require.Error(t, err)
			assert.Len(t, s.asked, c.attempts)
			assert.Equal(t, c.inDoubt, errors.Is(err, resilient.ErrOutcomeUnknown))
		})
	}
}

func TestPOSTInsideAHelpersReadIsARead(t *testing.T) {
	bubble(t, "GraphQL", func(t *testing.T) {
		api := onSteady(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
		read := func(ctx context.Context) (string, error) { return api.call(ctx, "POST /graphql", "{ name }") }
		resent := false
		api.transport.OnAttempt = func(_ context.Context, a resilient.Attempt) { resent = resent || a.Number > 1 }
		_, err := resilient.ReadConsistent(t.Context(), resilient.PollPolicy{}, read, nil)
		require.Error(t, err)
		assert.NotErrorIs(t, err, resilient.ErrOutcomeUnknown)
		assert.True(t, resent)
	})
}

func TestSignedNonceIsUsedOnce(t *testing.T) {
	for name, c := range map[string]struct {
		query, header, value, body string
		attempts                   int
	}{
		"in the query":     {query: "Action=Describe&SignatureNonce=1", attempts: 1},
		"in a header":      {header: "X-Acs-Signature-Nonce", value: "1", attempts: 1},
		"in OAuth 1":       {header: "Authorization", value: `OAuth oauth_token="t", oauth_nonce="1"`, attempts: 1},
		"in a DPoP proof":  {header: "DPoP", value: "proof", attempts: 1},
		"in a form":        {header: "Content-Type", value: "application/x-www-form-urlencoded", body: "nonce=1&pair=a", attempts: 1},
		"only as a value":  {query: "name=nonce&announce=1", attempts: 2},
		"in a plain field": {body: "nonce=1", attempts: 2},
	} {
		for _, failure := range []int{http.StatusServiceUnavailable, http.StatusTooManyRequests} {
			bubble(t, name+" after "+http.StatusText(failure), func(t *testing.T) {
				s := play(resilient.RetryPolicy{}, status(failure), status(http.StatusOK))
				req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://api.invalid/?"+c.query, strings.NewReader(c.body))
				require.NoError(t, err)
				if c.header != "" {
					req.Header.Set(c.header, c.value)
				}
				resp, err := s.Do(req)
				require.NoError(t, err)
				require.NoError(t, resp.Body.Close())
				assert.Len(t, s.asked, c.attempts)
			})
		}
	}
	bubble(t, "a cache buster's own nonce is no signature", func(t *testing.T) {
		s := play(resilient.RetryPolicy{}, status(http.StatusServiceUnavailable), status(http.StatusOK))
		s.transport().CacheBuster = resilient.QueryNonce("nonce")
		read := func(ctx context.Context) (bool, error) {
			assert.NoError(t, s.do(ctx, http.MethodGet))
			return true, nil
		}
		_, err := resilient.ReadConsistent(t.Context(), resilient.PollPolicy{}, read, nil)
		require.NoError(t, err)
	})
}
