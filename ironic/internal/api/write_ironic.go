package api

import (
	"context"
	"fmt"
	"net/http"

	"github.com/steady-sdk/steady/ironic/internal/plan"
	"github.com/steady-sdk/steady/resilient"
)

func collectionOf(ref plan.Ref) string {
	if ref.IsBond {
		return "portgroups"
	}
	return "ports"
}

func (w *Writer) linkReader(ref plan.Ref) func(context.Context) (link, error) {
	return func(ctx context.Context) (link, error) {
		return get[link](ctx, w.ironic, nil, collectionOf(ref), ref.ID)
	}
}

// createBond is POST /v1/portgroups. The id is ours, so a second one is refused.
func (w *Writer) createBond(ctx context.Context, step plan.Step) error {
	body := map[string]any{"uuid": step.Link.ID, "node_uuid": w.nodeID}
	if step.MAC != "" {
		body["address"] = step.MAC
	}
	if step.Binding.BondMode != "" {
		body["mode"] = step.Binding.BondMode
	}
	_, err := ensure(ctx, w, resilient.Write[link]{
		Kind:    resilient.Create,
		Guarded: true, // One that lands after a release makes only an empty group.
		Send:    w.ironic.sender(http.MethodPost, body, "portgroups"),
		Read:    w.linkReader(step.Link),
		Check:   until(func(l link) bool { return l.NodeID == w.nodeID }),
		History: w.linkHistory(step.Link.ID),
		Want:    "the new port group",
	})
	return err
}

// deleteBond is DELETE /v1/portgroups/{id}.
func (w *Writer) deleteBond(ctx context.Context, step plan.Step) error {
	_, err := ensure(ctx, w, resilient.Write[link]{
		Kind:    resilient.Delete,
		Send:    w.ironic.sender(http.MethodDelete, nil, "portgroups", step.Link.ID),
		Read:    w.linkReader(step.Link),
		History: w.linkHistory(step.Link.ID),
		Want:    "the port group to be gone",
	})
	return err
}

func (w *Writer) rememberBond(ctx context.Context, step plan.Step) error {
	return w.patchLink(ctx, step.Link, "/extra/"+lastGroupKey, step.Bond.ID, func(l link) bool { return l.extra(lastGroupKey) == step.Bond.ID })
}

func (w *Writer) moveMember(ctx context.Context, step plan.Step) error {
	if step.Kind == plan.Leave {
		return w.patchLink(ctx, step.Link, "/portgroup_uuid", nil, func(l link) bool { return l.Group == "" })
	}
	return w.patchLink(ctx, step.Link, "/portgroup_uuid", step.Bond.ID, func(l link) bool { return l.Group == step.Bond.ID })
}

// patchLink is PATCH /v1/ports/{id} or /v1/portgroups/{id} with one operation, since Ironic ignores a change of group that is not the first.
func (w *Writer) patchLink(ctx context.Context, ref plan.Ref, path string, value any, shown func(link) bool) error {
	operation := map[string]any{"op": "add", "path": path, "value": value}
	if value == nil {
		operation = map[string]any{"op": "remove", "path": path}
	}
	send := w.ironic.sender(http.MethodPatch, []any{operation}, collectionOf(ref), ref.ID)
	_, err := ensure(ctx, w, resilient.Write[link]{
		Send:     func(ctx context.Context) (resilient.Sent, error) { return send(resilient.Idempotent(ctx)) },
		Read:     w.linkReader(ref),
		Check:    until(shown),
		History:  w.linkHistory(ref.ID),
		Want:     "the new " + path[1:],
		Describe: func(l link) string { return fmt.Sprintf("the group %q and the mode %q", l.Group, l.Mode) },
	})
	return err
}

// startMaintenance is PUT /v1/nodes/{id}/maintenance. A second one would overwrite the
// reason, so it leaves alone a maintenance that someone has begun since the plan was made.
func (w *Writer) startMaintenance(ctx context.Context) error {
	send := w.ironic.sender(http.MethodPut, map[string]string{"reason": plan.MaintenanceReason}, "nodes", w.nodeID, "maintenance")
	return w.setMaintenance(ctx, send, "maintenance to be on", func(n Node) bool { return n.Maintenance })
}

// endMaintenance is DELETE /v1/nodes/{id}/maintenance, unless someone has put a reason of their own in place of ours.
func (w *Writer) endMaintenance(ctx context.Context) error {
	send := w.ironic.sender(http.MethodDelete, nil, "nodes", w.nodeID, "maintenance")
	return w.setMaintenance(ctx, send, "maintenance to be off", func(n Node) bool { return !n.Maintenance || n.MaintenanceReason != plan.MaintenanceReason })
}

func (w *Writer) setMaintenance(ctx context.Context, send func(context.Context) (resilient.Sent, error), want string, shown func(Node) bool) error {
	read := func(ctx context.Context) (Node, error) { return w.readNode(ctx, w.nodeID) }
	history := w.nodeHistory(w.nodeID)
	node, err := read(ctx)
	if err != nil || (shown(node) && !history.IsStale(node)) {
		return err
	}
	_, err = ensure(ctx, w, resilient.Write[Node]{Send: send, Read: read, Check: until(shown), History: history, Want: want})
	return err
}
