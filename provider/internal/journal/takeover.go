package journal

import (
	"os"
	"time"
)

// NoteTakeover records that a resource which was created at this time now owns the subject.
func (j *Journal) NoteTakeover(subject string, at time.Time) error {
	j.taken.Store(subject, at)
	if j.dir == "" {
		return nil
	}
	file := j.path("takeovers", subject)
	if err := touch(file); err != nil {
		return err
	}
	// A file system may round the time. Rounded up, it would make the new owner look like an old one.
	return os.Chtimes(file, at, at.Truncate(2*time.Second))
}

// Release is for a resource that has owned the subject since the given time, and is being
// destroyed. It reports whether a newer resource has taken the subject over, and forgets that.
func (j *Journal) Release(subject string, since time.Time) (wasTakenOver bool) {
	var at time.Time
	if j.dir != "" {
		file := j.path("takeovers", subject)
		info, err := os.Stat(file)
		if err == nil {
			at = info.ModTime()
		}
		remove(file)
	}
	exact, isOfThisRun := j.taken.LoadAndDelete(subject)
	if isOfThisRun {
		at = exact.(time.Time)
	}
	return at.After(since)
}
