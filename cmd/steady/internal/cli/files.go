package cli

import (
	"context"
	"io"
	"os"
)

// readFile parses a file, or standard input if the name is "-".
func readFile[T any](ctx context.Context, a *app, name string, parse func(io.Reader) ([]T, error)) ([]T, error) {
	var items []T
	read := func() (err error) {
		label, in := "standard input", a.Stdin
		if name != "-" {
			f, err := os.Open(name)
			if err != nil {
				return invalidf("%w", err)
			}
			defer func() { _ = f.Close() }() // it was only read
			label, in = name, f
		}
		if items, err = parse(in); err != nil {
			return invalidf("%s: %w", label, err)
		}
		return nil
	}
	// A pipe or a terminal can block for ever, and must not outlast Ctrl-C.
	done := make(chan error, 1)
	go func() { done <- read() }()
	select {
	case err := <-done:
		return items, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
