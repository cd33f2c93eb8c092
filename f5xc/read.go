package f5xc

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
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

// checkReply refuses a reply about another object, and one such as {} from a proxy, which would pass for an empty object.
func (e endpoint) checkReply(o *Object) error {
	if o.Metadata.Name == "" || o.Spec == nil {
		return errors.New("it has no metadata.name or no spec")
	}
	namespace, name := e.path[1], e.path[len(e.path)-1]
	return rest.CheckSubject(namespace+"/"+name, cmp.Or(o.Metadata.Namespace, namespace)+"/"+o.Metadata.Name)
}

// read makes one request, past caches.
func (e endpoint) read(ctx context.Context) (*Object, error) {
	got, err := rest.Reader(e.api, e.path, e.checkReply)(ctx)
	if err != nil {
		return nil, err
	}
	return got, FillKinds(got.Spec)
}

// get reads until the replies agree, and are no older than this client's writes.
func (e endpoint) get(ctx context.Context) (*Object, error) {
	return e.history().ReadConsistent(ctx, e.api.Poll, e.read, nil)
}

// lock makes the caller this process's only writer of the object, once no write of an earlier call can land any more.
func (e endpoint) lock(ctx context.Context) (unlock func(), err error) {
	unlock, err = e.api.Lock(ctx, e.key())
	if err != nil {
		return nil, err
	}
	if err := e.history().AwaitDoubt(ctx, e.api.Poll, e.read); err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}
