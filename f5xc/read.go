package f5xc

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// endpoint is the address of one object.
type endpoint struct {
	api  *rest.Client
	path []string
}

// key names the object in locks, in the client's memory and in errors.
func (e endpoint) key() string { return strings.Join(e.path, "/") }

func (e endpoint) collectionPath() []string { return e.path[:len(e.path)-1] }

func (e endpoint) history() resilient.History[*Object] {
	return resilient.History[*Object]{Memory: e.api.Memory, Key: e.key(), State: versionOf, Versioned: true}
}

// versionOf falls back on the content for a reply that has no version.
func versionOf(o *Object) string {
	if o.ResourceVersion != "" {
		return o.ResourceVersion
	}
	content, _ := json.Marshal(o) // It was decoded from JSON, so it can be encoded.
	return string(content)
}

// read makes one request, past caches.
func (e endpoint) read(ctx context.Context) (*Object, error) {
	got, err := rest.Reader[objectReply](e.api, e.path...)(ctx)
	if err != nil {
		return nil, err
	}
	return &got.Object, FillKinds(got.Spec)
}

// get reads until the replies agree, and are no older than this client's writes.
func (e endpoint) get(ctx context.Context) (*Object, error) {
	return e.history().ReadConsistent(ctx, e.api.Poll, e.read, nil)
}
