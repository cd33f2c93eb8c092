package api

import (
	"context"
	"fmt"
	"maps"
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

func (w *Writer) portReader(id string) func(context.Context) (neutronPort, error) {
	return func(ctx context.Context) (neutronPort, error) {
		port, err := w.readPort(ctx, id)
		if err == nil {
			w.seen[id] = port
		}
		return port, err
	}
}

// readPorts returns those of the ports that exist, by id.
func (w *Writer) readPorts(ctx context.Context, ids []string) (map[string]neutronPort, error) {
	listed, err := listWhere[neutronPort](ctx, w.neutron, "ports", portFields(), "id", ids...)
	if err != nil {
		return nil, err
	}
	ports := map[string]neutronPort{}
	for _, id := range ids {
		ports[id] = neutronPort{}
	}
	for _, port := range listed {
		if _, isAsked := ports[port.ID]; !isAsked {
			return nil, errIgnoredFilter("id")
		}
		ports[port.ID], w.seen[port.ID] = port, port
	}
	return ports, nil
}

// createIn posts a new object to Neutron, for a project or else for the caller's. A Neutron with no
// Keystone cannot tell whose the caller is, so there it goes to the project of the given network.
func createIn[Reply any](ctx context.Context, c *Cloud, kind string, object map[string]any, project, networkID string) (*Reply, error) {
	if project == "" && c.anonymous {
		networks, err := listWhere[network](ctx, c.neutron, "networks", networkFields(), "id", networkID)
		if err != nil {
			return nil, err
		}
		for _, n := range networks {
			project = n.Project
		}
	}
	if project != "" {
		object["project_id"] = project
	}
	reply, _, err := rest.Do[Reply](ctx, c.neutron.client, c.neutron.request(http.MethodPost, map[string]any{kind: object}, kind+"s"))
	return reply, err
}

// newPort describes a Neutron port that is to be made.
type newPort struct {
	network, project string
	fields           map[string]any
	// describe puts the create key into the description, since a create drops tags and an attach rewrites the MAC.
	describe func(createKey string) string
}

// makePort is POST /v2.0/ports.
func (c *Cloud) makePort(ctx context.Context, port newPort) (neutronPort, error) {
	return resilient.CreateOnce(ctx, resilient.Creation[neutronPort]{
		Create: func(ctx context.Context, key string) (neutronPort, error) {
			fields := map[string]any{"network_id": port.network, "description": port.describe(key)}
			maps.Copy(fields, port.fields)
			reply, err := createIn[portReply](ctx, c, "port", fields, port.project, port.network)
			if err != nil {
				return neutronPort{}, err
			}
			return reply.Port, nil
		},
		Find: func(ctx context.Context, key string) ([]neutronPort, error) {
			description := port.describe(key)
			ports, err := listWhere[neutronPort](ctx, c.neutron, "ports", portFields(), "description", description)
			return slices.DeleteFunc(ports, func(p neutronPort) bool { return p.Description != description }), err
		},
		ID: neutronPort.id, Get: c.readPort, Poll: c.poll, Memory: c.memory, Scope: "ports",
	})
}

// createPort needs no key that a later process knows. That process waits for the lease, and then finds the port by its name.
func (w *Writer) createPort(ctx context.Context, step plan.Step) error {
	fields := map[string]any{"name": nameFor(w.nodeID)}
	key, wantsAny := step.Claim.Key(step.Network.ID), slices.Contains(step.Addresses, plan.AnyAddress)
	takesAny := wantsAny || (step.Claim.Role == plan.Management && len(step.Addresses) == 0)
	if !takesAny {
		fields["fixed_ips"] = fixedIPs(step.Addresses) // Left out, the port would take an address.
	}
	port, err := w.makePort(ctx, newPort{
		network: step.Network.ID, project: step.Project, fields: fields,
		describe: func(createKey string) string { return plan.Description(step, createKey) },
	})
	w.ports[key] = port.ID
	if err == nil && wantsAny && len(port.FixedIPs) == 0 {
		return rest.Invalid("address", "Neutron chooses none before a port is bound, as on a routed network: name one")
	}
	return err
}

func fixedIPs(addresses []string) []map[string]string {
	ips := []map[string]string{}
	for _, address := range plan.Chosen(addresses) {
		ips = append(ips, map[string]string{"ip_address": address})
	}
	return ips
}

// setAddresses is PUT /v2.0/ports/{id}. There, Neutron chooses an address only from a subnet that is named.
func (w *Writer) setAddresses(ctx context.Context, step plan.Step) error {
	ips := fixedIPs(step.Addresses)
	if slices.Contains(step.Addresses, plan.AnyAddress) {
		subnets, err := w.Subnets(ctx, []string{step.Network.ID})
		if err != nil {
			return err
		}
		if len(subnets[step.Network.ID]) == 0 {
			return rest.Invalid("address", "the login sees no subnet of the network")
		}
		ips = []map[string]string{{"subnet_id": subnets[step.Network.ID][0].ID}}
	}
	_, err := ensure(ctx, w, resilient.Write[neutronPort]{
		Send:     w.updater(step.Port, map[string]any{"fixed_ips": ips}),
		Read:     w.portReader(step.Port),
		Check:    until(func(p neutronPort) bool { return plan.HasAddresses(p.addresses(), step.Addresses) }),
		History:  w.portHistory(step.Port),
		Want:     "the port's new addresses",
		Describe: func(p neutronPort) string { return fmt.Sprintf("the addresses %q", p.addresses()) },
	})
	return err
}

// deleteRevision is DELETE /v2.0/ports/{id}, on the condition that the port has not changed since it was read.
func (c *Cloud) deleteRevision(ctx context.Context, port neutronPort) error {
	request := c.neutron.request(http.MethodDelete, nil, "ports", port.ID)
	request.Header = ifRevision(port.Revision)
	_, _, err := c.neutron.client.Send(ctx, request)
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
		return resilient.Sent{}, w.deleteRevision(ctx, port)
	}
	_, err := resilient.Ensure(ctx, resilient.Write[neutronPort]{
		Kind: resilient.Delete, Send: send, Read: w.portReader(step.Port), Repeatable: true, Guarded: true,
		Resend: func(err error) bool { return rest.Status(err) == http.StatusPreconditionFailed },
		Poll:   w.poll, History: w.portHistory(step.Port), Want: "the port to be gone",
	})
	w.seen[step.Port] = neutronPort{}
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

// updater returns a function that sends PUT /v2.0/ports/{id} for each set of fields, in order.
func (w *Writer) updater(id string, updates ...map[string]any) func(context.Context) (resilient.Sent, error) {
	return func(ctx context.Context) (resilient.Sent, error) {
		for _, fields := range updates {
			if sent, err := w.neutron.sender(http.MethodPut, map[string]any{"port": fields}, "ports", id)(ctx); err != nil {
				return sent, err
			}
		}
		return resilient.Sent{}, nil
	}
}

// unbind does what is left of a detach that Ironic did not finish. It leaves binding:profile, which only
// the role "service" may write. Then it frees the link's MAC address, which Neutron does not change on a bound port.
func (w *Writer) unbind(ctx context.Context, step plan.Step) error {
	_, err := ensure(ctx, w, resilient.Write[neutronPort]{
		Send:    w.updater(step.Port, map[string]any{"binding:host_id": ""}, map[string]any{"mac_address": nil}),
		Read:    w.portReader(step.Port),
		Check:   until(func(p neutronPort) bool { return p.Host == "" }),
		History: w.portHistory(step.Port),
		Want:    "the port to be unbound",
	})
	return err
}

// resetStatus makes a former subport DOWN. No client may write a status, but Neutron resets
// it at any change of the binding. So this changes the port's vnic_type, and changes it back.
func (w *Writer) resetStatus(ctx context.Context, step plan.Step) error {
	before, err := w.portReader(step.Port)(ctx)
	if err != nil || !before.isActive() {
		return err
	}
	other := "baremetal"
	if before.VNICType == other {
		other = "normal"
	}
	_, err = ensure(ctx, w, resilient.Write[neutronPort]{
		Send:    w.updater(step.Port, map[string]any{"binding:vnic_type": other}, map[string]any{"binding:vnic_type": before.VNICType}),
		Read:    w.portReader(step.Port),
		Check:   until(func(p neutronPort) bool { return !p.isActive() && p.VNICType == before.VNICType }),
		History: w.portHistory(step.Port),
		Want:    "the port to be DOWN",
	})
	return err
}
