package gce

import (
	"encoding/json"

	"github.com/steady-sdk/steady/drift"
)

// templateDefaults say what a field means when a template lacks it. The API stores
// what it was sent, so a default that one client spells out is absent for another.
func templateDefaults() []drift.Rule {
	zero := json.Number("0")
	rules := []drift.Rule{
		{Path: "**", When: desiredIs(false), Mode: drift.Assigned, Default: drift.Value(false)},
		{Path: "**", When: desiredIs(zero), Mode: drift.Assigned, Default: drift.Value(zero), Canon: plainScalar},
	}
	for path, meaning := range map[string]func(drift.At) (any, bool){
		"properties.keyRevocationActionType":                           drift.Value("NONE"),
		"properties.privateIpv6GoogleAccess":                           drift.Value("INHERIT_FROM_SUBNETWORK"),
		"properties.networkPerformanceConfig.totalEgressBandwidthTier": drift.Value("DEFAULT"),
		"properties.reservationAffinity.consumeReservationType":        drift.Value("ANY_RESERVATION"),
		"properties.shieldedInstanceConfig.enableVtpm":                 drift.Value(true),
		"properties.shieldedInstanceConfig.enableIntegrityMonitoring":  drift.Value(true),
		"properties.scheduling.provisioningModel":                      drift.Value("STANDARD"),
		"properties.scheduling.preemptible":                            ifStoppable(true, false),
		"properties.scheduling.automaticRestart":                       ifStoppable(false, true),
		"properties.scheduling.onHostMaintenance":                      ifStoppable("TERMINATE", "MIGRATE"),
		anyDisk + "interface":                                          drift.Value("SCSI"),
		anyDisk + "initializeParams.diskSizeGb":                        scratchSize,
		anyInterface + "accessConfigs.*.networkTier":                   drift.Value("PREMIUM"),
		anyInterface + "stackType":                                     drift.Value("IPV4_ONLY"),
	} {
		rules = append(rules, drift.Rule{Path: path, Mode: drift.Assigned, OmitEmpty: true, Default: meaning, Canon: plainScalar})
	}
	return rules
}

// scratchSize is the default size of a local SSD. Any other disk's depends on its image.
func scratchSize(at drift.At) (any, bool) {
	return "375", field(at.Parent, "diskType") == scratchDiskType
}

// ifStoppable gives a scheduling field one default for instances that Google may stop, and another for the rest.
func ifStoppable(stoppable, standard any) func(drift.At) (any, bool) {
	return func(at drift.At) (any, bool) {
		if field(at.Parent, "preemptible") == true || field(at.Parent, "provisioningModel") == "SPOT" {
			return stoppable, true
		}
		return standard, true
	}
}

func desiredIs(scalar any) func(drift.At) bool {
	return func(at drift.At) bool { return desiredAt(at) == scalar }
}

// desiredAt returns the value that a rule's When is asked about, or nil if it is not a field of an object.
func desiredAt(at drift.At) any {
	if len(at.Path) == 0 {
		return nil
	}
	return field(at.Parent, at.Path[len(at.Path)-1])
}
