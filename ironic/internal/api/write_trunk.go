package api

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/ironic/internal/plan"
	"github.com/steady-sdk/steady/resilient"
)

// pollsForLiveTrunk is how many polls a driver gets to report a trunk on a live link as ACTIVE.
const pollsForLiveTrunk = 5

func (c *Cloud) readTrunk(ctx context.Context, id string) (trunk, error) {
	reply, err := get[trunkReply](ctx, c.neutron, url.Values{"fields": trunkFields()}, "trunks", id)
	return reply.Trunk, err
}

func (c *Cloud) trunkReader(id string) func(context.Context) (trunk, error) {
	return func(ctx context.Context) (trunk, error) { return c.readTrunk(ctx, id) }
}

// createTrunk is POST /v2.0/trunks. A port is the parent of one trunk at most, so its id is the key.
func (w *Writer) createTrunk(ctx context.Context, step plan.Step) error {
	created, err := resilient.CreateOnce(ctx, resilient.Creation[trunk]{
		Key: step.Port,
		Create: func(ctx context.Context, parent string) (trunk, error) {
			reply, err := createIn[trunkReply](ctx, w.Cloud, "trunk", map[string]any{"port_id": parent, "name": nameFor(w.nodeID)}, step.Project, step.Network.ID)
			if err != nil {
				return trunk{}, err
			}
			return reply.Trunk, nil
		},
		Find: func(ctx context.Context, parent string) ([]trunk, error) {
			trunks, err := listWhere[trunk](ctx, w.neutron, "trunks", trunkFields(), "port_id", parent)
			return slices.DeleteFunc(trunks, func(t trunk) bool { return t.Parent != parent }), err
		},
		ID: trunk.id, Get: w.readTrunk, Poll: w.poll, Memory: w.memory, Scope: "trunks",
	})
	w.trunks[step.Port] = created.ID
	if err != nil || !step.Live {
		return err
	}
	return w.confirmLiveTrunk(ctx, step, created.ID)
}

// confirmLiveTrunk refuses to go on unless the driver says that it has set the trunk up.
func (w *Writer) confirmLiveTrunk(ctx context.Context, step plan.Step, id string) error {
	polls := 0
	_, err := resilient.Poll(ctx, w.poll, w.trunkReader(id), func(t trunk, err error) (bool, error) {
		polls++
		switch {
		case resilient.IsPermanent(err):
			return false, err
		case err != nil || t.isActive() || polls < pollsForLiveTrunk:
			return err == nil && t.isActive(), nil
		}
		return false, rest.Invalid("DropLinks", "the switch driver has not, so %s has to go down for a moment: set DropLinks to allow it", rest.Escape(step.Link.Name))
	})
	return err
}

// deleteTrunk is DELETE /v2.0/trunks/{id}.
func (w *Writer) deleteTrunk(ctx context.Context, step plan.Step) error {
	_, err := ensure(ctx, w, resilient.Write[trunk]{
		Kind:    resilient.Delete,
		Guarded: true,
		Send:    w.neutron.sender(http.MethodDelete, nil, "trunks", step.Trunk),
		Read:    w.trunkReader(step.Trunk),
		History: w.trunkHistory(step.Trunk),
		Want:    "the trunk to be gone",
	})
	return err
}

// changeSubports is PUT /v2.0/trunks/{id}/add_subports or remove_subports.
func (w *Writer) changeSubports(ctx context.Context, step plan.Step) error {
	adding := step.Kind == plan.AddSubports
	action := "remove_subports"
	if adding {
		action = "add_subports"
	}
	var body []subport
	changed := map[plan.Subport]bool{}
	for _, sub := range step.Subports {
		sub.Port = w.PortID(sub.Port)
		changed[sub] = true
		if adding {
			body = append(body, subport{Port: sub.Port, Type: "vlan", Tag: sub.Tag})
		} else {
			body = append(body, subport{Port: sub.Port})
		}
	}
	shown := func(t trunk) bool {
		present := slices.DeleteFunc(t.subports(), func(sub plan.Subport) bool { return !changed[sub] })
		return (adding && len(present) == len(changed)) || (!adding && len(present) == 0)
	}
	_, err := ensure(ctx, w, resilient.Write[trunk]{
		Send:     w.neutron.sender(http.MethodPut, map[string]any{"sub_ports": body}, "trunks", step.Trunk, action),
		Read:     w.trunkReader(step.Trunk),
		Check:    until(shown),
		History:  w.trunkHistory(step.Trunk),
		Want:     "the trunk's new subports",
		Describe: func(t trunk) string { return fmt.Sprintf("the subports %v", t.subports()) },
	})
	return err
}

// ConfirmSubports waits for the switch driver to confirm the subports that it has been given since the last call.
// Neutron stores a subport before it calls the driver, and only logs the driver's failure.
func (w *Writer) ConfirmSubports(ctx context.Context) error {
	steps := w.added
	w.added = nil
	for _, step := range steps {
		if err := w.confirmSubports(ctx, step); err != nil {
			return resilient.HideNotFound(err)
		}
	}
	return nil
}

// subportReport is what Neutron shows of the driver's work on one trunk.
type subportReport struct {
	down        []plan.Subport
	trunkFailed bool
}

func (w *Writer) confirmSubports(ctx context.Context, step plan.Step) error {
	read := func(ctx context.Context) (subportReport, error) { return w.readSubports(ctx, step) }
	link := rest.Escape(step.Link.Name)
	last, err := resilient.Poll(ctx, w.poll, read, func(report subportReport, err error) (bool, error) {
		switch {
		case resilient.IsPermanent(err):
			return false, err
		case err == nil && report.trunkFailed && len(report.down) > 0:
			return false, fmt.Errorf("%w: it did not take %s on %s", ErrLinkRefused, plan.DescribeTags(report.down), link)
		}
		return err == nil && (len(report.down) == 0 || len(step.Await) == 0), nil
	})
	if err == nil || len(last.down) == 0 || last.trunkFailed || ctx.Err() != nil {
		return err
	}
	wanted := fmt.Sprintf("the switch driver to confirm %s on %s", plan.DescribeTags(last.down), link)
	return fmt.Errorf("%w. If the driver reports no subport's status, set TrustDriver, or set Verify to check the link yourself",
		rest.DescribeTimeout(err, wanted, "the status DOWN"))
}

// readSubports reads those that the step waits for, or else those that it has added.
func (w *Writer) readSubports(ctx context.Context, step plan.Step) (subportReport, error) {
	subports := step.Await
	if len(subports) == 0 {
		subports = step.Subports
	}
	var ids []string
	for _, sub := range subports {
		ids = append(ids, w.PortID(sub.Port))
	}
	ports, err := listWhere[neutronPort](ctx, w.neutron, "ports", portFields(), "id", ids...)
	if err != nil {
		return subportReport{}, err
	}
	active := map[string]bool{}
	for _, port := range ports {
		active[port.ID] = port.isActive()
	}
	report := subportReport{down: slices.DeleteFunc(slices.Clone(subports), func(sub plan.Subport) bool { return active[w.PortID(sub.Port)] })}
	if len(report.down) == 0 {
		return report, nil
	}
	trunks, err := listWhere[trunk](ctx, w.neutron, "trunks", trunkFields(), "port_id", step.Port)
	report.trunkFailed = slices.ContainsFunc(trunks, func(t trunk) bool { return t.Parent == step.Port && t.hasFailed() })
	return report, err
}
