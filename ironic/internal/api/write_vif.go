package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/ironic/internal/plan"
	"github.com/steady-sdk/steady/resilient"
)

// ErrLinkRefused means that the switch driver failed on a VIF or a subport that the APIs had accepted.
var ErrLinkRefused = errors.New("the switch driver refused the link")

// Ironic changes its own record of a VIF before it calls Neutron, and does not undo that if Neutron fails.
var (
	errLeftBound   = errors.New("the port is detached in Ironic, and still bound in Neutron")
	errLeftUnbound = errors.New("the port is attached in Ironic, and not bound in Neutron")
)

// errMisplaced is what trait-based networking leads to.
var errMisplaced = errors.New("the port was attached to another link than the one that was named, as Ironic does under trait-based networking")

// pollsBeforeRepair is how many polls in a row must show that an attach has gone wrong, where one might be out of date.
const pollsBeforeRepair = 5

// attachment is both services' view of one VIF on one link.
type attachment struct {
	link   link
	port   neutronPort // It is zero if Neutron has no such port.
	locked bool        // Ironic is still at work on the node. It records a VIF before it binds or unbinds it.
}

func (w *Writer) attachmentReader(step plan.Step, isDone func(attachment) bool) func(context.Context) (attachment, error) {
	return func(ctx context.Context) (a attachment, err error) {
		a.link, err = w.linkReader(step.Link)(ctx)
		if err != nil {
			return a, err
		}
		a.port, err = w.readPort(ctx, step.Port)
		if err != nil && !errors.Is(err, resilient.ErrNotFound) {
			return a, err
		}
		if isDone(a) {
			return a, nil
		}
		node, err := w.readNode(ctx, w.nodeID)
		a.locked = node.isLocked()
		return a, err
	}
}

// ensureAttachment runs an attach or a detach, and notes its effect on both objects.
func (w *Writer) ensureAttachment(ctx context.Context, write resilient.Write[attachment]) error {
	a, err := ensure(ctx, w, write)
	isVerdict := errors.Is(err, ErrLinkRefused) || errors.Is(err, errMisplaced)
	if err != nil && !isVerdict {
		return err
	}
	w.linkHistory(a.link.ID).NoteWrite(a.link)
	if a.port.ID != "" {
		w.portHistory(a.port.ID).NoteWrite(a.port)
	}
	return err
}

// attach starts afresh, once, if the first try ends halfway. Ironic refuses to attach a VIF that it lists.
func (w *Writer) attach(ctx context.Context, step plan.Step) error {
	err := w.tryAttach(ctx, step)
	if errors.Is(err, errMisplaced) {
		return errors.Join(err, w.detach(ctx, step))
	}
	if !errors.Is(err, errLeftUnbound) {
		return err
	}
	if err := w.detach(ctx, step); err != nil {
		return err
	}
	return w.tryAttach(ctx, step)
}

// tryAttach is POST /v1/nodes/{id}/vifs. Ironic may answer 204 whatever the switch driver says, so Neutron's binding decides.
func (w *Writer) tryAttach(ctx context.Context, step plan.Step) error {
	before, err := w.readPort(ctx, step.Port)
	if err != nil {
		return err
	}
	if before.Host != "" && before.Host != w.nodeID { // Ironic would take it from that host.
		return fmt.Errorf("%w: the Neutron port %s is now in use on %s", resilient.ErrConflict, step.Port, rest.Printable(before.Host))
	}
	selector := "port_uuid"
	if step.Link.IsBond {
		selector = "portgroup_uuid"
	}
	problem := func(a attachment) string {
		if a.link.InternalInfo.VIF != step.Port {
			return "Ironic does not list it"
		}
		want := step.Binding
		want.BondMode = a.link.Mode // A new group's may be the server's choice.
		return a.port.binding().Problem(want)
	}
	send := w.ironic.sender(http.MethodPost, map[string]string{"id": step.Port, selector: step.Link.ID}, "nodes", w.nodeID, "vifs")
	judge := attachJudge{step: step, node: w.nodeID, revision: before.Revision, problem: problem}
	return w.ensureAttachment(ctx, resilient.Write[attachment]{
		Send: func(ctx context.Context) (resilient.Sent, error) {
			sent, err := send(ctx)
			judge.sendErr = err
			return sent, err
		},
		Read:     w.attachmentReader(step, func(a attachment) bool { return problem(a) == "" }),
		Check:    judge.check,
		Want:     "an active binding in Neutron",
		Describe: problem,
	})
}

