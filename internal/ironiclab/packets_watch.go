package ironiclab

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"sync"
	"time"

	"github.com/stretchr/testify/require"
)

// patience is how long a [Watch] waits for its first reply, and for its last.
const patience = 5 * time.Second

// Watch pings a VLAN from a server, twenty times a second.
type Watch struct {
	vlan int
	stop func()

	mu      sync.Mutex
	replies []pingReply
}

type pingReply struct {
	at       time.Time
	sequence int
}

// Pings is what a [Watch] saw.
type Pings struct {
	VLAN, Sent, Lost int
	LongestGap       time.Duration // It is the longest time with no reply.
	Silent           bool          // The VLAN no longer answered at the end.
}

// Unbroken tells whether every ping was answered.
func (p Pings) Unbroken() bool { return p.Lost == 0 && !p.Silent }

func (p Pings) String() string {
	text := fmt.Sprintf("VLAN %d lost %d of %d pings, with a longest gap of %.1f s", p.VLAN, p.Lost, p.Sent, p.LongestGap.Seconds())
	if p.Silent {
		text += ", and is silent now"
	}
	return text
}

// Watch returns once the VLAN has answered. The server must be configured for it.
func (s *Server) Watch(vlan int) *Watch {
	s.t.Helper()
	ping := exec.Command(s.command, "ping", s.Name, strconv.Itoa(vlan), "-D", "-i", "0.05", "-c", "36000")
	output, err := ping.StdoutPipe()
	require.NoError(s.t, err)
	require.NoError(s.t, ping.Start())

	w := &Watch{vlan: vlan}
	var reader sync.WaitGroup
	reader.Go(func() { w.read(output) })
	w.stop = sync.OnceFunc(func() {
		_ = ping.Process.Signal(os.Interrupt) // It may have ended by itself, which Stop reports as silence.
		reader.Wait()
		_ = ping.Wait()
	})
	s.t.Cleanup(w.stop)
	require.True(s.t, w.awaitReply(), "VLAN %d does not answer", vlan)
	return w
}

var replyLine = regexp.MustCompile(`^\[(\d+)\.(\d{6})\] \d+ bytes from .* icmp_seq=(\d+)`)

func (w *Watch) read(output io.Reader) {
	lines := bufio.NewScanner(output)
	for lines.Scan() {
		match := replyLine.FindStringSubmatch(lines.Text())
		if match == nil {
			continue
		}
		microseconds, _ := strconv.ParseInt(match[1]+match[2], 10, 64)
		sequence, _ := strconv.Atoi(match[3])
		w.mu.Lock()
		w.replies = append(w.replies, pingReply{time.UnixMicro(microseconds), sequence})
		w.mu.Unlock()
	}
}

// awaitReply tells whether a reply arrives from now on.
func (w *Watch) awaitReply() bool {
	began := time.Now()
	for time.Since(began) < patience {
		time.Sleep(50 * time.Millisecond)
		w.mu.Lock()
		arrived := len(w.replies) > 0 && w.replies[len(w.replies)-1].at.After(began)
		w.mu.Unlock()
		if arrived {
			return true
		}
	}
	return false
}

// Stop counts the pings from the first that was answered to the last.
func (w *Watch) Stop() Pings {
	pings := Pings{VLAN: w.vlan, Silent: !w.awaitReply()}
	w.stop()
	first, previous := w.replies[0], w.replies[0]
	answered := map[int]bool{}
	for _, reply := range w.replies {
		if reply.sequence >= first.sequence {
			answered[reply.sequence] = true
		}
		pings.Sent = max(pings.Sent, reply.sequence-first.sequence+1)
		pings.LongestGap = max(pings.LongestGap, reply.at.Sub(previous.at))
		previous = reply
	}
	pings.Lost = pings.Sent - len(answered)
	return pings
}
