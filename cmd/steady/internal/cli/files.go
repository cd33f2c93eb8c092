package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/steady-sdk/steady/rulefile"
)

// fileError is a file that could not be used, with all its faults.
type fileError struct {
	label  string
	faults rulefile.Faults
	// notFound says that the only faults are names which nothing has.
	notFound bool
}

func (e fileError) Error() string { return e.label + ": " + e.faults.Error() }

// lines has one line for each fault.
func (e fileError) lines() []string {
	return mapped(e.faults, func(f rulefile.Fault) string { return e.label + ": " + f.Error() })
}

type faultJSON struct {
	File string `json:"file"`
	rulefile.Fault
}

func (e fileError) docs() []faultJSON {
	return mapped(e.faults, func(f rulefile.Fault) faultJSON { return faultJSON{e.label, f} })
}

func fileLabel(name string) string {
	if name == "-" {
		return "standard input"
	}
	return name
}

func newFileError(name string, err error) fileError {
	faults, ok := errors.AsType[rulefile.Faults](err)
	if fault, single := errors.AsType[rulefile.Fault](err); single {
		faults = rulefile.Faults{fault}
	} else if !ok {
		faults = rulefile.Faults{{Message: err.Error()}}
	}
	return fileError{label: fileLabel(name), faults: faults}
}

// pipedInput is a file that cannot be read a second time, such as standard input.
type pipedInput struct {
	name    string
	content []byte
}

// readFile parses a file, or standard input if the name is "-".
func readFile[T any](ctx context.Context, a *app, name string, parse func(io.Reader) (T, error)) (T, error) {
	type result struct {
		value T
		piped *pipedInput
		err   error
	}
	read := func() result {
		in, rereadable := a.Stdin, false
		if name != "-" {
			f, err := os.Open(name)
			if err != nil {
				return result{err: invalidf("%w", err)}
			}
			defer func() { _ = f.Close() }() // It was only read.
			info, err := f.Stat()
			in = f
			rereadable = err == nil && info.Mode().IsRegular() && name != "/dev/stdin" && !strings.HasPrefix(name, "/dev/fd/")
		}
		var content bytes.Buffer
		value, err := parse(io.TeeReader(in, &content))
		switch {
		case err != nil:
			return result{err: newFileError(name, err)}
		case rereadable:
			return result{value: value}
		}
		return result{value: value, piped: &pipedInput{name, content.Bytes()}}
	}
	// A pipe or a terminal can block for ever, and must not outlast Ctrl-C.
	done := make(chan result, 1)
	go func() { done <- read() }()
	select {
	case r := <-done:
		a.piped = r.piped
		return r.value, r.err
	case <-ctx.Done():
		var none T
		return none, ctx.Err()
	}
}

// save copies the input to a temporary file that only its owner can read, and returns the file's name.
func (p *pipedInput) save() (string, error) {
	f, err := os.CreateTemp("", "steady-resume-*")
	if err != nil {
		return "", err
	}
	_, writeErr := f.Write(p.content)
	if err := errors.Join(writeErr, f.Close()); err != nil {
		return "", fmt.Errorf("writing %s: %w", f.Name(), err)
	}
	return f.Name(), nil
}
