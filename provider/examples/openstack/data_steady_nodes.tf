data "steady_nodes" "on_db" {
  vlan = "200"
}

output "on_db" {
  value = data.steady_nodes.on_db.nodes[*].name
}
