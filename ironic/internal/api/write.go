package api

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/ironic/internal/plan"
	"github.com/steady-sdk/steady/resilient"
)

// Writer carries out the steps of one plan, in order. Each step is one
// [resilient.Ensure] or [resilient.CreateOnce], and so has been read back when it returns.
type Writer struct {
	*View
	nodeID string
	start  *Snapshot // The plan was made from it.
	lease  *Lease
	seen   map[string]neutronPort // It has each Neutron port as the steps have last read it. One that is gone is zero.
	ports  map[string]string      // It gives the id of each port that a step has created, by its key.
	trunks map[string]string      // It gives the id of each trunk that a step has created, by its parent.
	added  []plan.Step            // These steps have given the switch driver subports that it is yet to confirm.
}

// NewWriter returns a Writer for a plan that was made from the snapshot, and is carried out under the lease.
func (v *View) NewWriter(start *Snapshot, lease *Lease) *Writer {
	return &Writer{
		View: v, nodeID: start.Node.ID, start: start, lease: lease,
		seen: map[string]neutronPort{}, ports: map[string]string{}, trunks: map[string]string{},
	}
}

// Result returns the snapshot that the plan was made from, with the Neutron ports as the steps have read them back.
// That is all of the node only if the steps were in place: see [plan.AreInPlace].
func (w *Writer) Result(ctx context.Context) (*Snapshot, error) {
	s := *w.start
	s.neutronPorts = maps.Clone(s.neutronPorts)
	maps.Copy(s.neutronPorts, w.seen)
	maps.DeleteFunc(s.neutronPorts, func(_ string, p neutronPort) bool { return p.ID == "" })
	return &s, w.finish(ctx, []*Snapshot{&s})
}

// PortID returns the id of a Neutron port that a step names by id or by key.
func (w *Writer) PortID(idOrKey string) string { return cmp.Or(w.ports[idOrKey], idOrKey) }

// Do carries out a step, but for its part in [Writer.ConfirmSubports].
// Its error never matches ErrNotFound, since a step's object is not the node.
func (w *Writer) Do(ctx context.Context, step plan.Step) error {
	step.Port = w.PortID(step.Port)
	step.Trunk = cmp.Or(step.Trunk, w.trunks[step.Port])
	if w.start.IsTenants() {
		step.Project = "" // A tenant can make objects only for its own.
	}
	err := w.do(ctx, step)
	if w.start.IsTenants() && rest.Status(err) == http.StatusForbidden {
		return fmt.Errorf("the policy of Neutron leaves that to an operator, or to the network's owner: %w", err)
	}
	if err != nil {
		return resilient.HideNotFound(err)
	}
	if len(step.Await) > 0 || (step.Kind == plan.AddSubports && step.Live) {
		w.added = append(w.added, step)
	}
	return nil
}

func (w *Writer) do(ctx context.Context, step plan.Step) error {
	switch step.Kind {
	case plan.CreateBond:
		return w.createBond(ctx, step)
	case plan.DeleteBond:
		return w.deleteBond(ctx, step)
	case plan.SetBondMode:
		return w.patchLink(ctx, step.Link, "/mode", step.Binding.BondMode, func(l link) bool { return l.Mode == step.Binding.BondMode })
	case plan.ForgetBond:
		return w.patchLink(ctx, step.Link, "/extra/"+lastGroupKey, nil, func(l link) bool { return l.extra(lastGroupKey) == "" })
	case plan.RememberBond:
		return w.rememberBond(ctx, step)
	case plan.Join, plan.Leave:
		return w.moveMember(ctx, step)
	case plan.StartMaintenance:
		return w.startMaintenance(ctx)
	case plan.EndMaintenance:
		return w.endMaintenance(ctx)
	case plan.Attach:
		return w.attach(ctx, step)
	case plan.Detach:
		return w.detach(ctx, step)
	case plan.CreatePort:
		return w.createPort(ctx, step)
	case plan.DeletePort:
		return w.deletePort(ctx, step)
	case plan.SetAddresses:
		return w.setAddresses(ctx, step)
	case plan.Mark, plan.Unmark:
		return w.setMark(ctx, step)
	case plan.ResetStatus:
		return w.resetStatus(ctx, step)
	case plan.Unbind:
		return w.unbind(ctx, step)
	case plan.CreateTrunk:
		return w.createTrunk(ctx, step)
	case plan.DeleteTrunk:
		return w.deleteTrunk(ctx, step)
	case plan.AddSubports, plan.RemoveSubports:
		return w.changeSubports(ctx, step)
	}
	return fmt.Errorf("a step of the unknown kind %q", step.Kind)
}

// ensure runs a write. Every one that this package sends is harmless to repeat, and waits for a locked node.
func ensure[T any](ctx context.Context, w *Writer, write resilient.Write[T]) (T, error) {
	write.Poll, write.Repeatable, write.Resend = w.poll, true, isLocked
	return resilient.Ensure(ctx, write)
}

// until makes a Check from a condition.
func until[T any](shown func(T) bool) func(T) (resilient.Progress, error) {
	return func(v T) (resilient.Progress, error) { return resilient.DoneIf(shown(v)), nil }
}
