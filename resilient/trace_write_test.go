package resilient_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/resilient"
)

func TestCreateGoesOnceByAnyMethod(t *testing.T) {
	for name, lose := range map[string]http.HandlerFunc{
		"a 502":        func(w http.ResponseWriter, _ *http.Request) { respond(w, http.StatusBadGateway, "<h1>502</h1>") },
		"a slow reply": func(_ http.ResponseWriter, r *http.Request) { hold(r, 70*time.Second) },
	} {
		for _, method := range []string{"GET", "PUT", "POST", "PATCH"} {
			bubble(t, method+" with "+name, func(t *testing.T) {
				var made []string
				api := onSteady(func(w http.ResponseWriter, r *http.Request) {
					made = append(made, fmt.Sprint(len(made)))
					lose(w, r)
				})
				withOwnRetry := func(ctx context.Context) (string, error) {
					_, _ = api.call(ctx, method+" /tokens", "")
					return api.call(ctx, method+" /tokens", "")
				}
				id, err := resilient.CreateOnce(t.Context(), creation(&made, withOwnRetry))
				require.NoError(t, err)
				assert.Equal(t, []string{id}, made)
			})
		}
	}
}

// net/http sends a GET again by itself if a connection that it had used before is closed.
func TestNetHTTPDoesNotRepeatACreateByGET(t *testing.T) {
	var mu sync.Mutex
	creates := 0
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/create" {
			mu.Lock()
			creates++
			mu.Unlock()
			panic(http.ErrAbortHandler)
		}
	}))
	api := sdk{Client: &http.Client{Transport: &resilient.Transport{}}, origin: server.URL}
	const rounds = 20
	for range rounds {
		var warmUp sync.WaitGroup
		for range 3 {
			warmUp.Go(func() { _, _ = api.call(t.Context(), "GET /idle-connection", "") })
		}
		warmUp.Wait()
		create := func(ctx context.Context) (string, error) { return api.call(ctx, "GET /create", "") }
		_, err := resilient.CreateOnce(t.Context(), creation(&[]string{"id"}, create))
		require.NoError(t, err)
	}
	server.Close()
	assert.Equal(t, rounds, creates)
}

func TestCheckAndSetIsNotSentAgainUnlessItIsRepeatable(t *testing.T) {
	for repeatable, wantSends := range map[bool]int{false: 1, true: 2} {
		bubble(t, fmt.Sprint("repeatable ", repeatable), func(t *testing.T) {
			sends := 0
			api := onSteady(func(w http.ResponseWriter, _ *http.Request) {
				sends++
				if sends == 1 {
					w.WriteHeader(http.StatusBadGateway)
				}
			})
			_, err := resilient.Ensure(t.Context(), resilient.Write[bool]{
				Send: func(ctx context.Context) (resilient.Sent, error) {
					_, err := api.call(ctx, "PUT /lock?cas=0", "mine")
					return resilient.Sent{}, err
				},
				Read:       func(context.Context) (bool, error) { return sends > 1, nil },
				Check:      func(held bool) (resilient.Progress, error) { return resilient.DoneIf(held), nil },
				Repeatable: repeatable,
			})
			assert.Equal(t, wantSends, sends)
			assert.Equal(t, !repeatable, errors.Is(err, resilient.ErrOutcomeUnknown), err)
		})
	}
}

func TestWhichFailuresOfACreateAreCertain(t *testing.T) {
	errSDK := errors.New("the SDK's own error")
	type create = func(context.Context, sdk) error
	// calls makes the requests in turn. It returns the first failure, or else result.
	calls := func(result error, routes ...string) create {
		return func(ctx context.Context, api sdk) error {
			for _, route := range routes {
				if _, err := api.call(ctx, route, ""); err != nil {
					return err
				}
			}
			return result
		}
	}
	loginIsRead := func(t *resilient.Transport) {
		t.Kind = func(r *http.Request) resilient.RequestKind {
			if r.URL.Path == "/login" {
				return resilient.ReadRequest
			}
			return 0
		}
	}
	allFinal := func(t *resilient.Transport) {
		t.Classify = func(*http.Response) resilient.Outcome { return resilient.Final }
	}
	marked := func(ctx context.Context, api sdk) error {
		_ = calls(nil, "POST /login")(resilient.Idempotent(ctx), api)
		return calls(nil, "POST /refused")(ctx, api)
	}
	withoutContext := func(_ context.Context, api sdk) error { return calls(nil, "POST /refused")(context.Background(), api) }
	bound := func(ctx context.Context, api sdk) error {
		api.Client = &http.Client{Transport: api.transport.Bind(ctx)}
		return withoutContext(ctx, api)
	}
	rejectedAfterDoubt := func(ctx context.Context, api sdk) error {
		return resilient.Rejected(calls(nil, "POST /lost")(ctx, api))
	}

	for _, c := range []struct {
		name    string
		setUp   func(*resilient.Transport)
		create  create
		certain bool
	}{
		{"a refusal", nil, calls(nil, "POST /refused"), true},
		{"a refusal after a look-up", nil, calls(nil, "GET /zones", "POST /refused"), true},
		{"a refusal after a login that Kind names", loginIsRead, calls(nil, "POST /login", "POST /refused"), true},
		{"a refusal after a login that is marked", nil, marked, true},
		{"a refusal after another write", nil, calls(nil, "POST /things", "POST /refused"), false},
		{"a refused GET after a write", nil, calls(nil, "POST /things", "GET /refused"), false},
		{"an error after a 200", nil, calls(errSDK, "POST /things"), false},
		{"an error after a GET, which may have been the write", nil, calls(errSDK, "GET /things"), false},
		{"a permanent error after a 200", nil, calls(resilient.Permanent(errSDK), "POST /things"), false},
		{"a permanent error after a 200 that is called final", allFinal, calls(resilient.Permanent(errSDK), "POST /things"), true},
		{"a rejection inside a 200", nil, calls(resilient.Rejected(errSDK), "POST /login", "POST /things"), true},
		{"a rejection after a lost reply", nil, rejectedAfterDoubt, false},
		{"an SDK that drops the context", nil, withoutContext, false},
		{"an SDK that is bound to the context", nil, bound, true},
		{"a permanent error with no request", nil, calls(resilient.Permanent(errSDK)), false},
		{"a rejection with no request", nil, calls(resilient.Rejected(errSDK)), true},
		{"invalid input", nil, calls(&resilient.ValidationError{}), true},
		{"the caller's own 422", nil, calls(&resilient.APIError{StatusCode: 422}), true},
		{"the caller's own 502", nil, calls(&resilient.APIError{StatusCode: 502}), false},
	} {
		bubble(t, c.name, func(t *testing.T) {
			api := onSteady(func(w http.ResponseWriter, r *http.Request) {
				if code, fails := map[string]int{"/refused": 422, "/lost": 502}[r.URL.Path]; fails {
					respond(w, code, "{}")
				}
			})
			if c.setUp != nil {
				c.setUp(api.transport)
			}
			start := time.Now()
			_, err := resilient.CreateOnce(t.Context(), creation(new([]string), func(ctx context.Context) (string, error) { return "", c.create(ctx, api) }))
			require.Error(t, err)
			assert.Equal(t, c.certain, !errors.Is(err, resilient.ErrOutcomeUnknown), err)
			assert.Equal(t, c.certain, time.Since(start) == 0)
		})
	}
}

