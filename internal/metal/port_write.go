package metal

import (
	"context"
	"errors"
	"net/http"

	"github.com/steady-sdk/steady/internal/netplan"
	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/internal/sendmode"
	"github.com/steady-sdk/steady/resilient"
)

// PortWrite is one write to a port, whose replies are of type P.
type PortWrite[P any] struct {
	Client  *Client
	PortID  string
	Request rest.Request
	// Shown reports whether a port shows the write's effect.
	Shown func(*P) bool
	// Bonding says that the write bonds or disbonds. Bulk says that it does so for the whole bond.
	Bonding, Bulk bool
	// Layer is the layer that the write converts to, if it does.
	Layer netplan.Layer

	Accept  func(*P) error
	Fetch   func(ctx context.Context, id string) (*P, error)
	Convert func(*P) netplan.Port
}

// Do sends the write under the port's lock, and returns the reply. After a refusal
// or a lost reply it reads the port, and succeeds if that shows the write's effect.
func (w PortWrite[P]) Do(ctx context.Context) (*P, *rest.Response, error) {
	unlock, err := w.Client.LockPort(ctx, w.PortID)
	if err != nil {
		return nil, nil, err
	}
	defer unlock()

	fetch := func(ctx context.Context) (*P, error) { return w.Fetch(ctx, w.PortID) }
	if err := w.history().AwaitDoubt(ctx, w.Client.Poll, fetch); err != nil {
		return nil, nil, err
	}

	p, resp, err := rest.DoChecked(sendmode.Once(ctx), w.Client.Client, w.Request, w.Accept)
	switch {
	case err == nil:
		w.remember(p)
		return p, resp, nil
	case errors.Is(err, resilient.ErrOutcomeUnknown):
		p, err = w.confirmLostWrite(ctx, err)
		w.remember(p)
	case Refused(err):
		p, err = w.checkAlreadyDone(ctx, err)
	case errors.Is(err, resilient.ErrNotFound):
		err = ExplainPortNotFound(ctx, w.Client, err, fetch)
	}
	return p, resp, err
}

func (w PortWrite[P]) history() resilient.History[*P] {
	return PortHistory(w.Client, w.PortID, w.Convert)
}

// remember records a write that may have taken effect. p is the port after it, or nil.
func (w PortWrite[P]) remember(p *P) {
	shown := p != nil && w.Shown(p)
	if w.Bonding && (p == nil || w.Bulk || w.Convert(p).IsBond) {
		w.Client.forgetOtherPorts(w.PortID)
	}
	switch {
	case w.Layer != 0 && shown:
		w.Client.layerHistory(w.PortID).NoteWrite(w.Layer)
	case w.Layer != 0:
		w.Client.layerHistory(w.PortID).Forget()
	case shown:
		w.history().NoteWrite(p)
	default:
		w.history().Forget()
	}
}

// portRead is a port, and whether it shows the write's effect.
type portRead[P any] struct {
	port  *P
	shown bool
}

// read also asks the bond after a bulk write to one of its members, which says nothing of the others.
func (w PortWrite[P]) read(ctx context.Context) (portRead[P], error) {
	p, err := w.Fetch(ctx, w.PortID)
	if err != nil {
		return portRead[P]{}, err
	}
	state := w.Convert(p)
	shown := w.Shown(p) && !w.Client.ReportsOutdatedLayer(state)
	if !shown || !w.Bulk || state.IsBond {
		return portRead[P]{p, shown}, nil
	}
	if state.BondID == "" {
		return portRead[P]{p, false}, nil
	}
	bond, err := w.Fetch(ctx, state.BondID)
	if err != nil {
		return portRead[P]{}, resilient.HideNotFound(err)
	}
	return portRead[P]{p, w.Shown(bond)}, nil
}

func (w PortWrite[P]) readHistory() resilient.History[portRead[P]] {
	return PortHistory(w.Client, w.PortID, func(r portRead[P]) netplan.Port { return w.Convert(r.port) })
}

// confirmLostWrite hands a write whose outcome is unknown to [resilient.Ensure].
func (w PortWrite[P]) confirmLostWrite(ctx context.Context, lost error) (*P, error) {
	last, err := resilient.Ensure(ctx, resilient.Write[portRead[P]]{
		Send:       afterLostSend(lost, sender(w.Client, w.Request, w.Accept)),
		Repeatable: w.Request.Method == http.MethodDelete,
		Read:       w.read,
		Check:      func(r portRead[P]) (resilient.Progress, error) { return resilient.DoneIf(r.shown), nil },
		Poll:       w.Client.Poll,
		History:    w.readHistory(),
		Want:       "the port to show the write",
		Describe:   func(r portRead[P]) string { return w.Convert(r.port).String() },
	})
	if err != nil {
		return nil, err
	}
	return last.port, nil
}

// checkAlreadyDone returns the port if it needed no write, which the API refuses, and otherwise the refusal.
func (w PortWrite[P]) checkAlreadyDone(ctx context.Context, refusal error) (*P, error) {
	const tries = 2 // The second comes after a pause, in case the first was stale.
	policy := w.Client.Poll
	policy.Confirmations, policy.MaxStaleness = 1, 0
	readAgreeing := func(ctx context.Context) (portRead[P], error) {
		return w.readHistory().ReadConsistent(ctx, w.Client.Poll, w.read, func(a, b portRead[P]) bool { return a.shown == b.shown })
	}
	if policy.Timeout > 0 {
		policy.Timeout += tries * w.Client.Poll.MaxStaleness
	}
	tried := 0
	last, err := resilient.Poll(ctx, policy, readAgreeing, func(r portRead[P], err error) (bool, error) {
		tried++
		return r.shown || tried == tries, err
	})
	if err == nil && last.shown {
		return last.port, nil
	}
	if ctx.Err() != nil {
		return nil, errors.Join(refusal, ctx.Err())
	}
	return nil, refusal
}

// ExplainPortNotFound lets a write's 404 match ErrNotFound only if it is the port that is gone, and not a VLAN.
func ExplainPortNotFound[P any](ctx context.Context, c *Client, notFound error, fetchPort func(context.Context) (*P, error)) error {
	_, err := resilient.ReadConsistent(ctx, c.Poll, fetchPort, nil)
	if errors.Is(err, resilient.ErrNotFound) {
		return notFound
	}
	return resilient.HideNotFound(notFound)
}
