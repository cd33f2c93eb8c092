package drift_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/steady-sdk/steady/drift"
)

func ExampleRules_Diff() {
	rules := drift.MustCompile(
		drift.Rule{Path: "id", Mode: drift.Computed},
		drift.Rule{Path: "host", Canon: drift.Strings(strings.ToLower), Replace: drift.Always},
		drift.Rule{Path: "ttl", Default: drift.Value(60)},
		drift.Rule{Path: "token", Sensitive: true},
	)
	plan, err := rules.Diff(context.Background(),
		[]byte(`{"host": "WEB", "weight": 0, "token": "new"}`),
		[]byte(`{"host": "web", "id": 7, "ttl": 60, "token": "old"}`))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(plan.Explain())
	// Output:
	// update
	//   ~ token: (sensitive) -> (sensitive)
	//   + weight: 0
	//   = host: observed "web", desired "WEB" (another spelling of the same value)
	//   = id: observed 7, desired (unset) (computed by the server)
	//   = ttl: observed 60, desired (unset) (equals the default)
}

func ExampleUpgrade() {
	portsToNumbers := drift.Convert("listeners.*.port", drift.StringToInt)
	state, err := drift.Upgrade([]byte(`{"listeners": [{"port": "0"}, {"port": ""}]}`), 0, portsToNumbers)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(string(state))
	// Output: {"listeners":[{"port":0},{"port":null}]}
}
