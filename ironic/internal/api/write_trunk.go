package api

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/ironic/internal/plan"
	"github.com/steady-sdk/steady/resilient"
)

// pollsForLiveTrunk is how many polls a driver gets to report a trunk on a live link as ACTIVE.
const pollsForLiveTrunk = 5

// recheckAfter is the age of a snapshot from which a parent is read again before subports leave it.
// An addition needs no such read, because it can be taken back.
const recheckAfter = 10 * time.Second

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
			fields := map[string]any{"port_id": parent, "name": nameFor(w.nodeID), "description": w.lease.holdMark()}
			reply, err := createIn[trunkReply](ctx, w.Cloud, "trunk", fields, step.Project, step.Network.ID)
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
	w.lease.noteTrunk(created)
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
		case w.start.IsTenants():
			return false, rest.Invalid("credentials", "the switch driver has not, so %s has to be attached again. Only an operator can do that: "+
				"a tenant can change the tagged VLANs of a link that has had one", rest.Escape(step.Link.Name))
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
	if err == nil {
		w.lease.forgetTrunk(step.Trunk)
	}
	return err
}

// changeSubports is PUT /v2.0/trunks/{id}/add_subports or remove_subports. One listing reads it back,
// with the parent that names the trunk's subports, and with those that have changed.
func (w *Writer) changeSubports(ctx context.Context, step plan.Step) error {
	adding, ids := step.Kind == plan.AddSubports, w.portIDs(step.Subports)
	action := "remove_subports"
	if adding {
		action = "add_subports"
	}
	if !adding && time.Since(w.start.readAt) > recheckAfter {
		if _, err := w.portReader(step.Port)(ctx); err != nil {
			return err
		}
	}
	if err := w.checkParent(step); err != nil {
		return err
	}
	var body []subport
	tags := map[string]int{}
	for i, sub := range step.Subports {
		tags[ids[i]] = sub.Tag
		switch {
		case !adding:
			body = append(body, subport{Port: ids[i]})
		case sub.Tag == 0:
			body = append(body, subport{Port: ids[i], Type: "inherit"})
		default:
			body = append(body, subport{Port: ids[i], Type: "vlan", Tag: sub.Tag})
		}
	}
	shown := func(t trunk) bool {
		present := slices.DeleteFunc(t.subports(), func(sub plan.Subport) bool {
			tag, isChanged := tags[sub.Port]
			return !isChanged || (tag != 0 && tag != sub.Tag)
		})
		return (adding && len(present) == len(tags)) || (!adding && len(present) == 0)
	}
	_, err := ensure(ctx, w, resilient.Write[trunk]{
		Send: w.subportSender(step.Trunk, action, body),
		Read: func(ctx context.Context) (trunk, error) {
			ports, err := w.readPorts(ctx, append([]string{step.Port}, ids...))
			if err == nil && ports[step.Port].trunk().ID != step.Trunk {
				return w.readTrunk(ctx, step.Trunk) // It says whether the trunk is gone.
			}
			return ports[step.Port].trunk(), err
		},
		Check:    until(shown),
		History:  w.trunkHistory(step.Trunk),
		Want:     "the trunk's new subports",
		Describe: func(t trunk) string { return fmt.Sprintf("the subports %v", t.subports()) },
	})
	return cmp.Or(err, w.checkParent(step))
}

// checkParent fails if the last read of a trunk's parent shows that another tool has given it to another host since the plan was made.
func (w *Writer) checkParent(step plan.Step) error {
	host := w.seen[step.Port].Host
	if host != "" && host != w.nodeID && host != w.start.neutronPorts[step.Port].Host {
		return fmt.Errorf("%w: the Neutron port %s is now in use on %s", resilient.ErrConflict, step.Port, rest.Printable(host))
	}
	return nil
}

// subportSender tells the lease of the trunk's revision, which only some releases raise here. That saves it a read.
func (w *Writer) subportSender(id, action string, subports []subport) func(context.Context) (resilient.Sent, error) {
	request := w.neutron.request(http.MethodPut, map[string]any{"sub_ports": subports}, "trunks", id, action)
	return func(ctx context.Context) (resilient.Sent, error) {
		reply, _, err := w.neutron.client.Send(ctx, request)
		var changed trunk
		if err == nil && json.Unmarshal(reply, &changed) == nil {
			w.lease.noteTrunk(changed)
		}
		return resilient.Sent{}, err
	}
}

func (w *Writer) portIDs(subports []plan.Subport) []string {
	var ids []string
	for _, sub := range subports {
		ids = append(ids, w.PortID(sub.Port))
	}
	return ids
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
	isJustRead := step.Kind == plan.AddSubports
	read := func(ctx context.Context) (subportReport, error) {
		if isJustRead {
			isJustRead = false
		} else if _, err := w.readPorts(ctx, w.portIDs(awaited(step))); err != nil {
			return subportReport{}, err
		}
		return w.reportSubports(ctx, step)
	}
	link := rest.Escape(step.Link.Name)
	last, err := resilient.Poll(ctx, w.poll, read, func(report subportReport, err error) (bool, error) {
		switch {
		case resilient.IsPermanent(err):
			return false, err
		case err == nil && report.trunkFailed && len(report.down) > 0:
			return false, fmt.Errorf("%w: it did not take %s on %s", ErrLinkRefused, step.DescribeTags(report.down), link)
		}
		return err == nil && (len(report.down) == 0 || len(step.Await) == 0), nil
	})
	if err == nil || len(last.down) == 0 || last.trunkFailed || ctx.Err() != nil {
		return err
	}
	wanted := fmt.Sprintf("the switch driver to confirm %s on %s", step.DescribeTags(last.down), link)
	return fmt.Errorf("%w. If the driver reports no subport's status, set TrustDriver, or set Verify to check the link yourself",
		rest.DescribeTimeout(err, wanted, "the status DOWN"))
}

// awaited returns the subports that the step waits for, or else those that it has added.
func awaited(step plan.Step) []plan.Subport {
	if len(step.Await) > 0 {
		return step.Await
	}
	return step.Subports
}

// reportSubports goes by the last read of the subports. It reads the trunk if one is DOWN, and the driver may report there.
func (w *Writer) reportSubports(ctx context.Context, step plan.Step) (subportReport, error) {
	isActive := func(sub plan.Subport) bool { return w.seen[w.PortID(sub.Port)].isActive() }
	report := subportReport{down: slices.DeleteFunc(slices.Clone(awaited(step)), isActive)}
	if len(report.down) == 0 || w.start.State.NeutronPorts[step.Port].HasGenericSwitch() {
		return report, nil
	}
	trunks, err := listWhere[trunk](ctx, w.neutron, "trunks", trunkFields(), "port_id", step.Port)
	report.trunkFailed = slices.ContainsFunc(trunks, func(t trunk) bool { return t.Parent == step.Port && t.hasFailed() })
	return report, err
}
