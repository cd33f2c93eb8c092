package sim_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/sim"
)

// notes is an API of texts by path. A POST makes /notes/2.
type notes struct{ texts sync.Map }

func newNotes() *notes {
	n := &notes{}
	n.texts.Store("/notes/1", "old")
	return n
}

func (n *notes) text() any {
	text, _ := n.texts.Load("/notes/1")
	return text
}

func (n *notes) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	switch r.Method {
	case http.MethodPost:
		n.texts.Store("/notes/2", string(body))
		_, _ = fmt.Fprint(w, `{"note":{"id":2}}`)
	case http.MethodPut:
		n.texts.Store(r.URL.Path, string(body))
		_, _ = w.Write(body)
	default:
		text, found := n.texts.Load(r.URL.Path)
		if !found {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = fmt.Fprint(w, text)
	}
}

// ask returns the body of a 200, and otherwise the status, "dropped" or "cut".
func ask(hc *http.Client, method, url, body string, header ...string) string {
	req, _ := http.NewRequest(method, url, strings.NewReader(body))
	if len(header) == 2 {
		req.Header.Set(header[0], header[1])
	}
	resp, err := hc.Do(req)
	if err != nil {
		return "dropped"
	}
	defer func() { _ = resp.Body.Close() }()
	data, err := io.ReadAll(resp.Body)
	switch {
	case err != nil:
		return "cut"
	case resp.StatusCode != http.StatusOK:
		return fmt.Sprint(resp.StatusCode)
	}
	return string(data)
}

func TestProxyFaultsDoWhatTheySay(t *testing.T) {
	for kind, want := range map[sim.FaultKind][3]string{ // The reply, the text at once, and the text an hour later.
		sim.ErrorBefore: {"500", "old", "old"}, sim.ErrorAfter: {"500", "new", "new"},
		sim.DropBefore: {"dropped", "old", "old"}, sim.DropAfter: {"dropped", "new", "new"},
		sim.HTMLBefore: {"503", "old", "old"}, sim.HTMLAfter: {"504", "new", "new"},
		sim.Truncate: {"cut", "new", "new"}, sim.TooMany: {"429", "old", "old"}, sim.LateWrite: {"504", "old", "new"},
	} {
		api := newNotes()
		p := sim.Wrap(api, sim.Options{})
		p.Inject(sim.Fault{Kind: kind, Route: "PUT /notes/*", Delay: time.Hour})
		server := httptest.NewServer(p)
		assert.Equal(t, want[0], ask(server.Client(), "PUT", server.URL+"/notes/1", "new"), kind)
		assert.Equal(t, want[1], api.text(), kind)
		p.Advance(time.Hour)
		assert.Equal(t, want[2], api.text(), kind)
		assert.Equal(t, want[2] == "new", p.Requests()[0].Applied, kind)
		server.Close()
	}
	assert.Panics(t, func() { sim.Wrap(newNotes(), sim.Options{}).Inject(sim.Fault{Kind: sim.NoEffect}) })
}

func TestProxyLandsALateWriteUnasked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := newNotes()
		p := sim.Wrap(api, sim.Options{})
		p.Inject(sim.Fault{Kind: sim.LateWrite, Delay: time.Minute})
		ask(p.Client(), "PUT", p.URL()+"/notes/1", "new")
		time.Sleep(time.Minute + time.Second)
		assert.Equal(t, "new", api.text())
	})
}

func TestProxyStaleReads(t *testing.T) {
	for name, c := range map[string]struct {
		options sim.Options
		want    string // These are at the same URL twice, with a cache buster, and at the first URL a minute later.
	}{
		"none":         {sim.Options{}, "new new new new"},
		"cache":        {sim.Options{Cache: &sim.Cache{}}, "old old new old"},
		"by path":      {sim.Options{Cache: &sim.Cache{IgnoreQuery: true, TTL: time.Minute}}, "old old old new"},
		"lag by reads": {sim.Options{Lag: sim.Lag{Reads: 1}}, "old new new new"},
		"lag by time":  {sim.Options{Lag: sim.Lag{Time: time.Minute}, CacheBusters: []string{"r"}}, "old old old new"},
	} {
		p := sim.Wrap(newNotes(), c.options)
		get := func(query string) string { return ask(p.Client(), "GET", p.URL()+"/notes/1"+query, "") }
		require.Equal(t, "old", get(""))
		ask(p.Client(), "PUT", p.URL()+"/notes/1", "new")
		got := []string{get(""), get(""), get("?r=1")}
		p.Advance(time.Minute)
		assert.Equal(t, c.want, strings.Join(append(got, get("")), " "), name)
	}
}

func TestProxyLagNeedsNoEarlierRead(t *testing.T) {
	p := sim.Wrap(newNotes(), sim.Options{Lag: sim.Lag{Time: time.Minute}})
	get := func(id string) string { return ask(p.Client(), "GET", p.URL()+"/notes/"+id+"?nocache=1", "") }
	ask(p.Client(), "PUT", p.URL()+"/notes/1", "first")
	p.Advance(30 * time.Second)
	ask(p.Client(), "PUT", p.URL()+"/notes/1", "second")
	ask(p.Client(), "POST", p.URL()+"/notes", "made")
	for _, want := range [][]string{{"old", "404"}, {"first", "404"}, {"second", "made"}} {
		assert.Equal(t, want, []string{get("1"), get("2")})
		p.Advance(30 * time.Second)
	}
}

func TestProxyCachesEachCredentialApart(t *testing.T) {
	p := sim.Wrap(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprint(w, r.Header.Get("Authorization"))
	}), sim.Options{Cache: &sim.Cache{}})
	for _, user := range []string{"a", "b", "a"} {
		assert.Equal(t, user, ask(p.Client(), "GET", p.URL(), "", "Authorization", user))
	}
	assert.True(t, p.Requests()[2].Cached)
}

func TestProxyServesSlowRequestsSideBySide(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow := http.HandlerFunc(func(http.ResponseWriter, *http.Request) { time.Sleep(time.Minute) })
		p := sim.Wrap(slow, sim.Options{RateLimit: sim.RateLimit{Requests: 2}})
		start := time.Now()
		replies := make([]string, 3)
		var all sync.WaitGroup
		for i := range replies {
			all.Go(func() { replies[i] = ask(p.Client(), "GET", p.URL(), "") })
		}
		all.Wait()
		assert.ElementsMatch(t, []string{"", "", "429"}, replies)
		assert.Equal(t, time.Minute, time.Since(start))
	})
}
