resource "steady_instance_template" "full" {
  project        = "demo"
  name           = "full"
  machine_type   = "e2-small"
  metadata       = { startup-script = "start-app", empty = "" }
  tags           = ["web", "allow-http"]
  can_ip_forward = true
  extra_json     = jsonencode({ scheduling = { locationHint = "near" } })

  service_account {
    email  = "app@demo.example"
    scopes = ["storage-ro", "cloud-platform"]
  }
  scheduling {
    provisioning_model = "SPOT"
    min_node_cpus      = 2
  }
  shielded_instance_config { enable_secure_boot = true }
  disk {
    source_image     = "debian-12"
    auto_delete      = false
    provisioned_iops = 3000
  }
  disk {
    type      = "SCRATCH"
    interface = "NVME"
  }
  network_interface {
    network    = "default"
    subnetwork = "default"
    nic_type   = "GVNIC"
    extra_json = jsonencode({ accessConfigs = [{ setPublicPtr = true }] })
    access_config {}
  }
}

resource "steady_router_bgp_peer" "keyed" {
  project   = "demo"
  region    = "us-east1"
  router    = "edge"
  name      = "keyed"
  interface = "if-2"
  peer_asn  = 65003

  md5_authentication_key {
    name = "office"
    key  = "made-up-key"
  }
}
