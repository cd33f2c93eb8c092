package rulefile_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWarningsAssumeNothingThatTheFileDoesNotState(t *testing.T) {
	file := read(t, `datacenters:
  - name: dc
    groups:
      - {name: g, rules: [{protocol: tcp}, {port: 22/tcp}]}
    servers:
      - name: s
        nics:
          - {name: unstated, rules: [{protocol: udp, type: egress}]}
          - {name: ingress, firewallType: ingress, rules: [{protocol: udp, type: egress}]}
          - {name: unused, firewall: off}
          - {name: off, firewall: off, rules: [{protocol: udp}]}
`)
	var found []string
	for _, warning := range file.Warnings() {
		found = append(found, warning.Code+" "+warning.Subject)
	}
	assert.Equal(t, []string{"shadowed group dc/g", "no-effect NIC dc/s/ingress", "firewall-off NIC dc/s/off"}, found)
}
