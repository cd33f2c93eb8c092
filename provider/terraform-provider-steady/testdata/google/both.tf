resource "steady_instance_template" "plain" {
  project      = "demo"
  name         = "plain"
  description  = "a plain one"
  machine_type = "e2-small"
  labels       = { env = "dev" }

  disk { source_image = "debian-12" }
  disk {
    source_image = "web-v1"
    disk_size_gb = 20
    disk_type    = "pd-ssd"
    auto_delete  = false
  }
  network_interface { network = "global/networks/default" }
}

resource "steady_router_bgp_peer" "plain" {
  project         = "demo"
  region          = "us-east1"
  router          = "edge"
  name            = "plain"
  interface       = "if-0"
  peer_ip_address = "169.254.0.2"
  peer_asn        = 65001
}

resource "steady_router_bgp_peer" "custom" {
  project                   = "demo"
  region                    = "us-east1"
  router                    = "edge"
  name                      = "custom"
  interface                 = "if-1"
  peer_asn                  = 4200000000
  advertised_route_priority = 0
  advertise_mode            = "CUSTOM"

  advertised_ip_ranges { range = "10.2.0.0/16" }
  advertised_ip_ranges {
    range       = "10.1.0.1"
    description = "host"
  }
  custom_learned_ip_ranges { range = "10.9.0.0/16" }
  bfd { session_initialization_mode = "ACTIVE" }
}
