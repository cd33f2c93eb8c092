resource "steady_firewall_rule" "echo_reply" {
  datacenter_id     = local.datacenter
  security_group_id = local.security_group
  name              = "echo-reply"
  protocol          = "ICMP"
  icmp_type         = 0 # without this line, every type is allowed
}
