package cli_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

const fixtures = "../../../../fixtures/"

func TestDriftLearnFindsTheKindThatF5Computes(t *testing.T) {
	out := newRig(t).run(0, "drift learn --package f5 "+fixtures+"f5xc/load_balancer.json")
	assert.Regexp(t, `^package f5\n`, out.stdout)
	assert.Contains(t, out.stdout, `
	// Defaulted: not sent, and read "origin_pool".
	drift.Rule{Path: "spec.default_route_pools.*.pool.kind", Default: drift.Value("origin_pool")},
`)
	assert.Empty(t, out.stderr)
}

func TestDriftLearnReportsADroppedZero(t *testing.T) {
	r := newRig(t)
	r.piped = `{"exchanges": [
		{"request": {"method": "PUT", "url": "__ORIGIN_1__/rules/7", "json": {"protocol": "icmp", "icmpType": 0}}, "response": {"status": 200}},
		{"request": {"method": "GET", "url": "__ORIGIN_1__/rules/7"}, "response": {"status": 200, "json": {"protocol": "ICMP"}}}]}`
	out := r.run(0, "drift learn -")
	assert.Contains(t, out.stderr, "suspected bug in icmpType of /rules/*. Sent 0, and it came back absent.")
	assert.Contains(t, out.stdout, `// SUSPECTED BUG at "icmpType"`)
	assert.NotContains(t, out.stdout, `Path: "icmpType"`)
	assert.Contains(t, out.stdout, "\t\"strings\"\n")
	assert.Contains(t, r.run(0, "drift learn - --json").stdout, `"suspected_bug": true`)
}

func TestDriftLearnKeepsTheRecordedText(t *testing.T) {
	r := newRig(t)
	const byteOrderMark, noBreakSpace = "\ufeff", "\u00a0"
	r.piped = byteOrderMark + `{"exchanges": [
		{"request": {"method": "PUT", "url": "__ORIGIN_1__/w/7", "json": {"title": "a` + noBreakSpace + `b"}}, "response": {"status": 200}},
		{"request": {"method": "GET", "url": "__ORIGIN_1__/w/7"}, "response": {"status": 200, "json": {"title": "a b"}}}]}`
	assert.Contains(t, r.run(0, "drift learn -").stdout, `// Sent "a\u00a0b", and read "a b".`)
}

func TestDriftLearnRefuses(t *testing.T) {
	for _, c := range []struct{ input, flags, message string }{
		{"", "", "it is not a fixture"},
		{`{"name": "x"}`, "", "it has no exchanges"},
		{`{"exchanges": [{}]} {}`, "", "more text follows"},
		{`{"exchanges": [{}, {"request": {"method": "GET"}}]}`, "", "there is nothing to learn from"},
		{"", " --package a;b", "is not a Go identifier"},
	} {
		r := newRig(t)
		r.piped = c.input
		out := r.run(2, "drift learn -"+c.flags)
		assert.Contains(t, out.stderr, c.message)
		assert.Empty(t, out.stdout)
	}
}
