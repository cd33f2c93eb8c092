resource "steady_vlan" "backend" {
  project_id  = local.project
  metro       = "da"
  description = "app backend"
}
