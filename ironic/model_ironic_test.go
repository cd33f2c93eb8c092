package ironic_test

import (
	"maps"
	"net/http"
	"slices"
	"strings"
)

func vifOf(link doc) string { return link["internal_info"].(doc).text("tenant_vif_port_id") }

func (m *model) serveIronic(r *http.Request, path []string, body any) (int, any) {
	query := r.URL.Query()
	switch route := r.Method + " " + path[0]; {
	case route == "GET ":
		return 200, doc{"default_version": doc{"version": "1.96"}}
	case route == "GET nodes" && path[1] == "" && m.projectScope && query.Has("project"):
		return 403, "baremetal:node:list_all is disallowed by policy"
	case route == "GET nodes" && path[1] == "":
		return 200, m.page("nodes", slices.DeleteFunc(append([]doc{}, m.objects["v1/nodes"]...), m.hidesNode), r)
	case path[0] == "nodes":
		return m.serveNode(r, path, body)
	case route == "POST portgroups":
		group := m.add("v1/portgroups", doc{"mode": "active-backup", "standalone_ports_supported": true, "internal_info": doc{}})
		maps.Copy(group, body.(map[string]any))
		return 201, group
	case r.Method == http.MethodGet && path[1] == "" && !query.Has("node"):
		return 200, m.page(path[0], append([]doc{}, m.objects["v1/"+path[0]]...), r)
	case r.Method == http.MethodGet && path[1] == "":
		return 200, doc{path[0]: append([]doc{}, m.where("v1/"+path[0], "node_uuid", query.Get("node"))...)}
	}
	link := m.find("v1/"+path[0], "uuid", path[1])
	switch {
	case link == nil:
		return 404, "it could not be found"
	case r.Method == http.MethodGet:
		return 200, link
	case r.Method == http.MethodDelete:
		m.objects["v1/portgroups"] = slices.DeleteFunc(m.objects["v1/portgroups"], func(d doc) bool { return d["uuid"] == path[1] })
		return 204, nil
	}
	operation := doc(body.([]any)[0].(map[string]any))
	field, isExtra := strings.CutPrefix(operation.text("path"), "/extra/")
	switch {
	case isExtra:
		link["extra"].(doc)[field] = operation["value"]
	case field != "/mode" && m.find("v1/nodes", "uuid", link["node_uuid"])["maintenance"] != true:
		return 409, "the node is not in maintenance"
	default:
		link[field[1:]] = operation["value"]
	}
	return 200, link
}

func (m *model) hidesNode(node doc) bool {
	return m.projectScope && node["owner"] != "operators" && node["lessee"] != "operators"
}

func (m *model) serveNode(r *http.Request, path []string, body any) (int, any) {
	node := m.find("v1/nodes", "uuid", path[1])
	if node == nil {
		node = m.node(path[1])
	}
	if node == nil || m.hidesNode(node) {
		return 404, "it could not be found"
	}
	fields, _ := body.(map[string]any)
	links := m.linksOf(node)
	switch r.Method + " " + path[2] {
	case "GET ":
		shown := maps.Clone(node)
		if m.projectScope && (node["owner"] != "operators" || !strings.Contains(r.URL.Query().Get("fields"), "owner")) {
			shown["reservation"] = "** Redacted - requires baremetal:node:get:reservation permission. **"
		}
		return 200, shown
	case "PUT maintenance", "DELETE maintenance":
		node["maintenance"], node["maintenance_reason"] = r.Method == http.MethodPut, fields["reason"]
		return 202, nil
	case "DELETE vifs":
		i := slices.IndexFunc(links, func(link doc) bool { return vifOf(link) == path[3] })
		if i < 0 {
			return 400, "it is not attached"
		}
		m.detach(links[i])
		return 204, nil
	}

	if slices.ContainsFunc(links, func(link doc) bool { return vifOf(link) == fields["id"] }) {
		return 409, "it is already attached"
	}
	i := slices.IndexFunc(links, func(link doc) bool {
		isNamed := link["uuid"] == fields["port_uuid"] || link["uuid"] == fields["portgroup_uuid"]
		return (isNamed || m.byTraits) && vifOf(link) == "" && len(m.membersOf(link)) > 0
	})
	vif := m.find("v2.0/ports", "id", fields["id"])
	if i < 0 || vif == nil {
		return 400, "not enough free physical ports"
	}
	if !m.attach(node, links[i], vif) {
		return 500, "could not add the VIF, possible network issue"
	}
	return 204, nil
}

// membersOf returns the ports that carry a port or a group.
func (m *model) membersOf(link doc) []doc {
	if link["mode"] == nil && link["portgroup_uuid"] == nil {
		return []doc{link}
	}
	return m.where("v1/ports", "portgroup_uuid", link["uuid"])
}

// attach reports whether Neutron answered without an error.
func (m *model) attach(node, link, vif doc) bool {
	link["internal_info"] = doc{"tenant_vif_port_id": vif["id"]}
	var switchPorts []doc
	isRefused := false
	for _, member := range m.membersOf(link) {
		switchPort := member["local_link_connection"].(doc)
		switchPorts, isRefused = append(switchPorts, switchPort), isRefused || m.refusedPorts[switchPort.text("port_id")]
	}
	m.update(vif, doc{
		"binding:host_id": node["uuid"], "binding:vif_type": "other", "binding:vif_details": doc{"bound_drivers": doc{"0": m.driver}},
		"binding:profile": doc{"local_link_information": switchPorts, "local_group_information": doc{"bond_mode": link["mode"]}},
	})
	if isRefused {
		vif["binding:vif_type"] = "binding_failed"
		return true
	}
	if m.unreachable {
		return false
	}

	trunk := m.find("v2.0/trunks", "port_id", vif["id"])
	for _, wire := range m.wiresOf(vif) {
		wire.native, wire.trunkMode = m.vlanOf(vif), trunk != nil
	}
	vif["status"] = "ACTIVE"
	for _, sub := range subportsOf(trunk) {
		m.tag(vif, sub, true)
	}
	return true
}

func (m *model) detach(link doc) {
	vif := m.find("v2.0/ports", "id", vifOf(link))
	link["internal_info"] = doc{}
	m.unbind(vif)
	vif["binding:profile"] = doc{}
}
