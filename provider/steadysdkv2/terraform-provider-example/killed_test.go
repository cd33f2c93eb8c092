//go:build unix

package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/provider/lifecycletest"
	"github.com/steady-sdk/steady/sim"
)

func TestApplyAfterAKillAdoptsTheRule(t *testing.T) {
	t.Parallel()
	self, err := os.Executable()
	require.NoError(t, err)
	skipped := map[string]string{}
	for name := range strings.FieldsSeq(`second_plan update import destroy_then_create create_then_destroy lost_reply
		sigterm_then_apply sigterm_then_destroy sigkill_then_destroy`) {
		skipped[name] = "this test is about the apply after a kill"
	}
	lifecycletest.Run(t, lifecycletest.Test{
		Source: "example.test/acme/example", Provider: self, Address: "example_rule.x", Skip: skipped,
		SetUp: func(t *testing.T) lifecycletest.Case {
			server, err := sim.Start(sim.Options{})
			require.NoError(t, err)
			t.Cleanup(server.Close)
			server.SeedDemo()
			config := fmt.Sprintf("resource \"example_rule\" \"x\" {\n datacenter_id = %q\n group_id = %q\n protocol = \"ICMP\"\n}",
				sim.DemoDatacenter, sim.DemoSecurityGroup)
			return lifecycletest.Case{
				URL: server.URL(),
				Env: func(url string) []string {
					return []string{"IONOS_API_URL=" + url + "/cloudapi/v6", "IONOS_TOKEN=" + server.Token()}
				},
				First:     lifecycletest.Config{Text: config, Truth: "1"},
				Destroyed: "0",
				Truth:     func() string { return strconv.Itoa(len(server.IONOS.Rules(sim.DemoSecurityGroup))) },
			}
		},
	})
}
