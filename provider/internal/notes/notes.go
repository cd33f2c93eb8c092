// Package notes is a small API and its SDK, for the tests of steadytf and steadysdkv2.
// The server names each note and lets titles repeat, so a create that is sent twice makes two.
package notes

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/steady-sdk/steady/resilient"
	"github.com/steady-sdk/steady/sim"
)

// Note is the API's one kind of object. The server lowers the case of its Title.
type Note struct {
	ID       string `json:"id,omitempty"`
	Key      string `json:"key,omitempty"`
	Title    string `json:"title,omitempty"`
	Password string `json:"password,omitempty"`
	Owner    string `json:"owner,omitempty"` // No test's resource has an attribute for it.
}

// MaxPassword is the length at which the server cuts a password, without a word.
const MaxPassword = 8

// Server holds the notes, behind a proxy that makes faults.
type Server struct {
	*sim.Proxy
	mu    sync.Mutex
	notes map[string]Note
	made  int
}

// NewServer returns a server that has no notes.
func NewServer() *Server {
	s := &Server{notes: map[string]Note{}}
	s.Proxy = sim.Wrap(http.HandlerFunc(s.serve), sim.Options{})
	return s
}

// All returns the notes that exist, oldest first.
func (s *Server) All() []Note {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.SortedFunc(maps.Values(s.notes), func(a, b Note) int { return strings.Compare(a.ID, b.ID) })
}

// Put stores a note, as another client would.
func (s *Server) Put(note Note) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.notes[note.ID] = note
}

// Remove deletes a note, as another client would.
func (s *Server) Remove(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.notes, id)
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var sent Note
	_ = json.NewDecoder(r.Body).Decode(&sent) // Only a write has a body.
	status, reply := s.answer(r.Method, strings.TrimPrefix(r.URL.Path, "/notes/"), sent)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(reply) // The proxy's buffer cannot fail.
}

func (s *Server) answer(method, id string, sent Note) (status int, reply any) {
	_, exists := s.notes[id]
	switch {
	case method == http.MethodGet && id == "":
		return http.StatusOK, slices.Collect(maps.Values(s.notes))
	case method == http.MethodPost && sent.Title == "":
		return http.StatusBadRequest, map[string]string{"message": "a note needs a title"}
	case method == http.MethodPost:
		s.made++
		id = strconv.Itoa(s.made)
	case !exists:
		return http.StatusNotFound, map[string]string{"message": "no such note"}
	case method == http.MethodGet:
		return http.StatusOK, s.notes[id]
	case method == http.MethodDelete:
		delete(s.notes, id)
		return http.StatusOK, Note{}
	}
	sent.ID = id
	sent.Title = strings.ToLower(sent.Title)
	sent.Password = sent.Password[:min(len(sent.Password), MaxPassword)]
	s.notes[id] = sent
	return http.StatusOK, sent
}

// SDK knows nothing of steady, as a vendor's would not.
type SDK struct{ client *http.Client }

// SDK returns a client of the server that remembers nothing, like that of a new process.
func (s *Server) SDK() *SDK {
	return &SDK{client: &http.Client{Transport: &resilient.Transport{Base: s.Client().Transport}}}
}

// Create makes a note.
func (s *SDK) Create(ctx context.Context, note *Note) (*Note, error) {
	return send[*Note](ctx, s, http.MethodPost, "", note)
}

// List returns the notes that match.
func (s *SDK) List(ctx context.Context, match func(*Note) bool) ([]*Note, error) {
	all, err := send[[]*Note](ctx, s, http.MethodGet, "", nil)
	return slices.DeleteFunc(all, func(note *Note) bool { return !match(note) }), err
}

// Get reads a note.
func (s *SDK) Get(ctx context.Context, id string) (*Note, error) {
	return send[*Note](ctx, s, http.MethodGet, id, nil)
}

// Replace overwrites every field of a note.
func (s *SDK) Replace(ctx context.Context, id string, note *Note) error {
	_, err := send[*Note](ctx, s, http.MethodPut, id, note)
	return err
}

// Delete removes a note.
func (s *SDK) Delete(ctx context.Context, id string) error {
	_, err := send[*Note](ctx, s, http.MethodDelete, id, nil)
	return err
}

func send[T any](ctx context.Context, s *SDK, method, id string, note *Note) (reply T, err error) {
	var body bytes.Buffer
	if note != nil {
		_ = json.NewEncoder(&body).Encode(note) // Strings always encode.
	}
	req, err := http.NewRequestWithContext(ctx, method, "http://notes.test/notes/"+id, &body)
	if err != nil {
		return reply, err
	}
	resp, err := s.client.Do(req)
	if err != nil {
		return reply, err
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode != http.StatusOK {
		return reply, fmt.Errorf("the server answered %d", resp.StatusCode)
	}
	err = json.NewDecoder(resp.Body).Decode(&reply)
	return reply, err
}
