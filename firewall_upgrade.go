package steady

import (
	"encoding/json"

	"github.com/steady-sdk/steady/drift"
)

// UpgradeICMPToNumber is a [drift.Step] for the state of the IONOS Terraform provider.
// It turns icmp_type and icmp_code into numbers, standalone and inline: "" becomes
// null, and "0" becomes 0. Some releases stored numbers, and those are kept, but
// see [AmbiguousICMP].
func UpgradeICMPToNumber(state map[string]any) error { return convertICMP(drift.StringToInt)(state) }

// UpgradeICMPToString is the reverse of [UpgradeICMPToNumber]. Null stays null.
func UpgradeICMPToString(state map[string]any) error { return convertICMP(drift.IntToString)(state) }

// AmbiguousICMP returns the ICMP fields that hold the number 0 in state that has
// not been upgraded yet. The releases that stored numbers wrote 0 for "unset" as
// well, so only the live rule can tell which was meant.
func AmbiguousICMP(state []byte) ([]drift.Path, error) {
	var paths []drift.Path
	noteZero := func(at drift.At, v any) (any, error) {
		number, _ := v.(json.Number)
		value, err := number.Float64()
		if err == nil && value == 0 {
			paths = append(paths, at.Path)
		}
		return v, nil
	}
	_, err := drift.Upgrade(state, 0, convertICMP(noteZero))
	return paths, err
}

// convertICMP applies convert wherever the IONOS Terraform provider stores ICMP fields:
// on a standalone or security group rule, and on rules inline in a server's NICs.
func convertICMP(convert func(drift.At, any) (any, error)) drift.Step {
	return drift.Steps(
		drift.Convert("icmp_type", convert),
		drift.Convert("icmp_code", convert),
		drift.Convert("nic.*.firewall.*.icmp_type", convert),
		drift.Convert("nic.*.firewall.*.icmp_code", convert),
	)
}
