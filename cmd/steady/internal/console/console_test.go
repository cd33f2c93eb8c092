package console_test

import (
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/steady-sdk/steady/cmd/steady/internal/console"
)

func TestEscapeKeepsWhatIsPrintable(t *testing.T) {
	assert.Equal(t, `é 東 "q" \ \x1b\x7f\u0085\u2028\xff\n`, console.Escape("é 東 \"q\" \\ \x1b\x7f\u0085\u2028\xff\n"))
}

func TestShellWords(t *testing.T) {
	assert.Equal(t, `--vlan=eth1=7,8 'my file' 'it'\''s' '$x' ''`, console.ShellWords("--vlan=eth1=7,8", "my file", "it's", "$x", ""))
}

func TestProgressStaysBelowTheLinesAndFitsTheTerminal(t *testing.T) {
	const erase, status = "\r\x1b[K", "| Work [######                  ] 1/4, 1"
	show := func(width func() int) string {
		var out strings.Builder
		synctest.Test(t, func(*testing.T) {
			s := &console.Stream{Writer: &out, Width: width}
			p := s.Progress("Work", 4)
			p.Add(true)
			time.Sleep(150 * time.Millisecond)
			s.Lines("one")
			p.Stop()
		})
		return out.String()
	}
	assert.Equal(t, status+erase+"one\n"+status+erase, show(func() int { return len(status) + 1 }))
	assert.Equal(t, "one\n", show(nil))
}

type failingWriter struct{ error }

func (w failingWriter) Write([]byte) (int, error) { return 0, w.error }

func TestAFullDiskIsAnErrorAndAClosedPipeIsNot(t *testing.T) {
	for cause, want := range map[error]error{syscall.ENOSPC: syscall.ENOSPC, syscall.EPIPE: nil} {
		s := &console.Stream{Writer: failingWriter{cause}}
		s.Lines("x")
		assert.Equal(t, want, s.Err())
	}
}
