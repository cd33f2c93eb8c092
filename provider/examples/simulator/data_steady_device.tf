data "steady_device" "app" {
  project_id = local.project
  hostname   = steady_device.app.hostname
}
