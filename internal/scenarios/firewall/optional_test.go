package firewall_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/sim"
)

// ruleField is an optional field, or the two ends of the port range, with values as JSON.
type ruleField struct {
	names                  []string
	protocol               string
	zero, nonZero, initial string
	zeroIsValid            bool
}

var ruleFields = []ruleField{
	{[]string{"icmpType"}, "ICMP", "0", "8", "3", true},
	{[]string{"icmpCode"}, "ICMPv6", "0", "254", "3", true},
	{[]string{"portRangeStart", "portRangeEnd"}, "TCP", "0", "65535", "3", false},
	{[]string{"sourceMac"}, "ANY", `""`, `"02:00:00:00:00:08"`, `"02:00:00:00:00:03"`, false},
	{[]string{"sourceIp"}, "UDP", `""`, `"192.0.2.0/24"`, `"192.0.2.3"`, false},
	{[]string{"targetIp"}, "GRE", `""`, `"192.0.2.8"`, `"192.0.2.3"`, false},
}

// json spells a rule with the field at value, where "" is absent.
func (f ruleField) json(value string) string {
	text := fmt.Sprintf(`{"name":"r","protocol":%q`, f.protocol)
	for _, name := range f.names {
		if value != "" {
			text += fmt.Sprintf(",%q:%s", name, value)
		}
	}
	return text + "}"
}

// ruleSentProperties digs a rule's properties out of a request body of any shape.
func ruleSentProperties(t *testing.T, body string) map[string]json.RawMessage {
	fields := ruleFromJSON[map[string]json.RawMessage](t, body)
	if entities, inline := fields["entities"]; inline {
		for list := range maps.Values(ruleFromJSON[map[string]struct{ Items []json.RawMessage }](t, string(entities))) {
			return ruleSentProperties(t, string(list.Items[0]))
		}
	}
	if properties, wrapped := fields["properties"]; wrapped {
		return ruleSentProperties(t, string(properties))
	}
	return fields
}

// ruleHome makes an owner that starts with the given rules.
type ruleHome func(t *testing.T, e *env, rules ...ruleSpec) (owner steady.RuleOwner, made []*steady.FirewallRule, err error)

func ruleStandalone(owner func(*env) steady.RuleOwner) ruleHome {
	return func(t *testing.T, e *env, rules ...ruleSpec) (steady.RuleOwner, []*steady.FirewallRule, error) {
		if len(rules) == 0 {
			return owner(e), nil, nil
		}
		rule, _, err := e.Create(t.Context(), owner(e), rules[0])
		return owner(e), []*steady.FirewallRule{rule}, err
	}
}

var ruleHomes = map[string]ruleHome{
	"standalone": ruleStandalone(func(e *env) steady.RuleOwner { return e.nic }),
	"group":      ruleStandalone(func(e *env) steady.RuleOwner { return e.group }),
	"inline on a NIC": func(t *testing.T, e *env, rules ...ruleSpec) (steady.RuleOwner, []*steady.FirewallRule, error) {
		nic, _, err := e.CreateNIC(t.Context(), e.nic.DatacenterID, e.nic.ServerID, steady.NICSpec{LAN: 1, Rules: rules})
		if err != nil {
			return nil, nil, err
		}
		return nic, nic.Rules, nil
	},
	"inline in a group": func(t *testing.T, e *env, rules ...ruleSpec) (steady.RuleOwner, []*steady.FirewallRule, error) {
		group, _, err := e.CreateSecurityGroup(t.Context(), e.nic.DatacenterID, steady.SecurityGroupSpec{Name: "g", Rules: rules})
		if err != nil {
			return nil, nil, err
		}
		return group, group.Rules, nil
	},
}

