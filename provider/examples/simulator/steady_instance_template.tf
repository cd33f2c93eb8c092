resource "steady_instance_template" "web" {
  project      = "demo"
  name         = "web"
  machine_type = "e2-small"
  tags         = ["allow-http"]

  metadata_startup_script = "systemctl start app"

  disk {
    source_image = "debian-12"
  }

  network_interface {
    network = "default"
    access_config {}
  }

  service_account {
    scopes = ["logging-write"]
  }

  shielded_instance_config {
    enable_secure_boot = true
  }
}
