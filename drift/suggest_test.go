package drift_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/drift"
)

// samples makes a sample of each two JSON texts.
func samples(texts ...string) []drift.Sample {
	var all []drift.Sample
	for i := 0; i < len(texts); i += 2 {
		all = append(all, drift.Sample{Sent: []byte(texts[i]), Read: []byte(texts[i+1]), URL: "https://api.test/queues/orders"})
	}
	return all
}

// learn returns the suggested rules, their source without the comments, and the paths of the suspected bugs.
func learn(t *testing.T, from ...drift.Sample) (compiled *drift.Rules, source, bugs []string) {
	t.Helper()
	suggestions, err := drift.Suggest(from...)
	require.NoError(t, err)
	var specs []drift.Rule
	for _, s := range suggestions {
		require.NotEmpty(t, s.Evidence, s.Path)
		if s.Rule == nil {
			bugs = append(bugs, s.Path)
			continue
		}
		specs = append(specs, *s.Rule)
		_, literal, _ := strings.Cut(s.String(), "\ndrift.Rule{")
		source = append(source, strings.TrimSuffix(literal, "},\n"))
	}
	return drift.MustCompile(specs...), source, bugs
}

func TestSuggestExplains(t *testing.T) {
	const uuid = "0b6f1c52-7d1e-4f0a-9a55-3c2e8d41f7aa"
	for name, c := range map[string]struct {
		from []drift.Sample
		want []string
	}{
		"nothing": {samples(`{"a": 1, "b": null}`, `{"a": 1.0}`), nil},
		"bookkeeping": {samples(`{"ModifyIndex": 0}`, `{"ModifyIndex": 7, "created_at": "x"}`, `{}`, `{"ModifyIndex": 8}`, `{"ModifyIndex": 8}`, `{"ModifyIndex": 9}`),
			[]string{`Path: "ModifyIndex", Mode: drift.Computed`, `Path: "created_at", Mode: drift.Computed`}},
		"defaults": {samples(`{}`, `{"ttl": 60, "on": false, "tags": [], "big": 9007199254740993}`), []string{
			`Path: "big", Default: drift.Value([]byte("9007199254740993"))`, `Path: "on", Default: drift.Value(false)`,
			`Path: "tags", Default: drift.Value([]byte("[]"))`, `Path: "ttl", Default: drift.Value(60)`}},
		"values that the next object would not have": {samples(`{}`, `{"ref": "`+uuid+`", "status": "DOWN", "ips": [{"at": "10.0.0.7"}]}`),
			[]string{`Path: "ips", Mode: drift.Assigned`, `Path: "ref", Mode: drift.Assigned`, `Path: "status", Mode: drift.Assigned`}},
		"a value that varies":   {samples(`{}`, `{"slot": 6}`, `{}`, `{"slot": 7}`), []string{`Path: "slot", Mode: drift.Assigned`}},
		"a value from the path": {samples(`{}`, `{"queue": "orders"}`), []string{`Path: "queue", Mode: drift.Assigned`}},
		"a value from the name": {samples(`{"name": "web"}`, `{"name": "web", "label": "app-web"}`), []string{`Path: "label", Mode: drift.Assigned`}},
		"the blanks of a Go struct": {samples(`{"ID": "", "Expires": "0001-01-01T00:00:00Z"}`, `{"ID": "`+uuid+`", "Expires": "2026-01-01T00:00:00Z"}`), []string{
			`Path: "Expires", Mode: drift.Assigned, Unset: []any{"0001-01-01T00:00:00Z"}`, `Path: "ID", Mode: drift.Assigned, Unset: []any{""}`}},
		"a secret that is left out": {samples(`{"adminPassword": "pw"}`, `{}`), []string{`Path: "adminPassword", Mode: drift.WriteOnly`}},
		"a masked value":            {samples(`{"community": "pw"}`, `{"community": "******"}`), []string{`Path: "community", Mode: drift.WriteOnly, Unset: []any{"******"}`}},
		"a secret that is shown":    {samples(`{"api_key": "pw"}`, `{"api_key": "pw"}`), []string{`Path: "api_key", Sensitive: true`}},
		"a quoted number":           {samples(`{"a": 80}`, `{"a": "80"}`), []string{`Path: "a", Canon: drift.Unquote`}},
		"a quoted boolean":          {samples(`{"a": "true"}`, `{"a": true}`), []string{`Path: "a", Canon: drift.Unquote`}},
		"an address":                {samples(`{"a": ["2001:DB8:0::1", "AA-BB-CC-00-00-01"]}`, `{"a": ["2001:db8::1/128", "aa:bb:cc:00:00:01"]}`), []string{`Path: "a.*", Canon: drift.Strings(drift.Address)`}},
		"a time":                    {samples(`{"a": "2026-01-01T02:00:00+02:00"}`, `{"a": "2026-01-01T00:00:00.000Z"}`), []string{`Path: "a", Canon: drift.Strings(drift.Instant)`}},
		"a duration":                {samples(`{"a": "90s"}`, `{"a": "1m30s"}`), []string{`Path: "a", Canon: drift.Strings(drift.Duration)`}},
		"spaces":                    {samples(`{"a": "x\n"}`, `{"a": "x"}`), []string{`Path: "a", Canon: drift.Strings(strings.TrimSpace)`}},
		"a final dot":               {samples(`{"a": "x.example"}`, `{"a": "x.example."}`), []string{`Path: "a", Canon: drift.Strings(drift.TrimSuffix("."))`}},
		"letter case":               {samples(`{"a": "tcp"}`, `{"a": "TCP"}`), []string{`Path: "a", Canon: drift.Strings(strings.ToLower)`}},
		"JSON in a string":          {samples(`{"a": "{\"x\": 1, \"y\": 2}"}`, `{"a": "{\"y\":2,\"x\":1}"}`), []string{`Path: "a", Canon: drift.ParseJSON`}},
		"a name that became a URL":  {samples(`{"a": "images/d9"}`, `{"a": "https://api.test/p/images/d9"}`), []string{`Path: "a", Equal: drift.EndOfURL`}},
		"a set":                     {samples(`{"a": ["y", "X"]}`, `{"a": ["x", "y"]}`), []string{`Path: "a", Unordered: true`, `Path: "a.*", Canon: drift.Strings(strings.ToLower)`}},
		"a keyed list": {samples(`{"a": [{"name": "y"}, {"name": "x"}]}`, `{"a": [{"name": "x", "w": 1}, {"name": "y", "w": 1}]}`),
			[]string{`Path: "a", Key: []string{"name"}`, `Path: "a.*.w", Default: drift.Value(1)`}},
		"an added element": {samples(`{"a": [{"to": "x"}]}`, `{"a": [{"to": "local", "id": "`+uuid+`"}, {"to": "x"}]}`),
			[]string{"Path: \"a\", ServerAdds: drift.Like([]byte(`{\"to\":\"local\"}`))"}},
		"an added label": {samples(`{"labels": {"a": "b"}}`, `{"labels": {"a": "b", "x.io/by[0]*": "api"}}`),
			[]string{"Path: `labels.x\\.io/by\\[0\\]\\*`, Default: drift.Value(\"api\")"}},
	} {
		t.Run(name, func(t *testing.T) {
			compiled, source, bugs := learn(t, c.from...)
			assert.Equal(t, c.want, source)
			assert.Empty(t, bugs)
			for _, sample := range c.from {
				plan, err := compiled.Diff(t.Context(), sample.Sent, sample.Read)
				require.NoError(t, err)
				assert.Empty(t, plan.Changes)
			}
		})
	}
}

