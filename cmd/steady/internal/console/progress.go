package console

import (
	"fmt"
	"strings"
	"sync"
	"time"
)

// Progress is a line at the foot of a terminal that is redrawn while work goes
// on. On any other stream it writes nothing.
type Progress struct {
	mu                  sync.Mutex
	done, failed, total int

	stop    chan struct{}
	drawing sync.WaitGroup
}

// Progress starts a progress line. With a total below 2 it has no bar.
func (s *Stream) Progress(label string, total int) *Progress {
	p := &Progress{total: total, stop: make(chan struct{})}
	if s.Width == nil {
		return p
	}
	p.drawing.Go(func() {
		defer s.setStatus("")
		began, tick := time.Now(), time.NewTicker(100*time.Millisecond)
		defer tick.Stop()
		for frame := 0; ; frame++ {
			select {
			case <-p.stop:
				return
			case <-tick.C:
				s.setStatus(fmt.Sprintf("%c %s%s %s", `|/-\`[frame%4], label, p.bar(), time.Since(began).Truncate(time.Second)))
			}
		}
	})
	return p
}

// Add counts one more item as finished.
func (p *Progress) Add(failed bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.done++
	if failed {
		p.failed++
	}
}

// Stop erases the line.
func (p *Progress) Stop() {
	close(p.stop)
	p.drawing.Wait()
}

func (p *Progress) bar() string {
	const width = 24
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.total < 2 {
		return ""
	}
	bar := fmt.Sprintf(" [%-*s] %d/%d", width, strings.Repeat("#", width*p.done/p.total), p.done, p.total)
	if p.failed > 0 {
		bar += fmt.Sprintf(", %d failed", p.failed)
	}
	return bar
}
