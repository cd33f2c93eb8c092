package notes

import (
	"context"
	"maps"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/resilient"
	"github.com/steady-sdk/steady/sim"
)

// State is the string attributes of a stored resource, or nil if there is none. The
// resource has "id", "create_key", "title", whose case means nothing, and a sensitive "password".
type State map[string]string

// Proposed returns what Terraform asks a provider to plan: config, with the computed attributes of prior.
func Proposed(prior, config State) State {
	proposed := maps.Clone(config)
	for _, name := range []string{"id", "create_key"} {
		if config != nil && prior[name] != "" {
			proposed[name] = prior[name]
		}
	}
	return proposed
}

// Glue is a resource for a note, called as Terraform would. Each method stands for a new process.
type Glue interface {
	// Apply plans and applies a configuration. It creates the note if prior is nil, and deletes it if config is.
	Apply(ctx context.Context, prior, config State) (State, error)
	Refresh(ctx context.Context, prior State) (State, error)
}

// TestRequests checks, on fake time and with default settings, what both glue packages promise of
// their Requests. The resource's Find must return the notes that Matches accepts.
func TestRequests(t *testing.T, newGlue func(*testing.T, *Server) Glue) {
	for name, scenario := range map[string]func(*testing.T, *Server, Glue){
		"a healthy API costs no wait":               healthyLife,
		"a lost reply doubles nothing":              lostReply,
		"a refused create stores nothing":           refusedCreate,
		"a late create is found and destroyed":      lateCreate,
		"a vanished create is dropped in time":      vanishedCreate,
		"a note that does not show yet is not gone": hiddenNote,
		"a lagging API is waited for":               laggingReads,
		"a changed value is named and not shown":    changedValue,
		"a taken name is not adopted":               takenName,
		"a lost update is sent again":               lostUpdate,
		"only a lasting 404 drops the state":        deletedElsewhere,
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				server := NewServer()
				scenario(t, server, newGlue(t, server))
			})
		})
	}
}

// uniqueTitle marks a note that is searched for by its title, as if it had no place for a key.
const uniqueTitle = "unique"

// Matches returns the search for a note with this title and create key.
func Matches(title, key string) func(*Note) bool {
	if title == uniqueTitle {
		return func(note *Note) bool { return note.Title == title }
	}
	return func(note *Note) bool { return note.Key == key }
}

func mustApply(t *testing.T, glue Glue, prior, config State) State {
	t.Helper()
	state, err := glue.Apply(t.Context(), prior, config)
	require.NoError(t, err)
	return state
}

// stoppedCreate returns the state of a create that was cancelled after five seconds.
func stoppedCreate(t *testing.T, glue Glue) State {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	time.AfterFunc(5*time.Second, cancel)
	state, err := glue.Apply(ctx, nil, State{"title": "one"})
	require.Error(t, err)
	_, failedAt := resilient.SplitKey(state["create_key"])
	require.NotZero(t, failedAt, "the state holds the time of the doubt")
	return state
}

func healthyLife(t *testing.T, server *Server, glue Glue) {
	start := time.Now()
	state := mustApply(t, glue, nil, State{"title": "One", "password": "hunter2"})
	require.Equal(t, "One", state["title"])
	require.Equal(t, []Note{{ID: state["id"], Key: state["create_key"], Title: "one", Password: "hunter2"}}, server.All())

	owned := server.All()[0]
	owned.Owner = "someone"
	server.Put(owned)
	state = mustApply(t, glue, state, State{"title": "Two"})
	require.Equal(t, []Note{{ID: owned.ID, Key: owned.Key, Title: "two", Owner: "someone"}}, server.All())

	require.Nil(t, mustApply(t, glue, state, nil))
	require.Empty(t, server.All())
	require.Zero(t, time.Since(start))
}

func lostReply(t *testing.T, server *Server, glue Glue) {
	server.Inject(sim.Fault{Kind: sim.ErrorAfter, Route: "POST", Times: 1})
	state := mustApply(t, glue, nil, State{"title": "one"})
	require.Len(t, server.All(), 1)
	require.Equal(t, server.All()[0].ID, state["id"])
}

