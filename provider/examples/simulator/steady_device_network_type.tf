resource "steady_device_network_type" "app" {
  device_id = steady_device.app.id
  type      = "hybrid"
}
