// Package driftcases gives the tests of drift, gce and f5xc their shared table
// of cases. The expected values are model-labelled, and none was run against a
// live API. cases.json describes its own format.
package driftcases

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

//go:embed cases.json
var file []byte

// Case is one input and what is expected of it.
type Case[Input any] struct {
	ID, Area, Op, Why string
	Input             Input
	Expect            json.RawMessage
	Canonical         string
	Lookups           int
	ErrorPath         string `json:"error_path"`
}

// Failure returns the kind of error that is expected, or "".
func (c Case[Input]) Failure() string {
	if kind, ok := strings.CutPrefix(string(c.Expect), `"error:`); ok {
		return strings.TrimSuffix(kind, `"`)
	}
	return ""
}

// Decode stores JSON text in a new T, with exact numbers.
func Decode[T any](t testing.TB, text []byte) (v T) {
	t.Helper()
	dec := json.NewDecoder(bytes.NewReader(text))
	dec.UseNumber()
	require.NoError(t, dec.Decode(&v))
	return v
}

// Catalogue returns the images that the image cases assume.
func Catalogue[T any](t testing.TB) T { return Decode[struct{ Catalogue T }](t, file).Catalogue }

// Run makes a subtest of each case with the area and operation.
func Run[Input any](t *testing.T, area, op string, test func(*testing.T, Case[Input])) {
	found := false
	for _, text := range Decode[struct{ Cases []json.RawMessage }](t, file).Cases {
		if head := Decode[Case[any]](t, text); head.Area == area && head.Op == op {
			found = true
			t.Run(head.ID, func(t *testing.T) { test(t, Decode[Case[Input]](t, text)) })
		}
	}
	require.True(t, found, "no case for %s %s", area, op)
}
