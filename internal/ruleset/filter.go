package ruleset

// Filter is the setting of a NIC's firewall.
type Filter struct {
	Active bool
	Type   string // It is INGRESS, EGRESS or BIDIRECTIONAL.
}

func (f Filter) filters(direction string) bool { return f.Active && Filters(f.Type, direction) }

// Towards returns the setting to have while the rules change on the way to goal. It
// filters only the directions that both do: the rules of any other may be incomplete.
func (f Filter) Towards(goal Filter) Filter {
	in := f.filters(ingress) && goal.filters(ingress)
	out := f.filters(egress) && goal.filters(egress)
	switch {
	case in == f.filters(ingress) && out == f.filters(egress):
		return f
	case in == goal.filters(ingress) && out == goal.filters(egress):
		return goal
	}
	return Filter{Active: false, Type: goal.Type}
}
