resource "steady_nic_firewall" "web" {
  datacenter_id = local.datacenter
  server_id     = local.server
  nic_id        = local.nic

  rule {
    name             = "ssh"
    protocol         = "TCP"
    source_ip        = "198.51.100.0/24"
    port_range_start = 22
    port_range_end   = 22
  }

  dynamic "rule" {
    for_each = { https = 443, old-admin = 8443 }
    content {
      name             = rule.key
      protocol         = "TCP"
      source_ip        = "0.0.0.0/0"
      port_range_start = rule.value
      port_range_end   = rule.value
    }
  }
}
