data "steady_vlan" "backend" {
  project_id = local.project
  metro      = "da"
  vxlan      = steady_vlan.backend.vxlan
}
