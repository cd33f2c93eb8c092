resource "steady_nic_firewall" "web" {
  datacenter_id = local.datacenter
  server_id     = local.server
  nic_id        = local.nic

  rules = [
    { name = "ssh", protocol = "TCP", source_ip = "198.51.100.0/24", port_range_start = 22, port_range_end = 22 },
    { name = "old-admin", protocol = "TCP", port_range_start = 8443, port_range_end = 8443 },
    { name = "https", protocol = "TCP", port_range_start = 443, port_range_end = 443 },
  ]
}
