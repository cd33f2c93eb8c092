package rulefile_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/steady-sdk/steady/rulefile"
)

func TestSlipsInAFileOfDatacenters(t *testing.T) {
	const nic = "datacenters:\n- name: prod\n  servers:\n  - name: web\n    nics:\n    - name: eth0\n"
	for text, want := range map[string]string{
		nic + "    groups: [web]":                                `line 7: unknown key "groups"`,
		nic + "    rules: []":                                    `line 7: unknown key "rules"`,
		nic + "rules: []":                                        `line 7: "rules" cannot be beside`,
		nic + "      rules:":                                     "line 7: rules: want a list",
		nic + "      groups:":                                    "line 7: groups: want a list",
		nic + "      firewall:":                                  "line 7: firewallActive: it is blank",
		nic + "      firewall: of":                               "want on or off",
		nic + "      firewallType: in":                           "want ingress, egress or bidirectional",
		nic + "    - name: eth0":                                 `line 7: nics: "eth0" is repeated: it is on line 6`,
		nic + "    - firewallActive: true":                       "line 7: nics: each entry needs a name or an id",
		nic + "  groups: [{name: web, delete: true, rules: []}]": "line 7: delete: a group that is deleted takes no rules",
		nic + "  groups: [web]":                                  "line 7: groups: want entries with the keys",
	} {
		_, err := rulefile.Read("-", strings.NewReader(text))
		assert.ErrorContains(t, err, want, text)
	}
}