func TestCreateThatReturnsNilAndNil(t *testing.T) {
	for status, isMade := range map[int]bool{http.StatusUnprocessableEntity: false, http.StatusBadGateway: true, http.StatusOK: true} {
		bubble(t, fmt.Sprint(status), func(t *testing.T) {
			api := onSteady(func(w http.ResponseWriter, _ *http.Request) { respond(w, status, "[]") })
			made, err := resilient.CreateOnce(t.Context(), resilient.Creation[*string]{
				Create: func(ctx context.Context, _ string) (*string, error) { return api.orNil(ctx, "POST /things") },
				Find:   func(context.Context, string) ([]*string, error) { return []*string{nil, new("id")}, nil },
				ID:     func(id *string) string { return *id },
			})
			if isMade {
				require.NoError(t, err)
				assert.Equal(t, "id", *made)
				return
			}
			refusal, ok := errors.AsType[*resilient.APIError](err)
			require.True(t, ok, err)
			assert.Equal(t, status, refusal.StatusCode)
		})
	}
}

func TestRefusalThatTheSDKDoesNotReport(t *testing.T) {
	for _, isAsWanted := range []bool{false, true} {
		bubble(t, fmt.Sprint("the object is as wanted: ", isAsWanted), func(t *testing.T) {
			api := onSteady(func(w http.ResponseWriter, _ *http.Request) { respond(w, http.StatusConflict, `{"message":"taken"}`) })
			_, err := resilient.Ensure(t.Context(), resilient.Write[bool]{
				Send: func(ctx context.Context) (resilient.Sent, error) {
					_, err := api.orNil(ctx, "PUT /things/a")
					return resilient.Sent{}, err
				},
				Read:  func(context.Context) (bool, error) { return isAsWanted, nil },
				Check: func(shown bool) (resilient.Progress, error) { return resilient.DoneIf(shown), nil },
			})
			if isAsWanted {
				assert.NoError(t, err, "the caller may have ignored the refusal on purpose")
			} else {
				assert.ErrorIs(t, err, resilient.ErrConflict)
			}
		})
	}
}

func TestBoundTransportEndsWithEitherContext(t *testing.T) {
	for name, c := range map[string]struct{ bound, own time.Duration }{
		"the bound one":     {bound: time.Second, own: time.Hour},
		"the request's own": {bound: time.Hour, own: time.Second},
	} {
		bubble(t, name, func(t *testing.T) {
			api := onSteady(func(_ http.ResponseWriter, r *http.Request) { hold(r, time.Minute) })
			bound, cancel := context.WithTimeout(t.Context(), c.bound)
			defer cancel()
			own, cancelOwn := context.WithTimeout(t.Context(), c.own)
			defer cancelOwn()
			api.Client = &http.Client{Transport: api.transport.Bind(bound)}
			start := time.Now()
			_, err := api.call(own, "GET /things", "")
			require.ErrorIs(t, err, context.DeadlineExceeded)
			assert.Equal(t, time.Second, time.Since(start))
		})
	}
}

func TestKeySourceIsAskedOnlyForAKeyThatWouldBeMadeUp(t *testing.T) {
	for given, want := range map[string]string{"": "from-source", "own": "own"} {
		bubble(t, want, func(t *testing.T) {
			var made []string
			c := creation(&made, nil)
			c.Key = given
			c.Create = func(_ context.Context, key string) (string, error) {
				made = append(made, key)
				return key, nil
			}
			_, err := resilient.CreateOnce(resilient.WithKeySource(t.Context(), func() string { return "from-source" }), c)
			require.NoError(t, err)
			assert.Equal(t, []string{want}, made)
		})
	}
}
