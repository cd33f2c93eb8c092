//go:build unix

package lifecycletest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	providerschema "github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringplanmodifier"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/provider/steadytf"
	"github.com/steady-sdk/steady/resilient"
)

// Terraform starts the test binary as the provider, with the fault that FAULT names.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) != "terraform-provider-notes" {
		os.Exit(m.Run())
	}
	provider := steadytf.Provider[string]{
		Name:   "notes",
		Schema: providerschema.Schema{Attributes: map[string]providerschema.Attribute{"url": providerschema.StringAttribute{Required: true}}},
		Connect: func(_ context.Context, settings steadytf.Attributes) (string, error) {
			return settings.Text("url"), nil
		},
	}
	if err := provider.Serve("example.test/acme/notes", noteResource(os.Getenv("FAULT"))); err != nil {
		log.Fatal(err)
	}
}

type note struct {
	ID     string `json:"id"`
	Key    string `json:"key"`
	Folder string `json:"folder"`
	Text   string `json:"text"`
}

// notesAPI stores the note of each PUT, under its id or a new one. Every reply lists all notes, the one just written first.
type notesAPI struct {
	mu    sync.Mutex
	notes map[string]note
	made  int
}

func (a *notesAPI) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	a.mu.Lock()
	defer a.mu.Unlock()
	var given note
	_ = json.NewDecoder(r.Body).Decode(&given)
	reply := slices.Collect(maps.Values(a.notes))
	switch r.Method {
	case http.MethodPut:
		if given.ID == "" {
			a.made++
			given.ID = fmt.Sprint("note-", a.made)
		}
		a.notes[given.ID], reply = given, []note{given}
	case http.MethodDelete:
		delete(a.notes, given.ID)
	}
	_ = json.NewEncoder(w).Encode(reply)
}

func (a *notesAPI) edit(change func(map[string]note)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	change(a.notes)
}

type call = steadytf.Call[string]

var client = &http.Client{Transport: &resilient.Transport{}}

func send(ctx context.Context, c *call, method string, n note) ([]note, error) {
	body, _ := json.Marshal(n)
	req, _ := http.NewRequestWithContext(ctx, method, c.Client, bytes.NewReader(body))
	resp, err := client.Do(req)
	if err != nil {
		return nil, err
	}
	defer func() { _ = resp.Body.Close() }()
	var notes []note
	return notes, json.NewDecoder(resp.Body).Decode(&notes)
}

func put(ctx context.Context, c *call, id, key string) (note, error) {
	notes, err := send(ctx, c, http.MethodPut, note{ID: id, Key: key, Folder: c.Text("folder"), Text: c.Text("text")})
	if err != nil {
		return note{}, err
	}
	return notes[0], nil
}

func where(ctx context.Context, c *call, matches func(note) bool) ([]note, error) {
	notes, err := send(ctx, c, http.MethodGet, note{})
	return slices.DeleteFunc(notes, func(n note) bool { return !matches(n) }), err
}

func withID(n note, err error) (*steadytf.Object, error) {
	if n.ID == "" {
		return nil, err
	}
	return &steadytf.Object{Attributes: steadytf.Attributes{"id": n.ID}}, err
}

func soundResource() steadytf.Resource[string] {
	findByKey := func(ctx context.Context, c *call, key string) ([]note, error) {
		return where(ctx, c, func(n note) bool { return n.Key == key })
	}
	return steadytf.Resource[string]{
		Name: "note",
		Schema: schema.Schema{Attributes: map[string]schema.Attribute{
			"id":     schema.StringAttribute{Computed: true, PlanModifiers: []planmodifier.String{stringplanmodifier.UseStateForUnknown()}},
			"folder": schema.StringAttribute{Required: true},
			"text":   schema.StringAttribute{Optional: true},
		}},
		Fields:  steadytf.FixedFields(steadytf.Fields{"folder": {}, "text": {}}),
		Parents: []string{"folder"},
		Poll:    func(string) resilient.PollPolicy { return resilient.PollPolicy{MaxStaleness: time.Millisecond} },
		Create: func(ctx context.Context, c *call) (*steadytf.Object, error) {
			return withID(resilient.CreateOnce(ctx, resilient.Creation[note]{
				Create: func(ctx context.Context, key string) (note, error) { return put(ctx, c, "", key) },
				Find:   func(ctx context.Context, key string) ([]note, error) { return findByKey(ctx, c, key) },
				ID:     func(n note) string { return n.ID },
			}))
		},
		Find: func(ctx context.Context, c *call, key string) (ids []string, err error) {
			found, err := findByKey(ctx, c, key)
			for _, n := range found {
				ids = append(ids, n.ID)
			}
			return ids, err
		},
		Read: func(ctx context.Context, c *call) (*steadytf.Object, error) {
			found, err := where(ctx, c, func(n note) bool { return n.ID == c.Text("id") })
			if len(found) == 0 {
				return nil, cmp.Or(err, resilient.ErrNotFound)
			}
			return &steadytf.Object{Document: found[0]}, nil
		},
		Update: func(ctx context.Context, c *call) (*steadytf.Object, error) {
			return withID(put(ctx, c, c.Text("id"), ""))
		},
		Delete: func(ctx context.Context, c *call) error {
			_, err := send(ctx, c, http.MethodDelete, note{ID: c.Text("id")})
			return err
		},
		Import: func(id string) (steadytf.Attributes, error) { return steadytf.Attributes{"id": id}, nil },
	}
}

