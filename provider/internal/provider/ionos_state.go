package provider

import (
	"encoding/json"
	"errors"
	"maps"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/provider/steadytf"
)

// fromIONOSRule converts a rule as any release of the IONOS provider stored it.
// An ICMP field that holds the number 0 may mean "unset", which the next refresh shows.
func fromIONOSRule(state map[string]any) error {
	if err := steady.UpgradeICMPToNumber(state); err != nil {
		return err
	}
	for name, v := range state {
		isPort := name == "port_range_start" || name == "port_range_end"
		if v == "" || (isPort && v == json.Number("0")) {
			state[name] = nil
		}
	}
	if protocol, err := steady.ParseProtocol(steadytf.Attributes(state).Text("protocol")); err == nil {
		state["protocol"] = string(protocol)
	}
	if group := state["nsg_id"]; group != nil {
		state["security_group_id"] = group
	}
	return nil
}

// listToBlocks upgrades a steady_nic_firewall that may hold its rules in the attribute "rules".
func listToBlocks(state map[string]any) error {
	if len(objects(state["rules"])) > 0 {
		state["rule"] = state["rules"]
	}
	return spellOutBlocks(state)
}

// ruleToSet makes a set of one rule. The next refresh adds the NIC's others.
func ruleToSet(state map[string]any) error {
	state["rule"], state["id"] = []any{maps.Clone(state)}, ruleSetID(state)
	delete(state, "timeouts") // They were for one rule.
	return nil
}

// serverToSet keeps the rules that are inline in a server's NIC.
func serverToSet(state map[string]any) error {
	nics, _ := state["nic"].([]any)
	if len(nics) != 1 || steadytf.Attributes(state).Text("primary_nic") == "" {
		return errors.New("the server has no inline NIC: import the NIC's rules instead")
	}
	nic, _ := nics[0].(map[string]any)
	rules, _ := nic["firewall"].([]any)
	for _, rule := range rules {
		if rule, ok := rule.(map[string]any); ok {
			if err := fromIONOSRule(rule); err != nil {
				return err
			}
		}
	}
	state["server_id"], state["nic_id"], state["rule"] = state["id"], state["primary_nic"], append([]any{}, rules...)
	state["id"] = ruleSetID(state)
	delete(state, "timeouts") // They were for the server.
	return nil
}
