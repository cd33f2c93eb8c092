resource "steady_http_load_balancer" "shop" {
  name      = "shop"
  namespace = "shop"
  domains   = ["shop.example"]

  https {
    port = 443
    tls_cert_params {
      certificates { name = "shop" }
    }
  }

  default_route_pools {
    pool { name = steady_origin_pool.web.name }
    weight = 1
  }
}
