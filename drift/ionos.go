package drift

// ionosICMPPaths are where the IONOS Terraform provider stores ICMP fields: on
// a standalone or security group rule, and on rules inline in a server's NICs.
var ionosICMPPaths = []string{
	"icmp_type", "icmp_code",
	"nic.*.firewall.*.icmp_type", "nic.*.firewall.*.icmp_code",
}

// IONOSICMPToNumber is a [Step] for the state of the IONOS Terraform provider.
// It turns icmp_type and icmp_code into numbers, standalone and inline: "" becomes
// null, and "0" becomes 0. Some releases stored numbers, and those are kept, but
// see [IONOSAmbiguousICMP].
//
// Deprecated: Use steady.UpgradeICMPToNumber. This package is for any vendor.
func IONOSICMPToNumber(state map[string]any) error { return convertICMP(state, StringToInt) }

// IONOSICMPToString is the reverse of [IONOSICMPToNumber]. Null stays null.
//
// Deprecated: Use steady.UpgradeICMPToString. This package is for any vendor.
func IONOSICMPToString(state map[string]any) error { return convertICMP(state, IntToString) }

// IONOSAmbiguousICMP returns the ICMP fields that hold the number 0 in state
// that has not been upgraded yet. The releases that stored numbers wrote 0 for
// "unset" as well, so only the live rule can tell which was meant.
//
// Deprecated: Use steady.AmbiguousICMP. This package is for any vendor.
func IONOSAmbiguousICMP(state []byte) ([]Path, error) {
	var paths []Path
	_, err := Upgrade(state, 0, func(state map[string]any) error {
		return convertICMP(state, func(at At, v any) (any, error) {
			if fingerprint(v) == "0" {
				paths = append(paths, at.Path)
			}
			return v, nil
		})
	})
	return paths, err
}

func convertICMP(state map[string]any, f func(At, any) (any, error)) error {
	for _, path := range ionosICMPPaths {
		if err := Convert(path, f)(state); err != nil {
			return err
		}
	}
	return nil
}
