data "steady_datacenter" "frankfurt" {
  name = "frankfurt"
}
