package ironic_test

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"
)

func (m *model) serveNeutron(r *http.Request, path []string, body any) (int, any) {
	collection, kind := "v2.0/"+path[0], strings.TrimSuffix(path[0], "s")
	wrapper, _ := body.(map[string]any)
	fields, _ := wrapper[kind].(map[string]any)
	object := m.find(collection, "id", path[1])
	switch route := r.Method + " " + path[0] + " " + path[2]; {
	case r.Method == http.MethodGet && path[1] == "":
		isHidden := func(d doc) bool { return m.systemScope || !passesFilters(d, r) }
		return 200, m.page(path[0], slices.DeleteFunc(append([]doc{}, m.objects[collection]...), isHidden), r)
	case route == "POST ports ":
		return 201, doc{kind: m.createPort(fields)}
	case route == "POST trunks ":
		return m.createTrunk(fields)
	case object == nil:
		return 404, "it could not be found"
	case r.Method == http.MethodGet:
		return 200, doc{kind: object}
	case path[0] == "ports":
		return m.changePort(r, path, object, fields)
	case !matchesRevision(r, object):
		return 412, "the revision differs"
	case route == "PUT trunks ":
		m.update(object, fields)
		return 200, doc{kind: object}
	case route == "DELETE trunks ":
		delete(m.find("v2.0/ports", "id", object["port_id"]), "trunk_details")
		m.remove(collection, object["id"])
		return 204, nil
	}
	return m.changeSubports(object, path[2] == "add_subports", wrapper["sub_ports"].([]any))
}

func passesFilters(object doc, r *http.Request) bool {
	for key, wanted := range r.URL.Query() {
		values := []string{fmt.Sprint(object[key])}
		segments, _ := object["segments"].([]doc)
		for _, segment := range segments {
			values = append(values, fmt.Sprint(segment[key]))
		}
		if key == "fixed_ips" && strings.Contains(values[0], ":"+strings.TrimPrefix(wanted[0], "ip_address=")+"]") {
			continue
		}
		if key == "tags-any" {
			values, wanted = object["tags"].([]string), strings.Split(wanted[0], ",")
		}
		if key != "fields" && key != "limit" && key != "marker" && !slices.ContainsFunc(values, func(v string) bool { return slices.Contains(wanted, v) }) {
			return false
		}
	}
	return true
}

func (m *model) createPort(fields doc) doc {
	port := m.add("v2.0/ports", doc{
		"mac_address": fmt.Sprintf("fa:16:3e:00:%02x:%02x", m.made/256%256, m.made%256), "project_id": "operators", "status": "DOWN", "tags": []string{}, "revision_number": 0, "created_at": time.Now().UTC().Format(time.RFC3339),
		"binding:host_id": "", "binding:vif_type": "unbound", "binding:vnic_type": "normal", "binding:profile": doc{},
		"fixed_ips": []doc{m.freeAddress(fields["network_id"])},
	})
	m.update(port, fields)
	return port
}

// freeAddress is in the subnet that [model.addNetwork] makes.
func (m *model) freeAddress(network any) doc {
	m.made++
	return doc{"ip_address": fmt.Sprintf("10.%d.%d.%d", m.vlanOf(doc{"network_id": network})/10, 1+m.made/250, 1+m.made%250)}
}

func (m *model) update(port, fields doc) {
	maps.Copy(port, fields)
	port["revision_number"], port["updated_at"] = port["revision_number"].(int)+1, time.Now().UTC().Format(time.RFC3339)
}

func matchesRevision(r *http.Request, object doc) bool {
	condition := r.Header.Get("If-Match")
	return condition == "" || condition == fmt.Sprint("revision_number=", object["revision_number"])
}

func (m *model) changePort(r *http.Request, path []string, port, fields doc) (int, any) {
	switch {
	case path[2] == "tags":
		tags := slices.DeleteFunc(slices.Clone(port["tags"].([]string)), func(tag string) bool { return tag == path[3] })
		if r.Method == http.MethodPut {
			tags = append(tags, path[3])
		}
		m.update(port, doc{"tags": tags})
		return 204, nil
	case !matchesRevision(r, port):
		return 412, "the revision differs"
	case r.Method == http.MethodDelete && m.isInTrunk(port["id"]):
		return 409, "the port is in use in a trunk"
	case r.Method == http.MethodDelete:
		m.unbind(port)
		m.remove("v2.0/ports", port["id"])
		return 204, nil
	case fields["binding:profile"] != nil:
		return 403, "update_port:binding:profile is disallowed by policy"
	case fields["binding:host_id"] != nil, fields["binding:vnic_type"] != nil:
		m.unbind(port)
	}
	if ips, _ := fields["fixed_ips"].([]any); len(ips) > 0 && ips[0].(map[string]any)["subnet_id"] != nil {
		fields["fixed_ips"] = []doc{m.freeAddress(port["network_id"])}
	}
	m.update(port, fields)
	return 200, doc{"port": port}
}

