resource "steady_origin_pool" "web" {
  name      = "web"
  namespace = "shop"
  port      = 8080

  origin_servers {
    private_ip {
      ip             = "10.0.0.10"
      inside_network = true
      site_locator {
        virtual_site {
          name      = "edge"
          namespace = "shared"
        }
      }
    }
  }
}
