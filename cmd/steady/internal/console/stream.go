// Package console writes for people and for pipes. Whatever goes through it is
// escaped, so that text from a server or a file cannot control a terminal.
package console

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"syscall"
	"text/tabwriter"

	"golang.org/x/term"
)

// Stream is standard output or standard error. It is safe for concurrent use.
type Stream struct {
	Writer   io.Writer
	Terminal bool
	// Width gives a terminal's columns. It is nil where a line cannot be redrawn.
	Width func() int

	mu     sync.Mutex
	status string
	err    error
}

// IsTerminal reports whether f is a terminal.
func IsTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// Open returns the stream that writes to f.
func Open(f *os.File) *Stream {
	s := &Stream{Writer: f, Terminal: IsTerminal(f)}
	if s.Terminal && os.Getenv("TERM") != "dumb" {
		s.Width = func() int {
			if columns, _, err := term.GetSize(int(f.Fd())); err == nil && columns > 0 {
				return columns
			}
			return 80
		}
	}
	return s
}

// Linef writes exactly one line.
func (s *Stream) Linef(format string, args ...any) { s.Lines(fmt.Sprintf(format, args...)) }

// Lines writes each string as one line.
func (s *Stream) Lines(lines ...string) {
	var b strings.Builder
	for _, line := range lines {
		b.WriteString(Escape(line) + "\n")
	}
	s.print(b.String())
}

// Source writes a program's text, and keeps the tabs that indent it.
func (s *Stream) Source(text string) {
	var b strings.Builder
	for line := range strings.Lines(text) {
		code := strings.TrimLeft(line, "\t")
		indent := line[:len(line)-len(code)]
		b.WriteString(indent + Escape(strings.TrimSuffix(code, "\n")) + "\n")
	}
	s.print(b.String())
}

// Table writes rows in aligned columns. An empty cell shows as a dash.
func (s *Stream) Table(header []string, rows [][]string) {
	s.Lines(Align(append([][]string{header}, rows...))...)
}

// Align is the lines that [Stream.Table] writes.
func Align(rows [][]string) []string {
	var b strings.Builder
	w := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = Escape(cell)
			if cell == "" {
				cells[i] = "-"
			}
		}
		_, _ = fmt.Fprintln(w, strings.Join(cells, "\t")) // a Builder cannot fail
	}
	_ = w.Flush()
	return strings.FieldsFunc(b.String(), func(r rune) bool { return r == '\n' })
}

// JSON writes v as one indented document.
func (s *Stream) JSON(v any) error {
	var b bytes.Buffer
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	if err := enc.Encode(v); err != nil {
		return err
	}
	s.print(escapeJSON(b.String()))
	return nil
}

// Err is the first failure to write, other than to a reader that has left.
func (s *Stream) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if errors.Is(s.err, syscall.EPIPE) {
		return nil
	}
	return s.err
}

// print writes text above the status line.
func (s *Stream) print(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.redraw(text, s.status)
}

// setStatus replaces the last line, which is cut to fit so that it never wraps.
func (s *Stream) setStatus(status string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	runes := []rune(Escape(status))
	s.redraw("", string(runes[:min(len(runes), max(s.Width()-1, 0))]))
}

func (s *Stream) redraw(text, status string) {
	if s.status != "" {
		text = "\r\x1b[K" + text
	}
	s.status = status
	if s.err == nil {
		_, s.err = io.WriteString(s.Writer, text+status)
	}
}