func refusedCreate(t *testing.T, _ *Server, glue Glue) {
	state, err := glue.Apply(t.Context(), nil, State{})
	require.ErrorContains(t, err, "400")
	require.Nil(t, state)
}

func lateCreate(t *testing.T, server *Server, glue Glue) {
	for _, refresh := range []bool{true, false} {
		server.Inject(sim.Fault{Kind: sim.LateWrite, Route: "POST", Delay: 50 * time.Second, Times: 1})
		state := stoppedCreate(t, glue)
		require.Empty(t, server.All())
		if refresh {
			var err error
			state, err = glue.Refresh(t.Context(), state)
			require.NoError(t, err)
			require.Len(t, server.All(), 1)
			require.Equal(t, server.All()[0].ID, state["id"])
		}
		require.Nil(t, mustApply(t, glue, state, nil))
		server.Advance(time.Minute)
		require.Empty(t, server.All())
	}
}

func vanishedCreate(t *testing.T, server *Server, glue Glue) {
	start := time.Now()
	server.Inject(sim.Fault{Kind: sim.ErrorBefore, Route: "POST", Status: 504, Times: 1})
	state, err := glue.Refresh(t.Context(), stoppedCreate(t, glue))
	require.NoError(t, err)
	require.Nil(t, state)
	require.GreaterOrEqual(t, time.Since(start), 2*resilient.DefaultBound)
	require.Len(t, server.Writes(), 1)
}

func hiddenNote(t *testing.T, server *Server, glue Glue) {
	server.SetLag(sim.Lag{Time: 40 * time.Second})
	state := stoppedCreate(t, glue)
	require.Equal(t, server.All()[0].ID, state["id"])
	refreshed, err := glue.Refresh(t.Context(), state)
	require.NoError(t, err)
	require.Equal(t, state["id"], refreshed["id"])
}

func laggingReads(t *testing.T, server *Server, glue Glue) {
	server.SetLag(sim.Lag{Time: 10 * time.Second})
	state := mustApply(t, glue, nil, State{"title": "one"})
	state = mustApply(t, glue, state, State{"title": "two"})
	state, err := glue.Refresh(t.Context(), state)
	require.NoError(t, err)
	require.Equal(t, "two", state["title"])
}

func changedValue(t *testing.T, server *Server, glue Glue) {
	tooLong := State{"title": "one", "password": "swordfish-and-chips"}
	created, createErr := glue.Apply(t.Context(), nil, tooLong)
	require.Equal(t, server.All()[0].ID, created["id"], "it is stored, or it would leak")

	prior := mustApply(t, glue, nil, State{"title": "one", "password": "short"})
	updated, updateErr := glue.Apply(t.Context(), prior, tooLong)
	require.Equal(t, prior, updated)

	for _, err := range []error{createErr, updateErr} {
		require.ErrorContains(t, err, "differs in password:")
		require.NotContains(t, err.Error(), tooLong["password"][:MaxPassword])
	}
}

func takenName(t *testing.T, server *Server, glue Glue) {
	server.Put(Note{ID: "theirs", Title: uniqueTitle})
	state, err := glue.Apply(t.Context(), nil, State{"title": uniqueTitle})
	require.ErrorContains(t, err, "import it with the id theirs")
	require.Nil(t, state)
	require.Empty(t, server.Writes())
}

func lostUpdate(t *testing.T, server *Server, glue Glue) {
	state := mustApply(t, glue, nil, State{"title": "one"})
	server.Inject(sim.Fault{Kind: sim.ErrorBefore, Route: "PUT", Status: 504, Times: 1})
	mustApply(t, glue, state, State{"title": "two"})
	require.Equal(t, "two", server.All()[0].Title)
}

func deletedElsewhere(t *testing.T, server *Server, glue Glue) {
	state := mustApply(t, glue, nil, State{"title": "one"})
	server.Inject(sim.Fault{Kind: sim.ErrorBefore, Route: "GET", Status: 404, Times: 2})
	refreshed, err := glue.Refresh(t.Context(), state)
	require.NoError(t, err)
	require.Equal(t, state, refreshed)

	server.Remove(state["id"])
	require.Nil(t, mustApply(t, glue, state, nil))
	refreshed, err = glue.Refresh(t.Context(), state)
	require.NoError(t, err)
	require.Nil(t, refreshed)
}
