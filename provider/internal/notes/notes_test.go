package notes_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/provider/internal/notes"
	"github.com/steady-sdk/steady/resilient"
	"github.com/steady-sdk/steady/sim"
)

// The tests of the glue would pass whatever it did, if the server or its SDK hid these mistakes.

func TestRepeatedCreateMakesTwoNotes(t *testing.T) {
	server := notes.NewServer()
	server.Inject(sim.Fault{Kind: sim.ErrorAfter, Route: "POST", Times: 1})
	note := &notes.Note{Key: "key", Title: "One"}
	_, err := server.SDK().Create(t.Context(), note)
	require.Error(t, err)
	require.Len(t, server.All(), 1, "the create has landed, and the SDK has not sent it again")

	_, err = server.SDK().Create(t.Context(), note)
	require.NoError(t, err)
	found, err := server.SDK().List(t.Context(), notes.Matches("One", "key"))
	require.NoError(t, err)
	assert.Len(t, found, 2)
}

func TestReplaceDropsWhatItLeavesOut(t *testing.T) {
	server := notes.NewServer()
	server.Put(notes.Note{ID: "1", Key: "key", Title: "one", Owner: "someone"})
	require.NoError(t, server.SDK().Replace(t.Context(), "1", &notes.Note{Title: "Two", Password: "123456789"}))
	assert.Equal(t, []notes.Note{{ID: "1", Title: "two", Password: "12345678"}}, server.All())
}

func TestSDKDoesNotExplainAMissingNote(t *testing.T) {
	_, err := notes.NewServer().SDK().Get(t.Context(), "1")
	require.ErrorContains(t, err, "404")
	assert.NotErrorIs(t, err, resilient.ErrNotFound)
}