func TestSuggestHidesNothingThatWasDroppedOrChanged(t *testing.T) {
	for name, c := range map[string]struct {
		from []drift.Sample
		bug  string
	}{
		"0 is dropped":                     {samples(`{"icmpType": 0}`, `{"icmpType": null}`), "icmpType"},
		"0 is dropped, and is the default": {samples(`{}`, `{"n": 0}`, `{"n": 0}`, `{}`), "n"},
		"0 becomes the default":            {samples(`{}`, `{"ttl": 60}`, `{"ttl": 0}`, `{"ttl": 60}`), "ttl"},
		"0 becomes an id":                  {samples(`{"vlan_id": 0}`, `{"vlan_id": 100}`), "vlan_id"},
		"false is dropped":                 {samples(`{"require_password": false}`, `{}`), "require_password"},
		"an empty list is filled":          {samples(`{"groups": []}`, `{"groups": ["default"]}`), "groups.0"},
		"an empty choice is dropped":       {samples(`{"no_challenge": {}}`, `{}`), "no_challenge"},
		"a blank address is filled":        {samples(`{"gateway": ""}`, `{"gateway": "10.0.0.1"}`), "gateway"},
		"a mistyped field is ignored":      {samples(`{"descr": "x"}`, `{}`), "descr"},
		"a secret is lost only once":       {samples(`{"token": "a"}`, `{"token": "a"}`, `{"token": "b"}`, `{}`), "token"},
		"a password changes case":          {samples(`{"password": "Abc"}`, `{"password": "abc"}`), "password"},
		"the caller's id is replaced":      {samples(`{"id": "mine"}`, `{"id": "0b6f1c52-7d1e-4f0a-9a55-3c2e8d41f7aa"}`), "id"},
		"the caller's time is replaced":    {samples(`{"created_at": "2020-01-01T00:00:00Z"}`, `{"created_at": "2026-01-01T00:00:00Z"}`), "created_at"},
		"a version loses a digit":          {samples(`{"v": "1.10"}`, `{"v": "1.1"}`), "v"},
		"a name is cut":                    {samples(`{"a": "long name"}`, `{"a": "long"}`), "a"},
		"a prefix is widened":              {samples(`{"a": "10.0.0.7/24"}`, `{"a": "10.0.0.0/24"}`), "a"},
		"an element is dropped":            {samples(`{"a": ["x", "y"]}`, `{"a": ["x"]}`), "a.1"},
		"an element is swapped":            {samples(`{"a": ["x"]}`, `{"a": ["y"]}`), "a.0"},
	} {
		t.Run(name, func(t *testing.T) {
			compiled, _, bugs := learn(t, c.from...)
			assert.Equal(t, []string{c.bug}, bugs)
			last := c.from[len(c.from)-1]
			plan, err := compiled.Diff(t.Context(), last.Sent, last.Read)
			require.NoError(t, err)
			assert.Equal(t, drift.Update, plan.Action)
		})
	}
}

