package cli_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/steady-sdk/steady/sim"
)

func TestListDevices(t *testing.T) {
	r := newRig(t)
	assert.Equal(t, `ID                                    HOSTNAME  STATE   NETWORK  PLAN          METRO  TAGS
`+db1+`  db-1      active  hybrid   m3.large.x86  da     db,prod
`, r.run(0, "devices list --tag db").stdout)
	assert.Equal(t, web1+"\n"+web2+"\n", r.run(0, "devices list -q --tag web --tag prod").stdout)
	assert.JSONEq(t, `{"devices": [{"id": "`+web3+`", "hostname": "web-3", "state": "active", "network_type": "layer3",
		"plan": "c3.small.x86", "metro": "sv", "tags": ["web", "staging"]}]}`, r.run(0, "devices list --metro SV --json").stdout)
	assert.JSONEq(t, `{"devices": []}`, r.run(0, "devices list --tag none --json").stdout)

	r.Metal.Configure(sim.MetalOptions{MaxPageSize: 2})
	r.Inject(sim.Fault{Kind: sim.ErrorBefore, Skip: 1})
	assert.Empty(t, r.run(1, "devices list -q --max-attempts 1").stdout, "half a list must not pass for the whole")
}

func TestShowDrawsATree(t *testing.T) {
	r := newRig(t)
	for _, stubs := range []bool{false, true} {
		r.Metal.Configure(sim.MetalOptions{StubsOnly: stubs})
		assert.Equal(t, `store-1  `+store1+`  layer2-bonded  active  s3.xlarge.x86  da
├── tags  storage
└── bond0
    ├── eth0  02:00:00:00:00:1b
    ├── eth1  02:00:00:00:00:1c
    ├── VLAN 1001  backend  `+backend+`
    └── VLAN 1002  native  storage  `+storage+`
`, r.run(0, "devices show "+store1).stdout)
	}
	assert.Regexp(t, `(?s)├── bond0\n│   ├── eth0 .*/31  private\n└── eth1  \S+  unbonded\n    └── VLAN 1001  backend`, r.run(0, "devices show "+db1).stdout)
	assert.Equal(t, "not_found", r.run(3, "devices show --json "+demo+"ffff").doc().Error.Code)
}
