package conformance

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/steady-sdk/steady/resilient"
	"github.com/steady-sdk/steady/sim"
)

// callLimit ends the waits that are left to the caller's context, such as that for a job behind a frozen cache.
const callLimit = 15 * time.Minute

// trial runs one scenario and judges it by the true state.
type trial struct {
	*world
	scenario scenario
	// disturb starts the faults of a step, and calm ends them. Both may be nil.
	disturb func(s step)
	calm    func()
	// wait lets late writes, jobs and staleness end.
	wait func()
	// faulted reports whether a call had a reason to fail.
	faulted func() bool
	// restarts gives each step new clients, as if another process made it.
	restarts bool
	// retriesAtOnce repeats a failed call at once, before it waits.
	retriesAtOnce bool
	// unfinishable says that the API itself may have failed the object for good.
	unfinishable bool

	step        int
	failedCalls int
	// results holds what the calls returned, by the length of the request log at that time.
	results map[int][]string
	// repeatedInDoubt says that the latest call repeats one of unknown outcome at once.
	repeatedInDoubt bool
	// leftMisledWrite says that an earlier step's new clients wrote from an old state, and the write landed after that step.
	leftMisledWrite bool
	// stepStart and callStart are the lengths of the request log when the latest step and call began.
	stepStart, callStart int
}

// violation is a broken promise.
type violation struct {
	kind   string
	detail string
}

// The kinds of violation.
const (
	wrongState    = "nil on a wrong state"
	undone        = "undone later"
	doubled       = "doubled"
	lost          = "lost"
	unwarned      = "took effect, yet its error is not ErrOutcomeUnknown"
	falseNotFound = "ErrNotFound for an object that exists"
	needlessError = "failed with no fault"
	unfinished    = "calling again does not finish it"
)

// run returns the first violation, or nil.
func (tr *trial) run() *violation {
	tr.results = map[int][]string{}
	for i, s := range tr.scenario.steps {
		tr.step = i
		tr.stepStart = len(tr.sim.Requests())
		if tr.hasNewClients() {
			tr.connect()
		}
		finished, v := tr.runStep(s)
		if !finished || v != nil {
			return v
		}
		if tr.hasNewClients() && isMisledWriteOnItsWay(tr.stepRequests()) {
			tr.leftMisledWrite = true
		}
	}
	tr.wait()
	return tr.check(undone, tr.scenario.steps[tr.step].want)
}

// hasNewClients reports whether the current step's clients know nothing of the steps before it.
func (tr *trial) hasNewClients() bool { return tr.restarts && tr.step > 0 }

func (tr *trial) stepRequests() []sim.Request { return tr.sim.Requests()[tr.stepStart:] }

func (tr *trial) callRequests() []sim.Request { return tr.sim.Requests()[tr.callStart:] }

func (tr *trial) runStep(s step) (finished bool, v *violation) {
	before := tr.scenario.state()
	if tr.disturb != nil {
		tr.disturb(s)
	}
	v, err := tr.attempt(s, s.call)
	if tr.calm != nil {
		tr.calm()
	}
	if v != nil || err == nil {
		return true, v
	}
	tr.failedCalls++
	if !tr.faulted() {
		return false, &violation{needlessError, err.Error()}
	}
	if tr.unfinishable {
		tr.wait()
		return false, tr.checkInvariant()
	}

	finish := s.finish
	if finish == nil {
		finish = s.call
	}
	if tr.retriesAtOnce && !s.once {
		tr.repeatedInDoubt = errors.Is(err, resilient.ErrOutcomeUnknown)
		v, err = tr.attempt(s, finish)
		if v != nil {
			return true, v
		}
		tr.repeatedInDoubt = false
		if err == nil {
			return true, nil
		}
	}
	// A cache that counts hits can outlast one more call, so there are two.
	for range 2 {
		tr.wait()
		if s.once && tr.scenario.state() != before {
			return true, tr.checkEffectOfFailure(s, err)
		}
		v, err = tr.attempt(s, finish)
		if v != nil || err == nil {
			return true, v
		}
	}
	return false, &violation{unfinished, err.Error()}
}

// attempt makes one call, and checks what must hold after it.
func (tr *trial) attempt(s step, do call) (*violation, error) {
	ctx, cancel := context.WithTimeout(tr.t.Context(), callLimit)
	defer cancel()
	tr.callStart = len(tr.sim.Requests())
	err := do(ctx)
	logged := len(tr.sim.Requests())
	tr.results[logged] = append(tr.results[logged], fmt.Sprintf("%s step %d: %v", time.Now().Format("04:05.000"), tr.step+1, err))
	if errors.Is(err, resilient.ErrNotFound) {
		return &violation{falseNotFound, err.Error()}, err
	}
	if err != nil {
		return tr.checkInvariant(), err
	}
	if s.unconfirmed {
		tr.wait()
	}
	return tr.check(wrongState, s.want), nil
}

// checkEffectOfFailure is for a call that must not be repeated. If it took effect, its error must have warned of that.
func (tr *trial) checkEffectOfFailure(s step, err error) *violation {
	if !errors.Is(err, resilient.ErrOutcomeUnknown) {
		return &violation{unwarned, err.Error()}
	}
	return tr.check(wrongState, s.want)
}

func (tr *trial) check(kind, want string) *violation {
	if v := tr.checkInvariant(); v != nil {
		return v
	}
	if got := tr.scenario.state(); got != want {
		return &violation{kind, fmt.Sprintf("the true state is %q, want %q", got, want)}
	}
	return nil
}

func (tr *trial) checkInvariant() *violation {
	if tr.scenario.invariant == nil {
		return nil
	}
	return tr.scenario.invariant()
}

// story describes v, with the calls and the requests that led to it.
func (tr *trial) story(v *violation) string {
	const shownReads = 12
	var lines []string
	reads := 0
	for i, r := range tr.sim.Requests() {
		if len(tr.results[i]) > 0 {
			lines = append(lines, tr.results[i]...)
			reads = 0
		}
		reads++
		if r.Method != http.MethodGet {
			reads = 0
		}
		if reads <= shownReads {
			lines = append(lines, describe(r))
		}
	}
	lines = append(lines, tr.results[len(tr.sim.Requests())]...)
	return fmt.Sprintf("%s, in step %d (new clients for each step: %t): %s\n%s", v.kind, tr.step+1, tr.restarts, v.detail, strings.Join(lines, "\n"))
}

func describe(r sim.Request) string {
	method, path, _ := strings.Cut(r.Route, " ")
	line := fmt.Sprintf("%s   %s %s %d %s", r.At.Format("04:05.000"), method, path[max(len(path)-40, 0):], r.Status, r.Fault)
	if r.Cached {
		line += " cached"
	}
	if r.Lagged {
		line += " lagged"
	}
	if r.Applied {
		line += " applied"
	}
	return line
}
