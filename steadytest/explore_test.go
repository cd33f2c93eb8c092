package steadytest_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/resilient"
	"github.com/steady-sdk/steady/sim"
	"github.com/steady-sdk/steady/steadytest"
)

type note struct{ ID, Key, Text string }

// notesAPI is a small API with random ids.
type notesAPI struct {
	mu    sync.Mutex
	notes map[string]note
}

func (a *notesAPI) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	a.mu.Lock()
	defer a.mu.Unlock()
	id, isItem := strings.CutPrefix(r.URL.Path, "/notes/")
	var reply any
	switch n, exists := a.notes[id]; {
	case isItem && !exists:
		w.WriteHeader(http.StatusNotFound)
	case r.Method != http.MethodGet:
		_ = json.NewDecoder(r.Body).Decode(&n)
		n.ID = id
		if !isItem {
			n.ID = rand.Text()
		}
		a.notes[n.ID], reply = n, n
	case isItem:
		reply = n
	default:
		var found []note
		for _, n := range a.notes {
			if n.Key == r.URL.Query().Get("key") {
				found = append(found, n)
			}
		}
		reply = found
	}
	_ = json.NewEncoder(w).Encode(reply)
}

func call[T any](ctx context.Context, hc *http.Client, method, path string, body any) (out T, err error) {
	raw, _ := json.Marshal(body)
	req, _ := http.NewRequestWithContext(ctx, method, "http://notes.invalid"+path, strings.NewReader(string(raw)))
	resp, err := hc.Do(req)
	if err != nil {
		return out, err
	}
	defer func() { _ = resp.Body.Close() }()
	if err := resilient.CheckResponse(resp); err != nil {
		return out, err
	}
	return out, json.NewDecoder(resp.Body).Decode(&out)
}

type scenario = func(*testing.T, func(http.Handler) *http.Client)

// makesOneNote checks a way to create a note.
func makesOneNote(create func(context.Context, *http.Client) error) scenario {
	return func(t *testing.T, wrap func(http.Handler) *http.Client) {
		api := &notesAPI{notes: map[string]note{}}
		require.NoError(t, create(t.Context(), wrap(api)))
		t.Cleanup(func() { assert.Len(t, api.notes, 1) })
	}
}

// readsItsWrite checks a way to change a note and return its new state.
func readsItsWrite(update func(ctx context.Context, hc *http.Client, path string) (note, error)) scenario {
	return func(t *testing.T, wrap func(http.Handler) *http.Client) {
		id := rand.Text()
		api := &notesAPI{notes: map[string]note{id: {ID: id, Text: "old"}}}
		got, err := update(t.Context(), wrap(api), "/notes/"+id)
		if err == nil {
			assert.Equal(t, "new", got.Text)
		}
	}
}

func createBlindly(ctx context.Context, hc *http.Client) (err error) {
	for range 3 {
		_, err = call[note](ctx, hc, "POST", "/notes", note{})
		if err == nil {
			break
		}
	}
	return err
}

func updatePlainly(ctx context.Context, hc *http.Client, path string) (note, error) {
	if _, err := call[note](ctx, hc, "PUT", path, note{Text: "new"}); err != nil {
		return note{}, err
	}
	return call[note](ctx, hc, "GET", path, nil)
}

func createOnce(ctx context.Context, hc *http.Client) (err error) {
	hc.Transport = &resilient.Transport{Base: hc.Transport}
	creation := resilient.Creation[note]{
		Key: "first",
		Create: func(ctx context.Context, key string) (note, error) {
			return call[note](ctx, hc, "POST", "/notes", note{Key: key})
		},
		Find: func(ctx context.Context, key string) ([]note, error) {
			return call[[]note](ctx, hc, "GET", "/notes?key="+key, nil)
		},
		ID:   func(n note) string { return n.ID },
		Poll: resilient.PollPolicy{MaxWriteDelay: 10 * time.Second, MaxStaleness: time.Second},
	}
	// A gateway's 404 fails a call, and running it again finishes it.
	for range 3 {
		_, err = resilient.CreateOnce(ctx, creation)
		if err == nil {
			break
		}
	}
	return err
}

func ensure(ctx context.Context, hc *http.Client, path string) (note, error) {
	hc.Transport = &resilient.Transport{Base: hc.Transport}
	return resilient.Ensure(ctx, resilient.Write[note]{
		Send: func(ctx context.Context) (resilient.Sent, error) {
			_, err := call[note](ctx, hc, "PUT", path, note{Text: "new"})
			return resilient.Sent{}, err
		},
		Read:  func(ctx context.Context) (note, error) { return call[note](ctx, hc, "GET", path, nil) },
		Check: func(n note) (resilient.Progress, error) { return resilient.DoneIf(n.Text == "new"), nil },
	})
}

func TestExplorePassesCreateOnce(t *testing.T) { steadytest.Explore(t, makesOneNote(createOnce)) }

