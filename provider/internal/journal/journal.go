// Package journal keeps, in Terraform's data directory, what a provider must know before the state does.
// A process that is killed leaves it there for the next one.
//
// Each record is an empty file, so none is ever half written. Later releases must go on reading these names:
//
//	creates/SUBJECT_KEY_RUN  a create that the run has begun, and that the state may lack
//	runs/RUN                 locked for as long as that run's process lives
//	takeovers/SUBJECT        its time of change is when a create last took the object over
package journal

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/gofrs/flock"
)

// Journal belongs to one process. It is safe for concurrent use.
type Journal struct {
	dir string // It is empty if nothing is to be written.
	run string

	mu       sync.Mutex
	lock     *flock.Flock // It is nil until the first create.
	left     []*Create    // Earlier runs have left these. It is nil until they have been listed.
	finished []string     // These files go at Close.
	closes   bool         // Close will be called.
	taken    sync.Map     // It maps a subject to the time of its takeover.
}

// Open returns the journal in a directory, which is made when it is first needed. With "" it writes no file.
func Open(dir string) *Journal { return &Journal{dir: dir, run: strings.ToLower(rand.Text())} }

// OfProcess returns the journal of the workspace that Terraform has started this process in.
// In a process that Terraform has not started, such as a test's, it writes no file.
var OfProcess = sync.OnceValue(func() *Journal {
	if os.Getenv("TF_PLUGIN_MAGIC_COOKIE") == "" {
		return Open("")
	}
	dataDir := cmp.Or(os.Getenv("TF_DATA_DIR"), ".terraform")
	selected, _ := os.ReadFile(filepath.Join(dataDir, "environment")) // The default workspace has no such file.
	workspace := cmp.Or(os.Getenv("TF_WORKSPACE"), strings.TrimSpace(string(selected)), "default")
	return Open(filepath.Join(dataDir, "steady", "workspace-"+url.QueryEscape(workspace)))
})

// Subject turns the words that identify something into a part of a file's name. They cannot be read back.
func Subject(words ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(words, "\x00")))
	return hex.EncodeToString(sum[:16])
}

// KeepUntilClose keeps the record of a finished create until Close. Terraform saves
// remote state only now and then, so a kill can lose a create that it was told of.
func (j *Journal) KeepUntilClose() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.closes = true
}

// Close ends the run in good order.
func (j *Journal) Close() {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, file := range j.finished {
		remove(file)
	}
	if j.lock != nil {
		_ = j.lock.Close() // The end of the process unlocks it too.
		remove(j.lock.Path())
	}
}

func (j *Journal) path(folder, name string) string { return filepath.Join(j.dir, folder, name) }

// touch makes an empty file.
func touch(file string) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	return os.WriteFile(file, nil, 0o600)
}

// remove ignores a failure. A record that stays only makes a later run look for an object.
func remove(file string) { _ = os.Remove(file) }

// startRun takes the lock that tells other processes to leave this run's creates alone. The caller holds j.mu.
func (j *Journal) startRun() error {
	if j.lock != nil {
		return nil
	}
	file := j.path("runs", j.run)
	if err := touch(file); err != nil {
		return err
	}
	lock := flock.New(file)
	if err := lock.Lock(); err != nil {
		return err
	}
	j.lock = lock
	return nil
}

// hasEnded reports whether the process of a run is gone, and then removes its lock file.
func (j *Journal) hasEnded(run string) bool {
	// A shared lock does not get in the way of another process that asks the same.
	lock := flock.New(j.path("runs", run), flock.SetFlag(os.O_RDONLY))
	isFree, err := lock.TryRLock()
	if isFree {
		_ = lock.Close()
		remove(lock.Path())
	}
	return isFree || errors.Is(err, fs.ErrNotExist)
}
