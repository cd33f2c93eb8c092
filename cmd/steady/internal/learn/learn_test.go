package learn_test

import (
	"encoding/json"
	"fmt"
	"go/parser"
	"go/token"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/cmd/steady/internal/input"
	"github.com/steady-sdk/steady/cmd/steady/internal/learn"
)

// findingsOf reads exchanges that are written as "METHOD PATH BODY -> STATUS REPLY".
func findingsOf(t *testing.T, lines ...string) *learn.Findings {
	t.Helper()
	var exchanges []string
	for _, line := range lines {
		request, response, _ := strings.Cut(line, " -> ")
		sent, reply := append(strings.SplitN(request, " ", 3), "null"), append(strings.SplitN(response, " ", 2), "null")
		exchanges = append(exchanges, fmt.Sprintf(`{"request": {"method": %q, "url": "__ORIGIN_1__%s", "json": %s}, "response": {"status": %s, "json": %s}}`,
			sent[0], sent[1], sent[2], reply[0], reply[1]))
	}
	fixture, err := input.ReadFixture(strings.NewReader(`{"exchanges": [` + strings.Join(exchanges, ",") + `]}`))
	require.NoError(t, err)
	findings := &learn.Findings{}
	findings.Add(fixture)
	return findings
}

func TestEachWriteIsPairedWithItsReads(t *testing.T) {
	for name, c := range map[string]struct{ fixture, want []string }{
		"a create under another parent": {
			[]string{`POST /projects/p/devices {"a":1} -> 201 {"id":7}`, `GET /devices/7 -> 200 {"a":1,"id":7}`, `GET /devices/8 -> 200 {"a":2}`},
			[]string{`/devices/* {"a":1} {"a":1,"id":7}`}},
		"two creates, named by the caller": {
			[]string{`POST /v {"name":"a"} -> 202`, `POST /v {"name":"b"} -> 202`, `GET /v/a -> 200 {"name":"a"}`, `GET /v/b -> 200 {"name":"b"}`},
			[]string{`/v/* {"name":"a"} {"name":"a"}`, `/v/* {"name":"b"} {"name":"b"}`}},
		"an envelope on both sides": {
			[]string{`POST /ports {"port":{"a":1}} -> 201 {"port":{"id":7}}`, `GET /ports/7 -> 200 {"port":{"a":1}}`},
			[]string{`/ports/* {"a":1} {"a":1}`}},
		"an envelope in the read, which lost the only field": {
			[]string{`PUT /w/7 {"a":0} -> 200`, `GET /w/7 -> 200 {"wall":{"id":7}}`},
			[]string{`/w/* {"a":0} {"id":7}`}},
		"an envelope in the write": {
			[]string{`PUT /w/7 {"wall":{"a":1}} -> 200`, `GET /w/7 -> 200 [{"a":1}]`},
			[]string{`/w/* {"a":1} {"a":1}`}},
		"stale and failed reads are left out": {
			[]string{`PUT /w/7 {"a":2} -> 200`, `GET /w/7 -> 404 {"a":2}`, `GET /w/7 -> 200 {"a":1}`, `GET /w/7 -> 200 {"a":2,"n":1}`, `GET /w/7 -> 200 {"a":2,"n":2}`},
			[]string{`/w/* {"a":2} {"a":2,"n":1}`, `/w/* {"a":2} {"a":2,"n":2}`}},
		"what an update left alone is no default": {
			[]string{`GET /w/7 -> 200 {"a":1,"b":5,"rev":1}`, `PUT /w/7 {"a":2} -> 200`, `GET /w/7 -> 200 {"a":2,"b":5,"rev":2}`},
			[]string{`/w/* {"a":2} {"a":2,"rev":2}`}},
		"a patch of an object that was never read": {
			[]string{`PATCH /w/7 {"a":2} -> 200`, `GET /w/7 -> 200 {"a":2,"b":5}`},
			[]string{`/w/* {"a":2} {"a":2}`}},
		"an update by POST": {
			[]string{`GET /w/7 -> 200 {"id":7,"a":1}`, `POST /w/7 {"a":2} -> 200`, `GET /w/7 -> 200 {"id":7,"a":2}`},
			[]string{`/w/* {"a":2} {"a":2}`}},
		"a refused write changes nothing": {
			[]string{`PUT /w/7 {"a":1} -> 200`, `PUT /w/7 {"a":2} -> 409`, `GET /w/7 -> 200 {"a":1}`},
			[]string{`/w/* {"a":1} {"a":1}`}},
		"a write in doubt may have landed":    {[]string{`PUT /w/7 {"a":1} -> 200`, `PUT /w/7 {"a":2} -> 502`, `GET /w/7 -> 200 {"a":2}`}, nil},
		"an action has changed the object":    {[]string{`PUT /w/7 {"on":true} -> 200`, `POST /w/7/stop -> 200`, `GET /w/7 -> 200 {"on":false}`}, nil},
		"a listing is not the created object": {[]string{`POST /w {"a":1} -> 201 {"id":7}`, `GET /w -> 200 {"items":[],"id":"w"}`}, nil},
		"two lone placeholders are two values": {
			[]string{`PUT /w/7 {"pin":"__SECRET__"} -> 200`, `GET /w/7 -> 200 {"pin":"__SECRET__"}`},
			[]string{`/w/* {"pin":"__SECRET_01__"} {"pin":"__SECRET_02__"}`}},
	} {
		t.Run(name, func(t *testing.T) {
			findings := findingsOf(t, c.fixture...)
			var got []string
			for _, kind := range findings.Kinds {
				for _, sample := range kind.Samples {
					sent, err := json.Marshal(sample.Sent)
					require.NoError(t, err)
					read, err := json.Marshal(sample.Read)
					require.NoError(t, err)
					got = append(got, fmt.Sprintf("%s %s %s", kind.Route, sent, read))
				}
			}
			assert.Equal(t, c.want, got)
			assert.Equal(t, c.want == nil, len(findings.Skipped) > 0, findings.Skipped)
		})
	}
}

func TestTheServersTextStaysTextInTheGoFile(t *testing.T) {
	const odd = `"a\n)\nvar X = strings.Y(\u0060*/\u202e\ufeff"`
	findings := findingsOf(t,
		`PUT /a/ports/7 {`+odd+`:0} -> 200`, `GET /a/ports/7 -> 200 {"k":`+odd+`,"o":{`+odd+`:1},"b\u0060\"":1}`,
		`PUT /b/ports/7 {} -> 200`, `GET /b/ports/7 -> 200 {`+odd+`:1}`,
		`PUT /9-%0A/7 {} -> 200`, `GET /9-%0A/7 -> 200 {}`)
	lessons, err := findings.Lessons()
	require.NoError(t, err)
	source, err := learn.GoFile("rules", lessons)
	require.NoError(t, err)

	file, err := parser.ParseFile(token.NewFileSet(), "", source, 0)
	require.NoError(t, err)
	assert.Len(t, file.Imports, 1)
	assert.Len(t, file.Decls, 4, source)
	assert.Contains(t, source, "var portsRules2 = ")
	assert.NotContains(t, source, "\u202e")
}