func TestExplorePassesEnsureInPairs(t *testing.T) {
	steadytest.Explore(t, readsItsWrite(ensure), steadytest.WithPairs())
}

// TestFaulty fails on purpose, in the process that failures starts.
func TestFaulty(t *testing.T) {
	switch os.Getenv("STEADYTEST_FAULTY") {
	case "create":
		steadytest.Explore(t, makesOneNote(createBlindly))
	case "update":
		steadytest.Explore(t, readsItsWrite(updatePlainly))
	case "pairs":
		retryOnce := func(ctx context.Context, hc *http.Client) error {
			_, err := call[note](ctx, hc, "POST", "/notes", note{})
			if err != nil {
				_, err = call[note](ctx, hc, "POST", "/notes", note{})
			}
			return err
		}
		steadytest.Explore(t, makesOneNote(retryOnce), steadytest.WithPairs(), steadytest.WithFaults(sim.DropBefore))
	case "silent":
		steadytest.Explore(t, func(*testing.T, func(http.Handler) *http.Client) {})
	}
}

// failures returns the subtests of TestFaulty that fail, and all that it printed.
func failures(t *testing.T, faulty, subtest string) (names []string, output string) {
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestFaulty$/"+subtest)
	cmd.Env = append(os.Environ(), "STEADYTEST_FAULTY="+faulty)
	out, err := cmd.CombinedOutput()
	require.Error(t, err, "%s", out)
	for _, match := range regexp.MustCompile(`--- FAIL: TestFaulty/(\S+)`).FindAllStringSubmatch(string(out), -1) {
		names = append(names, match[1])
	}
	t.Log("found:", names)
	return names, string(out)
}

func TestExploreFindsTheDoubledCreate(t *testing.T) {
	names, _ := failures(t, "create", "")
	var want []string
	for _, kind := range []string{"error-after", "drop-after", "html-after", "truncate", "late-write", "hang-write"} {
		want = append(want, "POST_notes#1_"+kind)
	}
	assert.Equal(t, want, names)

	names, output := failures(t, "create", "POST_notes#1_drop-after")
	assert.Equal(t, []string{"POST_notes#1_drop-after"}, names, "-run replays one")
	assert.Contains(t, output, "1 POST /notes  <- drop-after")
}

func TestExploreFindsTheStaleRead(t *testing.T) {
	names, output := failures(t, "update", "")
	assert.Equal(t, []string{"GET_notes.ID#1_stale-read"}, names)
	assert.Contains(t, output, `actual  : "old"`)
}

func TestExploreFindsWhatTakesTwoFaults(t *testing.T) {
	names, _ := failures(t, "pairs", "")
	assert.Contains(t, names, "POST_notes#1_drop-before/POST_notes#2_drop-before")
}

func TestExploreRefusesAScenarioWithoutRequests(t *testing.T) {
	_, output := failures(t, "silent", "")
	assert.Contains(t, output, "made no request")
}

func twentyRequests(runs *int) scenario {
	return func(t *testing.T, wrap func(http.Handler) *http.Client) {
		*runs++
		hc := wrap(&notesAPI{notes: map[string]note{}})
		hc.Transport = &resilient.Transport{Base: hc.Transport}
		for i := range 10 {
			_, _ = call[note](t.Context(), hc, "POST", "/notes", note{Key: fmt.Sprint(i)})
			found, _ := call[[]note](t.Context(), hc, "GET", fmt.Sprint("/notes?key=", i), nil)
			assert.LessOrEqual(t, len(found), 1)
		}
	}
}

func TestExploreRunsEveryFaultOnTwentyRequests(t *testing.T) {
	var runs int
	steadytest.Explore(t, twentyRequests(&runs))
	assert.Equal(t, 1+10*12+10*8, runs, "a write can suffer 12 faults and a read 8")
}

func TestAStaleReadNeverGetsTheReplyToAnotherRequest(t *testing.T) {
	for name, urls := range map[string][]string{
		"another object": {"/notes/101", "/notes/102"},
		"another page":   {"/notes?page=1", "/notes?page=2"},
	} {
		t.Run(name, func(t *testing.T) {
			runs := 0
			steadytest.Explore(t, func(t *testing.T, wrap func(http.Handler) *http.Client) {
				client := wrap(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					w.Header().Set("Answers", r.URL.RequestURI())
				}))
				resp, err := client.Post("http://api.invalid/notes", "text/plain", nil)
				require.NoError(t, err)
				require.NoError(t, resp.Body.Close())

				// Requests that are sent side by side arrive in a different order from run to run.
				order := slices.Clone(urls)
				if runs > 0 {
					slices.Reverse(order)
				}
				runs++
				for _, url := range order {
					resp, err := client.Get("http://api.invalid" + url)
					require.NoError(t, err)
					require.NoError(t, resp.Body.Close())
					assert.Equal(t, url, resp.Header.Get("Answers"))
				}
			}, steadytest.WithFaults(steadytest.StaleRead))
			assert.Equal(t, 3, runs)
		})
	}
}
