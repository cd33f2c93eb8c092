"""Sets up a server from OpenStack's network_data.json alone. Its bonds and VLANs are Open vSwitch's.

Usage, in the server's network namespace: boot.py OVS_DATABASE < network_data.json
"""

import ipaddress
import json
import subprocess
import sys
from typing import Any

Object = dict[str, Any]


def run(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def vsctl(*arguments: str) -> None:
    run("ovs-vsctl", "--timeout=60", "--db=" + sys.argv[1], *arguments)


def add_bridge(link: Object, nics: list[str]) -> None:
    """The bridge's own interface has the link's name, and gets what is untagged."""
    name = link["id"]
    vsctl("add-br", name, "--", "set", "bridge", name, "datapath_type=netdev", "other-config:hwaddr=" + link["ethernet_mac_address"])
    if len(nics) == 1:
        vsctl("add-port", name, nics[0])
    elif link["bond_mode"] == "802.3ad":
        vsctl("add-bond", name, name + "-members", *nics, "lacp=active", "other_config:lacp-time=fast")
    else:
        vsctl("add-bond", name, name + "-members", *nics, "bond_mode=active-backup")
    vsctl("set", "port", name, "tag=0")


def add_vlan(link: Object) -> None:
    settings = ["type=internal", f'mac="{link["vlan_mac_address"]}"']
    vsctl("add-port", link["vlan_link"], link["id"], f"tag={link['vlan_id']}", "--", "set", "interface", link["id"], *settings)


def add_links(links: list[Object]) -> None:
    names = {nic["address"]: nic["ifname"] for nic in json.loads(run("ip", "-json", "link"))}
    nics = {link["id"]: names[link["ethernet_mac_address"]] for link in links if link["type"] == "phy"}
    members = [member for link in links for member in link.get("bond_links", [])]
    for link in links:
        if link["id"] in members:
            continue
        if link["type"] == "vlan":
            add_vlan(link)
        else:
            add_bridge(link, [nics[member] for member in link.get("bond_links", [link["id"]])])
        run("ip", "link", "set", link["id"], "mtu", str(link["mtu"]), "up")


def prefix(address: str, netmask: str) -> str:
    return f"{address}/{int(ipaddress.ip_address(netmask)).bit_count()}"


def add_network(network: Object) -> None:
    run("ip", "address", "add", prefix(network["ip_address"], network["netmask"]), "dev", network["link"])
    for route in network["routes"]:
        run("ip", "route", "add", prefix(route["network"], route["netmask"]), "via", route["gateway"], "dev", network["link"])


def main() -> None:
    data = json.load(sys.stdin)
    add_links(data["links"])
    for network in data["networks"]:
        add_network(network)


if __name__ == "__main__":
    main()
