package document

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// maxFaults is how many faults are collected before a file is given up on.
const maxFaults = 100

// Fault is one thing that is wrong in a file.
type Fault struct {
	// Line counts from 1. It is 0 for a fault of the whole file.
	Line    int    `json:"line,omitempty"`
	Message string `json:"message"`
}

func (f Fault) Error() string {
	if f.Line == 0 {
		return f.Message
	}
	return fmt.Sprintf("line %d: %s", f.Line, f.Message)
}

// ErrorAt returns a [Fault].
func ErrorAt(line int, format string, args ...any) error {
	return Fault{line, fmt.Sprintf(format, args...)}
}

// Faults is everything that is wrong in a file, in the order of its lines.
type Faults []Fault

func (fs Faults) Error() string {
	lines := make([]string, len(fs))
	for i, f := range fs {
		lines[i] = f.Error()
	}
	return strings.Join(lines, "\n")
}

// Add records a fault once, however many aliases lead to it.
func (fs *Faults) Add(line int, format string, args ...any) {
	fault := Fault{line, fmt.Sprintf(format, args...)}
	if !fs.Full() && !slices.Contains(*fs, fault) {
		*fs = append(*fs, fault)
	}
}

// Full reports whether so many faults are known that the file is given up on.
func (fs Faults) Full() bool { return len(fs) >= maxFaults }

// Err is nil if there are no faults.
func (fs Faults) Err() error {
	if len(fs) == 0 {
		return nil
	}
	slices.SortStableFunc(fs, func(a, b Fault) int { return cmp.Compare(a.Line, b.Line) })
	if fs.Full() {
		return append(fs, Fault{Message: fmt.Sprintf("stopped after %d faults", maxFaults)})
	}
	return fs
}
