data "steady_node_config" "db" {
  node       = "node-1"
  depends_on = [steady_node_network.db]
}

output "netplan" {
  value = data.steady_node_config.db.netplan
}
