package conformance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/steady-sdk/steady/resilient"
	"github.com/steady-sdk/steady/sim"
)

const (
	// callLimit is longer than any call may take. The longest wait, for provisioning, takes an hour.
	callLimit = 3 * time.Hour
	// processStartTime passes between the end of one process and the first request of the next.
	processStartTime = 100 * time.Millisecond
)

var errEndless = errors.New("the call has not ended by itself")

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
	// judgeError, if it is set, reports whether the fault is reason enough for this error.
	judgeError func(s step, err error) bool
	// processes says who makes the calls. The default is one client.
	processes processes
	// stopLater arranges for stop to be called in the course of the next call.
	stopLater func(stop func())
	// retriesAtOnce repeats a failed call at once, before it waits.
	retriesAtOnce bool
	// unfinishable says that the API itself may have failed the object for good.
	unfinishable bool

	step        int
	failedCalls int
	// results holds what the calls returned, by the length of the request log at that time.
	results map[int][]string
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
	needlessError = "failed needlessly"
	endless       = "it waits for ever"
	unfinished    = "calling again does not finish it"
)

// run returns the first violation, or nil.
func (tr *trial) run() *violation {
	tr.results = map[int][]string{}
	for i, s := range tr.scenario.steps {
		tr.step = i
		tr.keyInDoubt = ""
		finished, v := tr.runStep(s)
		if !finished || v != nil {
			return v
		}
	}
	tr.wait()
	return tr.check(undone, tr.scenario.steps[tr.step].want)
}

func (tr *trial) hasManyProcesses() bool { return tr.processes != "" && tr.processes != oneClient }

// mayStop reports whether the step's first call is stopped. A create with a random key
// is never killed, because nothing would be left to find it by.
func (tr *trial) mayStop(s step) bool {
	return tr.processes == stoppedProcess || (tr.processes == killedProcess && !s.randomKey && !s.once)
}

func (tr *trial) runStep(s step) (finished bool, v *violation) {
	before := tr.scenario.state()
	if tr.disturb != nil {
		tr.disturb(s)
	}
	ctx, stop := context.WithCancel(tr.t.Context())
	defer stop()
	if tr.mayStop(s) {
		tr.stopLater(stop)
	}
	v, err := tr.attempt(ctx, s, s.call)
	wasStopped := ctx.Err() != nil
	if tr.calm != nil {
		tr.calm()
	}
	if v != nil || err == nil {
		return true, v
	}
	tr.failedCalls++
	if !wasStopped && !tr.faulted() {
		return false, &violation{needlessError, err.Error()}
	}
	if tr.judgeError != nil && !tr.judgeError(s, err) {
		return false, &violation{needlessError, err.Error()}
	}
	if !wasStopped || tr.processes != killedProcess {
		tr.passOn(err)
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
		v, err = tr.attempt(tr.t.Context(), s, finish)
		if v != nil || err == nil {
			return true, v
		}
	}
	// A cache that counts hits can outlast one more call, so there are two.
	for range 2 {
		tr.wait()
		if s.once && tr.scenario.state() != before {
			return true, tr.checkEffectOfFailure(s, err)
		}
		v, err = tr.attempt(tr.t.Context(), s, finish)
		if v != nil || err == nil {
			return true, v
		}
	}
	return false, &violation{unfinished, err.Error()}
}

// passOn does for the next call what the command's resume line does: it hands over the key
// of a create in doubt, and makes a new process wait out any other write in doubt.
func (tr *trial) passOn(err error) {
	doubt, ok := errors.AsType[*resilient.OutcomeUnknownError](err)
	switch {
	case !ok:
	case doubt.Key != "":
		tr.keyInDoubt = doubt.Key
	case tr.hasManyProcesses():
		time.Sleep(time.Until(tr.poll.DoubtEnds(cmp.Or(doubt.FailedAt, time.Now()))))
	}
}

// attempt makes one call, and checks what must hold after it.
func (tr *trial) attempt(ctx context.Context, s step, do call) (*violation, error) {
	if tr.hasManyProcesses() {
		time.Sleep(processStartTime)
		tr.connect()
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	// A deadline would take the place of the default timeouts.
	defer time.AfterFunc(callLimit, func() { cancel(errEndless) }).Stop()
	err := do(ctx)
	logged := len(tr.sim.Requests())
	tr.results[logged] = append(tr.results[logged], fmt.Sprintf("%s step %d: %v", time.Now().Format("04:05.000"), tr.step+1, err))
	if errors.Is(context.Cause(ctx), errEndless) {
		return &violation{endless, fmt.Sprint(err)}, err
	}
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
	return fmt.Sprintf("%s, in step %d: %s\n%s", v.kind, tr.step+1, v.detail, strings.Join(lines, "\n"))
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
