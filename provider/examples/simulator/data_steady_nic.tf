data "steady_nic" "db" {
  datacenter_id = data.steady_datacenter.frankfurt.id
  server_id     = data.steady_server.db.id
  name          = "backend"
}
