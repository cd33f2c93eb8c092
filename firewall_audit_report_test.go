package steady_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
)

func TestAuditOfTheDemo(t *testing.T) {
	onDemo(t, func(t *testing.T, e *env) {
		report, err := e.Audit(t.Context(), steady.AuditQuery{Port: 22, From: "192.0.2.4", Datacenter: "frankfurt"})
		require.NoError(t, err)
		const id = "00000000-0000-4000-8000-00000000"
		const viaAdmin = `    rule "ssh-from-bastion" INGRESS IPv4 TCP port 22 from 192.0.2.4 [` + id + `c103] of group "admin" on the server`
		assert.Equal(t, `frankfurt/web-2/public [`+id+`c013] on public LAN 1
`+viaAdmin+`
frankfurt/web-2/backend [`+id+`c014] on private LAN 2
    its firewall is off
frankfurt/db-1/backend [`+id+`c023] on private LAN 2
`+viaAdmin+`
frankfurt/bastion/public [`+id+`c033] on public LAN 1
    rule "ssh" INGRESS IPv4 TCP port 22 [`+id+`c131]
shadowed: NIC frankfurt/db-1/backend: rule "postgres-web" INGRESS IPv4 TCP port 5432 from 10.0.2.2 [`+id+`c122]: `+
			`its traffic is allowed by rule "postgres" INGRESS IPv4 TCP port 5432 from 10.0.2.0/24 [`+id+`c121]
Open: 4 of 5 NICs, 2 of them on a public LAN. Rules that add nothing: 1.`, report.String())
	})
}
