data "steady_security_group" "admin" {
  datacenter_id = data.steady_datacenter.frankfurt.id
  name          = "admin"
}
