resource "steady_router_bgp_peer" "office" {
  project         = "demo"
  region          = "us-east1"
  router          = "edge"
  name            = "office"
  interface       = "if-0"
  peer_ip_address = "169.254.0.2"
  peer_asn        = 65001
}
