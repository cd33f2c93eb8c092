package ruleset

import (
	"encoding/json"

	"github.com/steady-sdk/steady/drift"
)

// icmpPaths are where the IONOS Terraform provider stores ICMP fields: on a
// standalone or security group rule, and on rules inline in a server's NICs.
var icmpPaths = []string{
	"icmp_type", "icmp_code",
	"nic.*.firewall.*.icmp_type", "nic.*.firewall.*.icmp_code",
}

// ConvertICMP replaces each ICMP field in the state of the IONOS Terraform provider.
func ConvertICMP(state map[string]any, convert func(drift.At, any) (any, error)) error {
	for _, path := range icmpPaths {
		if err := drift.Convert(path, convert)(state); err != nil {
			return err
		}
	}
	return nil
}

// ZeroICMP returns the ICMP fields of such state that hold the number 0.
func ZeroICMP(state []byte) ([]drift.Path, error) {
	var paths []drift.Path
	noteZero := func(at drift.At, v any) (any, error) {
		number, _ := v.(json.Number)
		if value, err := number.Float64(); err == nil && value == 0 {
			paths = append(paths, at.Path)
		}
		return v, nil
	}
	_, err := drift.Upgrade(state, 0, func(state map[string]any) error { return ConvertICMP(state, noteZero) })
	return paths, err
}
