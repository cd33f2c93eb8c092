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

resource "steady_firewall_rule" "web" {
  datacenter_id     = local.datacenter
  security_group_id = local.group
  protocol          = "TCP"
  source_ip         = "0.0.0.0/0"
  port_range_start  = 80
  port_range_end    = 80
}

resource "steady_nic_firewall" "was_a_list" {
  datacenter_id = "00000000-0000-4000-8000-00000000d001"
  server_id     = "00000000-0000-4000-8000-00000000d012"
  nic_id        = "00000000-0000-4000-8000-00000000d013"

  rule {
    protocol   = "GRE"
    ip_version = "IPv6"
    source_ip  = "::/0"
  }
}

resource "steady_nic_firewall" "web" {
  datacenter_id = local.datacenter
  server_id     = local.server
  nic_id        = local.nic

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
}

resource "steady_security_group" "db" {
  datacenter_id = local.datacenter
  name          = "db"

  rule {
    protocol  = "ESP"
    source_ip = "0.0.0.0/0"
  }
  rule {
    protocol  = "ICMP"
    icmp_type = 0
  }
}

resource "steady_security_group_attachment" "db" {
  datacenter_id     = local.datacenter
  server_id         = local.server
  security_group_id = steady_security_group.db.id
}
