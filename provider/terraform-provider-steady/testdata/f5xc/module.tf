# A load balancer as modules for F5's provider write it: with dynamic blocks, and a value for every member of a choice.
variable "policies" {
  type    = list(string)
  default = ["explicit-allow", "default-allow-all"]
}
variable "routes" {
  default = [{ prefix = "/", timeout = 30000, no_port_match = true, port = 0 }]
}
variable "more_option" {
  default = [{ append = true, name = "response_from_lb", value = "true" }]
}

resource "steady_origin_pool" "op" {
  name                   = "maint"
  namespace              = "shop"
  port                   = 80
  no_tls                 = true
  endpoint_selection     = "LOCAL_PREFERRED"
  loadbalancer_algorithm = "LB_OVERRIDE"

  origin_servers {
    private_name {
      dns_name        = "a.internal"
      inside_network  = true
      outside_network = false
      site_locator {
        virtual_site {
          name      = "vs"
          namespace = "shared"
        }
      }
    }
  }
}

resource "steady_http_load_balancer" "lb" {
  name        = "lb-https"
  namespace   = "shop"
  description = ""
  labels      = {}
  domains     = ["a.example"]

  default_sensitive_data_policy    = true
  disable_api_definition           = true
  disable_api_discovery            = true
  disable_malicious_user_detection = true
  disable_threat_mesh              = true
  disable_trust_client_ip_headers  = true
  l7_ddos_action_default           = true
  advertise_on_public_default_vip  = true
  no_challenge                     = true
  disable_rate_limit               = true
  user_id_client_ip                = true
  source_ip_stickiness             = true
  add_location                     = true

  service_policies_from_namespace = length(var.policies) == 0
  active_service_policies {
    dynamic "policies" {
      for_each = var.policies
      content {
        name      = policies.value
        namespace = "shop"
        tenant    = "acme"
      }
    }
  }

  https {
    port                     = 443
    add_hsts                 = true
    http_redirect            = true
    enable_path_normalize    = true
    connection_idle_timeout  = 0
    default_header           = false
    default_loadbalancer     = false
    disable_path_normalize   = false
    non_default_loadbalancer = false
    pass_through             = false
    tls_cert_params {
      no_mtls = true
      tls_config { default_security = true }
      dynamic "certificates" {
        for_each = ["c1", "c2"]
        content {
          name      = certificates.value
          namespace = "shop"
          tenant    = "acme"
        }
      }
    }
  }

  default_route_pools {
    pool {
      name      = steady_origin_pool.op.name
      namespace = "shop"
      tenant    = "acme"
    }
    weight = 1
  }

  dynamic "routes" {
    for_each = var.routes
    content {
      simple_route {
        auto_host_rewrite    = true
        disable_host_rewrite = false
        http_method          = "ANY"
        advanced_options {
          common_buffering                           = true
          common_hash_policy                         = true
          default_retry_policy                       = true
          disable_location_add                       = false
          disable_mirroring                          = true
          disable_prefix_rewrite                     = true
          disable_spdy                               = true
          disable_waf                                = false
          disable_web_socket_config                  = true
          do_not_retract_cluster                     = false
          enable_spdy                                = false
          inherited_bot_defense_javascript_injection = true
          inherited_waf                              = true
          no_retry_policy                            = false
          priority                                   = "DEFAULT"
          request_headers_to_remove                  = []
          timeout                                    = routes.value.timeout
          response_headers_to_add {
            append = true
            name   = "response_via_simple_route"
            value  = "true"
          }
        }
        origin_pools {
          priority = 1
          weight   = 1
          pool {
            name      = "maint"
            namespace = "shop"
            tenant    = "acme"
          }
        }
        path { prefix = routes.value.prefix }
        incoming_port {
          no_port_match = routes.value.no_port_match
          port          = routes.value.port
        }
      }
    }
  }

  app_firewall {
    name      = "waap"
    namespace = "shop"
    tenant    = "acme"
  }

  dynamic "more_option" {
    for_each = var.more_option
    content {
      response_headers_to_add {
        append = more_option.value.append
        name   = more_option.value.name
        value  = more_option.value.value
      }
    }
  }
}
