package ionos

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// maxWritten bounds the objects that a client holds listings against.
const maxWritten = 50_000

// Summaries for objects whose properties are not known.
const (
	summaryMissing = "missing"
	summaryExists  = "exists"
)

// writtenObjects says which objects of each collection the client has written. The
// client's [resilient.Memory] can judge a read of one object. This index adds which
// objects a listing should show, since it cannot name the ones that it lacks.
type writtenObjects struct {
	mu          sync.Mutex
	collections *simplelru.LRU[string, map[string]string] // Each maps ids to summaries.
	size        int
}

type writtenObject struct{ id, summary string }

func newWrittenObjects() *writtenObjects {
	w := &writtenObjects{}
	// NewLRU fails only for a size below one.
	w.collections, _ = simplelru.NewLRU(maxWritten, func(_ string, objects map[string]string) { w.size -= len(objects) })
	return w
}

func (w *writtenObjects) note(path Path, summary string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	objects, ok := w.collections.Get(path.Parent().key())
	if !ok {
		objects = map[string]string{}
		w.collections.Add(path.Parent().key(), objects)
	}
	id := strings.ToLower(path.ID())
	if _, known := objects[id]; !known {
		w.size++
	}
	objects[id] = summary
	for w.size > maxWritten {
		w.collections.RemoveOldest()
	}
}

// forget drops a write, unless another has been noted since.
func (w *writtenObjects) forget(path Path, summary string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	objects, _ := w.collections.Peek(path.Parent().key())
	id := strings.ToLower(path.ID())
	if noted, ok := objects[id]; ok && noted == summary {
		delete(objects, id)
		w.size--
	}
}

// in returns the writes to a collection, ordered by id.
func (w *writtenObjects) in(collection Path) []writtenObject {
	w.mu.Lock()
	defer w.mu.Unlock()
	objects, _ := w.collections.Peek(collection.key())
	writes := make([]writtenObject, 0, len(objects))
	for id, summary := range objects {
		writes = append(writes, writtenObject{id, summary})
	}
	slices.SortFunc(writes, func(a, b writtenObject) int { return cmp.Compare(a.id, b.id) })
	return writes
}
