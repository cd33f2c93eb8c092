package resilient_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"
	"time"

	"github.com/steady-sdk/steady/resilient"
)

// Another vendor's API, through a plain http.Client. This server makes the
// volume and then loses its reply.
func Example() {
	vendor := newForgetfulVendor()
	defer vendor.Close()

	hc := &http.Client{Transport: &resilient.Transport{}}
	call := func(ctx context.Context, method, label string, out any) error {
		req, err := http.NewRequestWithContext(ctx, method, vendor.URL+"/volumes?label="+url.QueryEscape(label), nil)
		if err != nil {
			return err
		}
		resp, err := hc.Do(req)
		if err != nil {
			return err
		}
		defer func() { _ = resp.Body.Close() }()
		if err := resilient.CheckResponse(resp); err != nil {
			return err
		}
		return json.NewDecoder(resp.Body).Decode(out)
	}

	id, err := resilient.CreateOnce(context.Background(), resilient.Creation[string]{
		Create: func(ctx context.Context, key string) (id string, err error) {
			err = call(ctx, http.MethodPost, key, &id)
			return id, err
		},
		Find: func(ctx context.Context, key string) (ids []string, err error) {
			err = call(ctx, http.MethodGet, key, &ids)
			return ids, err
		},
		ID: func(id string) string { return id },
	})
	fmt.Println(id, err)
	// Output: volume-1 <nil>
}

func newForgetfulVendor() *httptest.Server {
	var mu sync.Mutex
	volumes := map[string][]string{}
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		label := r.URL.Query().Get("label")
		if r.Method == http.MethodPost {
			volumes[label] = append(volumes[label], fmt.Sprint("volume-", len(volumes[label])+1))
			panic(http.ErrAbortHandler)
		}
		_ = json.NewEncoder(w).Encode(volumes[label])
	}))
}

func ExampleReadUntil() {
	replicas := []string{"old", "new", "old", "new", "new"}
	read := func(context.Context) (state string, _ error) {
		state, replicas = replicas[0], replicas[1:]
		return state, nil
	}
	policy := resilient.PollPolicy{Interval: time.Millisecond, Confirmations: 2}
	state, err := resilient.ReadUntil(context.Background(), policy, read, func(s string) bool { return s == "new" })
	fmt.Println(state, err, len(replicas))
	// Output: new <nil> 0
}
