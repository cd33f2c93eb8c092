//go:build unix

package lifecycletest

import (
	"cmp"
	"net/http"
	"os"
	"os/exec"
	"sync"
	"testing"
)

// Test names a provider, and one resource of it.
type Test struct {
	// Source is the provider's address in required_providers, such as "acme/consul".
	Source string
	// Provider is the path of its executable.
	Provider string
	// Address is that of the resource in the configurations, such as "consul_acl_token.x".
	Address string
	// SetUp is called once for each scenario, and two scenarios may run at once.
	// It starts an API of the scenario's own, or chooses names that no other has.
	SetUp func(t *testing.T) Case
	// Skip gives, by a scenario's name, the reason why it does not apply to this resource.
	Skip map[string]string
}

// Case is one API, and two configurations of the resource for it.
type Case struct {
	// URL is the API's origin. The test puts a proxy on loopback in front of it.
	URL string
	// Prelude returns the provider block and any locals, and Env further variables as NAME=VALUE.
	// Either may be nil, but one of them must point the provider at the proxy's origin.
	Prelude func(proxyURL string) string
	Env     func(proxyURL string) []string
	// IsWrite picks the requests whose reply may be lost or held. By default they are all but GET and HEAD.
	IsWrite func(*http.Request) bool

	// First is applied first. Second changes something, in place or by a replacement.
	First, Second Config
	// Inputs is an HCL object, which the configurations can read as local.inputs. One scenario
	// makes it unknown until apply. Put the ids of the resource's parents in it. If it is empty, that scenario is skipped.
	Inputs string

	// Truth describes what the API holds of this resource, read without the provider. It must show a second object too.
	Truth func() string
	// Destroyed is the truth once First has been destroyed.
	Destroyed string
	// Drift changes the object of First, and Remove deletes it, behind Terraform's back. If one is nil, its scenario is skipped.
	Drift, Remove func(id string)
	// ImportID turns the resource's id into what an import takes. By default they are the same.
	ImportID func(id string) string
}

// Config is a configuration, and the truth once it has been applied.
type Config struct{ Text, Truth string }

// Run runs each scenario as a subtest. Their names are:
//
//	second_plan            the second plan is empty, and a destroy removes the object
//	update                 Second is applied, and plans nothing
//	import                 an import plans nothing, and neither does the configuration that it generates
//	drift                  a change elsewhere is planned, and repaired
//	deleted_elsewhere      a refresh drops the resource from the state
//	destroy_then_create    -replace leaves one object
//	create_then_destroy    so does -replace under create_before_destroy, or it fails and changes nothing
//	unknown_inputs         inputs that are unknown, and turn out the same, replace nothing
//	lost_reply             the reply to the first write is lost
//	sigterm_then_apply     Terraform is stopped during that write, and the next apply adopts the object
//	sigterm_then_destroy   the next destroy removes it
//	sigkill_then_apply     Terraform and the provider are killed, and the next apply adopts the object
//	sigkill_then_destroy   a destroy does not lose track of it: the apply after that still adopts it
//
// It skips if there is no Terraform, and fails instead if CI is "true".
func Run(t *testing.T, test Test) {
	t.Helper()
	terraform := findTerraform(t)
	runOne := func(s scenario) {
		t.Run(s.name, func(t *testing.T) {
			if reason, skipped := test.Skip[s.name]; skipped {
				t.Skip(reason)
			}
			if err := s.run(newFolder(t, terraform, test)); err != nil {
				t.Fatal(err)
			}
		})
	}
	var beside sync.WaitGroup
	defer beside.Wait()
	for _, s := range scenarios {
		if s.waits {
			beside.Go(func() { runOne(s) })
		} else {
			runOne(s)
		}
	}
}

func findTerraform(t *testing.T) string {
	t.Helper()
	chosen := os.Getenv("TF_ACC_TERRAFORM_PATH")
	path, err := exec.LookPath(cmp.Or(chosen, "terraform"))
	if err != nil && chosen == "" && os.Getenv("CI") != "true" {
		t.Skip("it needs terraform on PATH, or TF_ACC_TERRAFORM_PATH")
	}
	if err != nil {
		t.Fatal(err)
	}
	return path
}