// attachJudge tells from the reads what has become of an attach.
type attachJudge struct {
	step     plan.Step
	node     string
	revision int // It is the Neutron port's before the attach.
	problem  func(attachment) string
	sendErr  error

	suspicion error // It is what the last polls suggest has gone wrong.
	polls     int
}

func (j *attachJudge) check(a attachment) (resilient.Progress, error) {
	recorded := a.link.InternalInfo.VIF == j.step.Port
	isNew := a.port.Revision > j.revision
	if isNew && j.problem(a) == "" {
		return resilient.Done, nil
	}

	var suspicion error
	switch {
	case a.locked:
	case isNew && recorded && a.port.binding().Failed:
		return resilient.NotYet, j.refusal()
	case !recorded && isMACRefused(j.sendErr):
		return resilient.NotYet, fmt.Errorf("%w: Neutron would not give its port %s the link's MAC address, which another port on the network may hold", ErrLinkRefused, j.step.Port)
	case isNew && !recorded && a.port.Host == j.node:
		suspicion = errMisplaced
	case recorded && j.sendErr != nil && a.port.Host == "":
		suspicion = errLeftUnbound
	case recorded && rest.Status(j.sendErr) == http.StatusInternalServerError && !a.port.isActive():
		suspicion = ErrLinkRefused // The driver has bound the port, and then failed on the switch.
	}
	if !errors.Is(suspicion, j.suspicion) {
		j.suspicion, j.polls = suspicion, 0
	}
	j.polls++
	switch {
	case j.polls >= pollsBeforeRepair && errors.Is(suspicion, ErrLinkRefused):
		return resilient.NotYet, j.refusal()
	case j.polls >= pollsBeforeRepair && suspicion != nil:
		return resilient.NotYet, suspicion
	case recorded || a.locked || suspicion != nil:
		return resilient.InProgress, nil
	}
	return resilient.NotYet, nil
}

func (j *attachJudge) refusal() error {
	return fmt.Errorf("%w: Neutron could not bind its port %s to the switch ports %q", ErrLinkRefused, j.step.Port, j.step.Binding.SwitchPorts)
}

// detach is DELETE /v1/nodes/{id}/vifs/{vif}. It is done when Ironic has dropped the VIF and Neutron has unbound it.
func (w *Writer) detach(ctx context.Context, step plan.Step) error {
	if step.Network.ID == "" {
		// The plan takes the port for deleted because a list lacked it. A stale list must not take a link down.
		if _, err := w.readPort(ctx, step.Port); !errors.Is(err, resilient.ErrNotFound) {
			return errors.Join(fmt.Errorf("%w: Neutron does not list its port %s, yet does not say that it is gone", resilient.ErrConflict, step.Port), err)
		}
	}
	isDone := func(a attachment) bool { return a.link.InternalInfo.VIF != step.Port && a.port.Host != w.nodeID }
	err := w.ensureAttachment(ctx, resilient.Write[attachment]{
		Send: w.ironic.sender(http.MethodDelete, nil, "nodes", w.nodeID, "vifs", step.Port),
		Read: w.attachmentReader(step, isDone),
		Check: func(a attachment) (resilient.Progress, error) {
			switch {
			case a.locked:
				return resilient.InProgress, nil
			case a.link.InternalInfo.VIF != step.Port && a.port.Host == w.nodeID:
				return resilient.NotYet, errLeftBound
			}
			return resilient.DoneIf(isDone(a)), nil
		},
		Want: "the port to be detached and unbound",
		Describe: func(a attachment) string {
			return fmt.Sprintf("Ironic lists %q, and the port is bound to %q", a.link.InternalInfo.VIF, a.port.Host)
		},
	})
	if errors.Is(err, errLeftBound) {
		return w.unbind(ctx, step)
	}
	return err
}
