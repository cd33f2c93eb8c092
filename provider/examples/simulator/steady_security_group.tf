resource "steady_security_group" "monitoring" {
  datacenter_id = data.steady_datacenter.frankfurt.id
  name          = "monitoring"

  rule {
    name             = "metrics"
    protocol         = "TCP"
    source_ip        = "10.0.2.0/24"
    port_range_start = 9100
    port_range_end   = 9100
  }
}
