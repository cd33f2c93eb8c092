package console

import (
	"bufio"
	"context"
	"io"
	"strings"
)

// Ask puts a question and reports whether the next line of in says yes.
// Anything else, the end of the input included, is no.
func (s *Stream) Ask(ctx context.Context, in io.Reader, question string) (bool, error) {
	s.print(Escape(question) + " [y/N] ")
	lines := make(chan string, 1)
	go func() { // a read of a terminal cannot be cancelled, so it may be left behind
		line, _ := bufio.NewReader(io.LimitReader(in, 4096)).ReadString('\n')
		lines <- line
	}()
	select {
	case <-ctx.Done():
		s.Lines("")
		return false, ctx.Err()
	case line := <-lines:
		if !strings.HasSuffix(line, "\n") {
			s.Lines("")
			return false, nil
		}
		answer := strings.ToLower(strings.TrimSpace(line))
		return answer == "y" || answer == "yes", nil
	}
}
