package conformance

import (
	"maps"
	"net/http"
	"slices"
	"sync"

	"github.com/steady-sdk/steady/sim"
)

// These are things that no client can detect. In each, the client gets the very replies
// that it would get in another run where all is well. docs/guarantees.md lists them.
const (
	unseenWrite    = "a new client's last reads are from before another's write"
	hiddenCreate   = "a create of unknown outcome is called again while a frozen cache hides what it made"
	overtakenWrite = "a failed write lands after a later one"
)

// excuse names the reason why no client could have avoided v, or returns "". Each reason
// needs a bound that was not stated, and the request log must show that it really happened.
func excuse(tr *trial, c conditions, v *violation, overtaken bool) string {
	mayBeStale := c.staleness.hides && c.bounds.poll.MaxStaleness == 0
	mayLandLate := c.bounds.poll.MaxWriteDelay == 0
	// A fresh read shows a write that has landed before the call returns.
	landedUnseen := v.kind == undone || (v.kind == wrongState && c.staleness.hides)
	misled := v.kind == wrongState || v.kind == doubled || v.kind == lost || v.kind == falseNotFound
	switch {
	case mayLandLate && landedUnseen && overtaken:
		return overtakenWrite
	case mayBeStale && misled && tr.hasNewClients() && endedOnOldState(tr.stepRequests()):
		return unseenWrite
	case mayBeStale && misled && tr.leftMisledWrite:
		return unseenWrite
	case c.staleness.frozen && v.kind == doubled && tr.repeatedInDoubt && endedOnOldState(tr.callRequests()):
		return hiddenCreate
	}
	return ""
}

func isOld(r sim.Request) bool { return r.Cached || r.Lagged }

// endedOnOldState reports whether, up to the first write, the last read of some path was an old one.
// Earlier reads may have been fresh, but without a memory a client cannot tell which of two replies is newer.
func endedOnOldState(requests []sim.Request) bool {
	lastWasOld := map[string]bool{}
	for _, r := range requests {
		if r.Applied {
			break
		}
		answered := r.Status == http.StatusOK || r.Status == http.StatusNotFound
		if r.Method != http.MethodGet || !answered || r.Fault == sim.Truncate {
			continue
		}
		lastWasOld[r.Path] = isOld(r)
	}
	return slices.Contains(slices.Collect(maps.Values(lastWasOld)), true)
}

// isMisledWriteOnItsWay reports whether a write that followed old reads has yet to land.
func isMisledWriteOnItsWay(requests []sim.Request) bool {
	write := slices.IndexFunc(requests, isOnItsWay)
	return write >= 0 && endedOnOldState(requests[:write])
}

// lateWrites notices a write that is still on its way when a different one takes effect.
type lateWrites struct {
	sim *sim.Server

	mu      sync.Mutex
	anyLate bool
	passed  []int // These are the Seq numbers of such writes.
	waiting []int // These are the Seq numbers of the writes that were on their way when the last reply left.
}

// note is for [sim.Options.OnRequest].
func (l *lateWrites) note(latest sim.Request) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.anyLate = l.anyLate || isLate(latest)
	if !l.anyLate {
		return
	}
	writes := l.sim.Writes()
	waitingBefore := l.waiting
	l.waiting = nil
	for i, w := range writes {
		if isOnItsWay(w) {
			l.waiting = append(l.waiting, w.Seq)
		}
		// A slow write takes effect at once, so a late one can land behind it before its reply leaves.
		landedDuringReply := latest.Fault == sim.Slow && slices.Contains(waitingBefore, w.Seq)
		overtakes := func(next sim.Request) bool { return next.Applied && !sameWrite(w, next) }
		if (isOnItsWay(w) || landedDuringReply) && slices.ContainsFunc(writes[i+1:], overtakes) {
			l.passed = append(l.passed, w.Seq)
		}
	}
}

func isLate(w sim.Request) bool { return w.Fault == sim.LateWrite || w.Fault == sim.HangWrite }

func isOnItsWay(w sim.Request) bool { return isLate(w) && !w.Applied }

// anyOvertaken reports whether one of those writes has since taken effect.
func (l *lateWrites) anyOvertaken() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.ContainsFunc(l.sim.Writes(), func(w sim.Request) bool { return w.Applied && slices.Contains(l.passed, w.Seq) })
}

func sameWrite(a, b sim.Request) bool {
	return a.Method == b.Method && a.Path == b.Path && a.Body == b.Body
}
