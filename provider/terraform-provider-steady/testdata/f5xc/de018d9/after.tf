resource "steady_origin_pool" "api" {
  name      = "api"
  namespace = "shop"
  labels    = {}
  port      = 443

  use_tls {
    tls_config { default_security = true }
  }
  advanced_options {
    connection_timeout = 2000
    panic_threshold    = 0
  }
  origin_servers {
    public_name { dns_name = "api.example" }
  }
}

resource "steady_http_load_balancer" "front" {
  name         = "front"
  namespace    = "shop"
  domains      = ["shop.example"]
  least_active = true
  no_challenge = true

  app_firewall {
    name      = "waf"
    namespace = "shared"
  }
  https {
    port     = 443
    add_hsts = false
    tls_cert_params {
      certificates { name = "shop" }
      use_mtls {
        trusted_ca { name = "clients" }
      }
    }
  }
  routes {
    simple_route {
      path { prefix = "/api" }
      headers {
        name     = "x-debug"
        presence = false
      }
      origin_pools {
        pool { name = "api" }
        weight   = 1
        priority = 1
      }
      advanced_options {
        timeout = 5000
        request_headers_to_add {
          name = "x-key"
          secret_value {
            clear_secret_info { url = "string:///ZXhhbXBsZQ==" }
          }
        }
      }
    }
  }

  spec_json = jsonencode({ rate_limit = { rate_limiter = { total_number = 100, unit = "SECOND" } } })
}

resource "steady_http_load_balancer" "old" {
  name      = "old"
  namespace = "shop"
  domains   = ["old.example"]

  http { port = 80 }

  spec_json = jsonencode({ cors_policy = { allow_origin = ["*"] } })
}
