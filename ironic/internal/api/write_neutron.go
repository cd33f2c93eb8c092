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

func (c *Cloud) readPort(ctx context.Context, id string) (neutronPort, error) {
	reply, err := get[portReply](ctx, c.neutron, url.Values{"fields": portFields()}, "ports", id)
	return reply.Port, err
}

func (c *Cloud) portReader(id string) func(context.Context) (neutronPort, error) {
	return func(ctx context.Context) (neutronPort, error) { return c.readPort(ctx, id) }
}

func (c *Cloud) readTrunk(ctx context.Context, id string) (trunk, error) {
	reply, err := get[trunkReply](ctx, c.neutron, url.Values{"fields": trunkFields()}, "trunks", id)
	return reply.Trunk, err
}

func (c *Cloud) trunkReader(id string) func(context.Context) (trunk, error) {
	return func(ctx context.Context) (trunk, error) { return c.readTrunk(ctx, id) }
}

// createIn posts a new object to Neutron. A Neutron with no Keystone cannot tell whose the
// object is, so there it goes to the project of the given network or port.
func createIn[Reply any](ctx context.Context, w *Writer, kind string, object map[string]any, ownerKind, ownerID string) (*Reply, error) {
	if w.anonymous {
		type owned struct {
			Project string `json:"project_id"`
		}
		owner, err := get[map[string]owned](ctx, w.neutron, url.Values{"fields": {"project_id"}}, ownerKind+"s", ownerID)
		if err != nil {
			return nil, err
		}
		object["project_id"] = owner[ownerKind].Project
	}
	reply, _, err := rest.Do[Reply](ctx, w.neutron.client, w.neutron.request(http.MethodPost, map[string]any{kind: object}, kind+"s"))
	return reply, err
}

// createPort is POST /v2.0/ports. The key is in the description, since a create drops tags and an attach rewrites the MAC.
func (w *Writer) createPort(ctx context.Context, step plan.Step) error {
	name := nameFor(w.nodeID)
	port, err := resilient.CreateOnce(ctx, resilient.Creation[neutronPort]{
		Key: step.Claim.Key(step.Network.ID),
		Create: func(ctx context.Context, key string) (neutronPort, error) {
			port := map[string]any{"network_id": step.Network.ID, "name": name, "description": key}
			if step.Claim.Role != plan.Management {
				port["fixed_ips"] = []any{} // Left out, the port would take an address.
			}
			reply, err := createIn[portReply](ctx, w, "port", port, "network", step.Network.ID)
			if err != nil {
				return neutronPort{}, err
			}
			return reply.Port, nil
		},
		Find: func(ctx context.Context, key string) ([]neutronPort, error) {
			ports, err := listWhere[neutronPort](ctx, w.neutron, "ports", portFields(), "description", key)
			// One that is bound has been put to use elsewhere, or the plan would not create another.
			return slices.DeleteFunc(ports, func(p neutronPort) bool { return p.Description != key || p.Name != name || p.Host != "" }), err
		},
		ID: neutronPort.id, Get: w.readPort, Poll: w.poll, Memory: w.memory, Scope: "ports",
	})
	w.ports[step.Port] = port.ID
	return err
}

// deletePort is DELETE /v2.0/ports/{id}. Neutron would delete an attached VIF too,
// so the delete is conditional on the revision at which the port was seen unbound.
func (w *Writer) deletePort(ctx context.Context, step plan.Step) error {
	send := func(ctx context.Context) (resilient.Sent, error) {
		port, err := w.readPort(ctx, step.Port)
		if err != nil {
			return resilient.Sent{}, err
		}
		if port.Host != "" && step.Claim.Role != plan.Tagged { // Some drivers leave the host on a former subport.
			return resilient.Sent{}, fmt.Errorf("%w: the port has been bound to %s meanwhile", resilient.ErrConflict, rest.Printable(port.Host))
		}
		request := w.neutron.request(http.MethodDelete, nil, "ports", step.Port)
		request.Header = http.Header{"If-Match": {fmt.Sprintf("revision_number=%d", port.Revision)}}
		_, _, err = w.neutron.client.Send(ctx, request)
		return resilient.Sent{}, err
	}
	_, err := resilient.Ensure(ctx, resilient.Write[neutronPort]{
		Kind: resilient.Delete, Send: send, Read: w.portReader(step.Port), Repeatable: true,
		Resend: func(err error) bool { return rest.Status(err) == http.StatusPreconditionFailed },
		Poll:   w.poll, History: w.portHistory(step.Port), Want: "the port to be gone",
	})
	return err
}

// setMark is PUT or DELETE /v2.0/ports/{id}/tags/{tag}.
func (w *Writer) setMark(ctx context.Context, step plan.Step) error {
	tag, wanted := step.Claim.Tag(), step.Kind == plan.Mark
	method := http.MethodDelete
	if wanted {
		method = http.MethodPut
	}
	_, err := ensure(ctx, w, resilient.Write[neutronPort]{
		Send:     w.neutron.sender(method, nil, "ports", step.Port, "tags", tag),
		Read:     w.portReader(step.Port),
		Check:    until(func(p neutronPort) bool { return slices.Contains(p.Tags, tag) == wanted }),
		History:  w.portHistory(step.Port),
		Want:     "the change to the tag " + tag,
		Describe: func(p neutronPort) string { return fmt.Sprintf("the tags %q", p.Tags) },
	})
	return err
}

// unbind does what is left of a detach that Ironic did not finish: two of PUT /v2.0/ports/{id}.
// The second frees the link's MAC address, which Neutron does not change on a bound port.
func (w *Writer) unbind(ctx context.Context, step plan.Step) error {
	put := func(port map[string]any) func(context.Context) (resilient.Sent, error) {
		return w.neutron.sender(http.MethodPut, map[string]any{"port": port}, "ports", step.Port)
	}
	_, err := ensure(ctx, w, resilient.Write[neutronPort]{
		Send: func(ctx context.Context) (resilient.Sent, error) {
			if sent, err := put(map[string]any{"binding:host_id": "", "binding:profile": map[string]any{}})(ctx); err != nil {
				return sent, err
			}
			return put(map[string]any{"mac_address": nil})(ctx)
		},
		Read:    w.portReader(step.Port),
		Check:   until(func(p neutronPort) bool { return p.Host == "" }),
		History: w.portHistory(step.Port),
		Want:    "the port to be unbound",
	})
	return err
}

// createTrunk is POST /v2.0/trunks. A port is the parent of one trunk at most, so its id is the key.
func (w *Writer) createTrunk(ctx context.Context, step plan.Step) error {
	created, err := resilient.CreateOnce(ctx, resilient.Creation[trunk]{
		Key: step.Port,
		Create: func(ctx context.Context, parent string) (trunk, error) {
			reply, err := createIn[trunkReply](ctx, w, "trunk", map[string]any{"port_id": parent, "name": nameFor(w.nodeID)}, "port", parent)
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
	return err
}

// deleteTrunk is DELETE /v2.0/trunks/{id}.
func (w *Writer) deleteTrunk(ctx context.Context, step plan.Step) error {
	_, err := ensure(ctx, w, resilient.Write[trunk]{
		Kind:    resilient.Delete,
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
