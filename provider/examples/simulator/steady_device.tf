resource "steady_device" "app" {
  project_id       = local.project
  hostname         = "app-1"
  plan             = "c3.small.x86"
  metro            = "da"
  operating_system = "ubuntu_24_04"
  tags             = ["example"]
}
