// Package parallel runs work side by side: a few reads, the pages of a list, or a
// job on every member of a fleet. A panic in any of it reaches the caller's goroutine.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// group runs functions side by side. They run the user's callbacks, so a panic in
// one does not end the process: Wait raises it again. The zero value is ready.
type group struct {
	running sync.WaitGroup
	aborted atomic.Pointer[abort]
}

// abort is how a function ended, if it did not return.
type abort struct{ panicValue any }

// Go runs f in a goroutine.
func (g *group) Go(f func()) {
	g.running.Go(func() {
		returned := false
		defer func() {
			if !returned {
				g.aborted.CompareAndSwap(nil, &abort{recover()})
			}
		}()
		f()
		returned = true
	})
}

// Aborted reports whether a function has panicked, so that no more work should start.
func (g *group) Aborted() bool { return g.aborted.Load() != nil }

// Wait waits for all the functions, and then repeats the first panic or [runtime.Goexit].
func (g *group) Wait() {
	g.running.Wait()
	a := g.aborted.Load()
	switch {
	case a == nil:
	case a.panicValue == nil:
		runtime.Goexit()
	default:
		panic(a.panicValue)
	}
}

// ForEach calls f for 0 to n-1, at most limit at a time, and returns the error with the lowest index.
func ForEach(n, limit int, f func(i int) error) error {
	var (
		workers group
		next    atomic.Int64
		errs    = make([]error, n)
	)
	for range min(n, limit) {
		workers.Go(func() {
			for !workers.Aborted() {
				i := int(next.Add(1)) - 1
				if i >= n {
					return
				}
				errs[i] = f(i)
			}
		})
	}
	workers.Wait()
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}