func (m *model) isInTrunk(id any) bool {
	return slices.ContainsFunc(m.objects["v2.0/trunks"], func(trunk doc) bool {
		return trunk["port_id"] == id || slices.ContainsFunc(subportsOf(trunk), func(sub doc) bool { return sub["port_id"] == id })
	})
}

func subportsOf(trunk doc) []doc {
	subports, _ := trunk["sub_ports"].([]doc)
	return subports
}

func (m *model) createTrunk(fields doc) (int, any) {
	if m.isInTrunk(fields["port_id"]) {
		return 409, "the port is in use in a trunk"
	}
	trunk, parent := m.add("v2.0/trunks", fields), m.find("v2.0/ports", "id", fields["port_id"])
	trunk["sub_ports"], trunk["status"] = []doc{}, "DOWN"
	trunk["revision_number"], trunk["updated_at"] = 0, time.Now().UTC().Format(time.RFC3339)
	parent["trunk_details"] = doc{"trunk_id": trunk["id"], "sub_ports": []doc{}}
	if m.liveTrunks {
		trunk["status"] = "ACTIVE"
		for _, wire := range m.wiresOf(parent) {
			wire.trunkMode = true
		}
	}
	return 201, doc{"trunk": trunk}
}

// changeSubports only logs a failure of the driver, as Neutron does. Like Neutron 26, it leaves the trunk's revision as it is.
func (m *model) changeSubports(trunk doc, adding bool, subports []any) (int, any) {
	parent := m.find("v2.0/ports", "id", trunk["port_id"])
	for _, item := range subports {
		sub := doc(item.(map[string]any))
		i := slices.IndexFunc(subportsOf(trunk), func(other doc) bool { return other["port_id"] == sub["port_id"] })
		switch {
		case adding && (m.isInTrunk(sub["port_id"]) || m.find("v2.0/ports", "id", sub["port_id"]) == nil):
			return 409, "the port is in use in a trunk"
		case adding && slices.ContainsFunc(subportsOf(trunk), func(other doc) bool { return other["segmentation_id"] == sub["segmentation_id"] }):
			return 409, "the tag is in use in the trunk"
		case adding:
			trunk["sub_ports"] = append(subportsOf(trunk), sub)
			m.tag(parent, sub, !m.silent)
		case i < 0:
			return 404, "the subport could not be found"
		default:
			for _, wire := range m.wiresOf(parent) {
				delete(wire.tags, int(subportsOf(trunk)[i]["segmentation_id"].(float64)))
			}
			trunk["sub_ports"] = slices.Delete(subportsOf(trunk), i, i+1)
		}
	}
	parent["trunk_details"].(doc)["sub_ports"] = slices.Clone(subportsOf(trunk))
	return 200, trunk
}

func (m *model) tag(parent, sub doc, report bool) {
	for _, wire := range m.wiresOf(parent) {
		wire.tags[int(sub["segmentation_id"].(float64))] = true
		if report {
			m.update(m.find("v2.0/ports", "id", sub["port_id"]), doc{"status": "ACTIVE"})
		}
	}
}

func (m *model) unbind(port doc) {
	for _, wire := range m.wiresOf(port) {
		wire.native, wire.trunkMode = 0, false
	}
	m.update(port, doc{"binding:host_id": "", "binding:vif_type": "unbound", "status": "DOWN"})
}

// wiresOf returns the switch ports that the driver can set for a Neutron port.
func (m *model) wiresOf(port doc) []*wire {
	if port["binding:vif_type"] != "other" || m.unreachable {
		return nil
	}
	var wires []*wire
	for _, switchPort := range port["binding:profile"].(doc)["local_link_information"].([]doc) {
		wires = append(wires, m.wires[switchPort.text("port_id")])
	}
	return wires
}

func (m *model) vlanOf(port doc) int {
	vlan, _ := m.find("v2.0/networks", "id", port["network_id"])["provider:segmentation_id"].(int)
	return vlan
}
