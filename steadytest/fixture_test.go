package steadytest

import (
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/sim"
)

// fakeT collects what a fixture reports.
type fakeT struct {
	errors   []string
	cleanups []func()
}

func (f *fakeT) Helper()           {}
func (f *fakeT) Cleanup(do func()) { f.cleanups = append(f.cleanups, do) }
func (f *fakeT) Failed() bool      { return len(f.errors) > 0 }
func (f *fakeT) Skipped() bool     { return false }
func (f *fakeT) Errorf(format string, args ...any) {
	f.errors = append(f.errors, fmt.Sprintf(format, args...))
}
func (f *fakeT) Fatalf(format string, args ...any) { f.Errorf(format, args...) }

func (f *fakeT) end() string {
	for _, do := range f.cleanups {
		do()
	}
	return strings.Join(f.errors, "\n")
}

// echo answers with the request's body, and points to a URL with its query.
func echo(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Location", "https://"+r.Host+"/next?"+r.URL.RawQuery)
	w.Header().Set("Set-Cookie", "session=cookie-secret")
	switch r.URL.Path {
	case "/drop":
		panic(http.ErrAbortHandler)
	case "/whoami":
		_, _ = fmt.Fprintf(w, `{"id":9007199254740993,"note":"you sent %s","root_password":"pw","nextPageToken":"page-two"}`, r.Header.Get("Authorization"))
	default:
		_, _ = io.Copy(w, r.Body)
	}
}

