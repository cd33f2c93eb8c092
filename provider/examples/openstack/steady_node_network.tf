resource "steady_node_network" "db" {
  node               = "node-1"
  type               = "hybrid"
  management_network = "management"
  vlans              = { eth1 = ["db", "backup"] }
  native_vlans       = { eth1 = "db" }

  # eth1 leaves the bond, which takes the bond's link down for a moment.
  change_bonds = true
}
