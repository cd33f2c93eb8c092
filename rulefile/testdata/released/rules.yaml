# Every key of the first release's format.
rules:
  - {name: ssh, protocol: tcp, sourceIp: &office 198.51.100.0/24, portRangeStart: 22, portRangeEnd: 22}
  - {name: "web port: 80 ✓", protocol: TCP, target_ip: 192.0.2.10, portRangeStart: "8080", portRangeEnd: 8090}
  - {name: echo replies, protocol: icmp, sourceIp: *office, icmpType: 0, icmpCode: 0}
  - {name: dns out, protocol: udp, type: egress, targetIp: "2001:db8::/64", portRangeStart: 53, portRangeEnd: 53}
  - {name: neighbours, protocol: icmpv6, ipVersion: IPv6, icmpType: 135}
  - {protocol: any, sourceMac: AA-BB-CC-DD-EE-FF, sourceIp: null}
