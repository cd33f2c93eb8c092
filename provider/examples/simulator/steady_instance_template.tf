resource "steady_instance_template" "web" {
  project      = "demo"
  name         = "web"
  machine_type = "e2-small"

  disks              = [{ source_image = "debian-12", boot = true, auto_delete = true }]
  network_interfaces = [{ network = "default", external_address = { enabled = true } }]

  metadata        = { startup-script = "systemctl start app" }
  tags            = ["allow-http"]
  service_account = { email = "default", scopes = ["logging-write"] }
  extra_json      = jsonencode({ shieldedInstanceConfig = { enableSecureBoot = true } })
}
