package steady_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAPlanOfStepsPrintsSafely(t *testing.T) {
	onDemo(t, func(t *testing.T, e *env) {
		plan := e.plan(t, frankfurt(t, `"groups": [{"name": "new\u001b", "rules": [{"protocol": "GRE"}]}],
			"servers": [{"name": "bastion", "nics": [{"name": "public", "groups": ["new\u001b"], "rules": [`+sshFromBastion+`]}]}]`))
		assert.Equal(t, `group "frankfurt/new\x1b": create it
  + create INGRESS IPv4 GRE
NIC frankfurt/bastion/public: attach group "frankfurt/new\x1b" (widens)
NIC frankfurt/bastion/public: change the rules
  ~ update "ssh" INGRESS IPv4 TCP port 22 [00000000-0000-4000-8000-00000000c131]
      + sourceIp: "192.0.2.4"
Warning: NIC frankfurt/bastion/public: traffic that is blocked now will pass: attach group "frankfurt/new\x1b"
Steps: 0 done, 3 to do.`, plan.String())
	})
}
