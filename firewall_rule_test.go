package steady_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
)

func TestFirewallValidationNamesTheField(t *testing.T) {
	for text, field := range map[string]string{
		`{"protocol":"TCP","portRangeStart":1,"portRangeEnd":65535}`:                "",
		`{"protocol":"ICMP","icmpType":0,"icmpCode":254,"portRangeStart":null}`:     "",
		`{"protocol":"ANY","sourceIp":"2001:db8::/32","ipVersion":"IPv6"}`:          "",
		`{"protocol":"ANY","sourceIp":"0.0.0.0/0","sourceMac":"AA:bb:0C:00:00:01"}`: "",
		`{}`: "protocol",
		`{"protocol":"ICMPv6","sourceIp":"10.0.0.1"}`:                "sourceIp",
		`{"protocol":"tcp"}`:                                         "protocol",
		`{"protocol":"ICMP","icmpType":255}`:                         "icmpType",
		`{"protocol":"ICMP","icmpCode":-1}`:                          "icmpCode",
		`{"protocol":"TCP","icmpType":0}`:                            "icmpType",
		`{"protocol":"TCP","portRangeStart":1}`:                      "portRangeEnd",
		`{"protocol":"UDP","portRangeEnd":1}`:                        "portRangeStart",
		`{"protocol":"ICMP","portRangeStart":1,"portRangeEnd":1}`:    "portRangeStart",
		`{"protocol":"TCP","portRangeStart":2,"portRangeEnd":1}`:     "portRangeEnd",
		`{"protocol":"TCP","portRangeStart":1,"portRangeEnd":65536}`: "portRangeEnd",
		`{"protocol":"ANY","type":"BIDIRECTIONAL"}`:                  "type",
		`{"protocol":"ANY","ipVersion":"4"}`:                         "ipVersion",
		`{"protocol":"ANY","sourceMac":"aa-bb-cc-dd-ee-ff"}`:         "sourceMac",
		`{"protocol":"ANY","sourceIp":"10.0.0.0/33"}`:                "sourceIp",
		`{"protocol":"ANY","targetIp":"fe80::1%eth0"}`:               "targetIp",
		`{"protocol":"ANY","sourceIp":"::1","ipVersion":"IPv4"}`:     "sourceIp",
		`{"protocol":"ANY","sourceIp":"::1","targetIp":"10.0.0.1"}`:  "targetIp",
	} {
		err := ruleFromJSON[ruleSpec](t, text).Validate()
		assert.Equal(t, field, ruleFaultyField(err), text)
		assert.Equal(t, field != "", errors.Is(err, steady.ErrInvalid), text)
	}
	assert.Equal(t, "name", ruleFaultyField(ruleSpec{Name: "\xff", Protocol: "ANY"}.Validate()))
	assert.Equal(t, "rules", ruleFaultyField(steady.ValidateRules(make([]ruleSpec, 10_001))))
	assert.Equal(t, "lan", ruleFaultyField(steady.NICSpec{}.Validate()))
	assert.Equal(t, "rules[1].protocol", ruleFaultyField(steady.SecurityGroupSpec{Name: "g", Rules: []ruleSpec{ruleTCP("a", 1), {}}}.Validate()))

	protocol, err := steady.ParseProtocol("icmpV6")
	require.NoError(t, err)
	assert.Equal(t, steady.ProtocolICMPv6, protocol)
	_, err = steady.ParseProtocol("http")
	assert.Equal(t, "protocol", ruleFaultyField(err))
}

func TestFirewallValidationReportsEveryFault(t *testing.T) {
	err := steady.ValidateRules(ruleFromJSON[[]ruleSpec](t, `[{"protocol":"TCP","icmpType":0,"sourceIp":"x"},{"protocol":"ANY"},{}]`))
	var joined interface{ Unwrap() []error }
	require.ErrorAs(t, err, &joined)
	var fields []string
	for _, fault := range joined.Unwrap() {
		fields = append(fields, ruleFaultyField(fault))
	}
	assert.Equal(t, []string{"rules[0].icmpType", "rules[0].sourceIp", "rules[2].protocol"}, fields)
}
