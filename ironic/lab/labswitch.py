"""A Neutron driver that stands in for networking-generic-switch, and appends what it does to switch.log.

It reacts to the events that the real driver reacts to, and to no others:

- It plugs a bound port that is not ACTIVE, and then makes the port and its subports ACTIVE.
- A switch port becomes a trunk port only if its Neutron port has a trunk when it is plugged. A tag that is
  added to an access port carries nothing, and is logged as "ignored". Its subport becomes ACTIVE all the same.
- Creating or deleting a trunk changes nothing, whatever subports it has. A trunk's status stays DOWN.
- An unplug removes no tag, and leaves the subports ACTIVE.

Tests can provoke three failures. A link whose switch_info is "broken" does not bind. The switch refuses the tag 666.
While the file unreachable-NODE_UUID is beside the log, every change of that node's switch ports fails.
"""

import json
from pathlib import Path
from typing import Any

from neutron.db import provisioning_blocks
from neutron.services.trunk.drivers import base
from neutron_lib import context as neutron_context
from neutron_lib.callbacks import events, registry, resources
from neutron_lib.plugins import directory
from neutron_lib.plugins.ml2 import api
from oslo_config import cfg

Port = dict[str, Any]

NAME = "labswitch"
REFUSED_TAG = 666


def lab_file(name: str) -> Path:
    return Path(cfg.CONF.state_path).parent / name


def links_of(port: Port) -> list[dict[str, str]]:
    if port["binding:vnic_type"] != "baremetal":
        return []
    return (port["binding:profile"] or {}).get("local_link_information") or []


def is_bound(port: Port) -> bool:
    return port["binding:vif_type"] == "other" and bool(links_of(port))


def is_trunk_port(port: Port) -> bool:
    """Tells whether the port was last plugged with a trunk. The log is the switch's only memory."""
    log = lab_file("switch.log")
    lines = log.read_text().splitlines() if log.exists() else []
    for line in reversed(lines):
        event = json.loads(line)
        if event["op"] == "plug" and event["vif"] == port["id"]:
            return event["trunk"]
    return False


def tell_switch(op: str, port: Port, **fields: Any) -> None:
    if lab_file("unreachable-" + port["binding:host_id"]).exists():
        raise RuntimeError("the switch is unreachable")
    switch_ports = sorted(link.get("port_id", "") for link in links_of(port))
    with lab_file("switch.log").open("a") as log:
        print(json.dumps({"op": op, "vif": port["id"], "ports": switch_ports, **fields}), file=log)


def check_tags(tags: list[int]) -> None:
    if REFUSED_TAG in tags:
        raise RuntimeError(f"the switch refuses VLAN {REFUSED_TAG}")


def activate(port_ids: list[str]) -> None:
    for port_id in port_ids:
        directory.get_plugin().update_port_status(neutron_context.get_admin_context(), port_id, "ACTIVE")


def plug(context: api.PortContext) -> None:
    port = context.current
    trunk = port.get("trunk_details") or {}
    subports = trunk.get("sub_ports", [])
    tags = sorted(subport["segmentation_id"] for subport in subports)
    check_tags(tags)
    bond_mode = port["binding:profile"].get("local_group_information", {}).get("bond_mode")
    native = context.top_bound_segment[api.SEGMENTATION_ID]
    tell_switch("plug", port, bond=bond_mode, untagged=native, trunk=bool(trunk), tagged=tags)
    provisioning_blocks.provisioning_complete(context._plugin_context, port["id"], resources.PORT, NAME)
    activate([subport["port_id"] for subport in subports])


class Trunks(base.DriverBase):
    is_loaded = True

    def __init__(self) -> None:
        super().__init__(NAME, ("other",), ("vlan",), can_trunk_bound_port=True)
        registry.subscribe(self.subports_changed, resources.SUBPORTS, events.AFTER_CREATE)
        registry.subscribe(self.subports_changed, resources.SUBPORTS, events.AFTER_DELETE)

    def subports_changed(self, resource: str, event: str, trigger: object, payload: events.DBEventPayload) -> None:
        """Neutron has stored the change already, and only logs an error that is raised here."""
        trunk = payload.states[0]
        parent = directory.get_plugin().get_port(neutron_context.get_admin_context(), trunk.port_id)
        if not links_of(parent):
            return
        subports = payload.metadata["subports"]
        tags = sorted(subport.segmentation_id for subport in subports)
        if event == events.AFTER_DELETE:
            tell_switch("untag", parent, vlans=tags)
            return
        check_tags(tags)
        tell_switch("tag" if is_trunk_port(parent) else "ignored", parent, vlans=tags)
        activate([subport.port_id for subport in subports])


class Switch(api.MechanismDriver):
    connectivity = "l2"

    def initialize(self) -> None:
        self.trunks = Trunks()

    def bind_port(self, context: api.PortContext) -> None:
        links = links_of(context.current)
        if not links or any(link.get("switch_info") == "broken" for link in links):
            return
        context.set_binding(context.segments_to_bind[0][api.ID], "other", {})
        provisioning_blocks.add_provisioning_component(context._plugin_context, context.current["id"], resources.PORT, NAME)

    def update_port_postcommit(self, context: api.PortContext) -> None:
        if is_bound(context.current):
            if context.current["status"] != "ACTIVE":
                plug(context)
        elif is_bound(context.original):
            tell_switch("unplug", context.original)

    def delete_port_postcommit(self, context: api.PortContext) -> None:
        if is_bound(context.current):
            tell_switch("unplug", context.current)
