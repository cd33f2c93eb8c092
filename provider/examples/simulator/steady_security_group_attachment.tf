resource "steady_security_group_attachment" "monitoring" {
  datacenter_id     = data.steady_datacenter.frankfurt.id
  server_id         = data.steady_server.db.id
  nic_id            = data.steady_nic.db.id
  security_group_id = steady_security_group.monitoring.id
}
