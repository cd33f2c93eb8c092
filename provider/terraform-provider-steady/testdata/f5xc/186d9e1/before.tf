resource "steady_origin_pool" "api" {
  name        = "api"
  namespace   = "shop"
  description = "The API."
  port        = 443
  healthcheck = [{ name = "up" }]
  use_tls     = { sni = "api.example", skip_server_verification = false }

  origin_servers = [{
    labels      = { zone = "a" }
    k8s_service = { service_name = "api.shop", vk8s_networks = true, site_locator = { site = { name = "edge", namespace = "system" } } }
  }]
}

resource "steady_http_load_balancer" "front" {
  name      = "front"
  namespace = "shop"
  domains   = ["shop.example"]

  https_auto_cert     = { http_redirect = true }
  default_route_pools = [{ pool = { name = "api" } }, { pool = { name = "spare" }, weight = 0, priority = 0 }]
  routes              = [{ custom_route_object = { route_ref = { name = "legacy" } } }]
}
