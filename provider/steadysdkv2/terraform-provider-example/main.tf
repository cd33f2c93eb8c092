terraform {
  required_providers {
    example = { source = "example.test/acme/example" }
  }
}

# The ids are those of the demo data of "steady sim".
resource "example_rule" "echo_replies" {
  datacenter_id = "00000000-0000-4000-8000-00000000c001"
  group_id      = "00000000-0000-4000-8000-00000000c004"
  protocol      = "ICMP"
  icmp_type     = 0
}
