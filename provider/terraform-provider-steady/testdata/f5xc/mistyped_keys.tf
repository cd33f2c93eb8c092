resource "steady_http_load_balancer" "lb" {
  name      = "typo"
  namespace = "shop"
  domains   = ["t.example"]
  https {
    port = 443
    tls_cert_params {
      certificates { name = "c" }
      # It should be use_mtls.
      use_mlts {
        trusted_ca { name = "clients" }
      }
    }
  }
  routes {
    simple_route {
      path { prefix = "/admin" }
      method = "GET" # It should be http_method.
      # It should be headers.
      header {
        name  = "x-admin"
        exact = "yes"
      }
      origin_pools {
        pool { name = "typo" }
        wieght = 0 # It should be weight.
      }
    }
  }
}
