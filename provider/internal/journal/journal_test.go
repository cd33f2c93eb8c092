package journal

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func begin(t *testing.T, j *Journal, subject string) *Create {
	c := j.Begin(subject)
	require.Empty(t, c.Key)
	require.NoError(t, c.Record(RandomKey()))
	return c
}

// kill does to a journal what the end of its process does.
func kill(t *testing.T, j *Journal) { require.NoError(t, j.lock.Close()) }

func TestEachCreateOfAKilledRunIsTakenOverOnce(t *testing.T) {
	dir := t.TempDir()
	killed := Open(dir)
	keys := []string{begin(t, killed, "twin").Key, begin(t, killed, "twin").Key}
	assert.Empty(t, Open(dir).Begin("twin").Key, "its process lives")
	kill(t, killed)

	next, alias := Open(dir), Open(dir)
	assert.Empty(t, next.Begin("other").Key)
	assert.Empty(t, alias.Begin("other").Key)
	assert.ElementsMatch(t, keys, []string{next.Begin("twin").Key, alias.Begin("twin").Key})
	assert.Empty(t, next.Begin("twin").Key)
}

func TestWhatTheNextRunFinds(t *testing.T) {
	for name, c := range map[string]struct {
		end    func(*testing.T, *Journal, *Create)
		isLeft bool
	}{
		"finished, and closed":           {func(_ *testing.T, j *Journal, c *Create) { c.Finish(); j.Close() }, false},
		"finished, and killed":           {func(t *testing.T, j *Journal, c *Create) { c.Finish(); kill(t, j) }, true},
		"dropped, and killed":            {func(t *testing.T, j *Journal, c *Create) { c.Drop(); kill(t, j) }, false},
		"abandoned by a living process":  {func(_ *testing.T, _ *Journal, c *Create) { c.Abandon() }, true},
		"abandoned, and seen in a state": {func(_ *testing.T, j *Journal, c *Create) { c.Abandon(); Open(j.dir).Forget(c.Key) }, false},
	} {
		t.Run(name, func(t *testing.T) {
			j := Open(t.TempDir())
			j.KeepUntilClose()
			c.end(t, j, begin(t, j, "subject"))
			assert.Equal(t, c.isLeft, Open(j.dir).Begin("subject").Key != "")
		})
	}
}

func TestFinishedCreateIsNotLeftByAProcessThatNeverCloses(t *testing.T) {
	j := Open(t.TempDir())
	begin(t, j, "subject").Finish()
	kill(t, j)
	assert.Empty(t, Open(j.dir).Begin("subject").Key)
}

func TestStoredNamesStillOpen(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, touch(filepath.Join(dir, "creates", "59b271ae1bbcb1d31d41929817f4b16f_key-1_none")))
	assert.Equal(t, "key-1", Open(dir).Begin(Subject("a", "b")).Key)
}

func TestWhereNothingCanBeWritten(t *testing.T) {
	notAFolder := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(notAFolder, nil, 0o600))
	j := Open(notAFolder)
	require.Error(t, j.Begin("subject").Record(RandomKey()))
	require.Error(t, j.NoteTakeover("subject", time.Now()))
	assert.True(t, j.Release("subject", time.Time{}), "this process still knows")
}

func TestOnlyAnOlderOwnerYieldsToATakeover(t *testing.T) {
	now := time.Now()
	for since, yields := range map[time.Time]bool{now.Add(-time.Minute): true, now: false, now.Add(time.Minute): false} {
		dir := t.TempDir()
		require.NoError(t, Open(dir).NoteTakeover("subject", now))
		assert.Equal(t, yields, Open(dir).Release("subject", since))
		assert.False(t, Open(dir).Release("subject", since), "a takeover excuses one destroy")
	}
}