// send makes a request such as `POST /path {"a":1}`, and returns the reply's body and Location.
func send(hc *http.Client, origin, line string) (body, location string) {
	parts := append(strings.SplitN(line, " ", 3), "")
	req, _ := http.NewRequest(parts[0], origin+parts[1], strings.NewReader(parts[2]))
	req.Header.Set("Authorization", "Bearer header-secret")
	if strings.HasPrefix(parts[1], "/form") {
		req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	resp, err := hc.Do(req)
	if err != nil {
		return "failed", ""
	}
	defer func() { _ = resp.Body.Close() }()
	raw, _ := io.ReadAll(resp.Body)
	return string(raw), resp.Header.Get("Location")
}

func recordLines(t *testing.T, lines []string, opts ...Option) (file, text string) {
	file = filepath.Join(t.TempDir(), "new", "fixture.json")
	var ft fakeT
	hc := record(&ft, file, sim.Wrap(http.HandlerFunc(echo), sim.Options{}).Client().Transport, newConfig(opts))
	for _, line := range lines {
		send(hc, "https://api.example", line)
	}
	require.Empty(t, ft.end())
	raw, err := os.ReadFile(file)
	require.NoError(t, err)
	return file, string(raw)
}

func replayLines(file string, lines []string, opts ...Option) (report string) {
	var ft fakeT
	hc := replay(&ft, file, newConfig(opts))
	for _, line := range lines {
		send(hc, "http://other.invalid", line)
	}
	return ft.end()
}

func TestFixtureHoldsNoSecret(t *testing.T) {
	lines := []string{
		"GET /whoami?api_key=" + url.QueryEscape("query/secret+"),
		`POST /users {"user":{"password":"body-secret"},"private_key":{"url":"nested-secret"},"pin":"own-secret"}`,
		"POST /form client_secret=form-secret",
		"POST /hooks/named-secret plain text with named-secret",
	}
	opts := []Option{WithSecrets("named-secret"), WithSecretFields("PIN")}
	file, text := recordLines(t, lines, opts...)
	assert.NotRegexp(t, `(-|/|%2F)secret|"pw"|https://api`, text)
	assert.Contains(t, text, `"recorded_from": "api.example"`)
	assert.Contains(t, text, "page-two")
	assert.Contains(t, text, "9007199254740993")

	other := strings.Split(strings.ReplaceAll(strings.Join(lines, "\n"), "-secret", "-dummy"), "\n")
	assert.Empty(t, replayLines(file, other, opts...), "a replay needs no real secret")
	report := replayLines(file, []string{"GET /whoami?api_key=shown-secret&access_token=shown-secret"})
	assert.Contains(t, report, "+ query.access_token: __SECRET__")
	assert.NotContains(t, report, "shown-secret")
}

func TestFixtureToleratesRandomKeysAndEchoesThem(t *testing.T) {
	calls := func(key, retryKey, suffix string) []string {
		return []string{
			`POST /things {"name":"tf-` + suffix + `","tags":["key:` + key + `"]}`,
			"GET /things?tag=key:" + retryKey + "&nocache=" + rand.Text() + "&at=" + rand.Text()[:3],
		}
	}
	opts := []Option{WithRandom(regexp.MustCompile(`^name=tf-(\d+)`)), WithoutParams("at"), WithSource("a test")}
	key := strings.ToLower(rand.Text())
	file, text := recordLines(t, calls(key, key, "123456"), opts...)
	assert.Contains(t, text, `"recorded_from": "a test"`)

	for range 4 {
		t.Run("in parallel", func(t *testing.T) {
			t.Parallel()
			hc := replay(t, file, newConfig(opts))
			key := strings.ToLower(rand.Text())
			body, _ := send(hc, "http://here.invalid", calls(key, key, "77")[0])
			assert.JSONEq(t, `{"name":"tf-77","tags":["key:`+key+`"]}`, body)
			_, location := send(hc, "http://here.invalid", calls(key, key, "77")[1])
			assert.Contains(t, location, "http://here.invalid/next?tag=key:"+key)
		})
	}
	assert.Contains(t, replayLines(file, calls(rand.Text(), rand.Text(), "1"), opts...), "- query.tag: key:__RANDOM_2__",
		"a search for another key than the create's is a fault")
}

func TestFixtureNoticesEveryDifference(t *testing.T) {
	const first, second = `POST /ports/1/bond?page=1 {"n":0,"a":["x"]}`, "DELETE /ports/1"
	file, _ := recordLines(t, []string{first, "GET /b", "GET /a", second})
	assert.Empty(t, replayLines(file, []string{`POST /ports/1/bond?page=1 {"a": ["x"], "n": 0}`, "GET /b", "GET /a", second}))
	assert.Empty(t, replayLines(file, []string{second, "GET /a", first, "GET /b"}, WithAnyOrder()))
	for want, sent := range map[string][]string{
		"comes too early":                         {first, "GET /a", second, "GET /b"},
		"never made: 3, starting with GET":        {first},
		"request 5, DELETE __ORIGIN__/ports/1, c": {first, "GET /a", "GET /b", second, second},
		"+ PUT __ORIGIN__/ports/1/bond":           {strings.Replace(first, "POST", "PUT", 1)},
		"+ POST __ORIGIN__/v9/ports/1/bond":       {strings.Replace(first, "/ports", "/v9/ports", 1)},
		"- query.page: 1\n+ query.page: 10\n":     {strings.Replace(first, "page=1", "page=10", 1)},
		"- body.n: 0\n+ body.n: \"0\"\n":          {strings.Replace(first, ":0", `:"0"`, 1)},
		"sent):\n- body.n: 0\nTo record":          {strings.Replace(first, `"n":0,`, "", 1)},
		"sent):\n+ query.x: 1\nTo record":         {first, "GET /b?x=1"},
	} {
		assert.Contains(t, replayLines(file, sent), want)
	}
}

func TestFixtureReplaysOddBodiesAndFailures(t *testing.T) {
	bodies := []string{"", "null", "<p>two\nlines", "\xff\x00", "false", `[1.50,{}]`}
	lines := []string{"GET /drop"}
	for _, body := range bodies {
		lines = append(lines, "PUT /x "+body)
	}
	file, _ := recordLines(t, lines)
	hc := replay(t, file, newConfig(nil))
	for i, want := range append([]string{"failed"}, bodies...) {
		got, _ := send(hc, "http://here.invalid", lines[i])
		assert.Equal(t, want, got)
	}
}

func TestFixtureFiles(t *testing.T) {
	file, text := recordLines(t, []string{"GET /a"})
	for content, want := range map[string]string{
		"\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n"): "^$",
		text[:len(text)/2]:                      "is not a fixture",
		strings.Replace(text, "/a", "/\xe9", 1): "invalid UTF-8",
		"{}":                                    "no list of exchanges",
		`{"exchanges":[{}]}`:                    "exchange 1 of",
	} {
		require.NoError(t, os.WriteFile(file, []byte(content), 0o600))
		assert.Regexp(t, want, replayLines(file, []string{"GET /a"}))
	}
	missing := file + ".missing"
	assert.Contains(t, replayLines(missing, nil), "STEADY_RECORD=1")

	failed := fakeT{errors: []string{"an assertion"}}
	record(&failed, missing, nil, newConfig(nil))
	failed.end()
	assert.NoFileExists(t, missing, "a failed test must not replace a good recording")
}
