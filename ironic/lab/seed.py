"""Fills a new lab with a catalog, a few networks and two nodes. It adds only what is missing.

Usage: seed.py keystone|noauth KEYSTONE_URL NEUTRON_URL IRONIC_URL PASSWORD log|generic
"""

import json
import sys
import time
import urllib.request
from collections.abc import Callable
from http.client import HTTPResponse
from typing import Any, NamedTuple

Object = dict[str, Any]

auth, keystone, neutron, ironic, password, switch = sys.argv[1:]
headers = {"Content-Type": "application/json", "X-OpenStack-Ironic-API-Version": "1.67"}


class Network(NamedTuple):
    name: str
    physical_network: str
    vlan: int
    subnet: str | None = None


NETWORKS = [
    Network("provisioning", "physnet1", 2999),  # Without it, Ironic's neutron interface refuses every change to a port.
    Network("management", "physnet1", 10, "10.10.0.0/16"),
    Network("web", "physnet1", 100),
    Network("db", "physnet1", 200),
    Network("backup", "physnet1", 300),
    Network("storage", "physnet1", 400, "10.40.0.0/16"),
    Network("elsewhere", "physnet2", 500),
]
PORT_COUNTS = {"node-1": 2, "node-2": 4}
DOMAIN = {"id": "default"}
ADMIN_PROJECT = {"project": {"name": "admin", "domain": DOMAIN}}
SYSTEM = {"system": {"all": True}}


def send(url: str, body: Object | None = None, method: str | None = None) -> HTTPResponse:
    data = None if body is None else json.dumps(body).encode()
    return urllib.request.urlopen(urllib.request.Request(url, data, headers, method=method), timeout=120)


def call(url: str, body: Object | None = None, method: str | None = None) -> Object:
    return json.loads(send(url, body, method).read() or "{}")


def wait_until(condition: Callable[[], bool], what: str) -> None:
    deadline = time.monotonic() + 120
    while not condition():
        if time.monotonic() > deadline:
            sys.exit("gave up waiting for " + what)
        time.sleep(0.3)


def log_in(scope: Object) -> Object:
    """Makes all later requests the admin's, in this scope, and returns the token's details."""
    identity = {"methods": ["password"], "password": {"user": {"name": "admin", "domain": DOMAIN, "password": password}}}
    reply = send(keystone + "/v3/auth/tokens", {"auth": {"identity": identity, "scope": scope}})
    headers["X-Auth-Token"] = reply.headers["X-Subject-Token"]
    return json.load(reply)["token"]


def add_service(kind: str, url: str) -> None:
    if call(f"{keystone}/v3/services?type={kind}")["services"]:
        return
    service = call(keystone + "/v3/services", {"service": {"type": kind, "name": kind}})["service"]
    endpoint = {"service_id": service["id"], "interface": "public", "region_id": "RegionOne", "url": url}
    call(keystone + "/v3/endpoints", {"endpoint": endpoint})


def add_ironic_account(project: str) -> None:
    """Neutron 26 lets only the role "service" write a binding's profile. The admin lacks it, as in a real cloud."""
    if call(keystone + "/v3/users?name=ironic")["users"]:
        return
    user = call(keystone + "/v3/users", {"user": {"name": "ironic", "password": password}})["user"]
    for role in call(keystone + "/v3/roles")["roles"]:
        if role["name"] in ("admin", "service"):
            call(f"{keystone}/v3/projects/{project}/users/{user['id']}/roles/{role['id']}", method="PUT")


def add_network(project: str, network: Network) -> None:
    if call(f"{neutron}/v2.0/networks?name={network.name}")["networks"]:
        return
    fields = {
        "name": network.name,
        "project_id": project,
        "shared": True,
        "provider:network_type": "vlan",
        "provider:physical_network": network.physical_network,
        "provider:segmentation_id": network.vlan,
    }
    network_id = call(neutron + "/v2.0/networks", {"network": fields})["network"]["id"]
    if network.subnet:
        subnet = {"network_id": network_id, "project_id": project, "ip_version": 4, "cidr": network.subnet, "enable_dhcp": False}
        call(neutron + "/v2.0/subnets", {"subnet": subnet})


def provision(name: str, target: str, state: str) -> None:
    def is_done() -> bool:
        node = call(f"{ironic}/v1/nodes/{name}")
        return node["provision_state"] == state and not node["reservation"]

    call(f"{ironic}/v1/nodes/{name}/states/provision", {"target": target}, "PUT")
    wait_until(is_done, f"{name} to be {state}")


def add_node(number: int, name: str) -> None:
    separator = "-" if switch == "generic" else "/"  # A real switch port is an interface, whose name cannot hold a slash.
    node = call(ironic + "/v1/nodes", {"name": name, "driver": "fake-hardware", "resource_class": "demo"})
    for index in range(PORT_COUNTS[name]):
        port = {
            "node_uuid": node["uuid"],
            "address": f"52:54:00:00:{number:02x}:{index:02x}",
            "physical_network": "physnet1",
            "local_link_connection": {"switch_id": "02:00:00:00:00:01", "port_id": f"{name}{separator}{index}"},
        }
        call(ironic + "/v1/ports", port)
    provision(name, "manage", "manageable")
    provision(name, "provide", "available")
    provision(name, "active", "active")


def wait_for_conductor() -> None:
    wait_until(lambda: bool(call(ironic + "/v1/drivers")["drivers"]), "Ironic's conductor")


def main() -> None:
    if auth == "keystone":
        project = log_in(ADMIN_PROJECT)["project"]["id"]
        add_service("network", neutron)
        add_service("baremetal", ironic)
        add_ironic_account(project)
        log_in(SYSTEM)  # Ironic 29 lists its drivers to no project.
        wait_for_conductor()
        log_in(ADMIN_PROJECT)  # There, the project that enrols a node becomes its owner, and sees no other node.
    else:
        project = "lab"
        wait_for_conductor()
    for network in NETWORKS:
        add_network(project, network)
    existing = [node["name"] for node in call(ironic + "/v1/nodes?resource_class=demo")["nodes"]]
    for number, name in enumerate(PORT_COUNTS, start=1):
        if name not in existing:
            add_node(number, name)


if __name__ == "__main__":
    main()
