data "steady_server" "db" {
  datacenter_id = data.steady_datacenter.frankfurt.id
  name          = "db-1"
}
