"""Prints the VLANs that the switch carries to each NIC of a server, whatever the server's own configuration is.

It asks for each VLAN's peer by ARP, untagged and tagged, on each NIC. "eth0: 10 +100" means that VLAN 10
answered the untagged question and VLAN 100 the tagged one, and "eth0: -" that none answered.

Usage, in the server's network namespace: wire.py NODE_NUMBER NIC_COUNT VLAN...
"""

import select
import socket
import struct
import sys
import time
from typing import NamedTuple

ROUNDS = 4
ROUND_SECONDS = 0.25
ETH_P_ALL, ETH_P_IP, ETH_P_ARP, ETH_P_8021Q = 0x0003, 0x0800, 0x0806, 0x8100
BROADCAST = b"\xff" * 6


class Question(NamedTuple):
    node: int
    nic: int
    tagged: bool
    vlan: int

    def mac(self) -> bytes:
        """Returns the sender's address. The answer is sent to it, and so names its question."""
        return struct.pack("!BBBBH", 0x06, self.node, self.nic, self.tagged, self.vlan)

    def frame(self) -> bytes:
        tag = struct.pack("!HH", ETH_P_8021Q, self.vlan) if self.tagged else b""
        request = struct.pack("!HHHBBH", ETH_P_ARP, 1, ETH_P_IP, 6, 4, 1)
        sender = self.mac() + bytes(4)
        target = bytes(6) + socket.inet_aton(f"10.{self.vlan // 10}.255.254")
        return BROADCAST + self.mac() + tag + request + sender + target


def open_nic(nic: int) -> socket.socket:
    raw = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(ETH_P_ALL))
    raw.bind((f"eth{nic}", 0))
    return raw


def listen(sockets: list[socket.socket]) -> set[bytes]:
    """Returns the destinations of the frames that arrive within one round."""
    destinations = set()
    deadline = time.monotonic() + ROUND_SECONDS
    while time.monotonic() < deadline:
        readable, _, _ = select.select(sockets, [], [], max(0, deadline - time.monotonic()))
        for raw in readable:
            destinations.add(raw.recv(2000)[:6])
    return destinations


def main() -> None:
    node, nic_count, *vlans = map(int, sys.argv[1:])
    sockets = [open_nic(nic) for nic in range(nic_count)]
    questions = [Question(node, nic, tagged, vlan) for nic in range(nic_count) for vlan in vlans for tagged in (False, True)]
    answered: set[bytes] = set()
    for _ in range(ROUNDS):
        for question in questions:
            sockets[question.nic].send(question.frame())
        answered |= listen(sockets)

    for nic in range(nic_count):
        native = [vlan for vlan in vlans if Question(node, nic, False, vlan).mac() in answered]
        tagged = [vlan for vlan in vlans if Question(node, nic, True, vlan).mac() in answered and vlan not in native]
        words = [str(vlan) for vlan in native] + [f"+{vlan}" for vlan in tagged]
        print(f"eth{nic}:", " ".join(words) or "-")


if __name__ == "__main__":
    main()
