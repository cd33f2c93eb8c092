resource "steady_port_vlan_attachment" "backend" {
  device_id = steady_device_network_type.app.id # so that it waits for the conversion
  port_name = "eth1"
  vlan_id   = steady_vlan.backend.id
}
