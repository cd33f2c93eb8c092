package resilient_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	"github.com/steady-sdk/steady/resilient"
)

// sdk stands for a vendor's SDK: it has errors of its own, and never calls CheckResponse.
type sdk struct {
	*http.Client
	transport *resilient.Transport
	origin    string
}

// onSteady puts a Transport with default settings between an SDK and a handler in memory.
func onSteady(handler http.HandlerFunc) sdk {
	transport := &resilient.Transport{Base: answer(func(req *http.Request) (*http.Response, error) {
		w := httptest.NewRecorder()
		handler(w, req)
		if err := req.Context().Err(); err != nil {
			return nil, err
		}
		resp := w.Result()
		resp.ContentLength = int64(w.Body.Len())
		return resp, nil
	})}
	return sdk{Client: &http.Client{Transport: transport}, transport: transport, origin: "http://api.test"}
}

type statusError int

func (e statusError) Error() string { return fmt.Sprint("status ", int(e)) }

// call makes a request such as "PUT /things".
func (s sdk) call(ctx context.Context, route, body string) (string, error) {
	method, path, _ := strings.Cut(route, " ")
	req, err := http.NewRequestWithContext(ctx, method, s.origin+path, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	resp, err := s.Do(req)
	if err != nil {
		return "", err
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode >= http.StatusBadRequest {
		return "", statusError(resp.StatusCode)
	}
	reply, err := io.ReadAll(resp.Body)
	return string(reply), err
}

// orNil is call in the style of an SDK that returns nil and nil for any error reply, and for an empty list.
func (s sdk) orNil(ctx context.Context, route string) (*string, error) {
	reply, err := s.call(ctx, route, "")
	if _, isReply := errors.AsType[statusError](err); isReply || reply == "[]" {
		return nil, nil
	}
	return &reply, err
}

func respond(w http.ResponseWriter, status int, body string) {
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body)
}

// hold keeps a request waiting for so long, or until its client has gone.
func hold(r *http.Request, d time.Duration) {
	select {
	case <-time.After(d):
	case <-r.Context().Done():
	}
}

// creation is a create of objects that are only their ids.
func creation(made *[]string, create func(ctx context.Context) (string, error)) resilient.Creation[string] {
	return resilient.Creation[string]{
		Create: func(ctx context.Context, _ string) (string, error) { return create(ctx) },
		Find:   func(context.Context, string) ([]string, error) { return *made, nil },
		ID:     func(id string) string { return id },
	}
}