func TestSuggestPrintsNoSecret(t *testing.T) {
	suggestions, err := drift.Suggest(samples(
		`{"password": "hunter1", "db": {"password": "hunter2"}, "users": [{"name": "b", "token": "hunter3"}, {"name": "a"}], "": {"secret": "hunter4"}}`,
		`{"password": "hunter5", "made": {"apiKey": "hunter6"}, "users": [{"name": "a"}, {"name": "b", "token": "hunter3"}, {"name": "c", "token": "hunter7"}], "": {}}`)...)
	require.NoError(t, err)
	require.NotEmpty(t, suggestions)
	assert.NotContains(t, fmt.Sprint(suggestions), "hunter")
}

func TestSuggestPrintsNoSecretFromAList(t *testing.T) {
	suggestions, err := drift.Suggest(samples(`{"credentials": ["hunter1"]}`, `{"credentials": []}`)...)
	require.NoError(t, err)
	require.Len(t, suggestions, 1)
	assert.NotContains(t, suggestions[0].String(), "hunter")
}

func TestSuggestRefusesWhatIsNoDocument(t *testing.T) {
	_, err := drift.Suggest(samples(`{}`, `{}`, `{}`, `{`)...)
	require.ErrorContains(t, err, "what sample 1 read")
	_, err = drift.Suggest(samples(`{}`, `[]`)...)
	require.ErrorContains(t, err, "two objects or two lists")
}

// The generator's server adds ids, fills in defaults, respells and reorders, and loses nothing that counts.
func TestSuggestOnRandomDocuments(t *testing.T) {
	for seed := range uint64(300) {
		g := generator{rand.New(rand.NewPCG(seed, 1))}
		var from []drift.Sample
		for range 1 + g.IntN(3) {
			sent := g.object(2)
			from = append(from, drift.Sample{Sent: sent, Read: g.store(sent, "")})
		}
		broken := object{"child": from[0].Sent, "plain": g.pick(0, false, "", "x")}
		from = append(from, drift.Sample{Sent: broken, Read: object{"child": from[0].Read}})

		compiled, _, bugs := learn(t, from...)
		require.Contains(t, bugs, "plain", "seed %d", seed)
		for _, sample := range from {
			plan, err := compiled.Diff(t.Context(), sample.Sent, sample.Read)
			require.NoError(t, err)
			for _, excused := range plan.Suppressed {
				isLost := excused.Desired != nil && excused.Observed == nil
				require.False(t, isLost, "seed %d hides %s", seed, excused)
			}
		}
	}
}

func FuzzSuggest(f *testing.F) {
	f.Add(`{"a": [{"name": "x"}, {"name": "y"}], "b": "1"}`, `{"a": [{"name": "y", "id": 1}, {"name": "x"}, {"name": "z"}], "b": 1}`, `{"a": "[1]"}`, `{"a": [1], "": 0}`)
	f.Fuzz(func(t *testing.T, sent1, read1, sent2, read2 string) {
		from := samples(sent1, read1, sent2, read2)
		suggestions, err := drift.Suggest(from...)
		if err != nil {
			require.Regexp(t, `^drift: (what )?sample \d`, err.Error())
		}
		for _, s := range suggestions {
			for _, line := range s.Evidence {
				require.NotContains(t, line, "\n")
			}
		}
	})
}

func BenchmarkSuggest(b *testing.B) {
	for _, n := range []int{1000, 10_000, 100_000} {
		sent, read := make([]any, n), make([]any, n)
		for i := range n {
			sent[i] = object{"name": fmt.Sprint("r", i), "port": i}
			read[n-1-i] = object{"name": fmt.Sprint("r", i), "port": fmt.Sprint(i), "kind": "rule"}
		}
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				_, err := drift.Suggest(drift.Sample{Sent: object{"rules": sent}, Read: object{"rules": read}})
				require.NoError(b, err)
			}
		})
	}
}