// ruleWriteField writes the field at value by one of the calls, and returns the rule as that call did.
func ruleWriteField(t *testing.T, e *env, home ruleHome, call string, f ruleField, value string) (*steady.FirewallRule, error) {
	spec := ruleFromJSON[ruleSpec](t, f.json(value))
	if call == "create" {
		_, made, err := home(t, e, spec)
		return append(made, nil)[0], err
	}
	var initial []ruleSpec
	if call != "sync create" {
		initial = append(initial, ruleFromJSON[ruleSpec](t, f.json(f.initial)))
	}
	owner, made, err := home(t, e, initial...)
	require.NoError(t, err)
	e.sim.ClearRequests()
	var rule *steady.FirewallRule
	switch call {
	case "update":
		rule, _, err = e.Update(t.Context(), owner, made[0].ID, spec)
	case "patch":
		rule, _, err = e.Patch(t.Context(), owner, made[0].ID, ruleFromJSON[steady.FirewallRulePatch](t, f.json(value)))
	default:
		var result *steady.SyncResult
		result, err = e.Sync(t.Context(), owner, []ruleSpec{spec}, nil)
		if err == nil {
			rule = result.Rules[0]
		}
	}
	return rule, err
}

func ruleCheckField(t *testing.T, e *env, home ruleHome, call string, f ruleField, value string) {
	// A PUT that keeps what it leaves out is the harder server to clear a field on.
	e.sim.IONOS.Configure(sim.IONOSSettings{PutKeeps: true})
	rule, err := ruleWriteField(t, e, home, call, f, value)
	if value == f.zero && !f.zeroIsValid {
		require.ErrorIs(t, err, steady.ErrInvalid)
		require.ErrorContains(t, err, f.names[0])
		require.Empty(t, e.sim.Writes())
		return
	}
	require.NoError(t, err)
	onWire, stored := value, value
	switch {
	case value != "":
	case call == "patch":
		stored = f.initial
	case strings.HasSuffix(call, "update"):
		onWire, stored = "null", "null"
	default:
		stored = "null"
	}
	writes := e.sim.Writes()
	require.Len(t, writes, 1)
	var truth []sim.IONOSRule
	for _, id := range e.sim.IONOS.Owners() {
		truth = append(truth, e.sim.IONOS.Rules(id)...)
	}
	require.Len(t, truth, 1)
	for _, name := range f.names {
		assert.Equal(t, onWire, string(ruleSentProperties(t, writes[0].Body)[name]), "on the wire")
		for where, v := range map[string]any{"stored": truth[0], "read back": *rule} {
			field := reflect.ValueOf(v).FieldByNameFunc(func(s string) bool { return strings.EqualFold(s, name) })
			require.False(t, where == "read back" && field.IsZero(), "read back as absent")
			text, err := json.Marshal(field.Interface())
			require.NoError(t, err)
			assert.Equal(t, stored, string(text), where)
		}
	}
}

func TestEveryFieldInEveryState(t *testing.T) {
	for where, home := range ruleHomes {
		for _, call := range []string{"create", "update", "patch", "sync create", "sync update"} {
			for _, f := range ruleFields {
				for _, value := range []string{"", "null", f.zero, f.nonZero} {
					subtest(t, fmt.Sprint(where, "/", call, "/", f.names[0], "=", value), func(t *testing.T, e *env) {
						ruleCheckField(t, e, home, call, f, value)
					})
				}
			}
		}
	}
}

func TestOptionalFieldsAreOmittedWhenAbsent(t *testing.T) {
	for _, v := range []any{ruleSpec{}, steady.FirewallRulePatch{}} {
		text, err := json.Marshal(v)
		require.NoError(t, err)
		assert.Equal(t, "{}", string(text))
	}
}

func TestNullRestoresDefaults(t *testing.T) {
	inFakeTime(t, func(t *testing.T, e *env) {
		rule := e.seed(t, ruleSpec{Name: "r", Protocol: "ANY", Direction: steady.DirectionEgress, IPVersion: steady.IPVersion6})[0]
		got, _, err := e.Patch(t.Context(), e.nic, rule.ID, ruleFromJSON[steady.FirewallRulePatch](t, `{"name":null,"type":null,"ipVersion":null}`))
		require.NoError(t, err)
		assert.JSONEq(t, `{"name":"","type":"INGRESS","ipVersion":null}`, e.sim.Writes()[0].Body)
		assert.Equal(t, "INGRESS IPv4 ANY", got.FirewallRuleSpec.String())
	})
}
