package journal

import (
	"os"
	"slices"
	"strings"

	"github.com/google/uuid"
)

// noRun stands in for the run of a create that has been abandoned.
const noRun = "none"

// Create is the record of one create. One goroutine uses it.
type Create struct {
	// Key is what the object carries. It is empty until Record, unless an earlier run has begun this create.
	Key string

	journal      *Journal
	subject, run string
}

func (c *Create) file() string {
	return c.journal.path("creates", strings.Join([]string{c.subject, c.Key, c.run}, "_"))
}

// Begin returns the record for a create. If a run that has ended had begun one with
// this subject, it takes that over. No two callers get the same, in any process.
func (j *Journal) Begin(subject string) *Create {
	j.mu.Lock()
	defer j.mu.Unlock()
	for {
		earlier := j.takeLeft(func(c *Create) bool { return c.subject == subject })
		if earlier == nil {
			return &Create{journal: j, subject: subject, run: j.run}
		}
		_ = j.startRun() // Without the lock the record is still better than none.
		if err := earlier.passTo(j.run); err == nil {
			return earlier
		}
	}
}

// Forget removes what an earlier run has left about a key that the state is now known to hold.
func (j *Journal) Forget(key string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	earlier := j.takeLeft(func(c *Create) bool { return c.Key == key })
	if earlier != nil {
		remove(earlier.file())
	}
}

// takeLeft takes one of the creates that ended runs have left. The caller holds j.mu.
func (j *Journal) takeLeft(matches func(*Create) bool) *Create {
	if j.left == nil {
		j.left = j.listLeft()
	}
	i := slices.IndexFunc(j.left, matches)
	if i < 0 {
		return nil
	}
	found := j.left[i]
	j.left = slices.Delete(j.left, i, i+1)
	return found
}

func (j *Journal) listLeft() []*Create {
	left := []*Create{}
	if j.dir == "" {
		return left
	}
	files, _ := os.ReadDir(j.path("creates", "")) // The folder is missing until the first create.
	for _, file := range files {
		parts := strings.Split(file.Name(), "_")
		if len(parts) == 3 && j.hasEnded(parts[2]) {
			left = append(left, &Create{journal: j, subject: parts[0], Key: parts[1], run: parts[2]})
		}
	}
	return left
}

func (c *Create) passTo(run string) error {
	old := c.file()
	c.run = run
	return os.Rename(old, c.file())
}

// RandomKey returns a UUID, which fits a tag, an idempotency key, and an id that the client may choose.
// It is of version 7, so a name that is made from it can tell its age.
func RandomKey() string { return uuid.Must(uuid.NewV7()).String() }

// Record records a key from [RandomKey], in place of any earlier one.
func (c *Create) Record(key string) error {
	c.Drop()
	c.Key = key
	j := c.journal
	if j.dir == "" {
		return nil
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if err := j.startRun(); err != nil {
		return err
	}
	return touch(c.file())
}

func (c *Create) isOnDisk() bool { return c.Key != "" && c.journal.dir != "" }

// Drop says that no object carries the key.
func (c *Create) Drop() {
	if c.isOnDisk() {
		remove(c.file())
	}
	c.Key = ""
}

// Finish says that Terraform is being told of the object.
func (c *Create) Finish() {
	if !c.isOnDisk() {
		return
	}
	j := c.journal
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.closes {
		j.finished = append(j.finished, c.file())
	} else {
		remove(c.file())
	}
}

// Abandon leaves the create to the next run, even if this process outlives Terraform.
func (c *Create) Abandon() {
	if c.isOnDisk() {
		_ = c.passTo(noRun) // If that fails, the end of the process frees the record.
	}
}