func noteResource(fault string) steadytf.Resource[string] {
	r := soundResource()
	read := r.Read
	nothing := func(context.Context, *call) (*steadytf.Object, error) { return &steadytf.Object{}, nil }
	switch fault {
	case "read respells":
		r.Read = func(context.Context, *call) (*steadytf.Object, error) {
			return &steadytf.Object{Document: note{Folder: "inbox", Text: "ONE"}}, nil
		}
	case "update sends nothing":
		r.Update = nothing
	case "read keeps the state":
		r.Read = nothing
	case "read hides a deletion":
		r.Read = func(ctx context.Context, c *call) (*steadytf.Object, error) {
			found, err := read(ctx, c)
			if errors.Is(err, resilient.ErrNotFound) {
				return nothing(ctx, c)
			}
			return found, err
		}
	case "stored text is not valid input":
		r.Validate = func(c *call) error {
			if _, err := os.Stat("generated.tf"); err == nil && c.Text("text") != "" {
				return errors.New("text conflicts with folder")
			}
			return nil
		}
	case "delete sends nothing":
		r.Delete = func(context.Context, *call) error { return nil }
	case "create takes over":
		r.Create = func(ctx context.Context, c *call) (*steadytf.Object, error) {
			return withID(put(ctx, c, "the-one", ""))
		}
	case "unknown parent replaces":
		r.Parents = nil
		r.Schema.Attributes["folder"] = schema.StringAttribute{Required: true, PlanModifiers: []planmodifier.String{stringplanmodifier.RequiresReplace()}}
	case "create has no key":
		r.Find = nil
		r.Create = func(ctx context.Context, c *call) (*steadytf.Object, error) { return withID(put(ctx, c, "", "")) }
	}
	return r
}

func notesTest(t *testing.T, fault string) Test {
	self, err := os.Executable()
	require.NoError(t, err)
	return Test{Source: "example.test/acme/notes", Provider: self, Address: "notes_note.x", SetUp: func(t *testing.T) Case {
		api := &notesAPI{notes: map[string]note{}}
		server := httptest.NewServer(api)
		t.Cleanup(server.Close)
		config := func(text string) Config {
			return Config{Text: fmt.Sprintf("resource \"notes_note\" \"x\" {\n folder = local.inputs.folder\n text = %q\n}", text), Truth: text}
		}
		return Case{
			URL:     server.URL,
			Env:     func(string) []string { return []string{"FAULT=" + fault} },
			Prelude: func(url string) string { return fmt.Sprintf(`provider "notes" { url = %q }`, url) },
			First:   config("one"), Second: config("two"), Inputs: `{ folder = "inbox" }`,
			Truth: func() string {
				var texts []string
				api.edit(func(notes map[string]note) {
					for _, n := range notes {
						texts = append(texts, n.Text)
					}
				})
				return strings.Join(texts, " ")
			},
			Drift: func(id string) {
				api.edit(func(notes map[string]note) { notes[id] = note{ID: id, Folder: "inbox", Text: "edited"} })
			},
			Remove: func(id string) { api.edit(func(notes map[string]note) { delete(notes, id) }) },
		}
	}}
}

func TestSoundResourcePasses(t *testing.T) {
	t.Parallel()
	Run(t, notesTest(t, ""))
}

func TestEachScenarioFindsItsPlantedFault(t *testing.T) {
	t.Parallel()
	terraform := findTerraform(t)
	const doubled = `holds "one one", and should hold "one"`
	type planted struct{ fault, message string }
	faults := map[string][]planted{
		"second_plan":          {{"read respells", "the plan is not empty"}},
		"update":               {{"update sends nothing", `holds "one", and should hold "two"`}},
		"import":               {{"read keeps the state", "after the import the plan is not empty"}, {"stored text is not valid input", "text conflicts with folder"}},
		"drift":                {{"read keeps the state", `holds "edited"`}},
		"deleted_elsewhere":    {{"read hides a deletion", "still in the state"}},
		"destroy_then_create":  {{"delete sends nothing", doubled}},
		"create_then_destroy":  {{"create takes over", `after the replacement the API holds ""`}},
		"unknown_inputs":       {{"unknown parent replaces", "plan [delete create]"}},
		"lost_reply":           {{"create has no key", doubled}},
		"sigterm_then_apply":   {{"create has no key", doubled}},
		"sigterm_then_destroy": {{"create has no key", `after the destroy the API holds "one"`}},
		"sigkill_then_apply":   {{"create has no key", doubled}},
		"sigkill_then_destroy": {{"create has no key", doubled}},
	}
	for _, s := range scenarios {
		require.NotEmpty(t, faults[s.name], s.name)
		for _, p := range faults[s.name] {
			t.Run(s.name+": "+p.fault, func(t *testing.T) {
				require.ErrorContains(t, s.run(newFolder(t, terraform, notesTest(t, p.fault))), p.message)
			})
		}
	}
}
