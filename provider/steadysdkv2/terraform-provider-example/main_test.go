package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/sim"
)

// TestMain lets Terraform start the test binary as the provider, through a link with the provider's name.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "terraform-provider-example" {
		main()
		return
	}
	os.Exit(m.Run())
}

// workspace is a Terraform directory with a simulator of its own.
type workspace struct {
	*sim.Server
	t           *testing.T
	binary, dir string
}

// newWorkspace runs TF_ACC_TERRAFORM_PATH, which may be OpenTofu, or else terraform. It never downloads one.
func newWorkspace(t *testing.T) *workspace {
	t.Parallel()
	binary, err := exec.LookPath(cmp.Or(os.Getenv("TF_ACC_TERRAFORM_PATH"), "terraform"))
	if err != nil && os.Getenv("CI") != "true" && os.Getenv("TF_ACC_TERRAFORM_PATH") == "" {
		t.Skip("it needs terraform on PATH, or TF_ACC_TERRAFORM_PATH")
	}
	require.NoError(t, err)
	w := &workspace{t: t, binary: binary, dir: t.TempDir()}
	w.Server, err = sim.Start(sim.Options{})
	require.NoError(t, err)
	t.Cleanup(w.Close)
	w.SeedDemo()

	self, err := os.Executable()
	require.NoError(t, err)
	require.NoError(t, os.Symlink(self, filepath.Join(w.dir, "terraform-provider-example")))
	w.write("cli.tfrc", fmt.Sprintf("provider_installation {\n dev_overrides {\n \"example.test/acme/example\" = %q\n }\n}\n", w.dir))
	return w
}

func (w *workspace) write(name, content string) {
	require.NoError(w.t, os.WriteFile(filepath.Join(w.dir, name), []byte(content), 0o600))
}

// configure writes one example_rule for each body, named r0, r1 and so on.
func (w *workspace) configure(bodies ...string) *workspace {
	config := "terraform {\n required_providers {\n example = { source = \"example.test/acme/example\" }\n }\n}\n"
	for i, body := range bodies {
		config += fmt.Sprintf("resource \"example_rule\" \"r%d\" {\n datacenter_id = %q\n group_id = %q\n%s\n}\n",
			i, sim.DemoDatacenter, sim.DemoSecurityGroup, body)
	}
	w.write("main.tf", config)
	return w
}

func (w *workspace) run(wantCode int, args ...string) string {
	w.t.Helper()
	cmd := exec.CommandContext(w.t.Context(), w.binary, append(args, "-no-color")...)
	cmd.Dir = w.dir
	// Nothing is inherited that could hold a real URL or credential.
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + w.dir, "CHECKPOINT_DISABLE=1", "TF_INPUT=0", "TF_DISABLE_PLUGIN_TLS=1",
		"TF_CLI_CONFIG_FILE=" + filepath.Join(w.dir, "cli.tfrc"), "GORACE=atexit_sleep_ms=0",
		"IONOS_API_URL=" + w.IONOS.URL(), "IONOS_TOKEN=" + w.Token(),
	}
	output, err := cmd.CombinedOutput()
	require.Equal(w.t, wantCode, cmd.ProcessState.ExitCode(), "%v: %v\n%s", args, err, output)
	return string(output)
}

func (w *workspace) requireEmptyPlan(flags ...string) {
	w.t.Helper()
	w.run(0, append([]string{"plan", "-detailed-exitcode"}, flags...)...)
}

// apply returns the one rule that the group then has.
func (w *workspace) apply() sim.IONOSRule {
	w.t.Helper()
	w.run(0, "apply", "-auto-approve")
	w.requireEmptyPlan()
	rules := w.IONOS.Rules(sim.DemoSecurityGroup)
	require.Len(w.t, rules, 1)
	return rules[0]
}

