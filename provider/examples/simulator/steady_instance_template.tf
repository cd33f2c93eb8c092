resource "steady_instance_template" "web" {
  project      = "demo"
  name         = "web"
  machine_type = "e2-small"

  disks              = [{ source_image = "debian-12", boot = true, auto_delete = true }]
  network_interfaces = [{ network = "global/networks/default" }]
}
