package steadytest

import (
	"crypto/rand"
	"net/http"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func recordInAnyOrder(t *testing.T, scenario func(*http.Client)) (file string) {
	file = filepath.Join(t.TempDir(), "fixture.json")
	var ft fakeT
	scenario(record(&ft, file, inMemory(echo), newConfig([]Option{WithAnyOrder()})))
	require.Empty(t, ft.end())
	return file
}

func replayInAnyOrder(file string, scenario func(*http.Client)) (report string) {
	var ft fakeT
	scenario(replay(&ft, file, newConfig([]Option{WithAnyOrder()})))
	return ft.end()
}

func inParallel(work func(name string), names ...string) {
	var workers sync.WaitGroup
	for _, name := range names {
		workers.Go(func() { work(name) })
	}
	workers.Wait()
}

func TestAnyOrderReplaysWorkersThatShareState(t *testing.T) {
	// The worker that gets its reply first makes a write that no other does.
	scenario := func(hc *http.Client) {
		var hasLeader atomic.Bool
		inParallel(func(name string) {
			send(hc, "https://api.example", "GET /"+name)
			hadLeader := hasLeader.Swap(true)
			if !hadLeader {
				send(hc, "https://api.example", "PUT /leader "+name)
			}
		}, "a", "b", "c", "d")
	}
	for range 10 {
		file := recordInAnyOrder(t, scenario)
		for range 20 {
			require.Empty(t, replayInAnyOrder(file, scenario))
		}
	}
}

func TestAnyOrderTellsWorkersApartByTheirWrites(t *testing.T) {
	keys := map[string]string{"a": rand.Text(), "b": rand.Text(), "c": rand.Text()}
	search := func(name string) string { return "GET /things?tag=" + keys[name] }
	create := func(name, key string) string { return `POST /things {"name":"` + name + `","tag":"` + keys[key] + `"}` }
	file, _ := recordLines(t, []string{search("a"), search("b"), create("a", "a"), create("b", "b")})
	assert.Empty(t, replayLines(file, []string{search("b"), search("a"), create("a", "a"), create("b", "b")}, WithAnyOrder()))
	assert.Contains(t, replayLines(file, []string{search("b"), search("a"), create("a", "c")}, WithAnyOrder()), "differs")
	assert.Contains(t, replayLines(file, []string{search("b"), search("a"), create("a", "a"), create("b", "a")}, WithAnyOrder()), "differs")
}

func TestAnyOrderCountsWritesButNotReads(t *testing.T) {
	read := func() string { return "GET /a?nocache=" + rand.Text() }
	file, _ := recordLines(t, []string{read(), "GET /b", "PUT /a 1"})
	assert.Empty(t, replayLines(file, []string{read(), read(), "PUT /a 1", read()}, WithAnyOrder()))
	assert.Contains(t, replayLines(file, []string{read()}, WithAnyOrder()), "never made: 1, starting with PUT")
	assert.Contains(t, replayLines(file, []string{"PUT /a 1", "PUT /a 1"}, WithAnyOrder()), "request 2")
	assert.Contains(t, replayLines(file, []string{"GET /c"}, WithAnyOrder()), "differs")
}

func TestAnyOrderGoesOnWhenATurnIsMissed(t *testing.T) {
	// On fake time, a wait for the absent request would never end while another worker waits for the mutex.
	synctest.Test(t, func(t *testing.T) {
		file := recordInAnyOrder(t, func(hc *http.Client) {
			for _, name := range []string{"absent", "a", "b"} {
				send(hc, "https://api.example", "GET /"+name)
			}
		})
		var oneAtATime sync.Mutex
		assert.Empty(t, replayInAnyOrder(file, func(hc *http.Client) {
			inParallel(func(name string) {
				oneAtATime.Lock()
				defer oneAtATime.Unlock()
				send(hc, "https://api.example", "GET /"+name)
			}, "a", "b")
		}))
	})
}
