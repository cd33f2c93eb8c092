resource "steady_node_vlan_attachment" "storage" {
  node    = "node-2"
  network = "storage"
  address = "auto"

  # A link's first tagged VLAN takes it down for a moment.
  drop_links = true
}