func TestICMPTypeZeroIsSentAndCanBeUnset(t *testing.T) {
	w := newWorkspace(t)
	const zero, unset = "protocol = \"ICMP\"\nicmp_type = 0", `protocol = "ICMP"`
	created := w.configure(zero).apply()
	assert.Equal(t, new(0), created.ICMPType)
	assert.Nil(t, created.ICMPCode)

	assert.Nil(t, w.configure(unset).apply().ICMPType)

	again := w.configure(zero).apply()
	assert.Equal(t, new(0), again.ICMPType)
	assert.Equal(t, created.ID, again.ID)
}

func TestARespelledValuePlansNothing(t *testing.T) {
	w := newWorkspace(t)
	w.configure("protocol = \"TCP\"\nsource_ip = \"2001:db8::1\"").apply()
	w.configure("protocol = \"TCP\"\nsource_ip = \"2001:DB8:0::1/128\"").requireEmptyPlan()

	plan := w.configure("protocol = \"UDP\"\nsource_ip = \"2001:db8::1\"").run(2, "plan", "-detailed-exitcode")
	assert.Regexp(t, `"TCP" -> "UDP" # forces replacement`, plan)
}

func TestOldStringStateOpens(t *testing.T) {
	w := newWorkspace(t)
	resource := func(name string, icmpType *int, stored string) string {
		rule := w.IONOS.AddRule(sim.DemoSecurityGroup, sim.IONOSRule{Protocol: "ICMP", ICMPType: icmpType})
		return fmt.Sprintf(`{"mode": "managed", "type": "example_rule", "name": %q, "provider": "provider[\"example.test/acme/example\"]",
			"instances": [{"schema_version": 0, "attributes": {"id": %q, "datacenter_id": %q, "group_id": %q,
			"name": "", "protocol": "ICMP", "source_ip": "", "icmp_type": %q, "icmp_code": ""}}]}`,
			name, rule.ID, sim.DemoDatacenter, sim.DemoSecurityGroup, stored)
	}
	w.write("terraform.tfstate", fmt.Sprintf(`{"version": 4, "serial": 1, "lineage": "x", "resources": [%s, %s, %s]}`,
		resource("r0", new(0), "0"), resource("r1", nil, ""), resource("r2", new(8), "8")))
	const icmp = "protocol = \"ICMP\"\n"
	w.configure(icmp+"icmp_type = 0", icmp, icmp+"icmp_type = 8")
	w.requireEmptyPlan("-refresh=false") // A refresh could cover for a wrong value.
	w.requireEmptyPlan()

	w.configure(icmp, icmp+"icmp_type = 0", icmp+"icmp_type = 8").run(0, "apply", "-auto-approve", "-refresh=false")
	rules := w.IONOS.Rules(sim.DemoSecurityGroup)
	assert.Equal(t, []*int{nil, new(0), new(8)}, []*int{rules[0].ICMPType, rules[1].ICMPType, rules[2].ICMPType})
	w.requireEmptyPlan("-refresh=false")
}

func TestTheExampleConfigurationApplies(t *testing.T) {
	w := newWorkspace(t)
	config, err := os.ReadFile("main.tf")
	require.NoError(t, err)
	w.write("main.tf", string(config))
	assert.Equal(t, new(0), w.apply().ICMPType)
}

func TestALostReplyLeavesNoRule(t *testing.T) {
	w := newWorkspace(t)
	w.Inject(sim.Fault{Kind: sim.DropAfter, Route: "POST", Times: 1})
	w.configure(`protocol = "ICMP"`).apply()
	require.Len(t, w.Requests("POST"), 1)
	w.run(0, "destroy", "-auto-approve")
	assert.Empty(t, w.IONOS.Rules(sim.DemoSecurityGroup))
}

func TestInvalidInputFailsAtOnce(t *testing.T) {
	w := newWorkspace(t)
	output := w.configure("protocol = \"TCP\"\nicmp_type = 0").run(1, "apply", "-auto-approve")
	assert.Contains(t, output, "invalid")
	assert.NotContains(t, output, "outcome unknown")
	assert.Empty(t, w.Writes())
}
