resource "steady_device" "app" {
  project_id       = local.project
  hostname         = "app-1"
  plan             = "c3.small.x86"
  metro            = "DA"
  operating_system = "ubuntu_24_04"
  tags             = ["b", "a"]
  user_data        = "#cloud-config"
  timeouts { create = "5m" }
}

resource "steady_device_network_type" "app" {
  device_id = steady_device.app.id
  type      = "hybrid"
}

resource "steady_vlan" "backend" {
  project_id  = local.project
  metro       = "da"
  vxlan       = 2100
  description = "backend"
}

resource "steady_port_vlan_attachment" "backend" {
  device_id = steady_device_network_type.app.id
  port_name = "eth1"
  vlan_id   = steady_vlan.backend.id
  native    = true
}

resource "steady_firewall_rule" "echo_reply" {
  datacenter_id     = local.datacenter
  security_group_id = local.group
  name              = "echo-reply"
  protocol          = "ICMP"
  icmp_type         = 0
}

resource "steady_nic_firewall" "web" {
  datacenter_id = local.datacenter
  server_id     = local.server
  nic_id        = local.nic

  rule {
    name             = "https"
    protocol         = "TCP"
    source_ip        = "0.0.0.0/0"
    port_range_start = 443
    port_range_end   = 443
  }
  rule {
    name             = "ssh"
    protocol         = "TCP"
    source_ip        = "198.51.100.0/24"
    port_range_start = 22
    port_range_end   = 22
  }
  rule {
    name             = "old-admin"
    protocol         = "TCP"
    source_ip        = "0.0.0.0/0"
    port_range_start = 8443
    port_range_end   = 8443
  }
  rule {
    protocol  = "UDP"
    source_ip = "2001:db8::/32"
  }
}

resource "steady_router_bgp_peer" "office" {
  project                   = "demo"
  region                    = "us-east1"
  router                    = "edge"
  name                      = "office"
  interface                 = "if-0"
  peer_ip_address           = "169.254.0.2"
  peer_asn                  = 4200000000
  advertised_route_priority = 0
  advertise_mode            = "CUSTOM"

  advertised_ip_ranges { range = "10.2.0.0/16" }
  advertised_ip_ranges {
    range       = "10.1.0.1"
    description = "host"
  }
  bfd { session_initialization_mode = "ACTIVE" }
}

resource "steady_instance_template" "web" {
  project      = "demo"
  name         = "web"
  machine_type = "e2-small"
  labels       = { env = "dev" }

  disk { source_image = "debian-12" }
  disk {
    source_image = "web-v1"
    disk_size_gb = 20
    auto_delete  = false
  }
  network_interface { network = "global/networks/default" }
}

resource "steady_origin_pool" "web" {
  name      = "web"
  namespace = "shop"
  port      = 8080

  origin_servers {
    public_ip { ip = "192.0.2.10" }
  }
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

resource "steady_http_load_balancer" "shop" {
  name      = "shop"
  namespace = "shop"
  domains   = ["shop.example"]
  labels    = { tier = "front" }

  https {
    port     = 443
    add_hsts = true
    tls_cert_params {
      certificates { name = "shop" }
    }
  }
  app_firewall { name = "waf" }
  default_route_pools {
    pool { name = steady_origin_pool.web.name }
    weight   = 1
    priority = 1
  }
  routes {
    simple_route {
      path { prefix = "/api" }
      origin_pools {
        pool { name = "api" }
        weight   = 1
        priority = 1
      }
    }
  }
}
